#include "arrays.hpp"
#include "tilework/loops.hpp"

namespace tilework::python {
namespace {

using detail::Untyped;

// Turns a correlation into a convolution by reversing the weights and mirroring the origin.
void reverse_weights(detail::Correlation& call) {
  Untyped& weights = call.weights;
  for (int axis = 0; axis < 3; ++axis) {
    weights.data = static_cast<const std::byte*>(weights.data) +
                   (weights.shape[axis] - 1) * weights.strides[axis] * weights.cell_bytes;
    weights.strides[axis] = -weights.strides[axis];
    call.origin[axis] = -call.origin[axis] - (weights.shape[axis] + 1) % 2;
  }
}

// Returns a new array, or None if `output` is given. The output must have the input's dtype.
nb::object apply_filter(const Target& target, const InputArray& input, const InputArray& weights,
                        const std::optional<OutputArray>& output, bool convolves, int mode,
                        double outside, const Integers& origin) {
  return compute_array(target, [&] {
    const Device& device = target.device;
    const int rank = static_cast<int>(input.ndim());
    detail::require(1 <= rank && rank <= 3, "input has ", rank, " axes; expected 1 to 3");
    require_rank("weights", weights, rank);
    const AnyView in = any_view(target, "input", input);
    AnyView taps = any_view(target, "weights", weights);
    Array<double, 1> converted;
    if (!detail::is_floating(taps.type())) {
      converted = Array<double, 1>::uninitialized(device, {taps.size()});
      convert(taps, converted.data());
      taps = {device, NumberType::float64, converted.data(), taps.shape()};
    }
    Result result = output ? Result() : Result(device, input.dtype(), in.shape());
    const AnyView out = output ? any_view(target, "output", InputArray(*output))
                               : AnyView(device, in.type(), result.data, in.shape());
    require_rank("output", output ? InputArray(*output) : input, rank);
    detail::Correlation call{rank,
                             in.type(),
                             untyped_of(in),
                             untyped_of(out),
                             untyped_of(taps),
                             static_cast<Boundary>(mode),
                             outside,
                             {}};
    for (int axis = 0; axis < rank; ++axis) call.origin[3 - rank + axis] = origin.at(axis);
    if (convolves && taps.size() > 0) reverse_weights(call);
    Result input_copy;
    if (output && detail::overlaps(call.input, call.output)) {
      input_copy = Result(device, input.dtype(), in.shape());
      const Untyped copied = untyped_of({device, in.type(), input_copy.data, in.shape()});
      detail::copy_cells(std::exchange(call.input, copied), copied, {{}, copied.shape});
    }
    detail::correlate(call);
    return result;
  });
}

}  // namespace

void bind_filters(nb::module_& module) {
  module.def("correlate", apply_filter, "target"_a, "input"_a, "weights"_a,
             "output"_a.none().noconvert(), "convolves"_a, "mode"_a, "cval"_a, "origin"_a);
}

}  // namespace tilework::python

#include "arrays.hpp"
#include "tilework/loops.hpp"

namespace tilework::python {
namespace {

using detail::Untyped;

Untyped untyped_of(const AnyView& array) {
  Untyped own{array.device(), array.data(), {1, 1, 1}, {}, size_of(array.type())};
  const int rank = static_cast<int>(array.shape().size());
  for (int axis = 0; axis < rank; ++axis) {
    own.shape[3 - rank + axis] = array.shape()[axis];
    own.strides[3 - rank + axis] = array.strides()[axis];
  }
  return own;
}

void reverse_weights(detail::Correlation& call) {
  Untyped& weights = call.weights;
  for (int axis = 0; axis < 3; ++axis) {
    weights.data = static_cast<const std::byte*>(weights.data) +
                   (weights.shape[axis] - 1) * weights.strides[axis] * weights.cell_bytes;
    weights.strides[axis] = -weights.strides[axis];
    call.origin[axis] = -call.origin[axis] - (weights.shape[axis] + 1) % 2;
  }
}

// An output has the input's type, and then None is returned.
nb::object apply_filter(const Target& target, const Given& input, const Given& weights,
                        const std::optional<Writable>& output, bool convolves, int mode,
                        double outside, const Numbers& origin) {
  return computed(target, [&] {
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
    const AnyView out = output ? any_view(target, "output", Given(*output))
                               : AnyView(device, in.type(), result.data, in.shape());
    require_rank("output", output ? Given(*output) : input, rank);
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
    Result apart;
    if (output && detail::overlaps(call.input, call.output)) {
      apart = Result(device, input.dtype(), in.shape());
      const Untyped copied = untyped_of({device, in.type(), apart.data, in.shape()});
      detail::copy_cells(std::exchange(call.input, copied), copied, {{}, copied.shape});
    }
    detail::correlate(call);
    return result;
  });
}

}  // namespace

void bind_filters(nb::module_& module) {
  module.def("correlate", apply_filter, nb::arg(), nb::arg(), nb::arg(),
             nb::arg().none().noconvert(), nb::arg(), nb::arg(), nb::arg(), nb::arg());
}

}  // namespace tilework::python

#include "arrays.hpp"
#include "core/number_types.hpp"
#include "tilework/loops.hpp"

namespace tilework::python {
namespace {

struct Filter {
  const Target& target;
  const Given& input;
  const Given& weights;
  const std::optional<Writable>& output;
  bool convolves;
  int mode;
  double outside;
  const Numbers& origin;
};

template <class T, int N>
Result filter_as(const Filter& filter) {
  const Target& target = filter.target;
  const View<const T, N> in = view_of<T, N>(target, "input", filter.input);
  const Reals<double, N> given(target, "weights", filter.weights);
  View<const double, N> weights = given.view();
  CorrelateOptions<N> options{static_cast<Boundary>(filter.mode), filter.outside,
                              index_of<N>("origin", filter.origin)};
  if (filter.convolves && !weights.empty()) {
    Index<N> strides;
    const double* last = weights.data();
    for (int axis = 0; axis < N; ++axis) {
      strides[axis] = -weights.stride(axis);
      last += (weights.shape(axis) - 1) * weights.stride(axis);
      options.origin[axis] = -options.origin[axis] - (weights.shape(axis) + 1) % 2;
    }
    weights = {weights.device(), last, weights.shape(), strides};
  }
  if (filter.output) {
    const View<T, N> out = view_of<T, N>(target, "output", *filter.output);
    const bool overlaps = detail::overlaps(detail::untyped(in), detail::untyped(out));
    const Array<T, N> apart = overlaps ? to_device(target.device, in) : Array<T, N>();
    correlate(overlaps ? apart.view() : in, out, weights, options);
    return {};
  }
  auto out = Array<T, N>::uninitialized(target.device, in.shape());
  correlate(in, out, weights, options);
  return out;
}

// With an output, it returns None.
nb::object apply_filter(const Target& target, const Given& input, const Given& weights,
                        const std::optional<Writable>& output, bool convolves, int mode,
                        double outside, const Numbers& origin) {
  return computed(target, [&] {
    const Filter filter{target, input, weights, output, convolves, mode, outside, origin};
    const std::size_t rank = input.ndim();
    detail::require(1 <= rank && rank <= 3, "input has ", rank, " axes; expected 1 to 3");
    Result result;
    detail::with_number_type(any_view(target, "input", input).type(), [&]<class T>(T /*type*/) {
      result = (rank == 1   ? filter_as<T, 1>
                : rank == 2 ? filter_as<T, 2>
                            : filter_as<T, 3>)(filter);
    });
    return result;
  });
}

}  // namespace

void bind_filters(nb::module_& module) {
  module.def("correlate", apply_filter, nb::arg(), nb::arg(), nb::arg(),
             nb::arg().none().noconvert(), nb::arg(), nb::arg(), nb::arg(), nb::arg());
}

}  // namespace tilework::python

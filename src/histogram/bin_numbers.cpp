#include "core/math.hpp"
#include "core/number_types.hpp"
#include "tilework/histogram.hpp"
#include "tilework/loops.hpp"

namespace tilework {
namespace detail::binning {
namespace {

template <class T>
struct FindNumber {
  View<const T, 1> samples;
  const double* edges;
  std::int64_t bins;
  std::int64_t* numbers;

  TW_FN void operator()(std::int64_t i) const {
    const auto x = static_cast<double>(samples(i));
    numbers[i] = x <= edges[bins]
                     ? partition_point(bins, [&](std::int64_t k) { return edges[k] <= x; })
                     : bins + 1;
  }
};

}  // namespace
}  // namespace detail::binning

Array<std::int64_t, 1> bin_numbers(const AnyView& samples, const Bins& bins) {
  using namespace detail;
  require(samples.has_value() && samples.shape().size() == 1, "samples has shape ",
          format_shape(samples.shape()), "; expected one axis");
  const Device& device = samples.device();
  const auto edges = to_device(device, bins.edges());
  auto numbers = Array<std::int64_t, 1>::uninitialized(device, {samples.size()});
  with_number_type(samples.type(), [&]<class T>(T /*type*/) {
    const View<const T, 1> view(device, static_cast<const T*>(samples.data()), numbers.shape(),
                                {samples.strides()[0]});
    for_each(device, view.size(),
             binning::FindNumber<T>{view, edges.data(), bins.count(), numbers.data()});
  });
  return numbers;
}

}  // namespace tilework

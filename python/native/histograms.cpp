#include <nanobind/stl/tuple.h>
#include <nanobind/stl/variant.h>

#include "arrays.hpp"
#include "tilework/histogram.hpp"

namespace tilework::python {
namespace {

using HostDoubles = nb::ndarray<const double, nb::ndim<1>, nb::c_contig, nb::device::cpu>;

// A count and perhaps a range, or edges.
using Axis = std::variant<std::tuple<std::int64_t, std::optional<double>, std::optional<double>>,
                          HostDoubles>;

Bins bins_of(const Axis& axis) {
  if (const auto* edges = std::get_if<HostDoubles>(&axis)) {
    return Edges{{edges->data(), edges->data() + edges->size()}};
  }
  return std::make_from_tuple<Uniform>(std::get<0>(axis));
}

Result edges_of(const Bins& bins) { return to_device(Device::cpu(), bins.edges()); }

struct Made {
  Result values;
  std::vector<Bins> bins;

  template <class T, int N>
  Made(Histogram<T, N> histogram)
      : values(std::move(histogram.values)), bins(std::move(histogram.bins)) {}
};

template <int N>
Made histogram_on(const Coordinates& samples, const Bins (&bins)[N], const AnyView& weights) {
  if (!weights.has_value()) return histogram(samples, bins);
  if (detail::is_floating(weights.type())) return histogram(samples, bins, weights);
  return detail::binning::histogram_of<std::int64_t, N>({samples.axes(), weights, {}}, bins);
}

// The values, and then each axis's edges on the CPU.
nb::list make_histogram(const Target& target, const std::vector<Given>& samples,
                        const std::vector<Axis>& axes, const std::optional<Given>& weights) {
  Made made = without_gil([&] {
    std::vector<AnyView> views;
    views.reserve(samples.size());
    for (const Given& own : samples) views.push_back(any_view(target, "the samples", own));
    const AnyView own = any_view(target, "weights", weights);
    const auto bins = [&](int axis) { return bins_of(axes[axis]); };
    if (axes.size() == 1) return histogram_on(views, {bins(0)}, own);
    if (axes.size() == 2) return histogram_on(views, {bins(0), bins(1)}, own);
    detail::require(axes.size() == 3, "there are ", axes.size(), " axes; expected 1 to 3");
    return histogram_on(views, {bins(0), bins(1), bins(2)}, own);
  });
  nb::list all;
  all.append(hand_over(target, std::move(made.values)));
  for (const Bins& bins : made.bins) all.append(hand_over(target, edges_of(bins)));
  return all;
}

// The statistic, and the edges on the CPU.
nb::tuple make_statistic(const Target& target, const Given& samples, const Given& values,
                         const Axis& axis, int statistic) {
  Made made = without_gil([&]() -> Made {
    return binned_statistic(any_view(target, "x", samples), bins_of(axis),
                            any_view(target, "values", values), static_cast<Statistic>(statistic));
  });
  return nb::make_tuple(hand_over(target, std::move(made.values)),
                        hand_over(target, edges_of(made.bins[0])));
}

nb::object number_bins(const Target& target, const Given& samples, const Axis& axis) {
  return computed(target,
                  [&] { return bin_numbers(any_view(target, "x", samples), bins_of(axis)); });
}

nb::object count_keys(const Target& target, const Given& keys, const std::optional<Given>& weights,
                      std::int64_t least) {
  return computed(target, [&]() -> Result {
    require_rank("x", keys, 1);
    AnyView own = any_view(target, "x", keys);
    if (own.size() == 0) own = View<const std::int64_t, 1>(target.device, nullptr, {0});
    if (detail::is_floating(own.type())) wrong_type("x", keys, "integers");
    if (!weights) return bincount(own, {least});
    return bincount(own, any_view(target, "weights", *weights), {least});
  });
}

}  // namespace

void bind_histograms(nb::module_& module) {
  module.def("histogram", make_histogram, nb::arg(), nb::arg(), nb::arg(), nb::arg().none());
  module.def("binned_statistic", make_statistic);
  module.def("bin_numbers", number_bins);
  module.def("bincount", count_keys, nb::arg(), nb::arg(), nb::arg().none(), nb::arg());
}

}  // namespace tilework::python

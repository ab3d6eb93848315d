// The passes over samples that the familiar forms are made of.
#pragma once

#include <functional>

#include "histogram/sample_pairs.hpp"

namespace tilework::detail::binning {

/// Of the samples that the mask keeps, on one axis.
Extent find_extent(const Samples& samples, int axis);

/// fit_bins, where an automatic range is what `widen` makes of the samples' own.
std::vector<Bins> fit_bins(const Samples& samples, std::span<const Bins> bins,
                           const std::function<Extent(const Extent&)>& widen);

void add_counts(const Samples& samples, const Binning& binning, View<std::int64_t, 1> totals);
void add_values(const Samples& samples, const Binning& binning, View<std::int64_t, 1> totals);
void add_values(const Samples& samples, const Binning& binning, View<double, 1> totals);
void keep_least(const Samples& samples, const Binning& binning, View<double, 1> totals);

}  // namespace tilework::detail::binning

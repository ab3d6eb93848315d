// The choice of an image for CLEAN, from the dishes and from statistics that ignore wild baselines.
#pragma once

#include "radio/imaging/samples.hpp"

namespace tilework::detail {

/// A histogram of the logarithms of the unflagged baselines' lengths.
class BaselineCounts {
 public:
  BaselineCounts();

  void add(const Samples& samples);

  /// Returns the range of all the ranks' baselines, without a few that lie far from the rest.
  BaselineRange robust_range(const Ranks& ranks) const;

  /// Returns the number of all the ranks' samples.
  std::int64_t total(const Ranks& ranks) const;

 private:
  std::vector<std::int64_t> counts_;
};

/// Fills in the members of `wanted` that are zero. `dish` is the dishes' diameter in wavelengths,
/// or zero if it is unknown.
Geometry choose_field(const BaselineRange& baselines, std::int64_t samples, double dish,
                      Geometry wanted, std::int64_t max_size);

}  // namespace tilework::detail

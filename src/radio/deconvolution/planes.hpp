// Sums and statistics of the images that the major loop holds.
#pragma once

#include <cmath>

#include "tilework/core.hpp"
#include "tilework/core/ranks.hpp"
#include "tilework/detail/core/arithmetic.hpp"

namespace tilework::detail {

/// NaNs are left out.
struct ImageStatistics {
  double peak;  // The largest absolute value.
  double sum;
  double squares;
  double count;

  TW_FN ImageStatistics operator+(const ImageStatistics& other) const {
    return {max(peak, other.peak), sum + other.sum, squares + other.squares, count + other.count};
  }
  double rms() const { return std::sqrt(squares / count); }
};

/// Returns rank 0's statistics, so that ranks whose devices round differently still decide alike.
ImageStatistics statistics_of(const Ranks& ranks, const View<const double, 2>& image);

/// Returns the sum of the planes from `first` on, times these weights.
Array<double, 2> weighted_sum(const View<const double, 3>& planes, std::int64_t first,
                              const std::vector<double>& weights);

/// Adds the finite pixels of `image` to `target`, where `horizon` is not NaN.
void add_inside_horizon(const View<const double, 2>& image, const View<const double, 2>& horizon,
                        const View<double, 2>& target);

/// Returns how much the weighted sum of squares of the residual visibilities fell between two
/// models, over the sum of the weights and the square of `unit`. It is quadratic, so their images
/// tell.
double fall_in_misfit(const View<const double, 3>& model_before,
                      const View<const double, 3>& residual_before,
                      const View<const double, 3>& model_after,
                      const View<const double, 3>& residual_after, double unit);

/// Returns `slope` over `flux` where the flux is above `least`, and NaN elsewhere.
Array<double, 2> ratio_where_bright(Array<double, 2> slope, const View<const double, 2>& flux,
                                    double least);

/// Returns the largest difference between the flat PSF and the true one of a source at the image's
/// centre. `flat_psfs` has this many moments for each sub-band.
double flat_psf_error(const View<const double, 2>& psf, const View<const double, 3>& flat_psfs,
                      int moments);

}  // namespace tilework::detail

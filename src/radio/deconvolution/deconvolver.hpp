// The minor cycle of CLEAN, which works on images alone.
#pragma once

#include <optional>

#include "radio/deconvolution/centring.hpp"
#include "radio/deconvolution/convolver.hpp"
#include "radio/deconvolution/scale_set.hpp"
#include "radio/deconvolution/sky_model.hpp"

namespace tilework::detail {

class Deconvolver {
 public:
  /// Models are in units of `unit` Jy, which should be near the dirty image's peak.
  /// `initial_model` may be empty, and must outlive this. `psf` is the true PSF of a source at the
  /// image's centre.
  Deconvolver(const ScaleSet::Inputs& inputs, const View<const double, 2>& psf,
              const ChannelLayout& layout, CleanOptions options, double unit,
              const View<const double, 2>& initial_model);

  const ScaleSet& scales() const { return scales_; }
  double auto_mask() const { return options_.auto_mask; }

  struct Cycle {
    double depth;  // It ends when the peak has fallen to this fraction.
    double gain;
    double threshold;  // It is in Jy/beam.
    std::int64_t max_iterations = 0;
    double scatter_noise = 0;  // See CleanSummary for these two.
    double expected_noise = 0;
  };

  struct Outcome {
    std::int64_t iterations = 0;
    double first_peak = 0;      // The best score at the start, in Jy/beam.
    bool is_exhausted = false;  // Whether nothing was left above the thresholds.
    bool is_at_noise = false;   // Whether the noise then set a higher one than `threshold`.
  };

  /// Adds components to the model. `residuals` has an image for each channel of the layout.
  /// `on_progress` is called many times a second, and may throw.
  Outcome run(const View<const double, 3>& residuals, const Cycle& cycle, SkyModel& model,
              const std::function<void()>& on_progress);

 private:
  std::vector<Channels> fluxes_of(const SkyModel& model, float noise) const;

  ScaleSet scales_;
  CleanOptions options_;
  double unit_;
  double beam_;
  double psf_error_ = 0;    // Subtracting a peak of 1 may leave errors of this height elsewhere.
  bool is_sparse_ = false;  // Whether the PSF's sidelobes have far more power than its main lobe.
  View<const double, 2> initial_model_;
  std::optional<PointCentring> centring_;
  std::optional<Convolver> convolver_;  // It is made when it is first needed.
};

}  // namespace tilework::detail

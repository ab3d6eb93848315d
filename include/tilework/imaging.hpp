// Imaging, weighting, CLEAN and prediction on arrays of visibilities. Link `tilework::imaging`. See
// docs/imaging.md.
//
//     I(x, y) = sum W Re{ V exp(-2 pi i [u l + v m + w (n - 1)]) } / sum W
//     l = -(x - N/2) c      m = (y - N/2) c      n = sqrt(1 - l^2 - m^2)
//
// The image has N pixels of c radians on a side and is indexed [y][x]. N/2 rounds down, and there
// is no 1/n factor. The sign is the one that UVFITS files are stored with, opposite to most
// textbooks.
#pragma once

#include <complex>
#include <cstdint>
#include <functional>
#include <limits>
#include <memory>
#include <optional>
#include <span>
#include <string_view>
#include <vector>

#include "tilework/core.hpp"
#include "tilework/core/ranks.hpp"
#include "tilework/gridding.hpp"
#include "tilework/radio/angle.hpp"
#include "tilework/wstacking.hpp"

namespace tilework {

/// A batch of visibilities. All views have the same length and are on the same device.
struct Visibilities {
  Uvw<double> uvw;
  View<const std::complex<double>, 1> values;
  View<const double, 1> weights;
};

enum class Gridder {
  wstack,    ///< W-stacking, to the accuracy asked for.
  wproject,  ///< W-projection, good to about one percent.
};

struct ImagerOptions {
  Gridder gridder = Gridder::wstack;

  /// Relative error allowed in w-stacking, from 1e-12 to 0.1. Below 1e-5 it runs in double
  /// precision.
  double accuracy = 1e-4;

  /// With several MPI ranks, each supplies part of the visibilities and receives the combined
  /// image.
  Ranks ranks = {};
};

/// Numbers of samples that an imager used and left out.
struct ImagerCounts {
  std::int64_t used = 0;
  std::int64_t flagged = 0;  ///< Samples with a non-positive weight or any non-finite number.
  std::int64_t skipped = 0;  ///< Samples with |u| or |v| above the Nyquist limit, 1 / (2 c).
  double sum_weights = 0;    ///< Sum of the weights of the samples used.

  TW_FN friend ImagerCounts operator+(const ImagerCounts& a, const ImagerCounts& b) {
    return {a.used + b.used, a.flagged + b.flagged, a.skipped + b.skipped,
            a.sum_weights + b.sum_weights};
  }
};

/// Accumulates a dirty image from batches of visibilities. Its memory use depends on the image and
/// the largest batch, not on the number of batches. Each batch costs FFTs, so make batches large.
class DirtyImager {
 public:
  /// Throws if the image cannot fit on the device. The message states the memory needed.
  DirtyImager(const Device& device, const Geometry& geometry, const ImagerOptions& options = {});
  DirtyImager(const DirtyImager&) = delete;
  DirtyImager(DirtyImager&&) noexcept;
  DirtyImager& operator=(const DirtyImager&) = delete;
  DirtyImager& operator=(DirtyImager&&) noexcept;
  ~DirtyImager();

  /// Adds one batch to the image. `progress` is called with the fraction of the batch that is done.
  /// If it throws, the image is left holding part of the batch.
  void add(const Visibilities& batch, const std::function<void(double)>& progress = {});

  /// Returns the counts for the samples added on this rank.
  ImagerCounts counts() const;

  /// Returns the dirty image of all batches added so far, on the imager's device. Pixels beyond the
  /// horizon are NaN. Throws if no visibility has been used.
  Array<double, 2> image();

 private:
  class State;
  std::unique_ptr<State> state_;
};

enum class Weighting {
  natural,  ///< Weights are unchanged.
  uniform,  ///< Weights are divided by the uv density D, the sum of the weights in their uv cell.
  briggs,   ///< Weights are divided by 1 + D (5 10^-robust)^2 sum D / sum D^2.
};

/// Weighting as WSClean does it: each uv cell has one factor, which is limited by a rank filter.
/// The taper and the range of uv distances are applied to a cell as a whole, by its corner.
struct CellWeighting {
  /// No factor exceeds this many times the mean around it. A value below 1 turns the filter off.
  double rank_filter = 3;
  int rank_filter_size = 16;  ///< The side of the window of that mean, in cells.
  double min_uv = 0;          ///< These two are in wavelengths.
  double max_uv = std::numeric_limits<double>::infinity();
};

struct WeightOptions {
  Weighting weighting = Weighting::natural;
  double robust = 0;  ///< Briggs robustness, from -10 to 10. -2 is near uniform and 2 near natural.

  /// The uv density uses the cells of an image this many times as wide, from 1 to 4. The default is
  /// WSClean's.
  double padding = 1.2;

  /// Gaussian uv taper, given as its FWHM in the image plane, in radians.
  double taper = 0;

  Ranks ranks = {};  ///< With several ranks, the uv density is summed over all of them.

  std::optional<CellWeighting> by_cell = std::nullopt;
};

/// Computes imaging weights. Call add() for every batch of an observation, then finish(), and then
/// apply() for each batch.
class ImagingWeights {
 public:
  ImagingWeights(const Device& device, const Geometry& geometry, const WeightOptions& options);
  ImagingWeights(const ImagingWeights&) = delete;
  ImagingWeights(ImagingWeights&&) noexcept;
  ImagingWeights& operator=(const ImagingWeights&) = delete;
  ImagingWeights& operator=(ImagingWeights&&) noexcept;
  ~ImagingWeights();

  /// Adds a batch to the uv density. Not needed for natural weighting.
  void add(const Visibilities& batch);

  /// Completes the uv density. Every rank must call it once. With a single rank, the first apply()
  /// calls it if the caller has not.
  void finish();

  /// Writes a batch's imaging weights to `weights`, which may alias the batch's input weights. A
  /// sample that an imager would leave out keeps its input weight.
  void apply(const Visibilities& batch, View<double, 1> weights);

 private:
  class State;
  std::unique_ptr<State> state_;
};

/// The restoring beam: an elliptical Gaussian with a peak of 1. All members are in radians.
struct Beam {
  double major = 0;  ///< FWHM of the major axis.
  double minor = 0;  ///< FWHM of the minor axis.
  /// Position angle of the major axis, from north through east, in (-pi/2, pi/2].
  double angle = 0;
};

/// Fits a beam by least squares to the main lobe of a PSF that has a peak of 1 at its centre. The
/// main lobe is the pixels above 0.5 that are connected to the centre, plus the pixels bordering
/// them.
Beam fit_beam(View<const double, 2> psf, double cell);

/// The defaults are for CLEAN with point components and a flat spectrum. See docs/deconvolution.md.
struct CleanOptions {
  std::int64_t max_iterations = 0;  ///< Maximum number of CLEAN components.
  double gain = 0.1;                ///< Loop gain: the fraction of the peak that a component takes.
  double threshold = 0;             ///< CLEAN stops when no |residual| is above this, in Jy/beam.

  /// The fraction by which the peak residual must fall before a major cycle subtracts the model
  /// from the visibilities. This is the command's --mgain.
  double major_gain = 0.8;
  bool raises_major_gain = false;  ///< Whether cycles go deeper while the minor cycle proves right.
  int max_major_cycles = 0;        ///< Zero sets no limit.

  double auto_threshold = 0;  ///< CLEAN stops at this many times the noise.

  /// If this is not zero, a position takes its first component only above this many times the
  /// noise.
  double auto_mask = 0;

  /// Whether that level is raised for a sparse array's wide field, where CLEAN could otherwise go
  /// on to fit all of the noise.
  bool raises_auto_mask = false;

  /// If this is not zero, the noise is measured around each pixel, in a Gaussian window whose FWHM
  /// is this many beams.
  double local_noise = 0;

  bool chooses_scales = false;      ///< Whether to choose the scales from the beam and the image.
  std::vector<double> scales = {};  ///< The FWHMs in pixels of Gaussian components, beside points.
  double scale_bias = 0.6;          ///< A greater value favours smaller scales.

  /// The number of terms in each component's polynomial in frequency, up to 6. With zero there is
  /// no polynomial, and a component has one flux in each sub-band.
  int terms = 0;
  bool chooses_terms = false;  ///< Whether to choose them from the band and the dynamic range.
  int subbands = 0;  ///< The number of sub-bands, up to 64. Zero does not divide the band.

  /// Whether to model a bright point source at its own position between pixels, which keeps rings
  /// from forming around it. It does not apply with positivity, a mask or an initial model.
  bool centres_points = false;

  bool is_positive = false;  ///< Whether to keep the flux of every component at zero or above.

  /// These two have the image's shape, and may be on any device. Components go only where the mask
  /// is not zero. The initial model is in Jy/pixel, with a flat spectrum.
  View<const double, 2> mask = {};
  View<const double, 2> initial_model = {};

  std::optional<Beam> beam = std::nullopt;  ///< A restoring beam in place of the fitted one.
  bool is_beam_circular = false;  ///< Whether to restore with a circle of the fitted beam's area.

  int max_scales = 0;  ///< The most scales to choose, points included. Zero sets no limit.

  /// The fraction by which the peak may fall before the residual is smoothed to each scale again.
  double pass_gain = 0.65;

  /// The local noise is its least value in the image, times its ratio to that raised to this power.
  double local_noise_strength = 1;

  /// Whether the local noise is at least 0.3 of the depth of the lowest pixel in its window.
  bool local_noise_sees_holes = false;

  /// Returns the options of the command's --clean, which leave every choice to the data.
  static CleanOptions automatic();
};

/// Why CLEAN stopped.
enum class CleanStop {
  threshold,     ///< Nothing is left above `threshold`.
  noise,         ///< Nothing is left above the automatic threshold or mask.
  iterations,    ///< It took `max_iterations` components.
  major_cycles,  ///< It ran `max_major_cycles` cycles.
  accuracy,      ///< What is left is the gridder's own error.
  stalled,       ///< The residual no longer fell, even with smaller steps.
};

/// Returns the enumerator's name.
std::string_view name_of(CleanStop stop);

/// The state after one major cycle. With joined Stokes parameters, it is that of the plane's own.
struct MajorCycle {
  std::int64_t iterations = 0;  ///< Number of components so far.
  double model_flux = 0;
  double residual_peak = 0;
  double residual_rms = 0;
  double noise = 0;
  bool is_kept = true;  ///< Whether the result includes it. One that did not help is undone.
};

struct CleanSummary {
  std::int64_t iterations = 0;
  int major_cycles = 0;      ///< Number of cycles that were run, whether or not they were kept.
  double model_flux = 0;     ///< Total flux of the model, in Jy.
  double residual_peak = 0;  ///< Largest absolute value in the residual.
  double residual_rms = 0;
  CleanStop stop = CleanStop::iterations;
  double noise = 0;           ///< 1.4826 times the median absolute deviation of the residual.
  double expected_noise = 0;  ///< The noise if the stored weights are inverse variances.
  double scatter_noise = 0;   ///< The noise if the residual visibilities are all noise.
  double frequency = 0;       ///< The frequency of the model, in Hz; 0 if the data have none.
  int terms = 0;              ///< The number of terms in the polynomials; 0 if there are none.
  std::vector<double> scales = {};  ///< The FWHMs in pixels of the scales used, from 0 for points.
  std::vector<MajorCycle> cycles = {};
  double auto_mask = 0;  ///< The level of the automatic mask, as given or raised.
};

/// A point or a circular Gaussian of a CLEAN model.
struct CleanComponent {
  std::int64_t x = 0;
  std::int64_t y = 0;
  double fwhm = 0;  ///< It is in pixels, and zero for a point.

  /// The flux in Jy is the sum of terms[k] (f / f0 - 1)^k, where f0 is the summary's frequency.
  std::vector<double> terms;
};

/// The restored image of one sub-band, which is empty if the sub-band has no visibility.
struct SubbandImage {
  Array<double, 2> restored;
  Beam beam = {};
};

/// The output of clean(). The images are on the same device as the visibilities.
struct CleanResult {
  Array<double, 2> psf;
  Array<double, 2> model;     ///< The CLEAN components, in Jy/pixel.
  Array<double, 2> residual;  ///< The dirty image of the data minus the model.
  Array<double, 2> restored;  ///< The residual plus the model convolved with the beam.
  Beam beam;
  CleanSummary summary;
  ImagerCounts counts;
  std::vector<CleanComponent> components;  ///< The model as a list, on rank 0.

  /// These two need channels, so only an ImageJob makes them.
  Array<double, 2> spectral_index;
  std::vector<SubbandImage> subbands;
};

/// Runs Cotton-Schwab CLEAN, which needs Gridder::wstack. `progress` is called with an estimate of
/// the fraction done.
CleanResult clean(const Visibilities& data, const Geometry& geometry, const CleanOptions& options,
                  const ImagerOptions& imager = {},
                  const std::function<void(double)>& progress = {});

/// Sets `values` to the visibilities of a model in Jy/pixel. `accuracy` is as in ImagerOptions.
void predict_image(View<const double, 2> model, const ImageGeometry& geometry,
                   const Uvw<double>& uvw, View<std::complex<double>, 1> values,
                   double accuracy = ImagerOptions{}.accuracy);

/// The shortest and longest non-zero projected baselines, in wavelengths. `+` merges two ranges.
struct BaselineRange {
  double shortest = std::numeric_limits<double>::infinity();
  double longest = 0;

  TW_FN friend BaselineRange operator+(const BaselineRange& a, const BaselineRange& b) {
    return {a.shortest < b.shortest ? a.shortest : b.shortest,
            a.longest > b.longest ? a.longest : b.longest};
  }
};

BaselineRange baseline_range(const Uvw<double>& uvw);

/// Returns the baseline range of the samples that are not flagged.
BaselineRange unflagged_baseline_range(const Visibilities& data);

/// Fills in the members of `wanted` that are zero. The cell is a third of the longest baseline's
/// fringe spacing, rounded down to two digits. The size is the power of two, from 128 to 2048, that
/// spans the shortest baseline's fringe spacing.
Geometry choose_geometry(const BaselineRange& baselines, const Geometry& wanted = {});

struct PointSource {
  double l = 0;  ///< The direction cosine to the east.
  double m = 0;  ///< The direction cosine to the north.
  double flux = 1;
};

/// A point or an elliptical Gaussian, with a power-law spectrum.
struct SkyComponent {
  PointSource source;         ///< Its position and total flux.
  double spectral_index = 0;  ///< The flux goes as the frequency to this power.
  Beam shape = {};            ///< Its FWHMs and position angle. Widths of zero make it a point.
};

/// Sets `values` to the exact visibilities of the sources, by a direct Fourier transform. Imaging
/// them gives each source a peak equal to its flux.
void predict_point_sources(std::span<const PointSource> sources, const Uvw<double>& uvw,
                           View<std::complex<double>, 1> values);

struct Peak {
  double value = 0;
  std::int64_t x = 0;
  std::int64_t y = 0;
};

/// Finds the largest pixel, ignoring NaNs and taking the first of a tie. The value is -infinity if
/// there is no such pixel. With `either_sign`, which suits Stokes Q, U and V, it finds the pixel of
/// largest absolute value.
Peak find_peak(View<const double, 2> image, bool either_sign = false);

}  // namespace tilework

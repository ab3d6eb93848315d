// A minor cycle is a series of passes. Each smooths the residuals to every scale, lists the best
// sites, and cleans that list. The new components are then subtracted from the whole residuals, and
// the noise is measured again.

#include "radio/deconvolution/deconvolver.hpp"

#include <algorithm>

#include "radio/deconvolution/planes.hpp"
#include "radio/deconvolution/site_ranking.hpp"
#include "tilework/loops.hpp"

namespace tilework::detail {
namespace {

// After this many passes a major cycle checks that they are still helping.
constexpr int kMaxPasses = 100;

// The sum of a Gaussian's squares is this times the product of its FWHMs. An array is sparse if
// that of its PSF is many times as much, or if the PSF's rms over all offsets is high.
constexpr double kGaussianPower = 0.5665;
constexpr double kSparsePower = 10;
constexpr double kSparseRms = 0.05;

// The residual of a sparse array is mostly the sidelobes of what has yet to be cleaned, which can
// then never stand out from it. Its noise is therefore taken from the visibilities. Unless a mask
// confines CLEAN, it is no less than this fraction of the residual's, so that a pass takes only the
// highest peaks.
constexpr double kMinShareOfNoise = 0.6;

// Within a mask the weights give the noise, unless they put it below this fraction of the scatter.
constexpr double kMinShareOfScatter = 0.1;

// A point source is centred once it is this many times what is left to clean, if its rings would
// show above the noise. With a beam of many pixels they would not.
constexpr double kCentredOverPeak = 100;
constexpr double kCentredOverNoise = 1000;
constexpr double kMaxBeamToCentre = 8;

// A peak is near the noise below this many times it.
constexpr float kNearNoise = 10;

// The flat PSF's largest error is measured for a source at the centre. For another source it is up
// to this many times as large.
constexpr double kErrorOffCentre = 1.5;

// However wrong the flat PSF is, a peak of this fraction of the highest counts as a source.
constexpr double kMaxPsfError = 0.8;

// An iteration costs in proportion to the list, and a pass to the image. This size balances the
// two.
std::int64_t list_size_for(const Index<2>& image) {
  return clamp<std::int64_t>(std::llround(8 * std::sqrt(image[0] * image[1])), 4096, 1 << 16);
}

struct NarrowResidual {
  View<const double, 3> planes;
  double unit;
  View<float, 3> channels;

  TW_FN void operator()(std::int64_t y, std::int64_t x) const {
    for (int c = 0; c < planes.shape(0); ++c) {
      channels(y, x, c) =
          std::isnan(planes(c, y, x)) ? 0 : static_cast<float>(planes(c, y, x) / unit);
    }
  }
};

struct ClearBeyondHorizon {
  View<const double, 3> planes;
  int marker;  // This plane is NaN there.
  View<float, 3> channels;

  TW_FN void operator()(std::int64_t y, std::int64_t x) const {
    if (!std::isnan(planes(marker, y, x))) return;
    for (int c = 0; c < planes.shape(0); ++c) channels(y, x, c) = 0;
  }
};

struct AddInitialFlux {
  View<const double, 2> model;
  Lattice lattice;
  double unit;
  float* fluxes;

  TW_FN void operator()(std::int64_t site) const {
    fluxes[site] += static_cast<float>(model(lattice.pixel(site)) / unit);
  }
};

// Gives a negligible flux to each empty site that touches one with more than `bright`.
struct AdmitNeighbours {
  View<const float, 3> fluxes;
  float bright;
  View<float, 3> widened;

  TW_FN void operator()(std::int64_t y, std::int64_t x) const {
    float flux = fluxes(y, x, 0);
    for (std::int64_t j = max<std::int64_t>(y - 1, 0); j < min(y + 2, fluxes.shape(0)); ++j) {
      for (std::int64_t i = max<std::int64_t>(x - 1, 0); i < min(x + 2, fluxes.shape(1)); ++i) {
        if (flux == 0 && std::fabs(fluxes(j, i, 0)) > bright) flux = 1e-30f;
      }
    }
    widened(y, x, 0) = flux;
  }
};

struct SquarePsf {
  const float* moments;
  ChannelLayout layout;  // Its terms are the PSF's moments.

  TW_FN double operator()(std::int64_t k) const {
    const double value = layout.mean(moments + k * layout.channels());
    return value * value;
  }
};

double sum_of_squares(const View<const float, 3>& psf, const ChannelLayout& layout) {
  const SquarePsf square{psf.data(), {1, layout.bands, layout.moments()}};
  return reduce(psf.device(), psf.shape(0) * psf.shape(1), square, sum<double>);
}

// Taking peaks of the noise lowers the noise that is measured, which lets more peaks into the mask.
// If each lets in so many that this might not end, `level` is raised until it lets in very few.
// `power` is the sum of the PSF's squares over the product of the beam's FWHMs.
double stable_mask_level(double level, double power) {
  constexpr double kRiskyFeedback = 0.5;
  constexpr double kSafeFeedback = 0.1;
  const auto feedback = [&](double t) {
    // This is the density of a Gaussian random field's peaks beyond +-t. Taking one removes t^2
    // times the PSF's squares, and the density grows by t^2 times the relative fall in the noise.
    const double peaks = 0.352 * t * std::exp(-t * t / 2);
    return peaks * (t * t * power / 2) * t * t;
  };
  if (feedback(level) < kRiskyFeedback) return level;
  while (feedback(level) > kSafeFeedback) level = std::round(10 * level + 1) / 10;
  return level;
}

SkyModel components_of(const CandidateList& list, const Array<float, 2>& fluxes,
                       const Pyramid& pyramid) {
  const auto channels = static_cast<int>(fluxes.shape(1));
  const std::vector<Candidate> candidates = to_vector(list.candidates);
  const std::vector<float> values = to_vector(fluxes);
  SkyModel model(channels);
  for (std::size_t k = 0; k < candidates.size(); ++k) {
    const float* first = &values[k * channels];
    if (std::count(first, first + channels, 0.0f) == channels) continue;
    const Candidate& candidate = candidates[k];
    const Lattice& lattice = pyramid[candidate.scale].lattice;
    model.append(candidate.scale,
                 (candidate.y >> lattice.shift) * lattice.shape[1] + (candidate.x >> lattice.shift),
                 first);
  }
  return model;
}

}  // namespace

Deconvolver::Deconvolver(const ScaleSet::Inputs& inputs, const View<const double, 2>& psf,
                         const ChannelLayout& layout, CleanOptions options, double unit,
                         const View<const double, 2>& initial_model)
    : scales_(inputs, layout, options),
      options_(std::move(options)),
      unit_(unit),
      beam_(inputs.beam),
      initial_model_(initial_model) {
  // With a major gain of 1, no later cycle is meant to take what this margin leaves.
  if (options_.major_gain < 1) {
    const double error = flat_psf_error(psf, inputs.psfs, layout.moments());
    psf_error_ = min(kErrorOffCentre * error, kMaxPsfError);
  }
  const View<const float, 3> flat = scales_.tables.psf();
  const double squares = sum_of_squares(flat, layout);
  is_sparse_ =
      2 * squares > kSparsePower * kGaussianPower * inputs.beam_area ||
      squares > kSparseRms * kSparseRms * static_cast<double>(flat.shape(0) * flat.shape(1));
  if (options_.raises_auto_mask && options_.auto_mask > 0 && inputs.mask.empty())
    options_.auto_mask = stable_mask_level(options_.auto_mask, squares / inputs.beam_area);
  const bool is_free = !options_.is_positive && inputs.mask.empty() && initial_model.empty();
  if (options_.centres_points && is_free && !is_sparse_ && inputs.beam < kMaxBeamToCentre) {
    centring_.emplace(scales_.pyramid.image(), layout.channels(), inputs.beam);
  }
}

// What a site has taken matters only to the automatic mask, to positivity, and where the flat PSF's
// errors are above a cycle's floor.
std::vector<Channels> Deconvolver::fluxes_of(const SkyModel& model, float noise) const {
  const Pyramid& pyramid = scales_.pyramid;
  if (options_.auto_mask == 0 && !options_.is_positive && psf_error_ <= 1 - options_.major_gain) {
    return std::vector<Channels>(pyramid.size());
  }
  const Device& device = scales_.shares.device();
  std::vector<double> weights(scales_.layout.per_stokes());
  for (int band = 0; band < scales_.layout.bands; ++band) {
    weights[band * scales_.layout.terms] = scales_.band_shares[band];
  }
  std::vector<Channels> fluxes = model.summed_levels(device, pyramid, weights);
  // A point between pixels also needs components around those that hold its flux. With few samples,
  // what they would take is most of the residual, and so can never stand out from it.
  if (is_sparse_ && options_.auto_mask > 0 && !fluxes[0].empty()) {
    auto widened = Channels::uninitialized(device, fluxes[0].shape());
    for_each(device, pyramid[0].lattice.shape,
             AdmitNeighbours{fluxes[0], kNearNoise * noise, widened});
    fluxes[0] = std::move(widened);
  }
  if (initial_model_.empty()) return fluxes;
  const Lattice& lattice = pyramid[0].lattice;
  if (fluxes[0].empty()) fluxes[0] = Channels(device, {lattice.shape[0], lattice.shape[1], 1});
  for_each(device, lattice.size(),
           AddInitialFlux{initial_model_, lattice, unit_, fluxes[0].data()});
  return fluxes;
}

Deconvolver::Outcome Deconvolver::run(const View<const double, 3>& residuals, const Cycle& cycle,
                                      SkyModel& model, const std::function<void()>& on_progress) {
  const Device& device = residuals.device();
  const ChannelLayout& layout = scales_.layout;
  const Pyramid& pyramid = scales_.pyramid;
  const Index<2>& shape = pyramid.image();
  auto image = Channels::uninitialized(device, {shape[0], shape[1], layout.channels()});
  for_each(device, shape, NarrowResidual{residuals, unit_, image});

  // The root of a sum of squares exceeds a level more often than one value does.
  const auto level_for = [&](double sigmas) {
    return sigmas == 0
               ? 0
               : static_cast<float>(std::sqrt(sigmas * sigmas + 2 * (layout.searched_count() - 1)));
  };
  const bool uses_noise = options_.auto_threshold > 0 || options_.auto_mask > 0;
  Outcome outcome;
  float floor = 0;
  float psf_errors = 0;
  for (int pass = 0; pass < kMaxPasses; ++pass) {
    on_progress();
    StopLevels stop{.threshold = static_cast<float>(cycle.threshold / unit_),
                    .unmasked = level_for(options_.auto_mask),
                    .masked = level_for(options_.auto_threshold),
                    .is_positive = options_.is_positive,
                    .psf_errors = psf_errors};
    LocalNoise local;
    if (uses_noise) stop.noise = static_cast<float>(noise_of(image, layout));
    // Until something has stood out by itself, the residual may be all errors of calibration.
    if (is_sparse_ && (model.size() > 0 || !options_.mask.empty())) {
      const double level =
          options_.mask.empty()
              ? max(cycle.scatter_noise / unit_, kMinShareOfNoise * stop.noise)
              : clamp(cycle.expected_noise, kMinShareOfScatter * cycle.scatter_noise,
                      cycle.scatter_noise) /
                    unit_;
      stop.noise = min(stop.noise, static_cast<float>(level));
    }
    if (options_.local_noise > 0) {
      local = LocalNoise(image, layout, options_.local_noise * beam_, options_);
      stop.local_noise = local.map();
    }
    std::vector<Channels> levels = pyramid.analyse(to_device(device, image));
    const std::vector<Channels> fluxes = fluxes_of(model, stop.noise);
    const SiteRanking ranking(scales_, levels, fluxes, stop);
    const float peak = ranking.peak();
    if (outcome.iterations == 0) {
      outcome.first_peak = peak * unit_;
      // Near the noise, the minor cycle's errors are seldom worth a major cycle.
      const bool is_near_noise = uses_noise && peak < kNearNoise * stop.noise;
      floor = is_near_noise ? 0 : static_cast<float>(cycle.depth * peak);
      psf_errors = static_cast<float>(psf_error_ * peak);
    }
    // Errors that raise the limits by more than a tenth may hide sources until the next cycle.
    const float harmless = stop.unmasked > 0 ? stop.unmasked / 10 : stop.masked;
    outcome.is_exhausted = peak == 0 && stop.psf_errors <= harmless * stop.noise;
    outcome.is_at_noise = max(stop.masked, stop.unmasked) * stop.noise > stop.threshold;
    const float ceiling =
        max(static_cast<float>(4 * outcome.first_peak / unit_), kNearNoise * stop.noise);
    if (peak <= floor || peak > ceiling) return outcome;

    // Otherwise a pass stops early: the tables between scales are approximate, and the noise falls
    // with the peak.
    const bool is_exact = pyramid.size() == 1 && !uses_noise;
    // The first pass was ranked before the PSF's errors were known, so it stays above them.
    const double pass_depth =
        max(is_exact ? 0 : 1 - options_.pass_gain, pass == 0 ? psf_error_ : 0);
    CandidateList list =
        ranking.list(max(floor, static_cast<float>(pass_depth * peak)), list_size_for(shape));
    levels.clear();
    Array<float, 2> taken(device, list.residuals.shape());
    const std::int64_t iterations =
        run_hogbom(device,
                   {{layout, scales_.whitening.empty() ? nullptr : scales_.whitening.data(),
                     options_.is_positive},
                    static_cast<int>(list.candidates.size()),
                    list.candidates.data(),
                    list.residuals.data(),
                    taken.data(),
                    scales_.described_tables.data(),
                    scales_.solutions.data(),
                    scales_.flat_solutions.data(),
                    scales_.shares.data(),
                    static_cast<float>(cycle.gain),
                    list.floor,
                    4 * peak},
                   cycle.max_iterations - outcome.iterations, on_progress);
    SkyModel added = components_of(list, taken, pyramid);
    model.add(added);
    outcome.iterations += iterations;
    if (iterations == 0 || outcome.iterations == cycle.max_iterations ||
        (list.floor <= floor && !uses_noise)) {
      return outcome;
    }

    if (centring_) {
      const SkyModel change = centring_->change_for(
          model,
          max(kCentredOverPeak * list.floor, kCentredOverNoise * cycle.scatter_noise / unit_));
      model.add(change);
      added.add(change);
    }
    if (!convolver_) convolver_.emplace(scales_.tables.psf(), layout);
    convolver_->subtract(
        pyramid.synthesise(added.levels(device, pyramid), device, layout.channels()), image);
    const auto marker = std::ranges::max_element(scales_.band_shares) - scales_.band_shares.begin();
    for_each(device, shape,
             ClearBeyondHorizon{residuals, static_cast<int>(marker) * layout.terms, image});
  }
  return outcome;
}

}  // namespace tilework::detail

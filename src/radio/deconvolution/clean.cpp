// Cotton-Schwab major cycles: the model is subtracted from the visibilities, and the residual
// visibilities are imaged again. This corrects the minor cycle's errors, including those from a PSF
// that the w term makes vary across the field. A cycle that fits the visibilities worse is undone
// and tried again with smaller steps, and the result is that of the cycle with the least residual.

#include "radio/deconvolution/clean.hpp"

#include <algorithm>

#include "radio/deconvolution/clean_options.hpp"
#include "radio/deconvolution/deconvolver.hpp"
#include "radio/deconvolution/noise.hpp"
#include "radio/deconvolution/planes.hpp"
#include "radio/deconvolution/restore.hpp"
#include "radio/imaging/checks.hpp"

namespace tilework {
namespace detail {
namespace {

// The minor cycle works in float, so it lowers the peak to no less than this fraction.
constexpr double kMinDepth = 1e-4;

// A major gain that is being raised stops at this depth.
constexpr double kMinChosenDepth = 0.02;

// CLEAN has stalled after this many cycles in a row that were undone, or that set no new low.
constexpr int kMaxUndone = 4;
constexpr int kMaxWithoutLow = 8;

// Once a cycle has cleaned down to the noise, another is worth running only if that one lowered the
// residual's rms by this fraction.
constexpr double kWorthwhileFall = 0.02;

// Weights are often scaled wrongly, so to choose the terms the visibilities are taken to be at
// least this many times their noise.
constexpr double kAssumedSignalToNoise = 30;

// A spectral index is given where the model is this many times the noise.
constexpr double kMinIndexSignificance = 10;

// The models and the residuals have a plane for each channel of the layout.
struct State {
  SkyModel components;  // Only rank 0 has them.
  Array<double, 3> models = {};
  Array<double, 3> residuals = {};
  std::vector<MajorCycle> figures = {};  // There is one for each Stokes parameter.
  std::vector<double> scatters = {};
  std::vector<int> cycles = {};  // The numbers of the cycles that led to it.

  double rms() const {
    double total = 0;
    for (const MajorCycle& one : figures) total = std::hypot(total, one.residual_rms);
    return total;
  }

  double peak() const {
    return std::ranges::max(figures, {}, &MajorCycle::residual_peak).residual_peak;
  }
};

class MajorLoop {
 public:
  // Each result has its PSF and beam, and its dirty image as the residual.
  MajorLoop(std::vector<MeasurementOperator*> measurements, std::vector<CleanResult*> results,
            const CleanOptions& options, const CleanRequest& request, std::uint32_t searched,
            const OnProgress& progress)
      : measurements_(std::move(measurements)),
        results_(std::move(results)),
        options_(options),
        request_(request),
        progress_(progress),
        ranks_(measurements_[0]->options().ranks),
        device_(results_[0]->psf.device()),
        shape_(results_[0]->psf.shape()) {
    for (const CleanResult* result : results_) {
      const ImageStatistics dirty = statistics_of(ranks_, result->residual);
      require(dirty.count > 0 && std::isfinite(dirty.squares),
              "the weighted visibilities are outside the range of the gridder's numbers");
      unit_ = max(unit_, dirty.peak);
    }
    if (unit_ == 0) unit_ = 1;
    const MeasurementOperator& first = *measurements_[0];
    const double noise = min(expected_noise(0), data_scatter(0) / kAssumedSignalToNoise);
    basis_ = choose_basis(options, request, first.weight_sums(), first.survey().counts.sum_weights,
                          noise > 0 ? unit_ / noise : HUGE_VAL);
    layout_ = {static_cast<int>(results_.size()), basis_.bands(), basis_.terms, searched};
    if (!options.initial_model.empty()) {
      initial_model_ = Array<double, 2>(device_, shape_);
      add_inside_horizon(to_device(device_, options.initial_model), results_[0]->residual,
                         initial_model_);
    }
    make_deconvolver();
  }

  void run() {
    // Below this level, CLEAN would only fit the numerical error of the predicted visibilities.
    const double least = unit_ * measurements_[0]->options().accuracy / 100;
    Deconvolver::Cycle cycle{max(1 - options_.major_gain, kMinDepth), options_.gain,
                             max(options_.threshold, least)};
    std::shared_ptr<const State> current = evaluated(SkyModel(layout_.channels()), 0);
    for (CleanResult* result : results_) result->residual = {};
    best_ = current;
    int undone = 0;
    int without_low = 0;
    for (int number = 0;; ++number) {
      const std::int64_t before = current->figures[0].iterations;
      cycle.max_iterations = options_.max_iterations - before;
      cycle.scatter_noise = std::ranges::min(current->scatters);
      cycle.expected_noise = expected_noise(0);
      SkyModel components = current->components;
      const bool may_run = cycle.max_iterations > 0 && undone < kMaxUndone &&
                           without_low < kMaxWithoutLow &&
                           (options_.max_major_cycles == 0 || number < options_.max_major_cycles);
      if (!may_run) {
        stop_ = cycle.max_iterations == 0                               ? CleanStop::iterations
                : undone == kMaxUndone || without_low == kMaxWithoutLow ? CleanStop::stalled
                                                                        : CleanStop::major_cycles;
        return;
      }
      const Deconvolver::Outcome outcome = ranks_.gather(
          deconvolver_ ? deconvolver_->run(current->residuals, cycle, components, [&] { report(); })
                       : Deconvolver::Outcome{})[0];
      stop_ = outcome.is_at_noise           ? CleanStop::noise
              : options_.threshold >= least ? CleanStop::threshold
                                            : CleanStop::accuracy;
      if (outcome.iterations == 0) return;

      const std::shared_ptr<State> next =
          evaluated(std::move(components), before + outcome.iterations);
      history_.push_back(next->figures);
      next->cycles = current->cycles;
      next->cycles.push_back(number);
      const double fall = ranks_.gather(fall_in_misfit(current->models, current->residuals,
                                                       next->models, next->residuals, unit_))[0];
      const bool has_helped = fall > 0 && next->rms() < 2 * best_->rms();
      if (!has_helped) {
        ++undone;
        cycle.depth = std::sqrt(max(cycle.depth, kMinChosenDepth));
        cycle.gain /= 2;
        continue;
      }
      undone = 0;
      const bool is_settled = outcome.is_exhausted && outcome.is_at_noise &&
                              next->rms() > (1 - kWorthwhileFall) * current->rms();
      if (options_.raises_major_gain) {
        cycle.depth = next_depth(cycle.depth, next->peak() / current->peak());
      }
      current = next;
      without_low = current->rms() < best_->rms() ? 0 : without_low + 1;
      if (without_low == 0) best_ = current;
      if (is_settled) return;
      const double target = max(cycle.threshold, options_.auto_threshold * expected_noise(0));
      done_ = clamp(
          max(static_cast<double>(current->figures[0].iterations) /
                  static_cast<double>(options_.max_iterations),
              target < unit_ ? std::log(current->peak() / unit_) / std::log(target / unit_) : 0),
          done_, 1);
    }
  }

  // The PSF's tables are freed first, to make room for the restored images.
  void finish() {
    std::vector<double> fwhms(kMaxScales);
    for (int k = 1; deconvolver_ && k < pyramid().size(); ++k)
      fwhms[k] = pyramid()[k].sigma * kFwhmInSigmas;
    ranks_.add_up(host_view(fwhms));
    fwhms.erase(std::remove(fwhms.begin() + 1, fwhms.end(), 0.0), fwhms.end());
    for (int k = 0; k < layout_.stokes && deconvolver_ && request_.wants_components; ++k)
      list_components(k);
    deconvolver_.reset();
    for (int k = 0; k < layout_.stokes; ++k) {
      summarise(k, fwhms);
      restore(k);
    }
  }

  const SpectralBasis& basis() const { return basis_; }
  View<const double, 3> model(int stokes) const { return planes_of(best_->models.view(), stokes); }

 private:
  const Pyramid& pyramid() const { return deconvolver_->scales().pyramid; }

  void report() const {
    if (progress_) progress_(done_);
  }

  OnProgress reporter() const {
    return [this](double /*fraction_of_pass*/) { report(); };
  }

  double expected_noise(int stokes) const {
    const MeasurementOperator& measurement = *measurements_[stokes];
    return std::sqrt(measurement.weight_sums().variance) / measurement.survey().counts.sum_weights;
  }

  double data_scatter(int stokes) const {
    const MeasurementOperator& measurement = *measurements_[stokes];
    return std::sqrt(measurement.weight_sums().squares / 2) /
           measurement.survey().counts.sum_weights;
  }

  // If the peak fell as far as the minor cycle thought, the next may go further.
  static double next_depth(double asked, double reached) {
    return reached < 1.5 * asked ? max(asked / 2.5, kMinChosenDepth)
                                 : max(min(reached / 1.5, 0.2), asked);
  }

  // Rank 0 chooses the components. The first Stokes parameter's PSF serves them all.
  void make_deconvolver() {
    const MeasurementOperator& first = *measurements_[0];
    const Array<double, 3> psfs = first.flat_psfs(basis_, reporter());
    const double cell = first.geometry().cell_x;
    band_shares_.resize(layout_.bands);
    if (ranks_.rank() == 0) {
      const auto mask =
          options_.mask.empty() ? Array<double, 2>() : to_device(device_, options_.mask);
      // A Gaussian of this FWHM has the PSF's curvature, which a plateau from short baselines
      // spares.
      const double sharpness =
          0.53 / std::sqrt(first.weight_sums().weighted_uv / first.survey().counts.sum_weights);
      const Beam& beam = results_[0]->beam;
      const double finest = min(beam.minor, 1.5 * sharpness) / cell;
      const ScaleSet::Inputs inputs{psfs, results_[0]->residual, mask, finest,
                                    finest * min(beam.major / cell, 8 * finest)};
      deconvolver_ = std::make_unique<Deconvolver>(inputs, results_[0]->psf, layout_, options_,
                                                   unit_, initial_model_);
      band_shares_ = deconvolver_->scales().band_shares;
    }
    auto_mask_ = ranks_.gather(deconvolver_ ? deconvolver_->auto_mask() : 0)[0];
    ranks_.add_up(host_view(band_shares_));
    if (layout_.bands == 1) band_shares_ = {1};
  }

  template <class T>
  View<T, 3> planes_of(const View<T, 3>& all, int stokes) const {
    const int count = layout_.per_stokes();
    return all.subview({{stokes * count, 0, 0}, {(stokes + 1) * count, shape_[0], shape_[1]}});
  }

  // Returns the sum of the sub-bands' first terms, with these weights.
  Array<double, 2> over_bands(const Array<double, 3>& all, int stokes,
                              const std::vector<double>& weights) const {
    return weighted_sum(all, stokes * layout_.per_stokes(), weights);
  }

  Array<double, 2> mean_residual(const State& state, int stokes) const {
    return over_bands(state.residuals, stokes, std::vector<double>(layout_.bands, 1));
  }

  // Runs a major cycle, unless the dirty images are already the residuals.
  std::shared_ptr<State> evaluated(SkyModel components, std::int64_t iterations) {
    const Index<3> shape{layout_.channels(), shape_[0], shape_[1]};
    auto state = std::make_shared<State>(State{
        std::move(components), {device_, shape}, Array<double, 3>::uninitialized(device_, shape)});
    if (deconvolver_ && iterations > 0) state->components.draw(pyramid(), unit_, state->models);
    for (int band = 0; deconvolver_ && !initial_model_.empty() && band < layout_.bands; ++band) {
      add_inside_horizon(initial_model_, initial_model_, state->models.view().slice(0, band));
    }
    ranks_.add_up(flattened(state->models.view()));
    for (int k = 0; k < layout_.stokes; ++k) {
      const View<double, 3> residuals = planes_of(state->residuals.view(), k);
      if (iterations == 0 && layout_.per_stokes() == 1 && initial_model_.empty()) {
        copy(results_[k]->residual, residuals.slice(0, 0));
        state->scatters.push_back(data_scatter(k));
      } else {
        const auto [images, scatter] = measurements_[k]->residuals(
            planes_of(std::as_const(state->models).view(), k), basis_, reporter());
        copy(images, residuals);
        state->scatters.push_back(scatter);
      }
      const Array<double, 2> residual = mean_residual(*state, k);
      const ImageStatistics left = statistics_of(ranks_, residual);
      state->figures.push_back(
          {iterations, statistics_of(ranks_, over_bands(state->models, k, band_shares_)).sum,
           left.peak, left.rms(), ranks_.gather(noise_of(residual))[0]});
    }
    return state;
  }

  void summarise(int stokes, const std::vector<double>& fwhms) {
    const MajorCycle& last = best_->figures[stokes];
    CleanSummary& summary = results_[stokes]->summary = {
        last.iterations,
        static_cast<int>(history_.size()),
        last.model_flux,
        last.residual_peak,
        last.residual_rms,
        stop_,
        last.noise,
        expected_noise(stokes),
        best_->scatters[stokes],
        basis_.axis.reference,
        options_.terms > 0 || options_.chooses_terms ? basis_.terms : 0,
        fwhms};
    summary.auto_mask = auto_mask_;
    for (int number = 0; number < summary.major_cycles; ++number) {
      summary.cycles.push_back(history_[number][stokes]);
      summary.cycles.back().is_kept = std::ranges::count(best_->cycles, number) > 0;
    }
  }

  // A sub-band's own flux is not a polynomial, so free sub-bands are listed as their mean.
  void list_components(int stokes) {
    std::vector<CleanComponent>& list = results_[stokes]->components;
    const SkyModel& model = best_->components;
    const double per_offset = basis_.axis.per_hertz * basis_.axis.reference;
    for (std::int64_t k = 0; k < model.size(); ++k) {
      const Scale& scale = pyramid()[model.scale(k)];
      const Index<2> pixel = scale.lattice.pixel(model.site(k));
      std::vector<double> terms(layout_.terms);
      for (int c = 0; c < layout_.per_stokes(); ++c) {
        terms[c % layout_.terms] += unit_ * model.fluxes(k)[stokes * layout_.per_stokes() + c] *
                                    band_shares_[c / layout_.terms] *
                                    std::pow(per_offset, c % layout_.terms);
      }
      list.push_back({pixel[1], pixel[0], scale.sigma * kFwhmInSigmas, std::move(terms)});
    }
    const std::vector<double> initial =
        stokes == 0 ? to_vector(initial_model_) : std::vector<double>();
    for (std::int64_t k = 0; k < std::ssize(initial); ++k) {
      if (initial[k] == 0) continue;
      list.push_back({k % shape_[1], k / shape_[1], 0, std::vector<double>(layout_.terms)});
      list.back().terms[0] = initial[k];
    }
  }

  void restore(int stokes) {
    CleanResult& result = *results_[stokes];
    const double cell = measurements_[0]->geometry().cell_x;
    const int first = stokes * layout_.per_stokes();
    result.beam = restoring_beam(options_, result.beam);
    result.model = over_bands(best_->models, stokes, band_shares_);
    result.residual = mean_residual(*best_, stokes);
    result.restored = restored_image(result.model, result.residual, result.beam, cell);
    if (request_.wants_spectral_index) {
      const Array<double, 2> zeros(device_, shape_);
      const double per_offset = basis_.axis.per_hertz * basis_.axis.reference;
      result.spectral_index =
          ratio_where_bright(restored_image(weighted_sum(best_->models, first, {0, per_offset}),
                                            zeros, result.beam, cell),
                             restored_image(result.model, zeros, result.beam, cell),
                             max(kMinIndexSignificance * result.summary.noise, 1e-6 * unit_));
    }
    if (request_.subband_frequencies.empty()) return;
    auto subbands = measurements_[stokes]->subbands(planes_of(best_->models.view(), stokes), basis_,
                                                    {request_.subband_edges}, reporter());
    for (int band = 0; band < std::ssize(subbands); ++band) {
      SubbandImage& image = result.subbands.emplace_back();
      const Array<double, 2> residual = std::move(subbands[band].residual);
      if (residual.empty()) continue;
      const std::vector<double> powers = basis_.powers_at(request_.subband_frequencies[band]);
      image.beam = restoring_beam(options_, subbands[band].beam);
      image.restored =
          restored_image(weighted_sum(best_->models, first + band % layout_.bands, powers),
                         residual, image.beam, cell);
    }
  }

  std::vector<MeasurementOperator*> measurements_;
  std::vector<CleanResult*> results_;
  const CleanOptions& options_;
  const CleanRequest& request_;
  const OnProgress& progress_;
  Ranks ranks_;
  Device device_;
  Index<2> shape_;
  double unit_ = 0;  // The peak of the dirty images.
  SpectralBasis basis_;
  ChannelLayout layout_;
  double auto_mask_ = 0;
  std::vector<double> band_shares_;
  Array<double, 2> initial_model_;
  std::unique_ptr<Deconvolver> deconvolver_;
  std::shared_ptr<const State> best_;
  std::vector<std::vector<MajorCycle>> history_;
  CleanStop stop_ = CleanStop::iterations;
  double done_ = 0;
};

}  // namespace

Beam restoring_beam(const CleanOptions& options, const Beam& fitted) {
  const double width = std::sqrt(fitted.major * fitted.minor);
  return options.beam.value_or(options.is_beam_circular ? Beam{width, width, 0} : fitted);
}

std::vector<CleanResult> run_major_cycles(std::span<MeasurementOperator> measurements,
                                          const CleanOptions& options, const CleanRequest& request,
                                          const OnProgress& progress) {
  std::vector<CleanResult> results(measurements.size());
  std::vector<MeasurementOperator*> used;
  std::vector<CleanResult*> cleaned;
  std::uint32_t searched = 0;
  for (std::size_t k = 0; k < measurements.size(); ++k) {
    auto [dirty, psf, beam] = measurements[k].adjoint(MeasurementOperator::Purpose::deconvolution,
                                                      [&](double /*fraction_of_pass*/) {
                                                        if (progress) progress(0);
                                                      });
    results[k].counts = measurements[k].survey().counts;
    if (dirty.empty()) continue;
    if (request.on_dirty) request.on_dirty(static_cast<int>(k), dirty);
    searched |= (request.searched_stokes >> k & 1) << used.size();
    results[k].psf = std::move(psf);
    results[k].beam = beam;
    results[k].residual = std::move(dirty);
    used.push_back(&measurements[k]);
    cleaned.push_back(&results[k]);
  }
  if (used.empty()) return results;
  MajorLoop loop(used, std::move(cleaned), options, request, searched, progress);
  loop.run();
  loop.finish();
  for (int k = 0; request.on_model && k < std::ssize(used); ++k) {
    request.on_model(static_cast<int>(used[k] - measurements.data()), loop.model(k), loop.basis());
  }
  if (progress) progress(1);
  return results;
}

}  // namespace detail

CleanResult clean(const Visibilities& data, const Geometry& geometry, const CleanOptions& options,
                  const ImagerOptions& imager, const std::function<void(double)>& progress) {
  using namespace detail;
  return imager.ranks.together([&] {
    const Device& device = data.values.device();
    const ImageGeometry image = ImageGeometry::square(geometry);
    const auto as_member = [](const char* name) { return std::string(name); };
    const CleanRequest request{.wants_components = true};
    check_clean(options, imager, as_member);
    require_image_fits(device, image.shape, imager, clean_images_for(options, request, 1));
    check_clean_fits(options, image.shape, 0, as_member);
    const PlaneData plane = PlaneData::of({device, data});
    MeasurementOperator measurement(device, plane, image, density_of(device, plane, image, {}, {}),
                                    imager);
    CleanResult result =
        std::move(run_major_cycles({&measurement, 1}, options, request, progress)[0]);
    require_used(result.counts);
    return result;
  });
}

}  // namespace tilework

// Implements clean_options.hpp.

#include "radio/deconvolution/clean_options.hpp"

#include <algorithm>
#include <array>

#include "core/units.hpp"
#include "radio/deconvolution/layout.hpp"
#include "radio/deconvolution/small_matrix.hpp"

namespace tilework {
namespace detail {
namespace {

constexpr int kMaxChosenTerms = 5;

// The dynamic range is only an estimate, and is taken to be within these limits.
constexpr double kMinDynamicRange = 1e2;
constexpr double kMaxDynamicRange = 1e6;

// The error of a spectral fit reaches the image through sidelobes of about this height.
constexpr double kTypicalSidelobe = 0.01;

// No more terms are chosen than keep the variance of the flux within this factor of a flat fit's.
constexpr double kMaxVarianceFactor = 6;

double variance_factor(const std::vector<double>& frequencies, const SpectralAxis& axis,
                       int terms) {
  SmallMatrix hessian(terms, std::vector<double>(terms));
  for (const double frequency : frequencies) {
    for (int t = 0; t < terms; ++t) {
      for (int k = 0; k < terms; ++k) hessian[t][k] += std::pow(axis(frequency), t + k);
    }
  }
  return hessian[0][0] * inverse_at(whitening_of(hessian), 0, 0);
}

// A power law's best polynomial of n terms is wrong by about 2 (h / 2)^n, where h is half the
// fractional bandwidth.
int chosen_terms(const CleanOptions& options, const std::vector<double>& frequencies,
                 const SpectralAxis& axis, double dynamic_range) {
  const int most = static_cast<int>(min<std::int64_t>(
      std::ssize(frequencies),
      options.subbands > 0 ? min(options.subbands, kMaxChosenTerms) : kMaxChosenTerms));
  if (most < 2) return 1;
  const double half_width = (frequencies.back() - frequencies[0]) / 2 / axis.reference;
  const double sidelobes =
      kTypicalSidelobe * clamp(dynamic_range, kMinDynamicRange, kMaxDynamicRange);
  int terms = 1;
  while (terms < most && 2 * std::pow(half_width / 2, terms) * sidelobes > 1 &&
         variance_factor(frequencies, axis, terms + 1) < kMaxVarianceFactor) {
    ++terms;
  }
  return terms;
}

SpectralAxis axis_over(double reference, double lowest, double highest) {
  const double reach = max(reference - lowest, highest - reference);
  return {reference, reach > 1e-9 * reference ? 1 / reach : 0};
}

}  // namespace

void check_clean(const CleanOptions& options, const ImagerOptions& imager,
                 const std::function<std::string(const char*)>& name) {
  const auto expect = [&](const char* member, auto value, bool holds, const auto&... expected) {
    require(holds, name(member), " is ", value, "; expected ", expected...);
  };
  const auto expect_level = [&](const char* member, double value) {
    expect(member, value, value >= 0, "0 or more");
  };
  const auto expect_fraction = [&](const char* member, double value) {
    expect(member, value, 0 < value && value <= 1, "above 0, and at most 1");
  };
  require(imager.gridder == Gridder::wstack, "CLEAN needs the gridder wstack");
  expect("max_iterations", options.max_iterations, options.max_iterations >= 0, "0 or more");
  expect_fraction("gain", options.gain);
  expect_fraction("major_gain", options.major_gain);
  expect_fraction("scale_bias", options.scale_bias);
  expect_fraction("pass_gain", options.pass_gain);
  expect_level("max_scales", options.max_scales);
  expect_level("local_noise_strength", options.local_noise_strength);
  expect_level("threshold", options.threshold);
  expect_level("max_major_cycles", options.max_major_cycles);
  expect_level("auto_threshold", options.auto_threshold);
  expect_level("auto_mask", options.auto_mask);
  expect_level("local_noise", options.local_noise);
  expect("auto_mask", options.auto_mask,
         options.auto_mask == 0 || options.auto_mask > options.auto_threshold, "0, or more than ",
         name("auto_threshold"), ", which is ", options.auto_threshold);
  require(options.local_noise == 0 || options.auto_threshold + options.auto_mask > 0,
          name("local_noise"), " needs ", name("auto_threshold"), " or ", name("auto_mask"));
  require(std::ssize(options.scales) - std::ranges::count(options.scales, 0) < kMaxScales,
          name("scales"), " has ", options.scales.size(), " sizes; expected points and up to ",
          kMaxScales - 1, " others");
  require(!options.chooses_scales || options.scales.empty(),
          "scales are given; expected chooses_scales to be false");
  for (const double fwhm : options.scales) {
    expect("scales", fwhm, fwhm == 0 || (2 <= fwhm && fwhm <= kMaxImageSize),
           "0 for points, or a FWHM of 2 to ", kMaxImageSize, " pixels");
  }
  expect("terms", options.terms, 0 <= options.terms && options.terms <= kMaxTerms, "at most ",
         kMaxTerms);
  require(!options.chooses_terms || options.terms == 0,
          "terms are given; expected chooses_terms to be false");
  expect("subbands", options.subbands, 0 <= options.subbands && options.subbands <= kMaxSubbands,
         "at most ", kMaxSubbands);
  expect("subbands", options.subbands, options.subbands == 0 || options.subbands >= options.terms,
         "at least as many sub-bands as the ", options.terms, " terms of the spectral fit");
  if (const std::optional<Beam>& beam = options.beam) {
    require(0 < beam->minor && beam->minor <= beam->major && beam->major <= kPi &&
                std::isfinite(beam->angle),
            name("beam"), " is ", format_angle(beam->major), " by ", format_angle(beam->minor),
            "; expected positive widths of up to 180 degrees, with the greater first");
    require(!options.is_beam_circular, name("beam"), " and ", name("is_beam_circular"),
            " are both given; expected one of them");
  }
}

void check_clean_fits(const CleanOptions& options, const Index<2>& shape, std::int64_t frequencies,
                      const std::function<std::string(const char*)>& name) {
  for (const auto& [member, count] :
       {std::pair{"terms", options.terms}, {"subbands", options.subbands}}) {
    require(count <= max<std::int64_t>(frequencies, 1), name(member), " is ", count,
            ", and the data have only ", max<std::int64_t>(frequencies, 1),
            frequencies > 1 ? " channels" : " channel");
  }
  require(shape[1] <= kMaxCleanWidth, "the image is ", shape[1], " pixels wide; expected at most ",
          kMaxCleanWidth, " for CLEAN");
  for (const auto& [member, image] :
       {std::pair{"mask", options.mask}, {"initial_model", options.initial_model}}) {
    require(image.empty() || image.shape() == shape, name(member), " has ", image.shape(1), " x ",
            image.shape(0), " pixels; expected the image's ", shape[1], " x ", shape[0]);
  }
}

int max_terms_for(const CleanOptions& options, const CleanRequest& request) {
  const std::vector<double>& all = request.frequencies;
  if (!options.chooses_terms || all.empty()) return max(options.terms, 1);
  const SpectralAxis axis = axis_over((all[0] + all.back()) / 2, all[0], all.back());
  return max(chosen_terms(options, all, axis, kMaxDynamicRange),
             request.wants_spectral_index ? 2 : 1);
}

// Each channel has a model and a residual for the latest cycle and for the next, and its copies in
// the minor cycle. Each moment of the PSF has its tables and its spectrum.
int clean_images_for(const CleanOptions& options, const CleanRequest& request, int stokes) {
  const int terms = max_terms_for(options, request);
  const int bands = options.terms > 0 || options.chooses_terms ? 1 : max(options.subbands, 1);
  const int per_moment = options.chooses_scales || !options.scales.empty() ? 4 : 3;
  const auto subbands = static_cast<int>(request.subband_frequencies.size());
  return stokes * (3 + 6 * bands * terms + subbands) + subbands +
         per_moment * bands * (2 * terms - 1) + 4 * ceil_div(terms, 2);
}

SpectralBasis choose_basis(const CleanOptions& options, const CleanRequest& request,
                           const WeightSums& sums, double sum_weights, double dynamic_range) {
  const double lowest = sums.lowest_frequency;
  const double highest = sums.highest_frequency;
  const double mean = clamp(sums.weighted_frequency / sum_weights, lowest, highest);
  SpectralBasis basis{
      .terms = max(options.terms, 1),
      .axis = axis_over(request.frequency > 0 ? request.frequency : mean, lowest, highest)};
  if (options.chooses_terms) {
    std::vector<double> used = request.frequencies;
    std::erase_if(used,
                  [&](double frequency) { return frequency < lowest || frequency > highest; });
    basis.terms = min(max(chosen_terms(options, used, basis.axis, dynamic_range),
                          request.wants_spectral_index ? 2 : 1),
                      max_terms_for(options, request));
  } else if (options.terms == 0) {
    basis.edges = request.subband_edges;
  }
  return basis;
}

}  // namespace detail

CleanOptions CleanOptions::automatic() {
  return {.max_iterations = 10'000'000,
          .gain = 0.2,
          .raises_major_gain = true,
          .max_major_cycles = 40,
          .auto_threshold = 1,
          .auto_mask = 4.5,
          .raises_auto_mask = true,
          .chooses_scales = true,
          .chooses_terms = true,
          .centres_points = true};
}

std::string_view name_of(CleanStop stop) {
  return std::array{"threshold", "noise", "iterations", "major_cycles", "accuracy", "stalled"}.at(
      static_cast<std::size_t>(stop));
}

}  // namespace tilework

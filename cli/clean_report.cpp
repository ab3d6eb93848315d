// Implements clean_report.hpp.

#include "clean_report.hpp"

#include <array>

namespace tilework::cli {
namespace {

std::string spectrum_of(const CleanOptions& options, const CleanSummary& summary) {
  const std::string subbands =
      options.subbands > 1 ? fmt::format("{} joined sub-bands", options.subbands) : "";
  if (summary.terms == 0 && !subbands.empty()) return "a flux in each of " + subbands;
  return (summary.terms > 1 ? fmt::format("{} terms, fitted to every channel", summary.terms)
                            : "flat") +
         (subbands.empty() ? "" : ", with images of " + subbands);
}

std::string limits_of(const ImageJob& job, const CleanSummary& summary) {
  const CleanOptions& options = job.clean;
  const char* noise = options.local_noise > 0 ? "the local noise" : "the noise";
  std::string text;
  const auto add = [&](bool applies, const std::string& part) {
    if (applies) text += (text.empty() ? "" : "; ") + part;
  };
  add(!job.mask.empty(), "within " + job.mask.string());
  add(summary.auto_mask > 0, fmt::format("masked at {:g} times {}", summary.auto_mask, noise));
  add(options.auto_threshold > 0,
      fmt::format("down to {:g} times {}", options.auto_threshold, noise));
  add(options.threshold > 0, fmt::format("down to {:.3g} Jy/beam", options.threshold));
  add(options.is_positive, "positive");
  return text.empty() ? "none" : text;
}

const char* reason_for(CleanStop stop) {
  return std::array{
      "nothing is left above the threshold",     "what is left is at the noise",
      "it reached the limit on iterations",      "it reached the limit on major cycles",
      "what is left is the gridder's own error", "the residual no longer fell"}
      .at(static_cast<std::size_t>(stop));
}

}  // namespace

Json clean_json(const ImageJob& job, const CleanSummary& summary) {
  Json cycles = Json::array();
  for (const MajorCycle& cycle : summary.cycles) {
    cycles.push_back({{"iterations", cycle.iterations},
                      {"model_flux", cycle.model_flux},
                      {"residual_peak", cycle.residual_peak},
                      {"residual_rms", cycle.residual_rms},
                      {"noise", cycle.noise},
                      {"kept", cycle.is_kept}});
  }
  return {{"iterations", summary.iterations},
          {"major_cycles", summary.major_cycles},
          {"model_flux", summary.model_flux},
          {"residual_peak", summary.residual_peak},
          {"residual_rms", summary.residual_rms},
          {"stop", name_of(summary.stop)},
          {"noise", summary.noise},
          {"expected_noise", summary.expected_noise},
          {"scatter_noise", summary.scatter_noise},
          {"scales", summary.scales},
          {"terms", summary.terms},
          {"subbands", job.clean.subbands},
          {"auto_mask", summary.auto_mask},
          {"auto_threshold", job.clean.auto_threshold},
          {"cycles", cycles}};
}

void print_clean(const ImageJob& job, const CleanSummary& summary) {
  std::string scales;
  for (const double fwhm : summary.scales) {
    if (fwhm > 0) scales += fmt::format("{}{:.4g}", scales.empty() ? "" : ", ", fwhm);
  }
  print_row("components", "points{}",
            scales.empty() ? "" : ", and Gaussians of " + scales + " pixels");
  print_row("spectrum", "{}", spectrum_of(job.clean, summary));
  print_row("limits", "{}", limits_of(job, summary));
  int number = 0;
  for (const MajorCycle& cycle : summary.cycles) {
    print_row(fmt::format("cycle {}", ++number),
              "{} iterations, {:.5g} Jy; residual peak {:.3g}, rms {:.3g}{}", cycle.iterations,
              cycle.model_flux, cycle.residual_peak, cycle.residual_rms,
              cycle.is_kept ? "" : "; undone");
  }
  print_row("stopped", "{}", reason_for(summary.stop));
  print_row("clean", "{:.4g} Jy in {} iterations and {} major cycles", summary.model_flux,
            summary.iterations, summary.major_cycles);
  print_row("residual", "peak {:.3g} and rms {:.3g} Jy/beam", summary.residual_peak,
            summary.residual_rms);
  print_row("noise",
            "{:.3g} Jy/beam; the weights predict {:.3g}, and the visibilities' scatter {:.3g}",
            summary.noise, summary.expected_noise, summary.scatter_noise);
}

}  // namespace tilework::cli

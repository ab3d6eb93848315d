#include <fmt/format.h>
#include <fmt/ranges.h>

#include <cmath>

#include "commands.hpp"
#include "report.hpp"

namespace tilework::cli {
namespace {

// With `is_all_axes`, each key that depends on the axis holds a list.
Json json_of(const Device& device, const TortuosityJob& job,
             const std::vector<TortuosityReport>& reports, bool is_all_axes) {
  const auto by_axis = [&](const auto& value_of) {
    Json values = Json::array();
    for (const TortuosityReport& report : reports) values.push_back(std::invoke(value_of, report));
    return is_all_axes ? values : values[0];
  };
  using Report = TortuosityReport;
  const Report& first = reports[0];
  return {{"device", device.kind()},
          {"ranks", job.ranks.size()},
          {"input", job.input.string()},
          {"png", by_axis([](const Report& report) { return path_or_null(report.png); })},
          {"shape", first.shape},
          {"spacing", first.spacing},
          {"axis", by_axis(&Report::axis)},
          {"porosity", first.porosity},
          {"mean_diffusivity", first.mean_diffusivity},
          {"conducting_porosity", by_axis(&Report::conducting_porosity)},
          {"diffusivity", by_axis(&Report::diffusivity)},
          {"tortuosity", by_axis(&Report::tortuosity)},  // Infinity is written as null.
          {"iterations", by_axis(&Report::iterations)},
          {"solve_seconds", by_axis(&Report::solve_seconds)},
          {"seconds", first.seconds},
          {"warnings", first.warnings}};
}

}  // namespace

void run_tortuosity(const Device& device, const TortuosityJob& job, bool is_all_axes, bool json) {
  const std::vector<TortuosityReport> reports =
      is_all_axes ? with_progress(tortuosity_file_all_axes, device, job)
                  : std::vector{with_progress(tortuosity_file, device, job)};
  if (job.ranks.rank() != 0) return;
  const TortuosityReport& first = reports[0];
  for (const std::string& warning : first.warnings) print_message("warning", warning);
  if (json) return print_json(json_of(device, job, reports, is_all_axes));
  if (job.ranks.size() > 1) print_row("ranks", "{}", job.ranks.size());
  print_row("device", "{} ({})", device_name(device), device.description());
  print_row("scan", "shape {}", detail::format_shape(first.shape));
  print_row("spacing", "{:.6g}", fmt::join(first.spacing, " x "));
  std::int64_t iterations = 0;
  for (const TortuosityReport& report : reports) {
    print_row("flow", "along axis {}", report.axis);
    print_row("porosity", "{:.6f}, of which {:.6f} joins the two faces", report.porosity,
              report.conducting_porosity);
    print_row("diffusivity", "{:.7g}{}", report.diffusivity,
              job.phases.empty()
                  ? ""
                  : fmt::format(", where the voxels' mean is {:.7g}", report.mean_diffusivity));
    print_row(
        "tortuosity", "{}",
        std::isinf(report.tortuosity) ? "infinite" : fmt::format("{:.7g}", report.tortuosity));
    if (!report.png.empty()) print_row("wrote", "{}", report.png.string());
    iterations += report.iterations;
  }
  print_row("time", "{:.2f} s, with {} iterations", first.seconds, iterations);
}

}  // namespace tilework::cli

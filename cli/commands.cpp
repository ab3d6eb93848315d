#include "commands.hpp"

#include "core/units.hpp"
#include "report.hpp"

namespace tilework::cli {
namespace {

using detail::kArcsecond;
using detail::kDegree;

std::string_view what_was_chosen(const Geometry& wanted) {
  if (wanted.size == 0 && wanted.cell == 0) return " (size and cell chosen from the baselines)";
  if (wanted.size == 0) return " (size chosen from the baselines)";
  return wanted.cell == 0 ? " (cell chosen from the baselines)" : "";
}

}  // namespace

void run_image(const Device& device, const ImageJob& job, bool json) {
  const ImageReport report = with_progress(image_file, device, job);
  for (const std::string& warning : report.warnings) {
    print_message("warning", job.input.string() + ": " + warning);
  }
  const auto& [size, cell] = report.geometry;
  const Observation& observation = report.observation;
  if (json) {
    print_json({{"device", device.kind()},
                {"device_description", device.description()},
                {"input", job.input.string()},
                {"output", job.output.string()},
                {"png", path_or_null(job.png)},
                {"object", observation.object},
                {"ra_deg", observation.ra / kDegree},
                {"dec_deg", observation.dec / kDegree},
                {"frequency_hz", observation.frequency},
                {"stokes_formula", report.stokes},
                {"size", size},
                {"cell_arcsec", cell / kArcsecond},
                {"visibilities", report.counts.used},
                {"flagged", report.counts.flagged},
                {"skipped", report.counts.skipped},
                {"autocorrelations", report.autocorrelations},
                {"sum_weights", report.counts.sum_weights},
                {"peak", report.peak.value},
                {"peak_x", report.peak.x},
                {"peak_y", report.peak.y},
                {"seconds", report.seconds},
                {"warnings", report.warnings}});
    return;
  }
  print_row("device", "{} ({})", device_name(device), device.description());
  print_row("observation", "{} at {:.6g} MHz, Stokes I from {}",
            observation.object.empty() ? "unnamed" : observation.object,
            observation.frequency / 1e6, report.stokes);
  print_row("image", "{0} x {0} pixels of {1}{2}", size, format_angle(cell),
            what_was_chosen(job.geometry));
  print_row("visibilities", "{} used, {} flagged, {} skipped, {} autocorrelations",
            report.counts.used, report.counts.flagged, report.counts.skipped,
            report.autocorrelations);
  print_row("weights", "natural, sum {:.10g}", report.counts.sum_weights);
  print_row("peak", "{:.4g} Jy/beam at x = {}, y = {}", report.peak.value, report.peak.x,
            report.peak.y);
  print_row("wrote", "{}{}", job.output.string(), job.png.empty() ? "" : ", " + job.png.string());
  print_row("time", "{:.2f} s", report.seconds);
}

void run_simulate(const Device& device, const SimulateJob& job, bool json) {
  const SimulateReport report = with_progress(simulate_file, device, job);
  if (json) {
    Json sources = Json::array();
    for (const auto& [l, m, flux] : job.sky) {
      sources.push_back(
          {{"east_arcsec", l / kArcsecond}, {"north_arcsec", m / kArcsecond}, {"flux", flux}});
    }
    print_json({{"device", device.kind()},
                {"output", job.output.string()},
                {"visibilities", report.visibilities},
                {"sources", sources},
                {"seconds", report.seconds}});
    return;
  }
  print_row("device", "{} ({})", device_name(device), device.description());
  print_row("visibilities", "{} from {} antennas, {} times and {} channels", report.visibilities,
            job.antennas, job.times, job.channels);
  for (const auto& [l, m, flux] : job.sky) {
    print_row("source", "{:g} Jy at {} east, {} north", flux, format_angle(l), format_angle(m));
  }
  print_row("wrote", "{}", job.output.string());
  print_row("time", "{:.2f} s", report.seconds);
}

void run_devices(bool json) {
  const std::vector<Device> devices = Device::all();
  const Device best = Device::best();
  std::string why_no_gpu;
  try {
    if (best.is_cpu()) Device::cuda();
  } catch (const Error& error) {
    why_no_gpu = error.what();
  }
  Json list = Json::array();
  for (const Device& device : devices) {
    const std::int64_t memory = device.available_memory();
    const bool is_best = device.compatible_with(best);
    list.push_back({{"device", device.kind()},
                    {"name", device_name(device)},
                    {"description", device.description()},
                    {"available_bytes", memory},
                    {"default", is_best}});
    if (json) continue;
    print_row(device_name(device), "{}, {} available{}", device.description(),
              detail::format_bytes(static_cast<double>(memory)), is_best ? " (default)" : "");
  }
  if (json) {
    print_json({{"devices", list}, {"why_no_gpu", best.is_cpu() ? Json(why_no_gpu) : Json()}});
  } else if (best.is_cpu()) {
    print_row("no GPU", "{}", why_no_gpu);
  }
}

}  // namespace tilework::cli

// Runs `tilework wsclean`, and prints its report.

#include "commands.hpp"
#include "options.hpp"
#include "report.hpp"
#include "wsclean_options.hpp"

namespace tilework::cli {

int run_wsclean(const std::vector<std::string>& arguments) {
  using Action = WscleanCommand::Action;
  WscleanCommand command;
  CommonOptions common;
  try {
    command = parse_wsclean(std::span(arguments).subspan(1));
    common.choose(command.device, command.job.threads);
  } catch (const Error& error) {
    print_message("error", std::string(error.what()) + " (see -help)");
    return 2;
  }
  if (command.action == Action::help) std::cout << wsclean_help();
  // Pipelines look for these last words to learn which options they may pass.
  if (command.action == Action::version)
    std::cout << "tilework " << version() << ", with the options of WSClean version 3.6\n";
  if (command.action != Action::run) return 0;

  WscleanJob& job = command.job;
  job.history = command_line(arguments);
  const WscleanReport report =
      with_progress(wsclean_job_on, [&] { return common.fft_device(); }, job);
  for (const std::string& warning : report.warnings) print_message("warning", warning);
  if (command.is_quiet) return 0;
  if (const std::optional<ImageReport>& image = report.image) {
    print_row("device", "{} ({})", device_name(image->device), image->device.description());
    print_row("visibilities", "{} used, {} flagged", image->counts.used, image->counts.flagged);
    for (const PlaneReport& plane : image->planes) {
      if (!plane.clean) continue;
      print_row(
          "clean",
          "{} at {:.6g} MHz: {:.4g} Jy in {} iterations and {} major cycles; noise {:.3g} Jy/beam",
          name_of(plane.stokes), plane.channel.frequency / 1e6, plane.clean->model_flux,
          plane.clean->iterations, plane.clean->major_cycles, plane.clean->noise);
    }
    print_row("wrote", "{} files named {}-*", report.files.size(), job.name);
  }
  if (report.has_written_column) print_row("wrote", "{} of each input", job.model_column);
  print_row("time", "{:.2f} s", report.seconds);
  return 0;
}

}  // namespace tilework::cli

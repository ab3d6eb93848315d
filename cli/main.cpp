// The tilework command's arguments and exit status: 0, 1 for an error, 2 for bad usage.

#include <CLI/CLI.hpp>
#include <cfloat>
#include <cmath>
#include <csignal>
#include <iostream>
#include <memory>
#include <new>
#include <utility>

#include "commands.hpp"
#include "terminal.hpp"
#include "text.hpp"

namespace tilework::cli {
namespace {

// Adds an option whose value `parse` takes in. What it throws is an error of usage.
template <class Parse>
CLI::Option* add_parsed(CLI::App& command, const std::string& name, const std::string& type,
                        const std::string& help, const Parse& parse) {
  const auto parse_all = [name, parse](const CLI::results_t& values) {
    try {
      for (const std::string& value : values) parse(value);
    } catch (const Error& error) {
      throw CLI::ValidationError(name, error.what());
    }
    return true;
  };
  return command.add_option(name, parse_all, help)->type_name(type);
}

template <class Number>
CLI::Option* add_number(CLI::App& command, const std::string& name, const std::string& help,
                        Number& target, std::type_identity_t<Number> least,
                        std::type_identity_t<Number> most) {
  CLI::Option* option = add_parsed(command, name, std::is_integral_v<Number> ? "N" : "X", help,
                                   [&target, least, most](const std::string& text) {
                                     target = parse_number(text, least, most);
                                   });
  return target == 0 ? option : option->default_str(detail::concat(target));
}

CLI::Option* add_path(CLI::App& command, const std::string& name, const std::string& help,
                      std::filesystem::path& target) {
  return add_parsed(command, name, "FILE", help, [&target](const std::string& text) {
    detail::require(!text.empty(), "the file's name is empty");
    target = text;
  });
}

// What every command that computes takes.
class Common {
 public:
  void add_to(CLI::App& command) {
    add_parsed(command, "--device", "auto|cpu|cuda|cuda:N",
               "Where to work; auto takes a GPU if there is one", [this](const std::string& text) {
                 kind_ = text.starts_with("cuda:") ? "cuda" : text;
                 if (kind_ != text) index_ = parse_number(text.substr(5), 0, 1023);
                 detail::require(kind_ == "auto" || kind_ == "cpu" || kind_ == "cuda", "'", text,
                                 "' is not auto, cpu, cuda or cuda:N");
               });
    add_number(command, "--threads", "Threads for --device cpu; the default is every core",
               threads_, 1, 4096);
    command.add_flag("--json", json_, "Print the report as one JSON object");
  }

  Device device() const {
    if (kind_ == "cuda") return Device::cuda(index_);
    const Device device = kind_ == "auto" ? Device::best() : Device::cpu();
    return device.is_cpu() ? Device::cpu(threads_) : device;
  }

  bool json() const { return json_; }

 private:
  std::string kind_ = "auto";
  int index_ = 0;
  int threads_ = 0;
  bool json_ = false;
};

CLI::App* add_image(CLI::App& app, ImageJob& job, Common& common) {
  CLI::App& command = *app.add_subcommand("image", "Make the dirty image of a UVFITS observation");
  add_path(command, "observation", "The UVFITS file", job.input)->required();
  add_path(command, "-o,--output", "The FITS image to write", job.output)->required();
  add_number(command, "--size", "Pixels on a side; chosen from the baselines if left out",
             job.geometry.size, 1, INT32_MAX);
  add_parsed(command, "--cell", "ANGLE",
             "A pixel's side in deg, arcmin, arcsec, mas or uas, as 0.3mas; chosen if left out",
             [&job](const std::string& text) {
               job.geometry.cell = parse_angle(text);
               detail::require(job.geometry.cell > 0, "'", text, "' is not a positive angle");
             });
  add_parsed(command, "--field", "SOURCE", "The name or number of the source, if there are several",
             [&job](const std::string& text) { job.field = text; });
  add_parsed(command, "--gridder", "wproject", "The method: W-projection, good to about 1%",
             [&job](const std::string& text) {
               detail::require(text == "wproject", "'", text,
                               "' is not a gridder; expected wproject");
               job.imager.gridder = Gridder::wproject;
             });
  add_path(command, "--png", "Also draw the image in this PNG file", job.png);
  common.add_to(command);
  return &command;
}

PointSource parse_source(const std::string& text) {
  const std::vector<std::string> parts = CLI::detail::split(text, ',');
  detail::require(parts.size() == 3, "'", text,
                  "' is not EAST,NORTH,FLUX, such as 30arcsec,-1arcmin,0.5");
  return {parse_angle(parts[0]), parse_angle(parts[1]),
          parse_number(CLI::detail::trim_copy(parts[2]), -1e30, 1e30)};
}

CLI::App* add_simulate(CLI::App& app, SimulateJob& job, Common& common) {
  CLI::App& command =
      *app.add_subcommand("simulate", "Write a UVFITS observation of a sky of point sources");
  add_path(command, "-o,--output", "The UVFITS file to write", job.output)->required();
  add_parsed(command, "--source", "EAST,NORTH,FLUX",
             "A source, as 30arcsec,-1arcmin,0.5; repeat for more. The default sky has five",
             [&job, first = std::make_shared<bool>(true)](const std::string& text) {
               if (std::exchange(*first, false)) job.sky.clear();
               job.sky.push_back(parse_source(text));
             })
      ->multi_option_policy(CLI::MultiOptionPolicy::TakeAll);
  add_number(command, "--antennas", "Antennas on a spiral of 3 km radius", job.antennas, 2, 2047);
  add_number(command, "--times", "Integrations over eight hours", job.times, 1, INT32_MAX);
  add_number(command, "--channels", "Channels over a band of 10%", job.channels, 1, 65536);
  add_number(command, "--frequency", "The first channel's, in Hz", job.frequency, 1e3, 1e15);
  add_number(command, "--noise", "The standard deviation of each stored number, in Jy", job.noise,
             0, 1e15);
  add_number(command, "--seed", "Of the noise", job.seed, 0, UINT64_MAX);
  common.add_to(command);
  return &command;
}

CLI::App* add_histogram(CLI::App& app, HistogramJob& job, Common& common) {
  constexpr std::int64_t kMostBins = 1 << 24;  // The report holds them all, as text.
  CLI::App& command = *app.add_subcommand("histogram", "Count the numbers of an NPY file by bin");
  add_path(command, "data", "The NPY file, of any shape and size", job.input)->required();
  add_number(command, "--bins", "Bins of one width", job.bins.count, 1, kMostBins);
  add_parsed(command, "--range", "X", "The outer edges; the default is the data's own",
             [&bins = job.bins](const std::string& text) {
               (bins.low ? bins.high : bins.low) = parse_number(text, -DBL_MAX, DBL_MAX);
               detail::require(!bins.high || bins.low <= bins.high, "'", text,
                               "' is below the first number; expected LO HI");
             })
      ->expected(2)
      ->option_text("LO HI");
  add_path(command, "--weights", "An NPY file in the data's shape, to sum in place of counting",
           job.weights);
  add_path(command, "--png", "Also draw the histogram in this PNG file", job.png);
  common.add_to(command);
  return &command;
}

CLI::App* add_compress(CLI::App& app, CompressJob& job, Common& common) {
  CLI::App& command =
      *app.add_subcommand("compress", "Compress an array, and keep every value within a bound");
  add_path(command, "data", "An NPY, SEG-Y or raw file of one to three axes, of any size",
           job.input)
      ->required();
  add_path(command, "-o,--output", "The .twz file to write", job.output)->required();
  const auto add_bound = [&](const char* name, const char* help, bool is_relative) {
    return add_parsed(command, name, "E", help, [&job, is_relative](const std::string& text) {
      job.bound = {parse_number(text, 0.0, DBL_MAX), is_relative};
    });
  };
  CLI::Option* absolute =
      add_bound("--abs", "The most that a value may change; 0 is lossless", false);
  CLI::Option* relative =
      add_bound("--rel", "The same, as a fraction of the range of the values", true);
  absolute->excludes(relative);
  command.callback([=] {
    if (absolute->empty() && relative->empty()) throw CLI::RequiredError("--abs or --rel");
  });
  const auto raw = [&job]() -> RawLayout& { return job.raw ? *job.raw : job.raw.emplace(); };
  CLI::Option* shape =
      add_parsed(command, "--shape", "N,N,N", "Of raw numbers in C order: the slowest axis first",
                 [raw](const std::string& text) { raw().shape = parse_shape(text); });
  add_parsed(command, "--dtype", "TYPE",
             "Of raw numbers: float32 (the default), float64, '>f4' or '>f8'",
             [raw](const std::string& text) { parse_dtype(text, raw()); })
      ->needs(shape);
  common.add_to(command);
  return &command;
}

CLI::App* add_decompress(CLI::App& app, DecompressJob& job, Common& common) {
  CLI::App& command =
      *app.add_subcommand("decompress", "Restore a compressed array, or a box of it");
  add_path(command, "compressed", "The .twz file", job.input)->required();
  add_path(command, "-o,--output", "The .npy, .sgy or .raw file to write", job.output)->required();
  add_parsed(command, "--box", "A:B,A:B,A:B", "Only this part, as NumPy slices it: 0:32,10:50,:",
             [&job](const std::string& text) { job.box = parse_box(text); });
  common.add_to(command);
  return &command;
}

CLI::App* add_tortuosity(CLI::App& app, TortuosityJob& job, Common& common) {
  CLI::App& command = *app.add_subcommand(
      "tortuosity", "Solve for diffusion through the pores of a segmented scan");
  add_path(command, "scan", "A TIFF with a page for each slice, or an NPY file", job.input)
      ->required();
  add_parsed(command, "--pore", "LABEL",
             "The value of pore voxels; repeat for more. Leave it out to have the values listed",
             [&job](const std::string& text) {
               job.pore_labels.push_back(parse_number(text, -DBL_MAX, DBL_MAX));
             })
      ->multi_option_policy(CLI::MultiOptionPolicy::TakeAll);
  add_number(command, "--axis", "Of the flow: 0, the default, crosses a TIFF's pages", job.axis, 0,
             2);
  add_number(command, "--tolerance", "The relative error to reach", job.tolerance, 1e-12, 0.1);
  add_path(command, "--png", "Also draw a slice of the concentration in this PNG file", job.png);
  common.add_to(command);
  return &command;
}

int run(int argc, char** argv) {
  CLI::App app("Fills, steps and stores scientific grids, on a GPU or the CPU.", "tilework");
  app.set_version_flag("--version", std::string("tilework ") + version());
  app.require_subcommand(0, 1);
  Common common;
  ImageJob image_job;
  SimulateJob simulate_job;
  HistogramJob histogram_job;
  CompressJob compress_job;
  DecompressJob decompress_job;
  TortuosityJob tortuosity_job;
  std::filesystem::path info_path;
  bool json = false;
  const CLI::App* image = add_image(app, image_job, common);
  const CLI::App* simulate = add_simulate(app, simulate_job, common);
  const CLI::App* histogram = add_histogram(app, histogram_job, common);
  const CLI::App* compress = add_compress(app, compress_job, common);
  const CLI::App* decompress = add_decompress(app, decompress_job, common);
  const CLI::App* tortuosity = add_tortuosity(app, tortuosity_job, common);
  CLI::App* info = app.add_subcommand("info", "Say what a compressed file holds, from its header");
  add_path(*info, "compressed", "The .twz file", info_path)->required();
  info->add_flag("--json", json, "Print the report as one JSON object");
  CLI::App* devices = app.add_subcommand("devices", "List the devices that tilework can use here");
  devices->add_flag("--json", json, "Print the list as one JSON object");
  try {
    app.parse(argc, argv);
    if (app.get_subcommands().empty()) throw CLI::RequiredError("A command");
  } catch (const CLI::ParseError& error) {
    if (error.get_exit_code() == 0) return app.exit(error);
    print_message("error", std::string(error.what()) + " (see --help)");
    return 2;
  }

  if (image->parsed()) run_image(common.device(), image_job, common.json());
  if (simulate->parsed()) run_simulate(common.device(), simulate_job, common.json());
  if (histogram->parsed()) run_histogram(common.device(), histogram_job, common.json());
  if (compress->parsed()) run_compress(common.device(), compress_job, common.json());
  if (decompress->parsed()) run_decompress(common.device(), decompress_job, common.json());
  if (tortuosity->parsed()) run_tortuosity(common.device(), tortuosity_job, common.json());
  if (info->parsed()) run_info(info_path, json);
  if (devices->parsed()) run_devices(json);
  detail::require(std::cout.flush().good(), "cannot write the report to standard output");
  return 0;
}

}  // namespace
}  // namespace tilework::cli

int main(int argc, char** argv) {
  using tilework::cli::print_message;
  try {
    return tilework::cli::run(argc, argv);
  } catch (const tilework::cli::Interrupted& interrupted) {
    std::raise(interrupted.signal());  // Its handler has been reset, so the shell sees the signal.
  } catch (const std::bad_alloc&) {
    print_message("error", "out of memory");
  } catch (const std::exception& error) {
    print_message("error", error.what());
  }
  return 1;
}

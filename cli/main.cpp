// Parses the command line and runs the chosen command. The exit status is 0 for success, 1 for an
// error and 2 for bad usage.

#include <cfloat>
#include <cmath>
#include <csignal>
#include <iostream>
#include <memory>
#include <new>
#include <utility>

#include "commands.hpp"
#include "launcher.hpp"
#include "options.hpp"
#include "terminal.hpp"

namespace tilework::cli {
namespace {

// Adds --shape and --dtype. Without --dtype, the type is the one in the input's name, or else
// `usual_type`, or else an error.
void add_raw_layout(CLI::App& command, const std::filesystem::path& input,
                    std::optional<RawLayout>& raw, std::optional<NumberType> usual_type) {
  const auto layout = [&raw]() -> RawLayout& { return raw ? *raw : raw.emplace(); };
  CLI::Option* shape =
      add_parsed(command, "--shape", "N,N,N", "Shape of a raw input in C order, slowest axis first",
                 [layout](const std::string& text) { layout().shape = parse_shape(text); });
  const std::string help =
      "Data type of a raw input, such as int16, or '>f4' for big-endian; the default is the type "
      "in the file's name" +
      (usual_type ? detail::concat(", or else ", *usual_type) : "");
  CLI::Option* dtype =
      add_parsed(command, "--dtype", "TYPE", help, [layout](const std::string& text) {
        parse_dtype(text, layout());
      })->needs(shape);
  command.parse_complete_callback([=, &input, &raw] {
    if (!raw || !dtype->empty()) return;
    const std::optional<NumberType> type = type_in_name(input) ? type_in_name(input) : usual_type;
    if (!type) throw CLI::RequiresError("--shape", "--dtype");
    raw->type = *type;
  });
}

CLI::App* add_histogram(CLI::App& app, HistogramJob& job, CommonOptions& common) {
  constexpr std::int64_t kMaxBins = 1 << 24;  // The JSON report prints every bin.
  CLI::App& command =
      *app.add_subcommand("histogram", "Compute the histogram of an NPY file or a scan");
  add_path(command, "data", "Input NPY file, TIFF stack, folder of slices or raw file, of any size",
           job.input)
      ->required();
  add_number(command, "--bins", "Number of equal-width bins", job.bins.count, 1, kMaxBins);
  add_parsed(command, "--range", "X",
             "Lowest and highest bin edges; the default is the range of the data",
             [&bins = job.bins](const std::string& text) {
               (bins.low ? bins.high : bins.low) = parse_number(text, -DBL_MAX, DBL_MAX);
               detail::require(!bins.high || bins.low <= bins.high, "'", text,
                               "' is below the first number; expected LO HI");
             })
      ->expected(2)
      ->option_text("LO HI");
  add_path(command, "--weights",
           "NPY file of weights with the data's shape; each bin then holds a sum of weights",
           job.weights);
  add_raw_layout(command, job.input, job.raw, std::nullopt);
  add_path(command, "--png", "Also draw the histogram in this PNG file", job.png);
  common.add_to(command);
  return &command;
}

CLI::App* add_compress(CLI::App& app, CompressJob& job, CommonOptions& common) {
  CLI::App& command = *app.add_subcommand(
      "compress", "Compress an array, keeping every value within an error bound");
  add_path(command, "data", "Input NPY, SEG-Y or raw binary file, of any size", job.input)
      ->required();
  add_path(command, "-o,--output", "Output .twz file", job.output)->required();
  const auto add_bound = [&](const char* name, const char* help, bool is_relative) {
    return add_parsed(command, name, "E", help, [&job, is_relative](const std::string& text) {
      job.bound = {parse_number(text, 0.0, DBL_MAX), is_relative};
    });
  };
  CLI::Option* absolute =
      add_bound("--abs", "Absolute error bound for every value; 0 is lossless", false);
  CLI::Option* relative =
      add_bound("--rel", "Error bound as a fraction of the range of the values", true);
  absolute->excludes(relative);
  add_parsed(command, "--fill", "VALUE",
             "Value that marks missing data; it is kept exactly and excluded from the range",
             [&job](const std::string& text) { job.fill = parse_fill(text); });
  add_raw_layout(command, job.input, job.raw, NumberType::float32);
  command.callback([=] {
    if (absolute->empty() && relative->empty()) throw CLI::RequiredError("--abs or --rel");
  });
  common.add_to(command);
  return &command;
}

CLI::App* add_decompress(CLI::App& app, DecompressJob& job, CommonOptions& common) {
  CLI::App& command = *app.add_subcommand("decompress", "Decompress an array, or a box within it");
  add_path(command, "compressed", "Input .twz file", job.input)->required();
  add_path(command, "-o,--output", "Output .npy, .sgy or .raw file", job.output)->required();
  add_parsed(command, "--box", "A:B,A:B,A:B",
             "Decompress only this box, given as NumPy slices such as 0:32,10:50,:",
             [&job](const std::string& text) { job.box = parse_box(text); });
  common.add_to(command);
  return &command;
}

CLI::App* add_tortuosity(CLI::App& app, TortuosityJob& job, bool& is_all_axes,
                         CommonOptions& common) {
  CLI::App& command = *app.add_subcommand(
      "tortuosity", "Compute the tortuosity factor of a scan by solving for diffusion");
  add_path(command, "scan", "Input TIFF stack, folder of slices, NPY file or raw file", job.input)
      ->required();
  add_parsed(
      command, "--pore", "LABEL",
      "Label of the pore voxels; repeat for several labels, or omit to list the scan's labels",
      [&job](const std::string& text) {
        job.pore_labels.push_back(parse_number(text, -DBL_MAX, DBL_MAX));
      })
      ->multi_option_policy(CLI::MultiOptionPolicy::TakeAll);
  add_parsed(command, "--phase", "LABEL=D",
             "Label of a conducting phase and its diffusivity; repeat for several phases",
             [&job](const std::string& text) {
               const std::size_t equals = text.find('=');
               detail::require(equals != std::string::npos, "'", text,
                               "' is not LABEL=D, such as 2=0.3");
               job.phases.push_back({parse_number(text.substr(0, equals), -DBL_MAX, DBL_MAX),
                                     parse_number(text.substr(equals + 1), 0.0, DBL_MAX)});
             })
      ->multi_option_policy(CLI::MultiOptionPolicy::TakeAll);
  add_parsed(command, "--threshold", "X",
             "Segment a grey scan: values below X get label 0, which is the default pore, and the "
             "rest label 1; repeat for more labels",
             [&job](const std::string& text) {
               job.thresholds.push_back(parse_number(text, -DBL_MAX, DBL_MAX));
             })
      ->multi_option_policy(CLI::MultiOptionPolicy::TakeAll);
  add_parsed(command, "--axis", "0|1|2|all",
             "Axis of the flow; the default, 0, runs across the slices",
             [&job, &is_all_axes](const std::string& text) {
               is_all_axes = CLI::ignore_case(trimmed(text)) == "all";
               try {
                 if (!is_all_axes) job.solver.axis = parse_number(text, 0, 2);
               } catch (const Error&) {
                 detail::fail("'", text, "' is not 0, 1, 2 or all");
               }
             });
  add_raw_layout(command, job.input, job.raw, std::nullopt);
  add_parsed(command, "--spacing", "Z,Y,X",
             "Voxel size along each axis; the default is read from the file, or else isotropic",
             [&job](const std::string& text) { job.spacing = parse_spacing(text); });
  add_number(command, "--tolerance", "Target relative error of the diffusivity",
             job.solver.tolerance, 1e-12, 0.1);
  add_path(command, "--png", "Also draw a slice of the concentration in this PNG file", job.png);
  common.add_to(command);
  common.add_no_mpi(command);
  return &command;
}

int run(int argc, char** argv) {
  const std::vector<std::string> arguments(argv + 1, argv + argc);
  if (!arguments.empty() && arguments[0] == "wsclean") return run_wsclean(arguments);
  CLI::App app("Fills, steps and stores scientific grids, on a GPU or the CPU.", "tilework");
  app.set_version_flag("--version", std::string("tilework ") + version());
  app.require_subcommand(0, 1);
  CommonOptions common;
  ImageJob image_job;
  SelfcalJob selfcal_job;
  PredictJob predict_job;
  SimulateJob simulate_job;
  HistogramJob histogram_job;
  CompressJob compress_job;
  DecompressJob decompress_job;
  TortuosityJob tortuosity_job;
  std::filesystem::path info_path;
  bool is_all_axes = false;
  bool json = false;
  const CLI::App* image = add_image(app, image_job, common);
  const CLI::App* selfcal = add_selfcal(app, selfcal_job, common);
  app.add_subcommand("wsclean", "Image or predict with WSClean's options and file names");
  const CLI::App* predict = add_predict(app, predict_job, common);
  const CLI::App* simulate = add_simulate(app, simulate_job, common);
  const CLI::App* histogram = add_histogram(app, histogram_job, common);
  const CLI::App* compress = add_compress(app, compress_job, common);
  const CLI::App* decompress = add_decompress(app, decompress_job, common);
  const CLI::App* tortuosity = add_tortuosity(app, tortuosity_job, is_all_axes, common);
  CLI::App* info = app.add_subcommand("info", "Describe a compressed file from its header");
  add_path(*info, "compressed", "Input .twz file", info_path)->required();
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

  if (image->parsed() || tortuosity->parsed()) {
    image_job.history = command_line(arguments);
    const Launch launch{arguments, image->parsed() ? image_job.output : tortuosity_job.input,
                        common.uses_mpi()};
    const bool has_succeeded =
        on_every_rank(launch, [&](const Ranks& all_ranks, const Ranks& job_ranks) {
          image_job.ranks = tortuosity_job.ranks = job_ranks;
          image_job.read.threads =
              common.threads() > 0 ? common.threads() : all_ranks.cpu().threads();
          if (image->parsed())
            run_image([&] { return common.fft_device(all_ranks); }, image_job, common.json());
          if (tortuosity->parsed())
            run_tortuosity(common.device(all_ranks), tortuosity_job, is_all_axes, common.json());
        });
    if (!has_succeeded) return 1;
  }
  if (selfcal->parsed()) {
    selfcal_job.image.history = command_line(arguments);
    selfcal_job.image.read.threads = common.threads();
    run_selfcal([&] { return common.fft_device(); }, selfcal_job, common.json());
  }
  if (predict->parsed()) run_predict(common.fft_device(), predict_job, common.json());
  if (simulate->parsed()) run_simulate(common.device(), simulate_job, common.json());
  if (histogram->parsed()) run_histogram(common.device(), histogram_job, common.json());
  if (compress->parsed()) run_compress(common.device(), compress_job, common.json());
  if (decompress->parsed()) run_decompress(common.device(), decompress_job, common.json());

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
    // The handler has been reset, so this ends the process and the shell sees the signal.
    std::raise(interrupted.signal());
  } catch (const std::bad_alloc&) {
    print_message("error", "out of memory");
  } catch (const std::exception& error) {
    print_message("error", error.what());
  }
  return 1;
}

// Declares the options of the image, selfcal, predict and simulate commands.

#include <cfloat>
#include <map>

#include "options.hpp"

namespace tilework::cli {
namespace {

constexpr const char* kCleanGroup = "With --clean or --niter";

// Adds an option that takes one of the names in `choices`, in any letter case.
// CLI::CheckedTransformer is not used because it would also accept the enumerators' numbers.
template <class Choice>
CLI::Option* add_choice(CLI::App& command, const std::string& name, const std::string& help,
                        Choice& target, const std::map<std::string, Choice>& choices) {
  return add_parsed(command, name, "NAME", help,
                    [&target, choices](const std::string& chosen) { target = choices.at(chosen); })
      ->transform(CLI::IsMember(choices, CLI::ignore_case, trimmed));
}

CLI::Option* add_angle(CLI::App& command, const std::string& name, const std::string& help,
                       double& target) {
  return add_parsed(command, name, "ANGLE", help, [&target](const std::string& text) {
    target = parse_angle(text);
    detail::require(target > 0, "'", text, "' is not a positive angle");
  });
}

void add_field(CLI::App& command, std::optional<std::string>& field) {
  add_parsed(command, "--field", "SOURCE",
             "Name or number of the field to use, if the observation has several",
             [&field](const std::string& text) { field = text; });
}

void add_accuracy(CLI::App& command, double& accuracy) {
  add_number(command, "--accuracy", "Relative accuracy of the w-stacking gridder", accuracy, 1e-12,
             0.1);
}

void add_selection(CLI::App& command, ImageJob& job) {
  ReadOptions& read = job.read;
  command.option_defaults()->group("Data selection");
  add_field(command, read.field);
  add_parsed(
      command, "--column", "NAME",
      "Measurement Set column to read; the default is CORRECTED_DATA if present, or else DATA",
      [&read](const std::string& text) { read.column = text; });
  add_parsed(command, "--stokes", "IQUV",
             "Stokes parameters to image, such as V or IQUV; the default is I",
             [&job](const std::string& text) { job.stokes = parse_stokes(text); });
  add_parsed(
      command, "--channels", "START:STOP",
      "Channels to use, numbered from 0 across all IFs or spectral windows; STOP is excluded",
      [&read](const std::string& text) { parse_channels(text, read); });
  add_parsed(command, "--uv-range", "MIN:MAX",
             "Range of uv distances to use, in wavelengths, such as 100: or 2k:1.5M",
             [&read](const std::string& text) { parse_uv_range(text, read); });
  add_parsed(command, "--time-range", "START,STOP",
             "Times to use, in UTC or from the start, such as 2017-04-11T02:30, or 10min,2h; STOP "
             "is excluded",
             [&read](const std::string& text) { parse_time_range(text, read); });
}

void add_weighting(CLI::App& command, WeightOptions& weights) {
  command.option_defaults()->group("Weighting");
  add_choice(command, "--weight", "Weighting scheme; the default is natural", weights.weighting,
             {{"natural", Weighting::natural},
              {"uniform", Weighting::uniform},
              {"briggs", Weighting::briggs}});
  add_number(command, "--robust",
             "Briggs robustness: -2 is close to uniform and 2 close to natural; the default is 0",
             weights.robust, -10, 10);
  add_number(command, "--weight-padding",
             "Compute the uv density on the grid of an image this many times as wide",
             weights.padding, 1, 4);
  add_angle(command, "--taper", "Apply a Gaussian uv taper with this FWHM on the sky",
            weights.taper);
}

// Parses MAJOR[,MINOR,ANGLE].
Beam parse_beam(const std::string& text) {
  const std::vector<std::string> parts = CLI::detail::split(text, ',');
  detail::require(parts.size() == 1 || parts.size() == 3, "'", text,
                  "' is not FWHM or MAJOR,MINOR,ANGLE, such as 20uas or 9arcsec,6arcsec,-30deg");
  const double major = parse_angle(parts[0]);
  return parts.size() == 1 ? Beam{major, major, 0}
                           : Beam{major, parse_angle(parts[1]), parse_angle(parts[2])};
}

void parse_scales(const std::string& text, CleanOptions& clean) {
  clean.chooses_scales = CLI::ignore_case(trimmed(text)) == "auto";
  if (clean.chooses_scales) return;
  detail::require(!trimmed(text).empty(), "'' is not auto, or FWHMs in pixels such as 0,6,12");
  for (const std::string& part : CLI::detail::split(text, ',')) {
    clean.scales.push_back(parse_number(part, 0.0, double{kMaxImageSize}));
  }
}

void add_output(CLI::App& command, const std::string& name, const std::string& help,
                std::filesystem::path& target) {
  add_parsed(command, name, "[FILE]", help, [&target](const std::string& text) {
    target = text;
  })->expected(0, 1);
}

void choose_everything(ImageJob& job) {
  job.clean = CleanOptions::automatic();
  job.chooses_field = true;
}

// CLI11 applies options in the order in which they are added, so the others override --clean.
void add_cleaning(CLI::App& command, ImageJob& job) {
  CleanOptions& clean = job.clean;
  command.option_defaults()->group("CLEAN");
  command.add_flag_callback(
      "--clean", [&job] { choose_everything(job); },
      "Run CLEAN, and choose its field, scales, spectral fit, mask and threshold from the data; "
      "any other "
      "option overrides its part");
  add_number(command, "--niter",
             "Maximum number of CLEAN iterations; the output is then the restored image",
             clean.max_iterations, 0, INT64_MAX);
  command.option_defaults()->group(kCleanGroup);
  add_number(command, "--gain", "Loop gain: the fraction of the peak subtracted in each iteration",
             clean.gain, 1e-6, 1);
  add_number(command, "--mgain",
             "Major-cycle gain: the fraction by which the peak falls in each major cycle",
             clean.major_gain, 1e-6, 1);
  add_number(command, "--major-cycles", "Maximum number of major cycles", clean.max_major_cycles, 1,
             INT32_MAX);
  add_parsed(command, "--threshold", "FLUX",
             "Stop when the peak residual reaches this level, in Jy, mJy or uJy, such as 0.5mJy",
             [&clean](const std::string& text) {
               clean.threshold = parse_flux(text);
               clean.auto_threshold = 0;
             });
  add_number(command, "--auto-threshold", "Stop at this many times the noise", clean.auto_threshold,
             0, 1e6);
  add_number(command, "--auto-mask",
             "Start on a position only above this many times the noise, and then clean it to the "
             "threshold",
             clean.auto_mask, 0, 1e6);
  add_number(
      command, "--local-noise",
      "Measure the noise around each pixel, in a window whose FWHM is this many beams, such as 25",
      clean.local_noise, 1, 1e6);
  add_path(command, "--mask", "FITS image that is zero where CLEAN may not work", job.mask);
  command.add_flag_callback(
      "--positive", [&clean] { clean.is_positive = true; },
      "Keep every component of Stokes I positive");
  add_parsed(command, "--scales", "auto|FWHM,...",
             "Sizes of Gaussian components in pixels; 0 is for points",
             [&clean](const std::string& text) { parse_scales(text, clean); });
  add_number(command, "--scale-bias", "A greater value favours smaller scales", clean.scale_bias,
             0.1, 1);
  add_number(command, "--terms", "Number of terms in each component's polynomial in frequency",
             clean.terms, 1, 6);
  add_number(command, "--subbands",
             "Divide the band into this many joined sub-bands, and also write their images",
             clean.subbands, 1, 64);
  command.add_flag("--join-stokes", job.joins_stokes,
                   "Seek peaks in all the Stokes parameters together");
  add_path(command, "--initial-model", "FITS model in Jy/pixel from which CLEAN starts",
           job.initial_model);
  CLI::Option* beam =
      add_parsed(command, "--beam", "FWHM|MAJOR,MINOR,ANGLE", "Restoring beam, such as 20uas",
                 [&clean](const std::string& text) { clean.beam = parse_beam(text); });
  command
      .add_flag_callback(
          "--circular-beam", [&clean] { clean.is_beam_circular = true; },
          "Restore with a circular beam of the fitted one's area")
      ->excludes(beam);
  add_path(command, "--model", "Output model image; the default is NAME-model.fits", job.model);
  add_path(command, "--residual", "Output residual image; the default is NAME-residual.fits",
           job.residual);
  add_path(command, "--subband-images",
           "Output cube of the sub-bands; the default is NAME-subbands.fits", job.subband_images);
  add_output(command, "--spectral-index",
             "Also write the spectral index; the default file is NAME-index.fits",
             job.spectral_index);
  add_output(command, "--source-list",
             "Also write the model in DP3's format; the default file is NAME-sources.txt",
             job.source_list);
}

// Returns the output's name with another ending in place of its extension.
std::filesystem::path beside(std::filesystem::path output, const std::string& ending) {
  return output.replace_filename(output.stem().string() + ending);
}

// Rejects options that would have no effect, and gives default names to the further outputs.
void finish_image_options(const CLI::App& command, ImageJob& job) {
  const auto needs = [&](const char* option, bool holds, const char* what) {
    if (command.count(option) > 0 && !holds) throw CLI::RequiresError(option, what);
  };
  const bool cleans = job.clean.max_iterations > 0;
  for (const CLI::Option* option : command.get_options()) {
    if (option->get_group() != kCleanGroup) continue;
    needs(option->get_name().c_str(), command.count("--niter") > 0 || job.chooses_field,
          "--niter or --clean");
  }
  CleanOptions& clean = job.clean;
  clean.raises_major_gain &= command.count("--mgain") == 0;
  clean.raises_auto_mask &= command.count("--auto-mask") == 0;
  clean.chooses_terms &= command.count("--terms") == 0;
  if (command.count("--auto-mask") == 0 && clean.auto_threshold >= clean.auto_mask)
    clean.auto_mask = 0;
  needs("--scale-bias", clean.chooses_scales || !clean.scales.empty(), "--scales");
  needs("--clean", job.imager.gridder == Gridder::wstack, "--gridder wstack");
  needs("--robust", job.weights.weighting == Weighting::briggs, "--weight briggs");
  needs("--weight-padding", job.weights.weighting != Weighting::natural,
        "--weight uniform or briggs");
  needs("--accuracy", job.imager.gridder == Gridder::wstack, "--gridder wstack");
  needs("--niter", job.imager.gridder == Gridder::wstack || !cleans, "--gridder wstack");
  const bool is_square = job.height == 0 || job.height == job.geometry.size;
  needs("--size", job.imager.gridder == Gridder::wstack || is_square, "--gridder wstack");
  needs("--shift", job.imager.gridder == Gridder::wstack, "--gridder wstack");
  const auto name = [&](std::filesystem::path& path, const char* suffix) {
    if (path.empty()) path = beside(job.output, suffix + job.output.extension().string());
  };
  if (command.count("--psf") > 0) name(job.psf, "-psf");
  if (cleans) name(job.model, "-model");
  if (cleans) name(job.residual, "-residual");
  if (cleans && clean.subbands > 1) name(job.subband_images, "-subbands");
  if (command.count("--spectral-index") > 0) name(job.spectral_index, "-index");
  if (command.count("--source-list") > 0 && job.source_list.empty()) {
    job.source_list = beside(job.output, "-sources.txt");
  }
}

// Parses EAST,NORTH,FLUX[,INDEX], or for a Gaussian EAST,NORTH,FLUX,MAJOR,MINOR,ANGLE[,INDEX].
SkyComponent parse_component(const std::string& text, bool is_gaussian) {
  const std::vector<std::string> parts = CLI::detail::split(text, ',');
  const std::size_t needed = is_gaussian ? 6 : 3;
  detail::require(
      parts.size() == needed || parts.size() == needed + 1, "'", text, "' is not ",
      is_gaussian
          ? "EAST,NORTH,FLUX,MAJOR,MINOR,ANGLE, such as 0deg,1arcmin,2,30arcsec,9arcsec,45deg"
          : "EAST,NORTH,FLUX, such as 30arcsec,-1arcmin,0.5");
  SkyComponent component{
      {parse_angle(parts[0]), parse_angle(parts[1]), parse_flux(parts[2], true)}};
  if (is_gaussian)
    component.shape = {parse_angle(parts[3]), parse_angle(parts[4]), parse_angle(parts[5])};
  if (parts.size() > needed) component.spectral_index = parse_number(parts.back(), -20.0, 20.0);
  return component;
}

void add_geometry(CLI::App& command, ImageJob& job) {
  add_parsed(command, "--size", "N|WIDTHxHEIGHT",
             "Image size in pixels; the default is a square chosen from the baselines",
             [&job](const std::string& text) { parse_size(text, job); });
  add_angle(command, "--cell",
            "Pixel size in deg, arcmin, arcsec, mas or uas, such as 0.3mas; the default is chosen "
            "from the baselines",
            job.geometry.cell);
  add_parsed(command, "--shift", "EAST,NORTH",
             "Offset of the image's centre from the phase centre, such as 30arcsec,-1arcmin",
             [&job](const std::string& text) {
               const std::vector<std::string> parts = CLI::detail::split(text, ',');
               detail::require(parts.size() == 2, "'", text, "' is not EAST,NORTH");
               job.shift_l = parse_angle(parts[0]);
               job.shift_m = parse_angle(parts[1]);
             });
  CLI::Option* cube =
      command.add_flag("--cube", job.is_cube, "Make a spectral cube with one plane per channel");
  add_number(command, "--average", "Number of adjacent channels in each plane of the cube",
             job.average, 1, INT32_MAX)
      ->needs(cube);
  add_number(
      command, "--snapshots",
      "Divide the integrations into this many runs, and image each into NAME-t0000.fits and so on",
      job.snapshots, 1, 10'000);
}

void add_imaging(CLI::App& command, ImageJob& job, CommonOptions& common) {
  add_parsed(command, "observation", "FILE",
             "Input UVFITS files or Measurement Sets, of one phase centre",
             [&job](const std::string& text) {
               detail::require(!text.empty(), "the file's name is empty");
               (job.input.empty() ? job.input : job.more_inputs.emplace_back()) = text;
             })
      ->expected(1, -1)
      ->allow_extra_args()
      ->required();
  add_path(command, "-o,--output", "Output FITS image, NAME.fits", job.output)->required();
  add_geometry(command, job);
  add_output(command, "--psf", "Also write the PSF; the default file is NAME-psf.fits", job.psf);
  add_path(command, "--png",
           "Also draw the image in this PNG file, with axes, a colour bar and the beam", job.png);
  add_choice(command, "--gridder",
             "Gridding algorithm: w-stacking (the default), or W-projection, which is accurate to "
             "about 1%",
             job.imager.gridder, {{"wstack", Gridder::wstack}, {"wproject", Gridder::wproject}});
  add_accuracy(command, job.imager.accuracy);
  add_parsed(command, "--memory", "SIZE",
             "Most device memory to use for visibilities, such as 8GB; what does not fit is read "
             "again for each pass",
             [&job](const std::string& text) { job.memory = parse_bytes(text); });
  common.add_to(command);
  add_selection(command, job);
  add_weighting(command, job.weights);
  add_cleaning(command, job);
}

}  // namespace

CLI::App* add_image(CLI::App& app, ImageJob& job, CommonOptions& common) {
  CLI::App& command =
      *app.add_subcommand("image", "Make a dirty or cleaned image of an observation");
  common.add_no_mpi(command);
  add_imaging(command, job, common);
  command.callback([&] { finish_image_options(command, job); });
  return &command;
}

CLI::App* add_selfcal(CLI::App& app, SelfcalJob& job, CommonOptions& common) {
  CLI::App& command = *app.add_subcommand(
      "selfcal",
      "Solve for the antennas' gains while imaging; it takes image's options, and implies --clean");
  choose_everything(job.image);
  add_imaging(command, job.image, common);
  command.option_defaults()->group("Self-calibration");
  command.add_flag("--amplitude", job.solves_amplitudes,
                   "After the phases, solve for amplitudes too");
  add_number(command, "--rounds", "Most rounds of each kind: shallow or deep, phase or amplitude",
             job.max_rounds, 1, 1000);
  add_parsed(command, "--interval", "TIME",
             "Solution interval of the phases, such as 30s; the default is chosen from the signal "
             "and the noise",
             [&job](const std::string& text) { job.interval = parse_duration(text); });
  add_number(command, "--min-snr", "Leave out phases with a lower signal-to-noise ratio",
             job.min_snr, 1, 1e9);
  add_path(command, "--gains", "Output table of the gains; the default is NAME-gains.csv",
           job.gains);
  add_path(command, "--gains-png", "Output plot of the gains; the default is NAME-gains.png",
           job.gains_png);
  add_path(command, "--corrected", "Also write the corrected data to this copy of a UVFITS file",
           job.corrected);
  add_parsed(command, "--corrected-column", "NAME",
             "Also write the corrected data to this column of each Measurement Set",
             [&job](const std::string& text) { job.corrected_column = text; });
  command.callback([&] {
    finish_image_options(command, job.image);
    if (job.gains.empty()) job.gains = beside(job.image.output, "-gains.csv");
    if (job.gains_png.empty()) job.gains_png = beside(job.image.output, "-gains.png");
  });
  return &command;
}

CLI::App* add_predict(CLI::App& app, PredictJob& job, CommonOptions& common) {
  CLI::App& command = *app.add_subcommand(
      "predict", "Write the visibilities of a model to a Measurement Set or a new UVFITS file");
  add_parsed(command, "files", "MODEL... OBSERVATION",
             "FITS models in Jy/pixel, by sub-band and Stokes parameter, or source lists; and then "
             "the Measurement Set or UVFITS file",
             [&job](const std::string& text) {
               detail::require(!text.empty(), "the file's name is empty");
               if (!job.observation.empty())
                 (job.model.empty() ? job.model : job.more_models.emplace_back()) = job.observation;
               job.observation = text;
             })
      ->expected(1, -1)
      ->allow_extra_args()
      ->required();
  add_path(command, "-o,--output", "Output copy of a UVFITS file", job.output);
  add_parsed(command, "--column", "NAME",
             "Measurement Set column to write; the default is MODEL_DATA",
             [&job](const std::string& text) { job.column = text; });
  CLI::Option* subtract =
      command.add_flag("--subtract", job.subtracts,
                       "Write the data minus the model; a set's --column must be named");
  add_parsed(command, "--data-column", "NAME", "Column to subtract from; the default is --column",
             [&job](const std::string& text) { job.data_column = text; })
      ->needs(subtract);
  add_number(command, "--terms",
             "Fit a polynomial of this many terms to the sub-bands, and use it at every channel",
             job.terms, 1, 6);
  add_field(command, job.field);
  add_accuracy(command, job.accuracy);
  command.callback([&job] {
    if (job.model.empty()) throw CLI::RequiredError("observation");
    std::error_code absent;
    if (job.output.empty() && std::filesystem::is_regular_file(job.observation, absent))
      throw CLI::RequiredError("--output");
  });
  common.add_to(command);
  return &command;
}

CLI::App* add_simulate(CLI::App& app, SimulateJob& job, CommonOptions& common) {
  CLI::App& command = *app.add_subcommand("simulate", "Simulate an observation of a known sky");
  add_path(command, "-o,--output",
           "Output Measurement Set if it is named NAME.ms, or else UVFITS file", job.output)
      ->required();
  const auto add_component = [&](const char* name, const char* type, const char* help,
                                 bool is_gaussian) {
    add_parsed(command, name, type, help, [&job, is_gaussian](const std::string& text) {
      job.sky.clear();
      job.components.push_back(parse_component(text, is_gaussian));
    })->multi_option_policy(CLI::MultiOptionPolicy::TakeAll);
  };
  add_component("--source", "EAST,NORTH,FLUX[,INDEX]",
                "Offset, flux and spectral index of a point source, such as 30arcsec,-1arcmin,0.5; "
                "repeat for "
                "several. The default sky has five sources",
                false);
  add_component("--gaussian", "EAST,NORTH,FLUX,MAJOR,MINOR,ANGLE[,INDEX]",
                "A Gaussian source with these FWHMs and this position angle; repeat for several",
                true);
  add_number(command, "--antennas", "Number of antennas, which lie on a spiral of 3 km radius",
             job.antennas, 2, 2047);
  add_number(command, "--times", "Number of integrations over eight hours", job.times, 1,
             INT32_MAX);
  add_number(command, "--channels", "Number of channels", job.channels, 1, 65536);
  add_number(command, "--bandwidth",
             "Width of the band, as a fraction of the first channel's frequency",
             job.fractional_bandwidth, 1e-9, 10);
  add_parsed(command, "--frequency", "FREQUENCY",
             "Frequency of the first channel, in Hz or with a unit; the default is 1.4GHz",
             [&job](const std::string& text) { job.frequency = parse_frequency(text); });
  add_parsed(command, "--noise", "FLUX",
             "Standard deviation of the noise in each real and imaginary part, in Jy, mJy or uJy",
             [&job](const std::string& text) { job.noise = parse_flux(text); });
  add_number(command, "--gain-amplitude",
             "Standard deviation of the logarithm of each antenna's gain", job.gain_amplitude_error,
             0, 1);
  add_angle(command, "--gain-phase", "Standard deviation of each antenna's phase error",
            job.gain_phase_error);
  add_number(command, "--gain-interval", "Number of integrations for which gains stay the same",
             job.gain_interval, 1, INT32_MAX);
  add_number(command, "--seed", "Random seed for the noise and the gains", job.seed, 0, UINT64_MAX);
  common.add_to(command);
  return &command;
}

}  // namespace tilework::cli

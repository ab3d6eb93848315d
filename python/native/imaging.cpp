// Binds the imaging, self-calibration and prediction jobs, which are the same functions as the
// command runs.

#include <nanobind/stl/filesystem.h>

#include <algorithm>

#include "read_options.hpp"
#include "tilework/jobs.hpp"
#include "uvw.hpp"

namespace tilework::python {
namespace {

// Visibilities in double precision. Arrays of another type are converted.
class DoubleVisibilities {
 public:
  DoubleVisibilities(const Target& target, const InputArray& uvw, const InputArray& values,
                     const InputArray& weights)
      : uvw_(target, "uvw", uvw), weights_(target, "weights", weights) {
    if (is_complex_double("values", values)) {
      values_ = view_of<std::complex<double>, 1>(target, "values", values);
      return;
    }
    const auto narrow = view_of<std::complex<float>, 1>(target, "values", values);
    wide_ = Array<std::complex<double>, 1>::uninitialized(target.device, narrow.shape());
    convert(View(target.device, reinterpret_cast<const float*>(narrow.data()),
                 Index{narrow.size(), 2}, Index{2 * narrow.stride(0), 1}),
            reinterpret_cast<double*>(wide_.data()));
    values_ = wide_;
  }

  Visibilities all() const { return {columns_of(uvw_.view()), values_, weights_.view()}; }

 private:
  Reals<double, 2> uvw_;
  Reals<double, 1> weights_;
  Array<std::complex<double>, 1> wide_;
  View<const std::complex<double>, 1> values_;
};

Progress interruptible() {
  return
      [check = signal_checker()](std::string_view /*stage*/, double fraction) { check(fraction); };
}

// What is not given keeps the library's default, or with `clean` the automatic choice.
CleanOptions clean_options_of(const Dict& given) {
  CleanOptions options = setting<bool>(given, "clean") ? CleanOptions::automatic() : CleanOptions{};
  const auto take = [&]<class T>(const char* name, T& member) {
    if (given[name].is_none()) return false;
    member = setting<T>(given, name);
    return true;
  };
  take("niter", options.max_iterations);
  take("gain", options.gain);
  take("major_cycles", options.max_major_cycles);
  take("local_noise", options.local_noise);
  take("scale_bias", options.scale_bias);
  take("subbands", options.subbands);
  take("positive", options.is_positive);
  take("circular_beam", options.is_beam_circular);
  if (take("mgain", options.major_gain)) options.raises_major_gain = false;
  if (take("terms", options.terms)) options.chooses_terms = false;
  if (take("scales", options.scales)) options.chooses_scales = options.scales.empty();
  if (take("threshold", options.threshold)) options.auto_threshold = 0;
  take("auto_threshold", options.auto_threshold);
  if (take("auto_mask", options.auto_mask)) {
    options.raises_auto_mask = false;
  } else if (options.auto_threshold >= options.auto_mask) {
    options.auto_mask = 0;
  }
  if (std::vector<double> beam; take("beam", beam))
    options.beam = {beam.at(0), beam.at(1), beam.at(2)};
  return options;
}

std::filesystem::path path_of(const Dict& given, const char* name) {
  return setting<std::optional<std::filesystem::path>>(given, name).value_or("");
}

ImageJob job_of(const Dict& given) {
  const auto number = [&](const char* name) { return setting<double>(given, name); };
  const auto integer = [&](const char* name) { return setting<std::int64_t>(given, name); };
  const auto path = [&](const char* name) { return path_of(given, name); };
  ImageJob job{.input = {},
               .output = path("output"),
               .png = path("png"),
               .psf = path("psf_file"),
               .model = path("model"),
               .residual = path("residual"),
               .geometry = {integer("width"), number("cell")},
               .is_cube = setting<bool>(given, "cube"),
               .read = read_options_of(given),
               .history = setting<std::string>(given, "history"),
               .more_inputs = setting<std::vector<std::filesystem::path>>(given, "inputs"),
               .height = integer("height"),
               .shift_l = number("shift_l"),
               .shift_m = number("shift_m"),
               .average = integer("average"),
               .snapshots = integer("snapshots"),
               .memory = integer("memory"),
               .makes_psf = setting<bool>(given, "psf"),
               .chooses_field = setting<bool>(given, "clean"),
               .joins_stokes = setting<bool>(given, "join_stokes"),
               .mask = path("mask"),
               .initial_model = path("initial_model"),
               .spectral_index = path("spectral_index_file"),
               .source_list = path("source_list"),
               .subband_images = path("subband_images"),
               .makes_spectral_index = setting<bool>(given, "spectral_index")};
  if (!job.more_inputs.empty()) {
    job.input = job.more_inputs[0];
    job.more_inputs.erase(job.more_inputs.begin());
  }
  job.read.threads = setting<int>(given, "threads");
  job.weights.weighting = static_cast<Weighting>(integer("weight"));
  job.weights.taper = number("taper");
  job.imager.gridder = static_cast<Gridder>(integer("gridder"));
  job.clean = clean_options_of(given);
  if (!given["stokes"].is_none()) job.stokes = parse_stokes(setting<std::string>(given, "stokes"));
  // What is not given keeps the library's default.
  for (const auto& [name, member] : {std::pair{"robust", &job.weights.robust},
                                     {"weight_padding", &job.weights.padding},
                                     {"accuracy", &job.imager.accuracy}}) {
    if (!given[name].is_none()) *member = number(name);
  }
  return job;
}

// The job's `image` is left for the caller.
std::optional<SelfcalJob> selfcal_job_of(const Dict& all) {
  if (all["selfcal"].is_none()) return std::nullopt;
  const auto given = setting<Dict>(all, "selfcal");
  return SelfcalJob{{},
                    setting<bool>(given, "amplitude"),
                    setting<int>(given, "rounds"),
                    setting<std::optional<double>>(given, "interval").value_or(0),
                    setting<double>(given, "min_snr"),

                    path_of(given, "gains"),
                    path_of(given, "gains_png"),
                    path_of(given, "corrected"),
                    setting<std::optional<std::string>>(given, "corrected_column")};
}

// Returns the rounds, and a table with a row for each gain.
nb::tuple described(const Target& home, const SelfcalReport& report) {
  nb::list rounds;
  for (const auto& [phases, amplitudes, solved, noise, peak, flux, is_kept, is_shallow] :
       report.rounds) {
    rounds.append(
        nb::make_tuple(phases, amplitudes, solved, noise, peak, flux, is_kept, is_shallow));
  }
  auto table = Array<double, 2>::uninitialized(Device::cpu(), {report.gains.size(), 6});
  double* next = table.data();
  for (const auto& [input, antenna, time, gain, snr] : report.gains) {
    next = std::ranges::copy(
               std::array<double, 6>{static_cast<double>(input), static_cast<double>(antenna), time,
                                     gain.real(), gain.imag(), snr},
               next)
               .out;
  }
  return nb::make_tuple(rounds, to_python(home, std::move(table)));
}

// Returns images as one array, in which blank ones are NaN.
Result stacked(std::vector<Array<double, 2>> images, const Device& device, const Index<2>& shape) {
  if (std::ranges::all_of(images, &Array<double, 2>::empty)) return {};
  if (images.size() == 1) return std::move(images[0]);
  auto all = Array<double, 3>::uninitialized(device, {images.size(), shape[0], shape[1]});
  const auto blank = to_device(device, std::vector<double>{NAN});
  for (std::int64_t k = 0; k < std::ssize(images); ++k) {
    const Array<double, 2> image = std::move(images[k]);
    copy(image.empty() ? View<const double, 2>(device, blank.data(), shape, {0, 0}) : image.view(),
         all.view().slice(0, k));
  }
  return all;
}

nb::object described(const std::optional<Beam>& beam) {
  return beam ? nb::object(nb::make_tuple(beam->major, beam->minor, beam->angle)) : nb::none();
}

nb::object described(const std::optional<CleanSummary>& clean) {
  if (!clean) return nb::none();
  nb::list cycles;
  for (const MajorCycle& cycle : clean->cycles) {
    cycles.append(nb::make_tuple(cycle.iterations, cycle.model_flux, cycle.residual_peak,
                                 cycle.residual_rms, cycle.noise, cycle.is_kept));
  }
  return nb::make_tuple(clean->iterations, clean->model_flux, clean->residual_peak,
                        clean->residual_rms, std::string(name_of(clean->stop)), clean->noise,
                        clean->expected_noise, clean->scatter_noise, clean->scales, clean->terms,
                        clean->auto_mask, cycles);
}

nb::dict described(const ImageReport& report) {
  nb::list planes;
  for (const PlaneReport& plane : report.planes) {
    planes.append(
        nb::make_tuple(plane.channel.frequency, described(plane.clean), described(plane.beam)));
  }
  nb::list subbands;
  for (const Channel& subband : report.subbands) subbands.append(subband.frequency);
  std::string stokes;
  for (const Stokes one : report.stokes) stokes += name_of(one);
  nb::list times;
  for (const auto& [first, last] : report.snapshots) times.append((first + last) / 2);
  nb::dict stages;
  for (const auto& [name, seconds] : report.stages) stages[name.c_str()] = seconds;
  nb::dict all;
  all["planes"] = planes;
  all["subband_frequencies"] = subbands;
  all["stokes"] = stokes;
  all["times"] = times;
  all["stages"] = stages;
  all["cell"] = report.geometry.cell;
  all["visibilities"] = report.counts.used;
  all["skipped"] = report.counts.skipped;
  all["flagged"] = report.counts.flagged;
  all["sum_weights"] = report.counts.sum_weights;
  all["observation"] = report.observation;
  all["warnings"] = texts_of(report.warnings);
  return all;
}

// The job runs on `target`. Any arrays are on `home`, and so are the results. The last two are the
// mask and the initial model, and any before them are the visibilities.
Dict make_image(const Target& target, const Target& home, const Dict& given,
                const std::vector<std::optional<InputArray>>& arrays) {
  ImageJob job = job_of(given);
  const auto frequencies = setting<std::vector<double>>(given, "frequencies");
  const auto observation = setting<std::optional<Observation>>(given, "observation");
  std::vector<PlaneImages> planes;
  constexpr std::array kImages{
      std::pair{"image", &PlaneImages::image}, std::pair{"psf", &PlaneImages::psf},
      std::pair{"model", &PlaneImages::model}, std::pair{"residual", &PlaneImages::residual},
      std::pair{"spectral_index", &PlaneImages::spectral_index}};
  job.on_plane = [&](PlaneImages& plane) {
    const auto take_home = [&](Array<double, 2>& image) {
      if (!image.device().compatible_with(home.device)) image = to_device(home.device, image);
    };
    for (const auto& [name, member] : kImages) take_home(plane.*member);
    for (SubbandImage& subband : plane.subbands) take_home(subband.restored);
    planes.push_back(std::move(plane));
  };
  std::optional<SelfcalJob> selfcal = selfcal_job_of(given);
  SelfcalReport calibration;
  const auto run = [&](const Device& device) {
    if (!selfcal) return image_file(device, job, interruptible());
    selfcal->image = job;
    calibration = selfcal_file(device, *selfcal, interruptible());
    return calibration.image;
  };
  const ImageReport report = without_gil([&] {
    const int threads = job.read.threads;
    const Device device =
        target.device.is_cpu() && threads > 0 ? Device::cpu(threads) : target.device;
    const Reals<double, 2> mask(home, "mask", arrays.at(arrays.size() - 2));
    const Reals<double, 2> initial_model(home, "initial_model", arrays.back());
    job.clean.mask = mask.view();
    job.clean.initial_model = initial_model.view();
    if (arrays.size() == 2) return run(device);
    const DoubleVisibilities data(home, arrays.at(0).value(), arrays.at(1).value(),
                                  arrays.at(2).value());
    const std::optional<InputArray>& channels = arrays.at(3);
    const Reals<double, 1> times(home, "times", arrays.at(4));
    job.arrays = {data.all(),
                  channels ? view_of<std::int32_t, 1>(home, "channels", *channels)
                           : View<const std::int32_t, 1>(),
                  frequencies, times.view(), observation.value_or(Observation{})};
    return run(device);
  });
  std::ranges::sort(planes, {}, [](const PlaneImages& plane) {
    return std::tuple(plane.report.snapshot, plane.report.stokes, plane.report.plane);
  });
  nb::dict all = described(report);
  all["selfcal"] = selfcal ? nb::object(described(home, calibration)) : nb::none();
  for (const auto& [name, member] : kImages) {
    std::vector<Array<double, 2>> images;
    images.reserve(planes.size());
    for (PlaneImages& plane : planes) images.push_back(std::move(plane.*member));
    all[name] = to_python(home, stacked(std::move(images), home.device, report.image.shape));
  }
  std::vector<Array<double, 2>> subbands;
  nb::list beams;
  for (PlaneImages& plane : planes) {
    plane.subbands.resize(report.subbands.size());
    for (auto& [restored, beam] : plane.subbands) {
      beams.append(described(restored.empty() ? std::nullopt : std::optional(beam)));
      subbands.push_back(std::move(restored));
    }
  }
  all["subbands"] = to_python(home, stacked(std::move(subbands), home.device, report.image.shape));
  all["subband_beams"] = beams;
  return all;
}

List<nb::str> predict_into_file(const Target& target, const Dict& given) {
  const auto text = [&](const char* name) {
    return setting<std::optional<std::string>>(given, name);
  };
  const auto models = setting<std::vector<std::filesystem::path>>(given, "models");
  PredictJob job{.model = models.at(0),
                 .observation = path_of(given, "observation"),
                 .output = path_of(given, "output"),
                 .field = text("field"),
                 .front_end = FrontEnd::python,
                 .more_models = {models.begin() + 1, models.end()},
                 .terms = setting<int>(given, "terms"),
                 .column = text("column"),
                 .subtracts = setting<bool>(given, "subtract"),
                 .data_column = text("data_column")};
  job.accuracy = setting<std::optional<double>>(given, "accuracy").value_or(job.accuracy);
  return texts_of(
      without_gil([&] { return predict_file(target.device, job, interruptible()); }).warnings);
}

// The work runs on `target`, and the result is returned on `home`.
nb::object predict_values(const Target& target, const Target& home, const InputArray& model,
                          const InputArray& uvw, double cell, double shift_l, double shift_m,
                          std::optional<double> accuracy) {
  return compute_array(home, [&] {
    const Reals<double, 2> pixels(target, "model", model);
    const Reals<double, 2> coordinates(target, "uvw", uvw);
    auto values =
        Array<std::complex<double>, 1>::uninitialized(target.device, {coordinates.view().shape(0)});
    predict_image(pixels.view(), {pixels.view().shape(), cell, cell, shift_l, shift_m},
                  columns_of(coordinates.view()), values,
                  accuracy.value_or(ImagerOptions{}.accuracy));
    return home.device.compatible_with(target.device) ? std::move(values)
                                                      : to_device(home.device, values);
  });
}

}  // namespace

void bind_imaging(nb::module_& module) {
  bind_observations(module);
  module.def("image", make_image, "target"_a, "home"_a, "settings"_a, "arrays"_a);
  module.def("predict_file", predict_into_file, "target"_a, "settings"_a);
  module.def("predict", predict_values, "target"_a, "home"_a, "model"_a, "uvw"_a, "cell"_a,
             "shift_l"_a, "shift_m"_a, "accuracy"_a.none());
  module.def("parse_angle", [](const std::string& text) { return parse_angle(text); }, "text"_a);
  module.def(
      "parse_duration", [](const std::string& text) { return parse_duration(text); }, "text"_a);
  module.def("parse_flux", [](const std::string& text) { return parse_flux(text); }, "text"_a);
  module.def("parse_bytes", [](const std::string& text) { return parse_bytes(text); }, "text"_a);
}

}  // namespace tilework::python

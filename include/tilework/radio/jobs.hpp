// Imaging, calibrating, predicting and simulating observations, from file to file. See
// docs/imaging.md.
#pragma once

#include <array>
#include <cstdint>
#include <filesystem>
#include <functional>
#include <optional>
#include <string>
#include <vector>

#include "tilework/core.hpp"
#include "tilework/imaging.hpp"
#include "tilework/jobs/progress.hpp"
#include "tilework/radio/visibilities.hpp"

namespace tilework {

/// Describes the image, or one channel of a cube. A plane that used no visibility is blank.
struct PlaneReport {
  Channel channel = {};
  ImagerCounts counts = {};  ///< Counts of the samples read. The sum is of imaging weights.
  Peak peak = {};
  std::optional<Beam> beam = std::nullopt;  ///< The restoring beam; none if the plane is blank.
  std::optional<CleanSummary> clean = std::nullopt;
  Stokes stokes = Stokes::i;
  std::int64_t snapshot = 0;
  std::int64_t plane = 0;  ///< The plane's index along the frequency axis.
};

/// The images of one plane, on the job's device. Those that were not made are empty, and all are if
/// the plane is blank.
struct PlaneImages {
  Array<double, 2> image = {};
  Array<double, 2> psf = {};
  Array<double, 2> model = {};
  Array<double, 2> residual = {};
  PlaneReport report;
  Array<double, 2> spectral_index = {};
  std::vector<SubbandImage> subbands = {};
  std::vector<CleanComponent> components = {};  ///< They are listed only for a source list.
};

struct ImageJob {
  std::filesystem::path input;   ///< A UVFITS file or a Measurement Set.
  std::filesystem::path output;  ///< The dirty image in FITS or, with CLEAN, the restored image.

  /// Optional outputs. `model` and `residual` need CLEAN. The PNG of a cube shows its mean plane.
  std::filesystem::path png = {};
  std::filesystem::path psf = {};
  std::filesystem::path model = {};
  std::filesystem::path residual = {};

  Geometry geometry = {};  ///< Members that are zero are chosen from the baselines.
  bool is_cube = false;    ///< Whether to weight, image and clean each channel separately.
  ReadOptions read = {};
  WeightOptions weights = {};
  ImagerOptions imager = {};
  CleanOptions clean = {};  ///< CLEAN runs only if max_iterations is positive.

  /// The MPI ranks. Each reads its share of the rows, and rank 0 writes the outputs. This overrides
  /// the `ranks` members of the options above.
  Ranks ranks = {};

  std::string history = {};  ///< How the images were made, for their HISTORY cards.

  /// Further observations of the same phase centre. The selections in `read` apply to each.
  std::vector<std::filesystem::path> more_inputs = {};

  /// Visibilities in memory, which take the place of the input files.
  std::optional<VisibilityArrays> arrays = std::nullopt;

  /// The Stokes parameters to image, from one read. If it is not empty, it replaces `read.stokes`.
  std::vector<Stokes> stokes = {};

  std::int64_t height = 0;   ///< The image's height in pixels. Zero makes it square.
  double shift_l = 0;        ///< The direction cosine of the image's centre, to the east.
  double shift_m = 0;        ///< The direction cosine of the image's centre, to the north.
  std::int64_t average = 1;  ///< Number of adjacent channels in each plane of a cube.

  /// If this is not zero, the integrations are divided into so many runs, and each is imaged alone.
  /// The name of each output then gains "-t0000", "-t0001" and so on, before its extension.
  std::int64_t snapshots = 0;

  /// A limit in bytes on the device's memory for visibilities, their plans and their scratch. Zero
  /// leaves it to what the device has. Data that do not fit are read again for each pass.
  std::int64_t memory = 0;

  bool makes_psf = false;  ///< Whether to make the PSF, even if no file needs it.

  /// It is called with each plane, and may move the images away. With it, `output` may be empty.
  std::function<void(PlaneImages&)> on_plane = {};

  /// Whether a size or cell that is zero is chosen as by the command's --clean: from the dishes,
  /// and from statistics of the baselines that ignore wild ones.
  bool chooses_field = false;

  /// Whether CLEAN seeks its peaks in all the Stokes parameters together.
  bool joins_stokes = false;

  /// FITS images that take the place of those in `clean`. They give the size and the cell, if those
  /// are zero.
  std::filesystem::path mask = {};
  std::filesystem::path initial_model = {};

  /// Further outputs of CLEAN: an image, a sky model in DP3's format, and a cube of the sub-bands.
  std::filesystem::path spectral_index = {};
  std::filesystem::path source_list = {};
  std::filesystem::path subband_images = {};
  bool makes_spectral_index = false;  ///< Whether to make that image, even if no file needs it.
};

struct ImageReport {
  Observation observation;
  std::string stokes_formula;
  std::string column;
  Geometry geometry;
  ImagerCounts counts;  ///< Totals over all planes.
  std::int64_t autocorrelations = 0;
  std::int64_t outside_uv_range = 0;
  std::vector<PlaneReport> planes;  ///< In order of snapshot, Stokes parameter and frequency.
  double seconds = 0;
  std::vector<std::string> warnings;
  Device device = {};
  ImageGeometry image = {};  ///< The image's shape and centre. `geometry.size` is its width.
  std::vector<Stokes> stokes = {};

  /// The times of each snapshot's first and last integrations, in seconds since MJD 0.
  std::vector<std::array<double, 2>> snapshots = {};

  std::vector<std::filesystem::path> files = {};  ///< The files that this rank wrote.
  std::vector<StageTime> stages = {};
  std::vector<Channel> subbands = {};
};

/// Images an observation. It may be larger than memory.
ImageReport image_file(const Device& device, const ImageJob& job, const Progress& progress = {});

/// The same job, on the device that `start_device` returns. Starting CUDA takes about half a
/// second, and this reads the observation meanwhile.
ImageReport image_file_on(const std::function<Device()>& start_device, const ImageJob& job,
                          const Progress& progress = {});

/// Images an observation, solves for the antennas' gains against the model, and images it again for
/// as long as that helps. See docs/self-calibration.md.
struct SelfcalJob {
  /// What to image in the end. It needs CLEAN, files and one rank. The gains are solved from Stokes
  /// I over all its channels and times.
  ImageJob image;

  bool solves_amplitudes = false;  ///< Whether rounds of amplitude and phase follow those of phase.
  int max_rounds = 20;             ///< The most rounds of each kind and depth.
  double interval = 0;             ///< The phases' solution interval in seconds. Zero chooses it.
  double min_snr = 3;              ///< A phase with a lower signal-to-noise ratio is left out.

  std::filesystem::path gains = {};      ///< An optional table of the gains, as CSV.
  std::filesystem::path gains_png = {};  ///< An optional plot of them.

  /// Corrected data are written only to these: a copy of a UVFITS file, or a column of each
  /// Measurement Set.
  std::filesystem::path corrected = {};
  std::optional<std::string> corrected_column = std::nullopt;
};

/// One image of the loop. The first is of the data as they are.
struct SelfcalRound {
  double phase_interval = 0;      ///< In seconds; zero if no phase was solved.
  double amplitude_interval = 0;  ///< In seconds; zero if no amplitude was solved.
  double solved = 0;              ///< The fraction of the phases that were strong enough.
  double noise = 0;               ///< These two are of the image, in Jy/beam.
  double peak = 0;
  double model_flux = 0;
  bool is_kept = true;  ///< Whether it was better than the best round of its depth before it.

  /// Whether CLEAN took only the brightest emission. The noise is then the visibilities' scatter.
  bool is_shallow = false;
};

/// The gain of one antenna in one integration. The data of antennas p and q are the sky's times
/// gain(p) conj(gain(q)).
struct AntennaGain {
  int input = 0;
  int antenna = 0;  ///< It is numbered from 0.
  double time = 0;  ///< In seconds since MJD 0.
  std::complex<double> gain = 1;
  double snr = 0;  ///< The signal-to-noise ratio of the phase; zero if that was left out.
};

struct SelfcalReport {
  ImageReport image;
  std::vector<SelfcalRound> rounds;
  std::vector<AntennaGain> gains;  ///< They are ordered by input, time and antenna.
};

SelfcalReport selfcal_file(const Device& device, const SelfcalJob& job,
                           const Progress& progress = {});

/// The same job, on a device that starts while the observation is read.
SelfcalReport selfcal_file_on(const std::function<Device()>& start_device, const SelfcalJob& job,
                              const Progress& progress = {});

struct PredictJob {
  std::filesystem::path model;  ///< A FITS image or cube in Jy/pixel, or a source list.

  /// A UVFITS file, of which all but the values are copied to `output`, or a Measurement Set, of
  /// which one column is written in place.
  std::filesystem::path observation;
  std::filesystem::path output = {};
  std::optional<std::string> field = std::nullopt;  ///< See ReadOptions.
  double accuracy = ImagerOptions{}.accuracy;
  FrontEnd front_end = FrontEnd::command;

  /// Further sub-bands, Stokes parameters or lists.
  std::vector<std::filesystem::path> more_models = {};

  /// If this is not zero, a polynomial of so many terms is fitted to the sub-bands, and evaluated
  /// at each channel.
  int terms = 0;

  std::optional<std::string> column = std::nullopt;  ///< The default is MODEL_DATA.

  /// Whether to write the data minus the model. `column` must then be named, and holds the data
  /// unless `data_column` does.
  bool subtracts = false;
  std::optional<std::string> data_column = std::nullopt;
};

struct PredictReport {
  Stokes stokes = Stokes::i;  ///< The first of the model's Stokes parameters.
  double model_flux = 0;      ///< The flux in that, as the mean of its sub-bands.
  std::int64_t visibilities = 0;
  double seconds = 0;
  std::vector<std::string> warnings;
  std::vector<Stokes> all_stokes = {};
  std::string column = {};  ///< The column that was written; empty for UVFITS.
};

PredictReport predict_file(const Device& device, const PredictJob& job,
                           const Progress& progress = {});

/// Returns five sources of 0.15 to 1 Jy, within 4 arcminutes of the phase centre.
std::vector<PointSource> default_sky();

/// Simulates an eight-hour track by a spiral array of 3 km radius, with circular feeds.
struct SimulateJob {
  std::filesystem::path output;  ///< A Measurement Set if it ends in ".ms", and otherwise UVFITS.
  std::vector<PointSource> sky = default_sky();
  int antennas = 36;
  int times = 120;
  int channels = 4;
  /// Frequency of the first channel, in Hz.
  double frequency = 1.4e9;
  double noise = 0;  ///< The standard deviation of each stored real number, in Jy.
  std::uint64_t seed = 0;

  /// Further sources, which may be Gaussians and have spectra. Their fluxes are at `frequency`.
  std::vector<SkyComponent> components = {};

  double fractional_bandwidth = 0.1;  ///< The width of all the channels together, over `frequency`.

  /// Each antenna has a random gain, which is drawn again every `gain_interval` integrations. These
  /// are the standard deviations of the logarithm of its amplitude, and of its phase in radians.
  double gain_amplitude_error = 0;
  double gain_phase_error = 0;
  int gain_interval = 1;
};

struct SimulateReport {
  Observation observation;
  std::int64_t visibilities = 0;  ///< Number of rows times number of channels.
  double seconds = 0;
};

SimulateReport simulate_file(const Device& device, const SimulateJob& job,
                             const Progress& progress = {});

}  // namespace tilework

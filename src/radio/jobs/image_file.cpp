// The imaging job. It goes through the snapshots, and within each through groups of spectral
// planes. A group is as many planes as the device can hold the visibilities of, and is read once if
// it fits.

#include <algorithm>
#include <cmath>

#include "jobs/job.hpp"
#include "radio/deconvolution/clean_options.hpp"
#include "radio/formats/dates.hpp"
#include "radio/formats/source_list.hpp"
#include "radio/imaging/checks.hpp"
#include "radio/imaging/field.hpp"
#include "radio/jobs/clean_setup.hpp"
#include "radio/jobs/image_checks.hpp"
#include "radio/jobs/image_outputs.hpp"
#include "radio/jobs/image_plane.hpp"
#include "radio/jobs/memory_plan.hpp"
#include "radio/jobs/spectral_planes.hpp"

namespace tilework {

using namespace detail;

namespace {

// Until the cell is known, phase centres may be this many radians apart.
constexpr double kLooseTolerance = 1e-6;

// choose_geometry() picks no larger size, and choose_field() is offered none larger than the
// second.
constexpr std::int64_t kMaxChosenSide = 2048;
constexpr std::int64_t kMaxFieldSide = 8192;

// Returns the median diameter in wavelengths, or zero if no input gives one.
double dish_of(const VisibilitySource& source) {
  std::vector<double> diameters;
  for (const auto& input : source.inputs()) {
    std::ranges::copy_if(input->dish_diameters(), std::back_inserter(diameters),
                         [](double metres) { return metres > 0 && std::isfinite(metres); });
  }
  if (diameters.empty()) return 0;
  std::ranges::sort(diameters);
  return diameters[diameters.size() / 2] * source.about().observation.frequency / kSpeedOfLight;
}

VisibilitySource open_inputs(const ImageJob& job) {
  std::vector<std::unique_ptr<RowSource>> inputs;
  inputs.push_back(job.arrays ? open_arrays(*job.arrays, job.read, job.stokes)
                              : open_observation(job.input, job.read, job.stokes));
  for (const std::filesystem::path& path : job.more_inputs) {
    for (const auto& earlier : inputs) {
      if (std::error_code absent; std::filesystem::equivalent(path, earlier->about.path, absent)) {
        fail_at(path, "is given twice as an input");
      }
    }
    inputs.push_back(open_observation(path, job.read, job.stokes));
  }
  return {std::move(inputs), job.read, static_cast<int>(job.stokes.size()),
          grids_in_double(job.imager)};
}

// A caller's arrays as one batch. They are copied only if they are on another device.
class ArraysOnDevice {
 public:
  ArraysOnDevice(const Device& device, const Visibilities& data) : device_(device), data_(data) {
    if (data.values.device().compatible_with(device)) return;
    values_ = to_device(device, data.values);
    reals_ = {to_device(device, data.uvw.u), to_device(device, data.uvw.v),
              to_device(device, data.uvw.w), to_device(device, data.weights)};
    data_ = {{reals_[0], reals_[1], reals_[2]}, values_, reals_[3]};
  }

  Samples samples() const { return {device_, data_}; }

 private:
  Device device_;
  Visibilities data_;
  Array<std::complex<double>, 1> values_;
  std::array<Array<double, 1>, 4> reals_;
};

class Imaging {
 public:
  Imaging(const ImageJob& job, const ImagingVariant& variant, const CleanImages& images,
          const JobClock& clock)
      : job_(job), variant_(variant), clock_(clock), source_(open_inputs(job)), outputs_(job) {
    require_one_phase_centre(source_,
                             job.geometry.cell > 0 ? job.geometry.cell / 100 : kLooseTolerance);
    report_.stokes_formula = source_.about().stokes_formula;
    report_.column = source_.about().column;
    report_.warnings = source_.about().warnings;
    report_.stokes = job.stokes;
    if (cleans(job)) {
      BandDivision division = divide_band(job, source_.channels());
      request_ = std::move(division.request);
      report_.subbands = std::move(division.subbands);
      images.check(job, source_.about().observation);
    }
    if (!job.source_list.empty()) {
      naming_input(job, [&] {
        check_source_list(source_.about().observation);
        require(source_.about().observation.frequency > 0,
                "a source list needs the frequency, which the data do not give");
      });
    }
    if (job.chooses_field && job.geometry.size == 0) dish_ = dish_of(source_);
    split_times();
    planes_ = !job.is_cube              ? std::vector{SpectralPlane{{}, all_channels()}}
              : variant.cube_planes > 0 ? subband_planes(source_, variant.cube_planes)
                                        : spectral_planes(source_, job.average);
    if (uses_arrays_in_place()) return;
    started_ = std::make_unique<ReadPass>(source_, source_.selection());
    started_->read_ahead(kReadAheadBytes);
  }

  ImageReport run(const Device& device) {
    report_.device = device;
    plan_memory();
    if (job_.arrays && uses_arrays_in_place()) in_place_.emplace(device, job_.arrays->data);
    settle_geometry();
    for (std::size_t snapshot = 0; snapshot < snapshots_.size(); ++snapshot)
      image_snapshot(snapshot);
    require_unflagged(job_, source_, read_);
    std::ranges::sort(report_.planes, {}, [](const PlaneReport& plane) {
      return std::tuple(plane.snapshot, plane.stokes, plane.plane);
    });
    summarise(job_, read_, longest_skipped_, report_);
    clock_.report("writing", 1);
    report_.files = outputs_.commit();
    return std::move(report_);
  }

 private:
  ChannelRanges all_channels() const { return {{{0}, {std::ssize(source_.channels())}}}; }

  bool uses_arrays_in_place() const {
    const ReadOptions& read = job_.read;
    const CleanOptions& clean = job_.clean;
    const bool uses_channels = clean.chooses_terms || clean.terms > 0 || clean.subbands > 0;
    return job_.arrays && (!uses_channels || job_.arrays->channels.empty()) && !job_.is_cube &&
           job_.snapshots == 0 && job_.memory == 0 && read.first_channel == 0 &&
           !read.end_channel && read.min_uv == 0 && std::isinf(read.max_uv) && !read.start_time &&
           !read.end_time;
  }

  // Each snapshot has the same number of integrations, to within one.
  void split_times() {
    snapshots_ = {source_.selection()};
    if (job_.snapshots == 0) return;
    const std::vector<double> times = source_.times();
    const std::int64_t count = std::ssize(times);
    naming_input(job_, [&] {
      require(job_.snapshots <= count, option_name(job_.read.front_end, "snapshots"), " is ",
              job_.snapshots, ", and there are only ", count, " integrations");
    });
    snapshots_.assign(job_.snapshots, {{}, 0, source_.selection().end_time});
    for (std::int64_t k = 0; k < job_.snapshots; ++k) {
      snapshots_[k].start_time = times[k * count / job_.snapshots];
      if (k > 0) snapshots_[k - 1].end_time = snapshots_[k].start_time;
      report_.snapshots.push_back(
          {snapshots_[k].start_time, times[(k + 1) * count / job_.snapshots - 1]});
    }
  }

  void plan_memory() {
    const int joined = job_.joins_stokes ? source_.stokes() : 1;
    const int more_images =
        variant_.more_images + (cleans(job_)      ? clean_images_for(job_.clean, request_, joined)
                                : makes_psf(job_) ? 2
                                                  : 0);
    std::int64_t width = job_.geometry.size > 0 ? job_.geometry.size : kMaxChosenSide;
    if (job_.geometry.size == 0 && job_.chooses_field) {
      // The images may take half of the memory.
      const double pixels = static_cast<double>(report_.device.available_memory()) / 2 /
                            image_bytes(report_.device, {1, 1}, job_.imager, more_images);
      width = max_side_ = job_.ranks.reduce(
          clamp<std::int64_t>(std::llround(std::sqrt(pixels)) / 256 * 256, 256, kMaxFieldSide),
          minimum<std::int64_t>);
    }
    const double samples =
        static_cast<double>(max<std::int64_t>(source_.samples(source_.selection()), 1));
    const double rows = min(
        static_cast<double>(source_.about().rows) * source_.share(source_.selection()), samples);
    const MemoryPlan::Needs needs{
        .shape = {job_.height > 0 ? job_.height : width, width},
        .imager = job_.imager,
        .more_images = more_images,
        .kept_plans = cleans(job_) ? joined : 0,
        .sample_bytes = job_.ranks.reduce(
            (source_.is_double() ? 24 : 12) * source_.stokes() + 28 * rows / samples,
            maximum<double>),
        .limit = job_.memory};
    if (job_.geometry.size > 0) {
      naming_input(job_, [&] {
        require_image_fits(report_.device, needs.shape, job_.imager, needs.more_images);
      });
    }
    memory_ = MemoryPlan(report_.device, needs);
  }

  bool chooses_geometry() const { return job_.geometry.size == 0 || job_.geometry.cell == 0; }

  // The most planes from `first` on whose visibilities fit on the device, or else that one alone.
  struct Group {
    std::size_t end;
    Selection selection;
    bool fits;
  };

  Group group_from(std::size_t first, Selection selection) const {
    const double share = job_.ranks.reduce(source_.share(selection), maximum<double>);
    selection.channels.assign(source_.channels().size(), 0);
    double total = 0;
    double largest = 0;
    for (std::size_t end = first; end < planes_.size(); ++end) {
      double samples = 0;
      for (const Box<1>& range : planes_[end].ranges) {
        for (std::int64_t k = range.begin[0]; k < range.end[0]; ++k) {
          samples += share * static_cast<double>(source_.windows()[source_.window_of(k)].rows);
        }
      }
      total += samples;
      largest = max(largest, samples);
      const bool fits = memory_.can_hold(total, largest);
      if (!fits && end > first) return {end, std::move(selection), true};
      for (const Box<1>& range : planes_[end].ranges) {
        std::fill_n(selection.channels.begin() + range.begin[0], range.size(), 1);
      }
      if (!fits) return {end + 1, std::move(selection), false};
    }
    return {planes_.size(), std::move(selection), true};
  }

  std::unique_ptr<Batches> batches_of(const Selection& selection, bool is_resident, bool is_cube) {
    std::int64_t widest = 0;
    for (const SpectralPlane& plane : planes_) {
      for (const Box<1>& range : plane.ranges) widest = max(widest, range.size());
    }
    const Batches::Options options{memory_.batch_samples(), is_cube ? widest : 0, is_resident,
                                   variant_.keeps_labels};
    auto batches =
        std::make_unique<Batches>(report_.device, source_, selection, options, std::move(started_));
    naming_input(job_, [&] { batches->load(stage("reading")); });
    return batches;
  }

  // Data that are gone through only once are streamed, so that gridding overlaps reading.
  std::unique_ptr<Batches> batches_of(const Group& group) {
    const bool is_reused = cleans(job_) || job_.is_cube || job_.stokes.size() > 1 ||
                           chooses_geometry() || job_.weights.weighting != Weighting::natural;
    return batches_of(group.selection, group.fits && is_reused, job_.is_cube);
  }

  // The geometry and the band are those of all the selected data, whatever their snapshot or plane.
  void settle_geometry() {
    BaselineRange baselines;
    BaselineCounts counts;
    const auto measure = [&](const Samples& samples) {
      if (job_.chooses_field) return counts.add(samples);
      baselines = baselines + unflagged_range_of(samples);
    };
    if (in_place_) {
      if (chooses_geometry()) measure(in_place_->samples());
    } else {
      const Group group = group_from(0, snapshots_[0]);
      const bool is_whole = snapshots_.size() == 1 && group.end == planes_.size();
      if (is_whole) whole_ = batches_of(group);
      // A continuum image of one group learns its band from the pass that images it.
      const bool needs_band =
          source_.windows().size() > 1 && (job_.is_cube || !is_whole) && variant_.cube_planes == 0;
      if (chooses_geometry() || needs_band) {
        const auto streamed = is_whole ? nullptr : batches_of(source_.selection(), false, false);
        Batches& batches = is_whole ? *whole_ : *streamed;
        naming_input(job_, [&] { batches.each_samples(stage("measuring baselines"), measure); });
        require_unflagged(job_, source_, job_.ranks.reduce(batches.counts(), sum<ReadCounts>));
        if (job_.is_cube) drop_empty_windows(planes_, source_.narrow_band());
      }
    }
    naming_input(job_, [&] {
      report_.geometry =
          job_.chooses_field
              ? choose_field(counts.robust_range(job_.ranks), counts.total(job_.ranks), dish_,
                             job_.geometry, max_side_)
              : choose_geometry(job_.ranks.reduce(baselines, sum<BaselineRange>), job_.geometry);
    });
    const auto [width, cell] = report_.geometry;
    require_one_phase_centre(source_, cell / 100);
    report_.image = {
        {job_.height > 0 ? job_.height : width, width}, cell, cell, job_.shift_l, job_.shift_m};
    if (job_.is_cube && variant_.cube_planes == 0 && !are_evenly_spaced(channels_of(planes_))) {
      report_.warnings.emplace_back(
          "its channels are not evenly spaced, so the cube's third axis counts "
          "them, and its table CHANNELS has their frequencies");
    }
  }

  void image_snapshot(std::size_t snapshot) {
    if (in_place_) {
      const ImagerCounts counts =
          image({{.stokes = job_.stokes[0]}}, {PlaneData::of(in_place_->samples())}, {});
      read_ = {counts.used + counts.skipped, counts.flagged};
    }
    for (std::size_t first = 0; first < planes_.size() && !in_place_;) {
      const Group group = group_from(first, snapshots_[snapshot]);
      const std::unique_ptr<Batches> batches = whole_ ? std::move(whole_) : batches_of(group);
      const bool is_whole = first == 0 && group.end == planes_.size();
      std::unique_ptr<Batches> streamed;
      const auto whole_band = [&] {
        if (!is_whole) {
          Selection all = snapshots_[snapshot];
          all.channels = source_.selection().channels;
          streamed = batches_of(all, false, false);
        }
        return (is_whole ? batches : streamed)->plane(0, all_channels());
      };
      for (; first < group.end; ++first) {
        std::vector<PlaneReport> which;
        std::vector<PlaneData> data;
        for (int stokes = 0; stokes < source_.stokes(); ++stokes) {
          which.push_back({.stokes = job_.stokes[stokes],
                           .snapshot = static_cast<std::int64_t>(snapshot),
                           .plane = static_cast<std::int64_t>(first)});
          data.push_back(batches->plane(stokes, planes_[first].ranges));
          if (job_.joins_stokes && stokes + 1 < source_.stokes()) continue;
          image(std::exchange(which, {}), std::exchange(data, {}), whole_band);
        }
      }
      read_ = read_ + job_.ranks.reduce(batches->counts(), sum<ReadCounts>);
    }
    if (snapshot + 1 == snapshots_.size()) clock_.report("writing", 0);
    if (job_.ranks.rank() == 0) outputs_.finish();
  }

  // Makes one plane, or joined ones, and delivers them. Returns the first one's counts as the
  // imager found them.
  ImagerCounts image(const std::vector<PlaneReport>& which, const std::vector<PlaneData>& data,
                     const std::function<PlaneData()>& whole_band) {
    const auto all = static_cast<double>(snapshots_.size() * planes_.size() * job_.stokes.size());
    const bool is_whole = all == static_cast<double>(which.size());
    const auto progress = [&](std::string_view name, double fraction) {
      if (is_whole) return clock_.report(name, fraction);
      clock_.report(job_.is_cube ? "imaging channels" : "imaging planes",
                    static_cast<double>(report_.planes.size()) / all);
    };
    std::vector<PlaneImages> made;
    made.reserve(which.size());
    for (const PlaneReport& report : which) made.push_back({.report = report});
    naming_input(job_, [&] {
      const double longest = variant_.make_planes(
          {report_.device, job_, source_, report_.image, request_, data, progress, whole_band},
          made);
      longest_skipped_ = max(longest_skipped_, longest);
    });
    const ImagerCounts counts = made[0].report.counts;
    if (is_whole) clock_.report("writing", 0);
    if (report_.planes.empty()) settle_band(made);
    if (which[0].plane == 0 && which[0].stokes == job_.stokes[0]) start_outputs(which[0].snapshot);
    for (PlaneImages& plane : made) {
      plane.report.counts.flagged = 0;  // The reader tells flags from what it leaves out.
      plane.report.channel = planes_[plane.report.plane].channel;
      report_.planes.push_back(plane.report);
      if (job_.ranks.rank() == 0) outputs_.add(plane);
      if (job_.on_plane) job_.on_plane(plane);
    }
    return counts;
  }

  // A restored continuum image is of the sky at the first plane's weighted mean frequency.
  void settle_band(const std::vector<PlaneImages>& first) {
    source_.narrow_band();
    Observation& observation = report_.observation = source_.about().observation;
    if (job_.is_cube) return;
    for (const PlaneImages& plane : first) {
      const double frequency = plane.report.clean ? plane.report.clean->frequency : 0;
      if (frequency > 0 && observation.frequency > 0) observation.frequency = frequency;
    }
    request_.frequency = observation.frequency;
    planes_[0].channel = {observation.frequency, observation.bandwidth};
  }

  void start_outputs(std::int64_t snapshot) {
    Observation observation = report_.observation;
    if (job_.snapshots > 0)
      observation.date = date_of(snapshots_[snapshot].start_time / kSecondsInDay);
    if (job_.ranks.rank() != 0) return;
    outputs_.start(snapshot,
                   {report_.image, observation, channels_of(planes_), job_.stokes, job_.history},
                   report_.subbands);
  }

  OnProgress stage(std::string_view name) const {
    return [this, name](double fraction) { clock_.report(name, fraction); };
  }

  const ImageJob& job_;
  const ImagingVariant& variant_;
  const JobClock& clock_;
  VisibilitySource source_;
  ImageOutputs outputs_;
  ImageReport report_;
  std::vector<Selection> snapshots_;  // Only their times count.
  std::vector<SpectralPlane> planes_;
  CleanRequest request_;
  double dish_ = 0;
  std::int64_t max_side_ = kMaxFieldSide;
  MemoryPlan memory_;
  std::unique_ptr<ReadPass> started_;  // It reads while the device starts.
  std::unique_ptr<Batches> whole_;     // It has all the data, if they make one group.
  std::optional<ArraysOnDevice> in_place_;
  ReadCounts read_;
  double longest_skipped_ = 0;
};

}  // namespace

ImageReport detail::run_imaging(const std::function<Device()>& start_device, const ImageJob& job,
                                const ImagingVariant& variant, const JobClock& clock) {
  clock.enter("opening");
  ImageJob whole = completed(job);
  const CleanImages images(whole);
  if (job.ranks.rank() == 0) check_outputs(whole);
  Imaging imaging(whole, variant, images, clock);
  clock.enter("starting the device");
  ImageReport report = imaging.run(start_device());
  report.stages = clock.stages();
  report.seconds = clock.seconds();
  return report;
}

ImageReport image_file_on(const std::function<Device()>& start_device, const ImageJob& job,
                          const Progress& progress) {
  return job.ranks.together([&] { return run_imaging(start_device, job, {}, JobClock(progress)); });
}

ImageReport image_file(const Device& device, const ImageJob& job, const Progress& progress) {
  ImageJob with_threads = job;
  if (device.is_cpu() && job.read.threads == 0) with_threads.read.threads = device.threads();
  return image_file_on([&] { return device; }, with_threads, progress);
}

}  // namespace tilework

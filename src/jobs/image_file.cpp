#include <algorithm>
#include <cmath>
#include <iomanip>
#include <optional>

#include "imaging/memory.hpp"
#include "imaging/round_angle.hpp"
#include "io/image_writers.hpp"
#include "jobs/job.hpp"

namespace tilework {

using namespace detail;

namespace {

constexpr std::int64_t kSmallestPiece = 1 << 20;
constexpr std::int64_t kLargestPiece = 1 << 23;

// Each piece costs an FFT for every slice of w whose grid the imager cannot keep, so larger images
// take larger pieces.
std::int64_t piece_for(std::int64_t size) {
  const std::int64_t half = std::min(size, kMaxImageSize) / 2;
  return std::clamp(half * half, kSmallestPiece, kLargestPiece);
}

void check_outputs(const ImageJob& job) {
  const std::filesystem::path fits = check_output(job.output, {job.input});
  if (!job.png.empty() && check_output(job.png, {job.input}) == fits) {
    fail_at(job.png, "is named for both the FITS image and the PNG");
  }
}

void require_unflagged(const ImageJob& job, const UvfitsReader& reader) {
  const ReadCounts& counts = reader.counts();
  if (counts.unflagged > 0) return;
  if (counts.flagged == 0) fail_at(job.input, "has only autocorrelations");
  fail_at(job.input, "all ", counts.flagged, " visibilities are flagged (", reader.stokes(),
          " needs positive, finite weights and finite values)");
}

BaselineRange range_of(const VisibilityBatch& batch) {
  return baseline_range({host_view(batch.u), host_view(batch.v), host_view(batch.w)});
}

Geometry survey(const ImageJob& job, UvfitsReader& reader, const JobClock& clock) {
  BaselineRange baselines;
  for (VisibilityBatch batch; reader.read(batch, kSmallestPiece);) {
    baselines = baselines + range_of(batch);
    clock.report("measuring baselines", reader.fraction_read());
  }
  require_unflagged(job, reader);
  reader.rewind();
  return for_file(job.input, [&] { return choose_geometry(baselines, job.geometry); });
}

// Fills in the report's counts and warnings, and returns the image on the host.
Array<double, 2> make_image(const Device& device, const ImageJob& job, UvfitsReader& reader,
                            const JobClock& clock, ImageReport& report) {
  DirtyImager imager =
      for_file(job.input, [&] { return DirtyImager(device, report.geometry, job.imager); });
  double longest_skipped = 0;
  double done = 0;
  clock.report("imaging", done);
  for (VisibilityBatch batch; reader.read(batch, piece_for(report.geometry.size));) {
    const std::int64_t skipped = imager.counts().skipped;
    const auto on_device = [&](const auto& column) { return Uploaded(device, column); };
    imager.add({{on_device(batch.u), on_device(batch.v), on_device(batch.w)},
                on_device(batch.values),
                on_device(batch.weights)},
               [&](double part) {
                 clock.report("imaging", std::lerp(done, reader.fraction_read(), part));
               });
    if (imager.counts().skipped > skipped) {
      longest_skipped = std::max(longest_skipped, range_of(batch).longest);
    }
    done = reader.fraction_read();
    clock.report("imaging", done);
  }
  require_unflagged(job, reader);

  report.counts = imager.counts();
  report.counts.flagged += reader.counts().flagged;
  report.autocorrelations = reader.counts().autocorrelations;
  if (report.counts.skipped > 0) {
    std::string message = concat(report.counts.skipped, " of ", reader.counts().unflagged,
                                 " visibilities were skipped: their baselines are too long for a "
                                 "cell of ",
                                 format_angle(report.geometry.cell));
    if (longest_skipped > 0) {
      message += "; " + format_angle(round_angle_down(0.5 / longest_skipped)) + " takes them all";
    }
    if (report.counts.used == 0) fail_at(job.input, message);
    report.warnings.push_back(message);
  }
  Array<double, 2> image = for_file(job.input, [&] { return imager.image(); });
  report.peak = find_peak(image);
  return device.is_cuda() ? to_device(Device::cpu(), image) : std::move(image);
}

}  // namespace

ImageReport image_file(const Device& device, const ImageJob& job, const Progress& progress) {
  const JobClock clock(progress);
  UvfitsReader reader(job.input, {job.field});
  check_outputs(job);
  if (job.geometry.size != 0) {
    const std::int64_t piece = std::min(piece_for(job.geometry.size), reader.samples());
    for_file(job.input, [&] { require_image_fits(device, job.geometry.size, piece); });
  }

  ImageReport report;
  report.observation = reader.observation();
  report.stokes = reader.stokes();
  report.warnings = reader.warnings();
  const bool given = job.geometry.size != 0 && job.geometry.cell != 0;
  report.geometry = given ? job.geometry : survey(job, reader, clock);
  const Array<double, 2> image = make_image(device, job, reader, clock, report);

  clock.report("writing", 0);
  const StagedFile fits(job.output);
  write_fits_image(fits, image, report.geometry.cell, report.observation);
  std::optional<StagedFile> png;
  if (!job.png.empty()) write_png(png.emplace(job.png), image);
  clock.report("writing", 1);
  if (png) png->commit();
  fits.commit();
  report.seconds = clock.seconds();
  return report;
}

}  // namespace tilework

// Implements image_outputs.hpp.

#include "radio/jobs/image_outputs.hpp"

#include <algorithm>
#include <iomanip>
#include <set>

#include "core/cuda_runtime.hpp"
#include "radio/formats/sky_picture.hpp"
#include "radio/formats/source_list.hpp"
#include "radio/jobs/memory_plan.hpp"

namespace tilework::detail {
namespace {

namespace fs = std::filesystem;

constexpr double kBlank = NAN;

View<const double, 2> unless_empty(const Array<double, 2>& image, const Index<2>& shape) {
  return image.empty() ? View<const double, 2>({}, &kBlank, shape, {0, 0}) : image.view();
}

// A GPU fills pinned memory several times as fast, but pinning it takes as long as a few downloads.
std::shared_ptr<void> host_memory_for(const Array<double, 2>& plane, std::size_t planes) {
  constexpr std::size_t kMinPlanesToPin = 8;
  constexpr std::int64_t kMaxPinnedBytes = 1 << 27;
  const std::int64_t bytes = plane.size() * std::int64_t{sizeof(double)};
  if (plane.device().is_cuda() && planes >= kMinPlanesToPin && bytes <= kMaxPinnedBytes) {
    return cuda::allocate_pinned(plane.device(), bytes);
  }
  const auto buffer = std::make_shared<Buffer>(Device::cpu(), bytes);
  return {buffer, buffer->data()};
}

fs::path name_in(const ImageJob& job, std::int64_t snapshot, fs::path path) {
  if (job.snapshots == 0) return path;
  return path.replace_filename(concat(path.stem().string(), "-t", std::setfill('0'), std::setw(4),
                                      snapshot, path.extension().string()));
}

}  // namespace

void check_outputs(const ImageJob& job, const std::vector<std::pair<fs::path, FileKind>>& others) {
  std::vector<fs::path> inputs = job.more_inputs;
  inputs.insert(inputs.end(), {job.input, job.mask});
  std::set<fs::path> targets;
  const auto check = [&](const fs::path& name, FileKind kind) {
    if (!targets.insert(check_output(name, kind, inputs)).second) {
      fail_at(name, "is named for two of the outputs");
    }
  };
  for (const auto& [path, kind] : others) {
    if (!path.empty()) check(path, kind);
  }
  for (const auto& [path, kind] : {std::pair{job.output, FileKind::fits_image},
                                   {job.png, FileKind::other},
                                   {job.psf, FileKind::fits_image},
                                   {job.model, FileKind::fits_image},
                                   {job.residual, FileKind::fits_image},
                                   {job.spectral_index, FileKind::fits_image},
                                   {job.subband_images, FileKind::fits_image},
                                   {job.source_list, FileKind::other}}) {
    for (std::int64_t k = 0; !path.empty() && k < max<std::int64_t>(job.snapshots, 1); ++k) {
      check(name_in(job, k, path), kind);
    }
  }
}

void ImageOutputs::start(std::int64_t snapshot, const FitsImageWriter::Header& header,
                         const std::vector<Channel>& subbands) {
  snapshot_ = snapshot;
  header_ = header;
  subbands_ = std::ssize(subbands);
  for (const auto& [path, member] : {std::pair{job_.psf, &PlaneImages::psf},
                                     {job_.model, &PlaneImages::model},
                                     {job_.residual, &PlaneImages::residual},
                                     {job_.spectral_index, &PlaneImages::spectral_index},
                                     {job_.subband_images, nullptr},
                                     {job_.output, &PlaneImages::image}}) {
    if (path.empty()) continue;
    FitsImageWriter::Header of_file = header;
    if (member == &PlaneImages::model) of_file.unit = kPerPixel;
    if (member == &PlaneImages::spectral_index) of_file.unit = "";
    if (member == nullptr) of_file.channels = subbands;
    of_file.is_double =
        job_.imager.gridder == Gridder::wstack && needs_double(job_.imager.accuracy);
    staged_.emplace_back(name_in(job_, snapshot, path), FileKind::fits_image);
    files_.push_back({member, std::make_unique<FitsImageWriter>(staged_.back(), of_file), {}, {}});
  }
}

void ImageOutputs::write(File& file, std::int64_t number, const Array<double, 2>& image,
                         const std::optional<Beam>& beam) const {
  // With both policies, a thread is used if one can be started.
  const auto policy = std::launch::deferred |
                      (fits_is_reentrant() != 0 ? std::launch::async : std::launch::deferred);
  const Index<2> shape = header_.geometry.shape;
  if (file.writing.valid()) file.writing.get();
  View<const double, 2> pixels = unless_empty(image, shape);
  if (!image.empty()) {
    if (!file.on_host) file.on_host = host_memory_for(image, header_.channels.size());
    const View<double, 2> on_host(Device::cpu(), static_cast<double*>(file.on_host.get()), shape);
    copy(image, on_host);
    pixels = on_host;
  }
  file.writing =
      std::async(policy, &FitsImageWriter::write, file.writer.get(), number, pixels, beam);
}

void ImageOutputs::add(const PlaneImages& plane) {
  const PlaneReport& report = plane.report;
  const std::int64_t stokes =
      std::ranges::find(header_.stokes, report.stokes) - header_.stokes.begin();
  for (File& file : files_) {
    if (file.member != nullptr) {
      write(file, stokes * std::ssize(header_.channels) + report.plane, plane.*file.member,
            report.beam);
    }
    for (std::int64_t band = 0; file.member == nullptr && band < subbands_; ++band) {
      const SubbandImage blank;
      const SubbandImage& one = plane.subbands.empty() ? blank : plane.subbands[band];
      write(file, stokes * subbands_ + band, one.restored,
            one.restored.empty() ? std::nullopt : std::optional(one.beam));
    }
  }
  if (!job_.source_list.empty()) {
    staged_.emplace_back(name_in(job_, snapshot_, job_.source_list), FileKind::other);
    write_source_list(staged_.back(), plane.components, header_.geometry, header_.observation);
  }
  if (plane.image.empty() || job_.png.empty() || stokes != 0) return;
  Array<double, 2> image = to_device(Device::cpu(), plane.image);
  if (++planes_in_mean_ == 1) beam_ = report.beam;
  for (std::int64_t k = 0; k < mean_.size(); ++k) {
    image.data()[k] = mean_.data()[k] + (image.data()[k] - mean_.data()[k]) / planes_in_mean_;
  }
  mean_ = std::move(image);
}

void ImageOutputs::finish() {
  if (!job_.png.empty()) {
    staged_.emplace_back(name_in(job_, snapshot_, job_.png), FileKind::other);
    write_sky_picture(staged_.back(),
                      unless_empty(std::exchange(mean_, {}), header_.geometry.shape),
                      header_.geometry, std::exchange(beam_, {}),
                      header_.stokes[0] == Stokes::i ? PngScale::faint : PngScale::diverging);
    planes_in_mean_ = 0;
  }
  for (File& file : files_) {
    if (file.writing.valid()) file.writing.get();
  }
  files_.clear();
}

}  // namespace tilework::detail

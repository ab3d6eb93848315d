// The files of an imaging job, which appear together once all are complete.
#pragma once

#include <future>
#include <list>

#include "radio/formats/fits_image.hpp"
#include "tilework/radio/jobs.hpp"

namespace tilework::detail {

/// Throws unless every output can be written, and none is an input or is named twice. `others`
/// are those of a job that is built on this one.
void check_outputs(const ImageJob& job,
                   const std::vector<std::pair<std::filesystem::path, FileKind>>& others = {});

class ImageOutputs {
 public:
  explicit ImageOutputs(const ImageJob& job) : job_(job) {}

  /// Starts the files of a snapshot, or of the whole observation. `header` describes the image.
  void start(std::int64_t snapshot, const FitsImageWriter::Header& header,
             const std::vector<Channel>& subbands);

  /// Downloads a plane, and writes it on other threads while the caller images the next.
  void add(const PlaneImages& plane);

  /// Completes the files of the latest snapshot.
  void finish();

  /// Renames every file to its target, and returns their names.
  std::vector<std::filesystem::path> commit() const { return commit_all(staged_); }

 private:
  struct File {
    Array<double, 2> PlaneImages::* member;  // It is null for the cube of the sub-bands.
    std::unique_ptr<FitsImageWriter> writer;
    std::shared_ptr<void> on_host;  // Every plane passes through it: new memory is slow to fill.
    std::future<void> writing;  // It comes last, so that its thread ends before the writer does.
  };

  void write(File& file, std::int64_t number, const Array<double, 2>& image,
             const std::optional<Beam>& beam) const;

  const ImageJob& job_;
  std::int64_t snapshot_ = 0;
  FitsImageWriter::Header header_;
  std::int64_t subbands_ = 0;
  std::list<StagedFile> staged_;
  std::vector<File> files_;

  // The PNG shows the mean of the first Stokes parameter's planes, with the first one's beam.
  Array<double, 2> mean_;
  double planes_in_mean_ = 0;
  std::optional<Beam> beam_;
};

}  // namespace tilework::detail

// Makes what has been written to a file, or renamed in a folder, survive a crash.
#pragma once

#include <fcntl.h>
#include <unistd.h>

#include <cerrno>
#include <filesystem>
#include <system_error>

namespace tilework::detail {

inline std::error_code last_error() { return {errno, std::generic_category()}; }

/// Has the disk start on what has been written so far, so that the last flush has little to wait
/// for. That flush reports any failure.
inline void start_flush(const std::filesystem::path& path) {
  const int descriptor = open(path.c_str(), O_RDONLY | O_CLOEXEC);
  if (descriptor < 0) return;
  sync_file_range(descriptor, 0, 0, SYNC_FILE_RANGE_WRITE);
  close(descriptor);
}

inline std::error_code flush_to_disk(const std::filesystem::path& path) {
  const int descriptor = open(path.c_str(), O_RDONLY | O_CLOEXEC);
  if (descriptor < 0) return last_error();
  const std::error_code error = fsync(descriptor) == 0 ? std::error_code{} : last_error();
  close(descriptor);
  return error;
}

}  // namespace tilework::detail

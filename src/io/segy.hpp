// SEG-Y files, through segyio. Headers pass as the bytes that they are.
#pragma once

#include <cstdint>
#include <filesystem>
#include <memory>
#include <string>
#include <string_view>
#include <vector>

#include "io/staged_file.hpp"
#include "tilework/core.hpp"

struct segy_file_handle;

namespace tilework::detail {

inline constexpr int kSegyLeastLead = 3600;
inline constexpr int kSegyMostLead = kSegyLeastLead + 32767 * 3200;
inline constexpr int kSegyTraceHeader = 240;

/// What the headers say of every trace.
struct SegyLayout {
  /// From the first kSegyLeastLead bytes of a file. An Error does not name it.
  explicit SegyLayout(std::string_view lead);

  /// What samples are read as: double for 32-bit integers, which a float cannot hold.
  NumberType type() const;
  bool is_ibm() const;
  bool is_integer() const;
  const char* format_name() const;
  int sample_bytes() const;

  /// A 16-bit field, by the number of its first byte, which SEG-Y counts from 1.
  std::int16_t field(const char* header, int byte) const;
  void set_field(char* header, int byte, int value) const;

  int format = 0;
  bool is_little_endian = false;
  int samples = 0;     // Zero if it is left to the trace headers.
  int lead_bytes = 0;  // Before the first trace.
};

/// The traces of an open file. An Error does not name it.
class SegyTraces {
 public:
  SegyTraces(const std::filesystem::path& path, const SegyLayout& layout, bool writes);

  void read_header(std::int64_t trace, char* header);
  void write_header(std::int64_t trace, const char* header);

  /// Samples are numbered through the whole file, and are of the layout's type(). Integers must be
  /// whole, and are held to their format's range.
  void read(std::int64_t first, std::int64_t count, void* samples);
  void write(std::int64_t first, std::int64_t count, const void* samples);

  void flush();

 private:
  using Handle = std::unique_ptr<segy_file_handle, int (*)(segy_file_handle*)>;

  template <class Visit>
  void each_part(std::int64_t first, std::int64_t count, const Visit& visit);
  void check(int status) const;

  SegyLayout layout_;
  bool writes_;
  Handle samples_;
  Handle headers_;  // It is not told the byte order, and so swaps nothing.
  std::vector<std::int32_t> stored_;
};

/// An Error names the file.
class SegyReader {
 public:
  explicit SegyReader(const std::filesystem::path& path);

  const SegyLayout& layout() const { return layout_; }
  const std::string& lead() const { return lead_; }
  std::int64_t traces() const { return count_; }

  /// (lines, traces of a line, samples) if the traces form a full cube, and else (traces, samples).
  std::vector<std::int64_t> find_shape();

  std::string read_headers(std::int64_t first, std::int64_t count);
  void read(std::int64_t first, std::int64_t count, void* samples);

 private:
  void read_lead();

  std::filesystem::path path_;
  SegyLayout layout_;
  std::string lead_;
  std::int64_t count_ = 0;
  std::unique_ptr<SegyTraces> traces_;
};

/// Writes some traces of a file that SegyReader read, from `first_sample` on. Where that cuts them,
/// their headers are made to say so. An Error names the file.
class SegyWriter {
 public:
  SegyWriter(const StagedFile& staged, std::string lead, std::int64_t stored_samples,
             std::int64_t first_sample, std::int64_t samples);

  /// For each trace in turn.
  void add_header(const char* header);
  void write(std::int64_t first, std::int64_t count, const void* samples);
  void close();

 private:
  void cut(char* header) const;

  std::filesystem::path path_;
  SegyLayout layout_;
  bool is_cut_;
  std::int64_t first_sample_;
  int interval_ = 0;
  std::int64_t headers_ = 0;
  std::unique_ptr<SegyTraces> traces_;
};

}  // namespace tilework::detail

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

namespace tilework::detail {

inline constexpr int kSegyLeastLead = 3600;
inline constexpr int kSegyTextHeader = 3200;
inline constexpr int kSegyMostLead = kSegyLeastLead + 32767 * kSegyTextHeader;
inline constexpr int kSegyTraceHeader = 240;

/// The first byte of a field, which SEG-Y counts from 1: in a trace's header, or in the file.
enum class SegyField : std::int16_t {
  trace_delay = 109,
  trace_samples = 115,
  trace_interval = 117,
  trace_inline = 189,
  trace_crossline = 193,
  trace_time_scalar = 215,
  interval = 3217,
  samples = 3221,
  format = 3225,
  extended_headers = 3505
};

enum class SegyFormat : std::uint8_t { ibm = 1, int32 = 2, int16 = 3, ieee = 5, int8 = 8 };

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

  /// For those of 16 bits.
  std::int16_t field(const char* header, SegyField which) const;
  void set_field(char* header, SegyField which, int value) const;

  SegyFormat format = SegyFormat::ibm;
  bool is_little_endian = false;
  int samples = 0;     // Zero if it is left to the trace headers.
  int lead_bytes = 0;  // Before the first trace.
};

/// The traces of an open file. An Error does not name it.
class SegyTraces {
 public:
  virtual ~SegyTraces() = default;

  virtual void read_header(std::int64_t trace, char* header) = 0;
  virtual void write_header(std::int64_t trace, const char* header) = 0;

  /// Samples are numbered through the whole file, and are of the layout's type(). Integers must be
  /// whole, and are held to their format's range.
  virtual void read(std::int64_t first, std::int64_t count, void* samples) = 0;
  virtual void write(std::int64_t first, std::int64_t count, const void* samples) = 0;

  virtual void flush() = 0;
};

/// Only this needs segyio. In a build without it, the Error says how to get it.
std::unique_ptr<SegyTraces> open_segy_traces(const std::filesystem::path& path,
                                             const SegyLayout& layout, bool writes);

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

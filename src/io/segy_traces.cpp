#include <segyio/segy.h>

#include <algorithm>
#include <cerrno>
#include <cmath>
#include <cstring>
#include <limits>
#include <system_error>

#include "io/segy.hpp"

namespace tilework::detail {
namespace {

template <class Stored, class T>
void widen(const void* from, int count, void* to) {
  std::copy_n(static_cast<const Stored*>(from), count, static_cast<T*>(to));
}

template <class Stored, class T>
void narrow(const void* from, int count, void* to) {
  constexpr T kLeast = std::numeric_limits<Stored>::min();
  constexpr T kMost = std::numeric_limits<Stored>::max();
  const auto* values = static_cast<const T*>(from);
  std::transform(values, values + count, static_cast<Stored*>(to), [=](T value) {
    return static_cast<Stored>(value > kLeast ? std::min(value, kMost) : kLeast);
  });
}

struct Conversion {
  void (*read)(const void*, int, void*);
  void (*write)(const void*, int, void*);
};

Conversion conversion_of(SegyFormat format) {
  switch (format) {
    case SegyFormat::int32:
      return {widen<std::int32_t, double>, narrow<std::int32_t, double>};
    case SegyFormat::int16:
      return {widen<std::int16_t, float>, narrow<std::int16_t, float>};
    case SegyFormat::int8:
      return {widen<std::int8_t, float>, narrow<std::int8_t, float>};
    default:
      return {widen<std::uint32_t, std::uint32_t>, widen<std::uint32_t, std::uint32_t>};
  }
}

class SegyioTraces final : public SegyTraces {
 public:
  SegyioTraces(const std::filesystem::path& path, const SegyLayout& layout, bool writes);

  void read_header(std::int64_t trace, char* header) override;
  void write_header(std::int64_t trace, const char* header) override;
  void read(std::int64_t first, std::int64_t count, void* samples) override;
  void write(std::int64_t first, std::int64_t count, const void* samples) override;
  void flush() override;

 private:
  using Handle = std::unique_ptr<segy_file, int (*)(segy_file*)>;

  template <class Visit>
  void each_part(std::int64_t first, std::int64_t count, const Visit& visit);
  void check(int status) const;
  int code() const { return static_cast<int>(layout_.format); }
  int trace_bytes() const { return layout_.samples * layout_.sample_bytes(); }

  SegyLayout layout_;
  bool writes_;
  Handle samples_;
  Handle headers_;  // It is not told the byte order, and so swaps nothing.
  std::vector<std::int32_t> stored_;
};

SegyioTraces::SegyioTraces(const std::filesystem::path& path, const SegyLayout& layout, bool writes)
    : layout_(layout),
      writes_(writes),
      samples_(segy_open(path.c_str(), writes ? "r+b" : "rb"), segy_close),
      headers_(segy_open(path.c_str(), writes ? "r+b" : "rb"), segy_close),
      stored_(layout.samples) {
  check(samples_ && headers_ ? SEGY_OK : SEGY_FOPEN_ERROR);
  check(segy_set_format(samples_.get(), code() | (layout.is_little_endian ? SEGY_LSB : SEGY_MSB)));
}

void SegyioTraces::check(int status) const {
  if (status == SEGY_OK) return;
  fail(writes_ ? "cannot write: " : "cannot read: ",
       errno != 0 ? std::generic_category().message(errno) : concat("segyio's error ", status));
}

void SegyioTraces::read_header(std::int64_t trace, char* header) {
  errno = 0;
  check(segy_traceheader(headers_.get(), static_cast<int>(trace), header, layout_.lead_bytes,
                         trace_bytes()));
}

void SegyioTraces::write_header(std::int64_t trace, const char* header) {
  errno = 0;
  check(segy_write_traceheader(headers_.get(), static_cast<int>(trace), header, layout_.lead_bytes,
                               trace_bytes()));
}

// Calls `visit(trace, begin, end, bytes_done)` for the part of each trace.
template <class Visit>
void SegyioTraces::each_part(std::int64_t first, std::int64_t count, const Visit& visit) {
  errno = 0;
  for (std::int64_t done = 0; done < count;) {
    const auto begin = static_cast<int>((first + done) % layout_.samples);
    const auto end =
        static_cast<int>(std::min<std::int64_t>(layout_.samples, begin + count - done));
    visit(static_cast<int>((first + done) / layout_.samples), begin, end,
          done * size_of(layout_.type()));
    done += end - begin;
  }
}

void SegyioTraces::read(std::int64_t first, std::int64_t count, void* samples) {
  const Conversion conversion = conversion_of(layout_.format);
  each_part(first, count, [&](int trace, int begin, int end, std::int64_t done) {
    check(segy_readsubtr(samples_.get(), trace, begin, end, 1, stored_.data(), nullptr,
                         layout_.lead_bytes, trace_bytes()));
    check(segy_to_native(code(), end - begin, stored_.data()));
    // segyio gives NaN for these, and they would not come back.
    const auto is_nan = [](std::int32_t bits) { return (bits & 0x7f800000) == 0x7f800000; };
    require(!layout_.is_ibm() ||
                std::count_if(stored_.begin(), stored_.begin() + end - begin, is_nan) == 0,
            "has an IBM float beyond the range of float32 in trace ", trace + 1,
            "; is its sample format, 1, right?");
    conversion.read(stored_.data(), end - begin, static_cast<std::byte*>(samples) + done);
  });
}

void SegyioTraces::write(std::int64_t first, std::int64_t count, const void* samples) {
  const Conversion conversion = conversion_of(layout_.format);
  each_part(first, count, [&](int trace, int begin, int end, std::int64_t done) {
    conversion.write(static_cast<const std::byte*>(samples) + done, end - begin, stored_.data());
    check(segy_from_native(code(), end - begin, stored_.data()));
    check(segy_writesubtr(samples_.get(), trace, begin, end, 1, stored_.data(), nullptr,
                          layout_.lead_bytes, trace_bytes()));
  });
}

void SegyioTraces::flush() {
  errno = 0;
  check(segy_flush(headers_.get(), false));
  check(segy_flush(samples_.get(), false));
}

}  // namespace

std::unique_ptr<SegyTraces> open_segy_traces(const std::filesystem::path& path,
                                             const SegyLayout& layout, bool writes) {
  return std::make_unique<SegyioTraces>(path, layout, writes);
}

}  // namespace tilework::detail

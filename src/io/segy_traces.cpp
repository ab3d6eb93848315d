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

struct Format {
  int code;
  const char* name;
  int bytes;
  void (*read)(const void*, int, void*);
  void (*write)(const void*, int, void*);
};

constexpr auto kSame = widen<std::uint32_t, std::uint32_t>;
constexpr Format kFormats[] = {
    {SEGY_IBM_FLOAT_4_BYTE, "IBM float", 4, kSame, kSame},
    {SEGY_SIGNED_INTEGER_4_BYTE, "int32", 4, widen<std::int32_t, double>,
     narrow<std::int32_t, double>},
    {SEGY_SIGNED_SHORT_2_BYTE, "int16", 2, widen<std::int16_t, float>, narrow<std::int16_t, float>},
    {SEGY_IEEE_FLOAT_4_BYTE, "IEEE float", 4, kSame, kSame},
    {SEGY_SIGNED_CHAR_1_BYTE, "int8", 1, widen<std::int8_t, float>, narrow<std::int8_t, float>}};

const Format& format_of(int code) {
  const Format* format = std::ranges::find(kFormats, code, &Format::code);
  require(format != std::end(kFormats), "has SEG-Y sample format ", code,
          "; expected 1 (IBM float), 2 (int32), 3 (int16), 5 (IEEE float) or 8 (int8)");
  return *format;
}

}  // namespace

SegyLayout::SegyLayout(std::string_view lead) {
  require(lead.size() >= kSegyLeastLead, "has ", lead.size(), " bytes; expected the ",
          kSegyLeastLead, " of SEG-Y's headers at least");
  const char* const bytes = &lead[0];
  // Older files do not state their byte order, but every format's code is below 256.
  is_little_endian = lead[SEGY_BIN_FORMAT - 1] != 0;
  format = field(bytes, SEGY_BIN_FORMAT);
  require(format >= 1 && format <= 16,
          "is not a SEG-Y file: bytes 3225 and 3226 are no sample format's code");
  format_of(format);
  samples = static_cast<std::uint16_t>(field(bytes, SEGY_BIN_SAMPLES));
  const int extended = field(bytes, SEGY_BIN_EXT_HEADERS);
  require(extended >= 0, "has ", extended,
          " as its count of extended text headers, at byte 3505; expected 0 or more");
  lead_bytes = kSegyLeastLead + extended * SEGY_TEXT_HEADER_SIZE;
}

NumberType SegyLayout::type() const {
  return format == SEGY_SIGNED_INTEGER_4_BYTE ? NumberType::float64 : NumberType::float32;
}

bool SegyLayout::is_ibm() const { return format == SEGY_IBM_FLOAT_4_BYTE; }
bool SegyLayout::is_integer() const { return !is_ibm() && format != SEGY_IEEE_FLOAT_4_BYTE; }
const char* SegyLayout::format_name() const { return format_of(format).name; }
int SegyLayout::sample_bytes() const { return format_of(format).bytes; }

std::int16_t SegyLayout::field(const char* header, int byte) const {
  const int low = is_little_endian ? byte - 1 : byte;
  const int high = is_little_endian ? byte : byte - 1;
  return static_cast<std::int16_t>((header[high] & 0xff) << 8 | (header[low] & 0xff));
}

void SegyLayout::set_field(char* header, int byte, int value) const {
  header[is_little_endian ? byte - 1 : byte] = static_cast<char>(value);
  header[is_little_endian ? byte : byte - 1] = static_cast<char>(value >> 8);
}

SegyTraces::SegyTraces(const std::filesystem::path& path, const SegyLayout& layout, bool writes)
    : layout_(layout),
      writes_(writes),
      samples_(segy_open(path.c_str(), writes ? "r+b" : "rb"), segy_close),
      headers_(segy_open(path.c_str(), writes ? "r+b" : "rb"), segy_close),
      stored_(layout.samples) {
  check(samples_ && headers_ ? SEGY_OK : SEGY_FOPEN_ERROR);
  check(segy_set_format(samples_.get(),
                        layout.format | (layout.is_little_endian ? SEGY_LSB : SEGY_MSB)));
}

void SegyTraces::check(int status) const {
  if (status == SEGY_OK) return;
  fail(writes_ ? "cannot write: " : "cannot read: ",
       errno != 0 ? std::generic_category().message(errno) : concat("segyio's error ", status));
}

void SegyTraces::read_header(std::int64_t trace, char* header) {
  errno = 0;
  check(segy_traceheader(headers_.get(), static_cast<int>(trace), header, layout_.lead_bytes,
                         layout_.samples * layout_.sample_bytes()));
}

void SegyTraces::write_header(std::int64_t trace, const char* header) {
  errno = 0;
  check(segy_write_traceheader(headers_.get(), static_cast<int>(trace), header, layout_.lead_bytes,
                               layout_.samples * layout_.sample_bytes()));
}

// Calls `visit(trace, begin, end, bytes_done)` for the part of each trace.
template <class Visit>
void SegyTraces::each_part(std::int64_t first, std::int64_t count, const Visit& visit) {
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

void SegyTraces::read(std::int64_t first, std::int64_t count, void* samples) {
  const Format& format = format_of(layout_.format);
  each_part(first, count, [&](int trace, int begin, int end, std::int64_t done) {
    check(segy_readsubtr(samples_.get(), trace, begin, end, 1, stored_.data(), nullptr,
                         layout_.lead_bytes, layout_.samples * format.bytes));
    check(segy_to_native(format.code, end - begin, stored_.data()));
    // segyio gives NaN for these, and they would not come back.
    const auto is_nan = [](std::int32_t bits) { return (bits & 0x7f800000) == 0x7f800000; };
    require(!layout_.is_ibm() ||
                std::count_if(stored_.begin(), stored_.begin() + end - begin, is_nan) == 0,
            "has an IBM float beyond the range of float32 in trace ", trace + 1,
            "; is its sample format, 1, right?");
    format.read(stored_.data(), end - begin, static_cast<std::byte*>(samples) + done);
  });
}

void SegyTraces::write(std::int64_t first, std::int64_t count, const void* samples) {
  const Format& format = format_of(layout_.format);
  each_part(first, count, [&](int trace, int begin, int end, std::int64_t done) {
    format.write(static_cast<const std::byte*>(samples) + done, end - begin, stored_.data());
    check(segy_from_native(format.code, end - begin, stored_.data()));
    check(segy_writesubtr(samples_.get(), trace, begin, end, 1, stored_.data(), nullptr,
                          layout_.lead_bytes, layout_.samples * format.bytes));
  });
}

void SegyTraces::flush() {
  errno = 0;
  check(segy_flush(headers_.get(), false));
  check(segy_flush(samples_.get(), false));
}

}  // namespace tilework::detail

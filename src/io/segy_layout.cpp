#include <algorithm>

#include "io/segy.hpp"

namespace tilework::detail {
namespace {

struct SampleFormat {
  SegyFormat code;
  const char* name;
  int bytes;
};

constexpr SampleFormat kSampleFormats[] = {{SegyFormat::ibm, "IBM float", 4},
                                           {SegyFormat::int32, "int32", 4},
                                           {SegyFormat::int16, "int16", 2},
                                           {SegyFormat::ieee, "IEEE float", 4},
                                           {SegyFormat::int8, "int8", 1}};

const SampleFormat& described(SegyFormat code) {
  const SampleFormat* format = std::ranges::find(kSampleFormats, code, &SampleFormat::code);
  require(format != std::end(kSampleFormats), "has SEG-Y sample format ", static_cast<int>(code),
          "; expected 1 (IBM float), 2 (int32), 3 (int16), 5 (IEEE float) or 8 (int8)");
  return *format;
}

}  // namespace

SegyLayout::SegyLayout(std::string_view lead) {
  require(lead.size() >= kSegyLeastLead, "has ", lead.size(), " bytes; expected the ",
          kSegyLeastLead, " of SEG-Y's headers at least");
  const char* const bytes = &lead[0];
  // Older files do not state their byte order, but every format's code is below 256.
  is_little_endian = lead[static_cast<int>(SegyField::format) - 1] != 0;
  const int code = field(bytes, SegyField::format);
  require(code >= 1 && code <= 16,
          "is not a SEG-Y file: bytes 3225 and 3226 are no sample format's code");
  format = described(static_cast<SegyFormat>(code)).code;
  samples = static_cast<std::uint16_t>(field(bytes, SegyField::samples));
  const int extended = field(bytes, SegyField::extended_headers);
  require(extended >= 0, "has ", extended,
          " as its count of extended text headers, at byte 3505; expected 0 or more");
  lead_bytes = kSegyLeastLead + extended * kSegyTextHeader;
}

NumberType SegyLayout::type() const {
  return format == SegyFormat::int32 ? NumberType::float64 : NumberType::float32;
}

bool SegyLayout::is_ibm() const { return format == SegyFormat::ibm; }
bool SegyLayout::is_integer() const { return !is_ibm() && format != SegyFormat::ieee; }
const char* SegyLayout::format_name() const { return described(format).name; }
int SegyLayout::sample_bytes() const { return described(format).bytes; }

std::int16_t SegyLayout::field(const char* header, SegyField which) const {
  const int byte = static_cast<int>(which);
  const int low = is_little_endian ? byte - 1 : byte;
  const int high = is_little_endian ? byte : byte - 1;
  return static_cast<std::int16_t>((header[high] & 0xff) << 8 | (header[low] & 0xff));
}

void SegyLayout::set_field(char* header, SegyField which, int value) const {
  const int byte = static_cast<int>(which);
  header[is_little_endian ? byte - 1 : byte] = static_cast<char>(value);
  header[is_little_endian ? byte : byte - 1] = static_cast<char>(value >> 8);
}

}  // namespace tilework::detail

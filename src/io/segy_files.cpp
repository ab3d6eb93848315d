#include <algorithm>
#include <array>
#include <cstring>
#include <limits>

#include "io/binary_file.hpp"
#include "io/segy.hpp"

namespace tilework::detail {
namespace {

using TraceHeader = std::array<char, kSegyTraceHeader>;

std::string read_text(InputFile& file, std::int64_t offset, std::int64_t most) {
  std::string text(std::min(file.size() - offset, most), '\0');
  file.read(offset, std::ssize(text), text.data());
  return text;
}

SegyLayout read_layout(const std::filesystem::path& path) {
  return for_file(path, [&] {
    InputFile file(path);
    return SegyLayout(read_text(file, 0, kSegyLeastLead));
  });
}

}  // namespace

SegyReader::SegyReader(const std::filesystem::path& path)
    : path_(path), layout_(read_layout(path)) {
  for_file(path_, [&] {
    read_lead();
    traces_ = open_segy_traces(path_, layout_, false);
  });
}

void SegyReader::read_lead() {
  InputFile file(path_);
  require(file.size() >= layout_.lead_bytes, "is truncated: it ends within its ",
          layout_.lead_bytes, " bytes of headers, after ", file.size());
  lead_ = read_text(file, 0, layout_.lead_bytes);
  const std::string first = read_text(file, layout_.lead_bytes, kSegyTraceHeader);
  if (layout_.samples == 0 && first.size() == kSegyTraceHeader) {
    layout_.samples =
        static_cast<std::uint16_t>(layout_.field(first.data(), SegyField::trace_samples));
  }
  require(layout_.samples > 0,
          "states no count of samples, in its binary header or its first trace");
  const int trace_bytes = kSegyTraceHeader + layout_.samples * layout_.sample_bytes();
  count_ = (file.size() - layout_.lead_bytes) / trace_bytes;
  const std::int64_t rest = (file.size() - layout_.lead_bytes) % trace_bytes;
  require(rest == 0, "is truncated, or its traces differ in length: ", rest, " bytes follow ",
          count_, " traces of ", layout_.samples, " samples in ", layout_.format_name());
  require(count_ <= std::numeric_limits<int>::max(), "has ", count_,
          " traces; expected fewer than 2^31");
}

// segyio's own search looks only at the first line, and would take some other files for cubes.
std::vector<std::int64_t> SegyReader::find_shape() {
  using Key = std::array<std::int32_t, 2>;
  const auto key_of = [&](std::int64_t trace) {
    const std::string header = read_headers(trace, 1);
    Key key{};  // Keys are only compared, so their byte order does not matter.
    std::memcpy(&key[0], &header[static_cast<int>(SegyField::trace_inline) - 1], sizeof key[0]);
    std::memcpy(&key[1], &header[static_cast<int>(SegyField::trace_crossline) - 1], sizeof key[1]);
    return key;
  };
  std::vector<std::int64_t> flat{count_, layout_.samples};
  if (count_ < 4) return flat;
  Key line = key_of(0);
  const int slow = key_of(1)[0] == line[0] ? 0 : 1;
  if (key_of(count_ - 1)[slow] == line[slow]) return flat;
  std::vector<std::int32_t> places;
  for (Key key = line; key[slow] == line[slow]; key = key_of(std::ssize(places))) {
    places.push_back(key[1 - slow]);
  }
  const std::int64_t length = std::ssize(places);
  if (length == 1 || count_ % length != 0) return flat;
  for (std::int64_t trace = length; trace < count_; ++trace) {
    const Key key = key_of(trace);
    const bool starts_line = trace % length == 0;
    if ((key[slow] != line[slow]) != starts_line || key[1 - slow] != places[trace % length])
      return flat;
    line = key;
  }
  return {count_ / length, length, layout_.samples};
}

std::string SegyReader::read_headers(std::int64_t first, std::int64_t count) {
  std::string headers(count * kSegyTraceHeader, '\0');
  for_file(path_, [&] {
    for (std::int64_t k = 0; k < count; ++k) {
      traces_->read_header(first + k, &headers[k * kSegyTraceHeader]);
    }
  });
  return headers;
}

void SegyReader::read(std::int64_t first, std::int64_t count, void* samples) {
  for_file(path_, [&] { traces_->read(first, count, samples); });
}

SegyWriter::SegyWriter(const StagedFile& staged, std::string lead, std::int64_t stored_samples,
                       std::int64_t first_sample, std::int64_t samples)
    : path_(staged.path()),
      layout_(lead),
      is_cut_(samples != stored_samples),
      first_sample_(first_sample),
      interval_(static_cast<std::uint16_t>(layout_.field(lead.data(), SegyField::interval))) {
  layout_.samples = static_cast<int>(samples);
  if (is_cut_) layout_.set_field(lead.data(), SegyField::samples, layout_.samples);
  OutputFile file(staged);
  file.write(0, std::ssize(lead), lead.data());
  file.close();
  for_file(path_, [&] { traces_ = open_segy_traces(staged.temporary(), layout_, true); });
}

void SegyWriter::cut(char* header) const {
  layout_.set_field(header, SegyField::trace_samples, layout_.samples);
  const int own = static_cast<std::uint16_t>(layout_.field(header, SegyField::trace_interval));
  const std::int64_t microseconds = first_sample_ * (own != 0 ? own : interval_);
  // Times are in milliseconds, times a positive scalar or over a negative one.
  const int scalar = layout_.field(header, SegyField::trace_time_scalar);
  const std::int64_t parts = microseconds * std::max(-scalar, 1);
  const int whole = 1000 * std::max(scalar, 1);
  const std::int64_t delay = layout_.field(header, SegyField::trace_delay) + parts / whole;
  require(parts % whole == 0 && delay <= std::numeric_limits<std::int16_t>::max(),
          "a trace header cannot say that sample ", first_sample_, " is ",
          static_cast<double>(microseconds) / 1000,
          " ms later than the first; start the box at another, or write an NPY file");
  layout_.set_field(header, SegyField::trace_delay, static_cast<int>(delay));
}

void SegyWriter::add_header(const char* header) {
  TraceHeader own{};
  std::copy_n(header, own.size(), own.begin());
  for_file(path_, [&] {
    if (is_cut_) cut(own.data());
    traces_->write_header(headers_++, own.data());
  });
}

void SegyWriter::write(std::int64_t first, std::int64_t count, const void* samples) {
  for_file(path_, [&] { traces_->write(first, count, samples); });
}

void SegyWriter::close() {
  for_file(path_, [&] { traces_->flush(); });
  traces_.reset();
}

}  // namespace tilework::detail

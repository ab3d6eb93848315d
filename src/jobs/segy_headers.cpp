#include "jobs/segy_headers.hpp"

#include <array>
#include <limits>

namespace tilework::detail {
namespace {

constexpr std::int64_t kRecordTraces = 4096;

// Most fields are constant or count up. By byte, and as differences, they are then runs of one
// value.
std::string differences(const std::string& headers) {
  const std::size_t count = headers.size() / kSegyTraceHeader;
  std::string record(headers.size(), '\0');
  for (std::size_t trace = 0, at = 0; trace < count; ++trace) {
    for (int byte = 0; byte < kSegyTraceHeader; ++byte, ++at) {
      record[byte * count + trace] =
          static_cast<char>(headers[at] - (trace == 0 ? 0 : headers[at - kSegyTraceHeader]));
    }
  }
  return record;
}

// Checksums do not show that the stream's maker kept to the format.
bool suits(const std::string& lead, const codec::Header& header) {
  try {
    const SegyLayout layout(lead);
    return layout.lead_bytes == std::ssize(lead) && layout.type() == header.type &&
           layout.is_integer() == header.is_whole_numbers && !header.is_transposed &&
           header.shape[2] >= 1 && header.shape[2] <= std::numeric_limits<std::uint16_t>::max() &&
           header.shape[0] * header.shape[1] <= std::numeric_limits<int>::max();
  } catch (const Error&) {
    return false;
  }
}

}  // namespace

void attach_headers(SegyReader& from, TwzWriter& to, const JobClock& clock) {
  to.attach(codec::Attachment::segy_headers, from.lead());
  for (std::int64_t first = 0; first < from.traces(); first += kRecordTraces) {
    const std::int64_t count = min(from.traces() - first, kRecordTraces);
    to.attach(codec::Attachment::segy_headers, differences(from.read_headers(first, count)));
    clock.report("keeping headers",
                 static_cast<double>(first + count) / static_cast<double>(from.traces()));
  }
}

std::unique_ptr<SegyWriter> restore_headers(TwzReader& from, const Box<3>& box,
                                            const StagedFile& to, const JobClock& clock) {
  const Index<3>& shape = from.header().shape;
  const std::string lead = from.read_record(kSegyLeastLead, kSegyMostLead);
  if (!suits(lead, from.header())) from.refuse_attachment();
  auto writer = std::make_unique<SegyWriter>(to, lead, shape[2], box.begin[2], box.shape()[2]);
  const std::int64_t traces = shape[0] * shape[1];
  for (std::int64_t first = 0; first < box.end[0] * shape[1]; first += kRecordTraces) {
    const std::int64_t count = min(traces - first, kRecordTraces);
    const std::string record = from.read_record(count * kSegyTraceHeader, count * kSegyTraceHeader);
    std::array<char, kSegyTraceHeader> header{};
    for (std::int64_t k = 0; k < count; ++k) {
      for (int byte = 0; byte < kSegyTraceHeader; ++byte) {
        header[byte] = static_cast<char>(header[byte] + record[byte * count + k]);
      }
      if (box.contains({(first + k) / shape[1], (first + k) % shape[1], box.begin[2]})) {
        writer->add_header(header.data());
      }
    }
    clock.report("writing headers",
                 static_cast<double>(first + count) / static_cast<double>(traces));
  }
  return writer;
}

}  // namespace tilework::detail

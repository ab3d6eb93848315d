// Copies a CPU stencil's results to the output, with non-temporal stores and prefetching.

#include "tilework/detail/loops/row_writer.hpp"

#ifdef __SSE2__
#include <emmintrin.h>
#endif

#include <cstring>

#include "tilework/detail/core/arithmetic.hpp"

namespace tilework::detail::cpu {
namespace {

constexpr std::int64_t kLine = 64;

// A prefetched cell may not be read for a whole plane, by which time it would have left L1.
constexpr int kIntoL2 = 2;

// Writes one cache line with non-temporal stores. Stores of 16 bytes fill a write-combining buffer
// as fast as memory drains it. Arm cores detect whole-line writes by themselves, so a plain copy
// suffices there.
void stream_line(const std::byte* from, std::byte* to) {
#ifdef __SSE2__
  for (int k = 0; k < kLine; k += sizeof(__m128i)) {
    _mm_stream_si128(reinterpret_cast<__m128i*>(to + k),
                     _mm_loadu_si128(reinterpret_cast<const __m128i*>(from + k)));
  }
#else
  std::memcpy(to, from, kLine);
#endif
}

template <int Bytes>
void scatter(const std::byte* from, std::byte* to, std::int64_t count, std::int64_t step,
             std::int64_t bytes = Bytes) {
  for (std::int64_t k = 0; k < count; ++k)
    std::memcpy(to + k * step, from + k * bytes, Bytes > 0 ? Bytes : bytes);
}

}  // namespace

// The buffer holds one cache line for the pending bytes, followed by the segment.
RowWriter::RowWriter(std::int64_t cell_bytes, std::int64_t length)
    : cell_bytes_(cell_bytes),
      cells_in_line_(max<std::int64_t>(kLine / cell_bytes, 1)),
      buffer_(Device::cpu(), kLine + cell_bytes * length) {}

RowWriter::~RowWriter() {
  flush();
#ifdef __SSE2__
  if (has_streamed_) _mm_sfence();
#endif
}

void RowWriter::flush() {
  if (pending_bytes_ > 0)
    std::memcpy(destination_, static_cast<std::byte*>(buffer_.data()) + kLine - pending_bytes_,
                pending_bytes_);
  pending_bytes_ = 0;
}

void* RowWriter::start(void* destination, std::int64_t stride, bool streams) {
  streams_ = streams && stride == 1;
  if (!streams_ || destination != destination_ + pending_bytes_) {
    flush();
    destination_ = static_cast<std::byte*>(destination);
  }
  stride_ = stride;
  return static_cast<std::byte*>(buffer_.data()) + kLine;
}

void RowWriter::finish(std::int64_t count, std::span<const Ahead> ahead) {
  std::byte* segment = static_cast<std::byte*>(buffer_.data()) + kLine;
  if (stride_ != 1) {
    const std::int64_t step = stride_ * cell_bytes_;
    if (cell_bytes_ == 4) return scatter<4>(segment, destination_, count, step);
    if (cell_bytes_ == 8) return scatter<8>(segment, destination_, count, step);
    return scatter<0>(segment, destination_, count, step, cell_bytes_);
  }
  const std::byte* from = segment - pending_bytes_;
  const std::int64_t bytes = pending_bytes_ + count * cell_bytes_;
  const auto head =
      static_cast<std::int64_t>(-reinterpret_cast<std::uintptr_t>(destination_) % kLine);
  if (!streams_ || bytes < head) {
    std::memcpy(destination_, from, bytes);
    pending_bytes_ = 0;
    return;
  }
  const std::int64_t lines = (bytes - head) / kLine * kLine;
  if (head > 0) std::memcpy(destination_, from, head);
  std::byte* to = destination_ + head;
  const std::int64_t cells_in_line = cells_in_line_;
  for (std::int64_t line = 0, cells = 0; line < lines; line += kLine) {
    cells += cells_in_line;
    for (const auto& [cell, cell_bytes] : ahead) {
      __builtin_prefetch(static_cast<const std::byte*>(cell) + cells * cell_bytes, 0, kIntoL2);
    }
    stream_line(from + head + line, to + line);
  }
  has_streamed_ = true;
  destination_ += head + lines;
  pending_bytes_ = bytes - head - lines;
  if (pending_bytes_ > 0)
    std::memmove(segment - pending_bytes_, from + head + lines, pending_bytes_);
}

}  // namespace tilework::detail::cpu

// Reads one input of a CPU stencil, and applies its boundary conditions.
#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
#include <cstring>
#include <vector>

#include "loops/stencil_pass.hpp"
#include "tilework/detail/loops/row_writer.hpp"

namespace tilework::detail::cpu {

/// A memcpy that copies short runs inline. The end of a row is only a few vectors long, for
/// which a call of memcpy costs more than the copy.
inline void copy_run(std::byte* to, const std::byte* from, std::int64_t bytes) {
  if (bytes < 16 || bytes > 256) {
    std::memcpy(to, from, bytes);
    return;
  }
  for (std::int64_t k = 0; k < bytes - 16; k += 16) {
    std::memcpy(to + k, from + k, 16);
    asm("" : "+r"(k));  // This barrier stops the compiler from turning the loop into that call.
  }
  std::memcpy(to + bytes - 16, from + bytes - 16, 16);
}

/// The cells of a sweep are divided into an interior and a slab on each of its six sides.
inline constexpr int kParts = 7;
using Parts = std::array<Box<3>, kParts>;

/// Provides the parts of a sweep together with their halos. Where a part's windows stay within the
/// array it points into the array. Otherwise it copies the part and its halo to a buffer, each
/// plane once and only just before it is needed.
class RowReader {
 public:
  RowReader(const StencilPass& pass, std::size_t input);

  /// Redirects later reads of the cells of `held` to `memory`. `held` may extend past the ends of
  /// an axis that wraps.
  void move_to(const Untyped& memory, const Box<3>& held) {
    current_ = memory;
    held_ = held;
  }

  /// The cells whose windows stay within the held cells.
  Box<3> interior() const { return grown(held_, reach_.times(-1)); }

  /// The bytes of buffer that start() needs for these parts.
  std::int64_t buffer_bytes(const Parts& parts) const;

  /// Begins a sweep, in which each part's planes are read in order.
  void start(const Parts& parts, std::byte* buffer);

  RowField read(int part, const Index<3>& first) {
    Source& source = sources_[part];
    for (; source.next_plane <= first[0] + reach_.z; ++source.next_plane) copy_plane(source);
    return {source.origin + (first[0] * source.plane + first[1] * source.row + first[2]) * bytes_,
            source.plane, source.row};
  }

  /// The first cell that the segment at `first` reads and earlier segments have not.
  Ahead ahead(const Index<3>& first) const {
    const bool has_corners = !reach_.is_star || reach_.z == 0;
    return {current_.at({first[0] + reach_.z, first[1] + (has_corners ? reach_.y : 0), first[2]}),
            bytes_};
  }

 private:
  // Where a part's cells are read from.
  struct Source {
    std::byte* origin;  // The address that cell (0, 0, 0) would have.
    std::int64_t plane;
    std::int64_t row;
    Box<3> cells;             // The part and its halo.
    std::int64_t next_plane;  // The next plane to copy. It is never reached if there is no copy.
  };

  // A column that is not held.
  struct Beyond {
    std::int64_t column;  // It counts from the start of the copied row.
    Supplier supplier;
  };

  bool needs_copy(const Box<3>& part) const;
  bool is_held(int axis, std::int64_t position) const {
    return held_.begin[axis] <= position && position < held_.end[axis];
  }
  Supplier supplier(int axis, std::int64_t position) const {
    if (is_held(axis, position)) return {position, false};
    return supplier_of(position, original_.shape[axis], input_.boundary[axis]);
  }
  void copy_plane(const Source& source);
  template <int Bytes>
  void copy_rows(const Source& source);
  void copy_cell(Index<3> cell, std::byte* to) const;
  void negate(std::byte* cells, std::int64_t count) const;

  const StencilInput& input_;
  const Untyped& original_;
  Reach reach_;
  std::int64_t bytes_;
  Untyped current_;
  Box<3> held_;
  std::array<Source, kParts> sources_;
  std::vector<Beyond> beyond_;
};

}  // namespace tilework::detail::cpu

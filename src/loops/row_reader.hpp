// Reads one input of a CPU stencil, and applies its boundary conditions.
#pragma once

#include <array>
#include <cstddef>
#include <cstdint>

#include "loops/stencil_pass.hpp"
#include "tilework/detail/loops/row_writer.hpp"

namespace tilework::detail::cpu {

/// The cells of a sweep are divided into an interior and a slab on each of its six sides.
inline constexpr int kParts = 7;
using Parts = std::array<Box<3>, kParts>;

/// Provides row segments together with their halos. Where a part's windows stay within the array it
/// points into the array. Otherwise it copies the part and its halo to a buffer, each row once and
/// only just before it is needed.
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

  /// Begins a sweep, in which each part's rows are read in C order.
  void start(const Parts& parts, std::byte* buffer);

  RowInput read(int part, const Index<3>& first) {
    Source& source = sources_[part];
    if (source.rows_copied >= 0) copy_rows(source, first);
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
    Box<3> cells;              // The part and its halo.
    std::int64_t rows_copied;  // It is -1 if the cells are read in place.
    Index<3> next;             // The first cell of the next row to copy.
  };

  bool needs_copy(const Box<3>& part) const;
  void copy_rows(Source& source, const Index<3>& first) const;
  template <int Bytes>
  void copy_row(const Index<3>& first, std::int64_t count, std::byte* to) const;
  void copy_cell(Index<3> cell, std::byte* to) const;
  void negate(std::byte* cells, std::int64_t count) const;

  const StencilInput& input_;
  const Untyped& original_;
  Reach reach_;
  std::int64_t bytes_;
  Untyped current_;
  Box<3> held_;
  std::array<Source, kParts> sources_;
};

}  // namespace tilework::detail::cpu

// Partitions a range into equal tiles, and chooses tile sizes.
#pragma once

#include <cstdint>

#include "tilework/detail/loops/range.hpp"

namespace tilework::detail {

struct Tiling {
  Box<3> range;
  Index<3> tile;
  Box<3> positions;  // The range of tile coordinates, which starts at 0.

  Tiling(const Box<3>& cells, const Index<3>& each) : range(cells), tile(each) {
    for (int axis = 0; axis < 3; ++axis)
      positions.end[axis] = ceil_div(range.shape()[axis], tile[axis]);
  }

  std::int64_t size() const { return positions.size(); }

  /// Tiles are numbered in C order, and the last on each axis may be cut short.
  TW_FN Box<3> operator[](std::int64_t number) const {
    const Index<3> position = index_at(positions, number);
    Box<3> cells;
    for (int axis = 0; axis < 3; ++axis) {
      cells.begin[axis] = range.begin[axis] + position[axis] * tile[axis];
      cells.end[axis] = min(cells.begin[axis] + tile[axis], range.end[axis]);
    }
    return cells;
  }
};

/// Chooses tiles that fit in fast memory with a halo of `radius`. Their sides are powers of two.
/// Throws if the device has no room even for a tile of one cell. `rank` is only for that message.
Tiling tiles_with_halo(const Device& device, const Box<3>& range, const Index<3>& radius, int rank,
                       std::int64_t cell_bytes);

/// Chooses the CPU's cache blocking for one sweep. Rows are long, and each plane has few enough of
/// them that the planes of a window stay in cache. The tiles do not depend on the number of
/// threads.
Tiling sweep_tiles(const Box<3>& range, const Reach& reach, std::int64_t cell_bytes,
                   std::int64_t max_cells);

/// Chooses the CPU's tiles for temporal blocking, such that two copies of a tile and its margin
/// stay in cache.
Tiling fused_tiles(const Box<3>& range, const Reach& reach, int steps, std::int64_t cell_bytes);

}  // namespace tilework::detail

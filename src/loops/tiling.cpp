// Heuristics that choose tile sizes for shared memory and for the CPU's caches.

#include "tilework/detail/loops/tiling.hpp"

#include "tilework/detail/core/limits.hpp"

namespace tilework::detail {
namespace {

double bytes_with_halo(const Index<3>& tile, const Index<3>& radius, std::int64_t cell_bytes) {
  auto bytes = static_cast<double>(cell_bytes);
  for (int axis = 0; axis < 3; ++axis)
    bytes *= static_cast<double>(tile[axis]) + 2 * static_cast<double>(radius[axis]);
  return bytes;
}

// Balances the tile sizes while keeping the number of tiles on each axis. Rows are cut at multiples
// of 16 cells, which is a cache line of floats.
Tiling balanced(const Tiling& uneven) {
  const Index<3>& counts = uneven.positions.end;
  Index<3> tile;
  for (int axis = 0; axis < 3; ++axis)
    tile[axis] = ceil_div(uneven.range.shape()[axis], counts[axis]);
  if (counts[2] > 1) tile[2] = round_up(tile[2], 16);
  return {uneven.range, tile};
}

// Grows a tile for as long as `fits` holds. It starts with rows of up to `row` cells, and then
// repeatedly doubles the axis with the largest halo overhead.
template <class Fits>
Index<3> grow(const Index<3>& shape, const Index<3>& radius, std::int64_t row, const Fits& fits) {
  Index<3> tile{1, 1, 1};
  const auto doubled = [&](int axis) {
    Index<3> larger = tile;
    larger[axis] *= 2;
    return larger;
  };
  while (tile[2] < min(shape[2], row) && fits(doubled(2))) tile[2] *= 2;
  for (;;) {
    int best = -1;
    double max_cost = -1;
    for (int axis = 2; axis >= 0; --axis) {
      const double cost = static_cast<double>(radius[axis]) / static_cast<double>(tile[axis]);
      if (tile[axis] < shape[axis] && cost > max_cost && fits(doubled(axis))) {
        best = axis;
        max_cost = cost;
      }
    }
    if (best < 0) return tile;
    tile = doubled(best);
  }
}

}  // namespace

Tiling tiles_with_halo(const Device& device, const Box<3>& range, const Index<3>& radius, int rank,
                       std::int64_t cell_bytes) {
  const double min_bytes = bytes_with_halo({1, 1, 1}, radius, cell_bytes);
  if (rank == 1) require_tile_fits(device, min_bytes, lower<1>(radius));
  if (rank == 2) require_tile_fits(device, min_bytes, lower<2>(radius));
  require_tile_fits(device, min_bytes, radius);

  // A GPU needs several tiles per multiprocessor for occupancy, and the CPU needs its tile to fit
  // in L2. A large halo needs a larger tile to be worth loading, and there must be enough tiles for
  // every core.
  const double preferred_bytes = device.is_cuda() ? 36 << 10 : 192 << 10;
  const double max_bytes = min<double>(max(preferred_bytes, 6 * min_bytes), max_tile_bytes(device));
  const std::int64_t max_cells = device.is_cuda()
                                     ? clamp<std::int64_t>(range.size() >> 9, 256, 4096)
                                     : max<std::int64_t>(range.size() >> 5, 1024);
  const Index<3> tile =
      grow(range.shape(), radius, device.is_cuda() ? 64 : 256, [&](const Index<3>& larger) {
        return bytes_with_halo(larger, radius, cell_bytes) <= max_bytes &&
               Box<3>{{}, larger}.size() <= max_cells;
      });
  return {range, tile};
}

Tiling sweep_tiles(const Box<3>& range, const Reach& reach, std::int64_t cell_bytes,
                   std::int64_t max_cells) {
  constexpr std::int64_t kCached = 256 << 10;  // This is half of a small L2 cache.
  const Index<3> shape = range.shape();
  const std::int64_t cells = max<std::int64_t>(min(range.size() >> 6, max_cells), 1 << 14);
  const std::int64_t window_rows = std::int64_t{2 * reach.z + 1} * (2 * reach.y + 1);
  Index<3> tile;
  tile[2] = min(shape[2], reach.y + reach.z == 0
                              ? cells
                              : max<std::int64_t>(kCached / (window_rows * cell_bytes), 256));
  // A tile may be copied with its halo, so `cells` counts that too.
  const std::int64_t row = tile[2] + 2 * reach.x;
  const std::int64_t rows =
      reach.z == 0 ? cells / row
                   : kCached / ((2 * reach.z + 1) * tile[2] * cell_bytes) - 2 * reach.y;
  tile[1] = min(shape[1], max<std::int64_t>(min(rows, cells / row), 4 * reach.y + 1));
  tile[0] = clamp<std::int64_t>(cells / ((tile[1] + 2 * reach.y) * row), 1, shape[0]);
  return balanced({range, tile});
}

Tiling fused_tiles(const Box<3>& range, const Reach& reach, int steps, std::int64_t cell_bytes) {
  constexpr double kBytes = 1 << 20;
  const Index<3> margin = reach.times(steps - 1).radius<3>();
  const Index<3> tile = grow(range.shape(), margin, 4096 / cell_bytes, [&](const Index<3>& larger) {
    return bytes_with_halo(larger, margin, cell_bytes) <= kBytes;
  });
  return balanced({range, tile});
}

}  // namespace tilework::detail

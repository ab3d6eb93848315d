// Selects the GPU kernel for a stencil, and its blocking. The parameters were tuned on Hopper for
// float and double. Other windows and element types start from the nearest tuned case, and shrink
// until they fit.
#pragma once

#include <cstdint>

#include "tilework/detail/core/shared_bytes.hpp"
#include "tilework/detail/loops/kernel_shape.hpp"
#include "tilework/detail/loops/plane_layout.hpp"
#include "tilework/loops/window.hpp"

namespace tilework::detail::cuda {

/// The size in bytes of the largest rule that the tile kernel copies to shared memory.
inline constexpr int kMaxSharedRule = 400;

/// The properties of a stencil that the tuning depends on.
struct Demand {
  int rank;
  Reach reach;
  const int* sizes;  // Element size of each input, negated for a pointwise input.
  int inputs;

  constexpr int bytes(bool windowed_only = false) const {
    int sum = 0;
    for (int k = 0; k < inputs; ++k) sum += windowed_only ? max(sizes[k], 0) : magnitude(sizes[k]);
    return sum;
  }

  constexpr int windows() const {
    int count = 0;
    for (int k = 0; k < inputs; ++k) count += sizes[k] > 0 ? 1 : 0;
    return count;
  }
};

struct Blocking {
  Method method = Method::tile;
  int across = 32;  // Number of threads along x; `down` is the number along y.
  int down = 1;
  int columns = 1;  // Cells per thread along x; `rows` is the number along y.
  int rows = 1;
  int depth = 1;   // Planes in a tile, or the maximum number that a block marches through.
  int blocks = 1;  // Target occupancy in blocks per multiprocessor; it caps registers.
  int levels = 1;  // Number of fused steps.
  int ahead = 0;   // Prefetch distance of a marching block, in planes.
  int unroll = 1;  // Unroll factor of the march. At 3, queue registers move a third as often.
};

/// Number of bytes of shared memory that a block needs for a single sweep.
constexpr std::int64_t shared_bytes(const Demand& demand, const Blocking& shape) {
  const bool marches = shape.method == Method::march;
  std::int64_t sum = 0;
  for (int k = 0; k < demand.inputs; ++k) {
    const int signed_size = demand.sizes[k];
    if (marches && signed_size < 0) continue;  // It goes straight to registers.
    const int size = magnitude(signed_size);
    const Reach reach = signed_size > 0 ? demand.reach : Reach{};
    const int width = shape.across * shape.columns;
    const int rows = shape.down * shape.rows + 2 * reach.y;
    const int planes =
        marches ? (reach.is_star ? reach.z : 0) + 1 + shape.ahead : shape.depth + 2 * reach.z;
    sum += std::int64_t{planes} * rows * row_pitch(size, width, reach.x, 0) * size + 128;
    if (marches) sum += 8 * max_ragged_cells(size, rows, width + 2 * reach.x, reach.y, reach.x) + 8;
  }
  return sum;
}

constexpr Blocking tile_shape(const Demand& demand) {
  const std::int64_t taps = demand.reach.taps();
  const int rows = taps <= 100 ? 16 : taps <= 400 ? 4 : 1;
  Blocking shape{.across = 128, .columns = 16};
  if (demand.reach.z > 0) {
    shape = {.across = 32, .down = 8, .rows = min(rows, 4), .depth = 8};
  } else if (demand.rank > 1 && taps <= 17) {
    shape = {.across = 128, .down = 2, .rows = demand.bytes() <= 4 ? 16 : 8};
  } else if (demand.rank > 1) {
    shape = {.across = 32, .down = rows == 16 ? 4 : 8, .columns = 4, .rows = rows};
  }
  const auto halve_while_over = [&](std::int64_t max_bytes, int& count, int min_count) {
    while (count > min_count && shared_bytes(demand, shape) > max_bytes) count /= 2;
  };
  constexpr int kPreferredBytes = 44 << 10;  // Leaves room for five blocks per multiprocessor.
  halve_while_over(demand.rank == 1 ? 17 << 10 : kPreferredBytes, shape.columns, 2);
  halve_while_over(kPreferredBytes, shape.rows, 4);
  halve_while_over(kPreferredBytes, shape.depth, 4);
  for (int* count : {&shape.columns, &shape.rows, &shape.depth}) {
    halve_while_over(kMinTileBytes - kMaxSharedRule, *count, 1);
  }
  halve_while_over(kMinTileBytes - kMaxSharedRule, shape.across, max(32 / shape.down, 16));
  shape.blocks = taps <= 17 && demand.bytes() <= 8 ? 1024 / (shape.across * shape.down) : 2;
  if (shape.columns == 4 && demand.bytes() <= 4 && rows == 16) shape.blocks = 4;
  return shape;
}

constexpr Blocking march_shape(const Demand& demand) {
  const Reach& reach = demand.reach;
  const int words = ceil_div(demand.bytes(true), 4);
  const int across = words > 1 ? 64 : 128;
  Blocking shape{.across = across,
                 .down = 256 / across,
                 .rows = 8,
                 .depth = 96,
                 .blocks = 2,
                 .ahead = 2,
                 .unroll = 3};
  int max_queued = 108;  // Register budget for the queue.
  if (reach.is_star && reach.widest() == 1 && demand.bytes() <= 8) {
    // A small depth keeps neighbouring blocks in step, so that they find each other's halos in L2.
    shape = {.across = 128, .down = 2, .rows = 8, .depth = 32, .blocks = 4, .ahead = 1};
    max_queued = 24;
  } else if (reach.is_star && demand.windows() > 1) {
    // Several windows keep enough loads in flight with less prefetching, and so fit a wide tile.
    shape = {.across = 64, .down = 2, .rows = 8, .depth = 48, .blocks = 3, .ahead = 1};
    max_queued = 72;
  } else if (reach.is_star && words == 1 && demand.inputs > 1) {
    // Pointwise loads wait in registers, so more threads hide their latency better.
    shape = {.across = 64, .down = 4, .rows = 4, .depth = 96, .blocks = 3, .ahead = 2, .unroll = 3};
    max_queued = 40;
  } else if (reach.is_star) {
    shape.across /= 2;
    shape.blocks = 3;
    max_queued = 72;
  } else if (words > 1) {  // Halving the threads gives each enough registers for such a queue.
    shape.down = 2;
    shape.blocks = 3;
  }
  const auto queued = [&] {
    const int plane = reach.is_star ? shape.rows : (shape.rows + 2 * reach.y) * (2 * reach.x + 1);
    return words * (2 * reach.z + 1) * plane;
  };
  shape.method = Method::march;
  const int pointwise_words = ceil_div(demand.bytes() - demand.bytes(true), 4);
  while (queued() > max_queued || pointwise_words * shape.rows > 32 ||
         shared_bytes(demand, shape) > kMinTileBytes) {
    shape.rows -= 2;
    if (shape.rows == 0) return tile_shape(demand);
  }
  return shape;
}

constexpr Blocking direct_shape(const Demand& demand) {
  return {
      .method = Method::direct, .across = 256, .depth = demand.bytes() <= 48 ? 2 : 1, .blocks = 3};
}

constexpr Blocking single_shape(const Demand& demand) {
  // Keeping a window in registers needs the rule's loops unrolled, and nvcc unrolls only short
  // loops.
  const bool is_small =
      demand.reach.is_star ? demand.reach.widest() <= 8 : demand.reach.taps() <= 45;
  if (demand.reach.z == 0 || !is_small) return tile_shape(demand);
  const Blocking march = march_shape(demand);
  const bool is_cramped = march.method != Method::march || march.rows < 4;
  return demand.windows() > (is_cramped ? 1 : 2) ? direct_shape(demand) : march;
}

/// The blocking for fused steps. A result with one level means that temporal blocking would not
/// pay: either the rule's arithmetic already takes as long as its memory traffic, or the fields of
/// a large enough tile do not fit in registers.
constexpr Blocking fused_shape(const Demand& demand) {
  const Reach& reach = demand.reach;
  const int bytes = demand.bytes();
  if (reach.z > 0) {
    if (!reach.is_star || reach.widest() > 1 || bytes > 16) return {};
    const bool is_narrow = bytes > 4;
    return {.method = Method::march,
            .across = is_narrow ? 32 : 64,
            .down = is_narrow ? 8 : 4,
            .rows = is_narrow ? 4 : 8,
            .depth = 128,
            .blocks = 2,
            .levels = bytes > 8 ? 2 : 3,
            .ahead = 2,
            .unroll = 2};
  }
  if (demand.rank == 1) {
    if (reach.x > 8 || bytes > 32) return {};
    const int columns = bytes <= 4 ? 31 : bytes <= 8 ? 15 : bytes <= 16 ? 7 : 3;
    return {.across = 128, .columns = columns, .blocks = 4, .levels = reach.x <= 4 ? 16 : 8};
  }
  if (reach.widest() > 2 || bytes > 16) return {};
  return {.across = 32,
          .down = 8,
          .columns = bytes <= 4 ? 7 : 3,
          .rows = bytes <= 8 ? 8 : 4,
          .blocks = reach.taps() <= 5 ? 3 : 2,
          .levels = (bytes <= 8 ? 8 : 4) / max(reach.widest(), 1)};
}

/// The chosen blocking, as compile-time constants for a kernel.
template <class Pass, bool Fused>
struct Tuning {
  static constexpr Demand kDemand{Pass::kRank, Pass::reach(), Pass::kSizes, Pass::kInputs};
  static constexpr Blocking kBlocking = Fused ? fused_shape(kDemand) : single_shape(kDemand);

  static constexpr Method kMethod = kBlocking.method;
  static constexpr int kAcross = kBlocking.across;
  static constexpr int kThreads = kAcross * kBlocking.down;
  static constexpr int kColumns = kBlocking.columns;
  static constexpr int kRows = kBlocking.rows;
  static constexpr int kDepth = kBlocking.depth;
  static constexpr int kBlocks = min(kBlocking.blocks, 16);
  static constexpr int kLevels = kBlocking.levels;
  static constexpr int kAhead = kBlocking.ahead;
  static constexpr int kUnroll = kBlocking.unroll;

  // The tile's size, its margins, and the inner part that is still valid after the last level.
  static constexpr int kHeight = kBlocking.down * kRows;
  static constexpr int kWidth = kAcross * kColumns;
  static constexpr int kMarginY = (kLevels - 1) * Pass::reach().y;
  static constexpr int kMarginX = round_up((kLevels - 1) * Pass::reach().x, 4);
  static constexpr int kInnerHeight = kHeight - 2 * kMarginY;
  static constexpr int kInnerWidth = kWidth - 2 * kMarginX;
};

}  // namespace tilework::detail::cuda

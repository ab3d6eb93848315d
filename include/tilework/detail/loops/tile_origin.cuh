// The position of a block's tile in the array. Kernels work in 32-bit coordinates relative to their
// tile, because setting up a tile in 64 bits takes more instructions than computing it with a
// five-point rule.
#pragma once

#include "tilework/detail/core/block.cuh"
#include "tilework/detail/loops/kernel_shape.hpp"
#include "tilework/detail/loops/pass.hpp"

namespace tilework::detail::cuda {

/// Narrows a distance to 32 bits by clamping it. A distance far beyond any tile acts like the true
/// one.
__device__ inline int near(std::int64_t distance) {
  return static_cast<int>(clamp(distance, -(1 << 28), 1 << 28));
}

/// A half-open range of rows and columns, relative to a tile's first cell.
struct Rectangle {
  int top;
  int bottom;
  int left;
  int right;

  __device__ int area() const { return (bottom - top) * (right - left); }

  __device__ bool contains(int y, int x) const {
    return top <= y && y < bottom && left <= x && x < right;
  }

  __device__ bool contains(const Rectangle& other) const {
    return top <= other.top && other.bottom <= bottom && left <= other.left && other.right <= right;
  }

  __device__ Rectangle grown(int y, int x) const {
    return {top - y, bottom + y, left - x, right + x};
  }

  /// The intersection with `outer`. Even an empty result has its coordinates within `outer`.
  __device__ Rectangle within(const Rectangle& outer) const {
    return {clamp(top, outer.top, outer.bottom), clamp(bottom, outer.top, outer.bottom),
            clamp(left, outer.left, outer.right), clamp(right, outer.left, outer.right)};
  }
};

/// The cells of `outer` that are not in `hole`, which lies within it.
struct Frame {
  Rectangle outer;
  Rectangle hole;

  __device__ int size() const { return outer.area() - hole.area(); }

  /// Returns cell number `k`. The whole rows above and below the hole come first, and then the
  /// cells on either side of it.
  __device__ int2 cell(unsigned k) const {
    const int height = hole.bottom - hole.top;
    const unsigned width = outer.right - outer.left;
    const unsigned in_whole_rows = (outer.bottom - outer.top - height) * width;
    const bool is_beside = k >= in_whole_rows;
    const unsigned count = is_beside ? width - (hole.right - hole.left) : width;
    if (is_beside) k -= in_whole_rows;
    const int y = (is_beside ? hole.top : outer.top) + static_cast<int>(k / count);
    const int x = outer.left + static_cast<int>(k % count);
    return {is_beside && x >= hole.left ? x + hole.right - hole.left : x,
            !is_beside && y >= hole.top ? y + height : y};
  }
};

/// A tile's origin, with the bounds of the array and of the updated box relative to it.
struct TileGeometry {
  Index<3> corner;  // The tile's first cell.
  Rectangle array;
  Rectangle updated;

  __device__ TileGeometry(const Domain& domain, const Index<3>& first)
      : corner(first), array(relative({{}, domain.shape})), updated(relative(domain.updated)) {}

  __device__ Rectangle relative(const Box<3>& range) const {
    return {near(range.begin[1] - corner[1]), near(range.end[1] - corner[1]),
            near(range.begin[2] - corner[2]), near(range.end[2] - corner[2])};
  }
};

/// Returns the position that a ghost cell copies, beyond a nearest, reflect or mirror boundary of
/// the axis from `begin` to `end`. Any other position maps to itself. The result is valid within
/// the radius of an end, because steps are fused only on axes longer than the radius.
__device__ inline int original(int position, int begin, int end, Boundary mode) {
  const int edge = clamp(position, begin, end - 1);
  if (edge == position || !copies_interior(mode)) return position;
  if (mode == Boundary::nearest) return edge;
  return 2 * edge - position + (mode == Boundary::mirror ? 0 : position < edge ? -1 : 1);
}

/// The Cell to pass to a rule for a cell of a tile. A periodic image gets the index of its
/// original. The rule may use the index as an address, so it is clamped to the updated box even for
/// a cell whose result is discarded.
template <class Pass>
__device__ Cell<Pass::kRank> real_cell(const Pass& pass, Index<3> index, int step) {
  if constexpr (Pass::kTakesCell) {
    const Domain& domain = pass.domain;
#pragma unroll
    for (int axis = 0; axis < 3; ++axis) {
      const std::int64_t period = domain.mode(axis) == Boundary::wrap ? domain.shape[axis] : 0;
      index[axis] += index[axis] < 0 ? period : index[axis] >= period ? -period : 0;
      index[axis] = clamp(index[axis], domain.updated.begin[axis], domain.updated.end[axis] - 1);
    }
  }
  return {lower<Pass::kRank>(index), pass.first_step + step};
}

}  // namespace tilework::detail::cuda

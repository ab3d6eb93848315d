// One sweep of a stencil with many windows, read straight from global memory. The tiles of so many
// would leave shared memory room for too few cells.
//
// Threads take the cells of a plane in C order, so that each array is one aligned stream, and L1
// and L2 serve the neighbours. A thread computes a few cells along z before it stores any, so that
// the compiler loads each value once for all of them, and drops the loads that the rule does not
// use. The rim of cells whose windows cross a boundary has blocks of its own, which run beside the
// others of their layer. Memory bandwidth bounds the speed.
#pragma once

#include "tilework/detail/loops/stencil_tuning.hpp"
#include "tilework/detail/loops/writer.cuh"

namespace tilework::detail::cuda {

/// The window of input K around one cell, in registers.
template <class Pass, int K>
class GatheredWindow {
  using T = typename Pass::template InputType<K>;
  static constexpr bool kStar = Pass::reach().is_star;
  static constexpr int kZ = Pass::template reach_of_input<K>().z;
  static constexpr int kY = Pass::template reach_of_input<K>().y;
  static constexpr int kX = Pass::template reach_of_input<K>().x;

  // With these strides, a star's three arms overlap only at the centre.
  static constexpr int kRow = kStar ? kX + 1 : 2 * kX + 1;
  static constexpr int kPlane = kRow * (kStar ? kY + 1 : 2 * kY + 1);
  static constexpr int kCentre =
      kStar ? max(kZ * kPlane, max(kY* kRow, kX)) : kZ * kPlane + kY * kRow + kX;

 public:
  /// Returns the rule's argument, whose value at each offset is `read(z, y, x)`.
  template <class Read>
  __device__ __forceinline__ auto gather(const Pass& pass, const Read& read) {
    T* centre = &cells_[kCentre];
    if constexpr (kStar) {
#pragma unroll
      for (int x = -kX; x <= kX; ++x) centre[x] = read(0, 0, x);
#pragma unroll
      for (int y = -kY; y <= kY; ++y) centre[y * kRow] = read(0, y, 0);
#pragma unroll
      for (int z = -kZ; z <= kZ; ++z) centre[z * kPlane] = read(z, 0, 0);
    } else {
#pragma unroll
      for (int k = 0; k <= 2 * kCentre; ++k)
        cells_[k] = read(k / kPlane - kZ, k % kPlane / kRow - kY, k % kRow - kX);
    }
    return pass.template argument<K>(centre, kPlane, kRow);
  }

 private:
  Uninitialized<T, 2 * kCentre + 1> cells_;
};

/// Reads a cell that may lie beyond a boundary.
template <class T>
__device__ __noinline__ __attribute__((pure)) T read_bounded(const Source<T>& source,
                                                             const Index<3>& shape, Index<3> cell) {
  bool is_negated = false;
#pragma unroll
  for (int axis = 0; axis < 3; ++axis) {
    const Supplier from = supplier_of(cell[axis], shape[axis], source.boundary[axis]);
    if (from.cell < 0) return source.outside;
    cell[axis] = from.cell;
    is_negated = is_negated != from.is_negated;
  }
  return negated_if(is_negated, *source.at(cell));
}

template <class Pass, class Tuning, class Inputs = Upto<Pass::kInputs>>
class DirectSweep;

template <class Pass, class Tuning, int... K>
class DirectSweep<Pass, Tuning, Ints<K...>> {
  using Results = typename Pass::Results;
  using Total = typename Pass::Total;
  static constexpr int kRun = Tuning::kDepth;

 public:
  static constexpr std::int64_t kSharedBytes = 0;

  __device__ __forceinline__ static Total sweep(const Pass& pass, const BlockGrid& grid) {
    const Box<3>& updated = pass.domain.updated;
    const unsigned in_layer = grid.columns + grid.rows * kRun;
    const unsigned block = blockIdx.x % in_layer;
    const std::int64_t z = updated.begin[0] + std::int64_t{blockIdx.x / in_layer} * kRun;
    const bool is_rim = block >= grid.columns;
    const std::int64_t position =
        std::int64_t{is_rim ? (block - grid.columns) / kRun : block} * Tuning::kThreads +
        threadIdx.x;
    Total total = pass.fold.identity;
    Index<3> cell;
    int planes = 1;
    if (is_rim) {
      if (!find_in_rim(updated, grid.inner, position, cell)) return total;
      cell[0] = z + (block - grid.columns) % kRun;
    } else {
      const Index<3> shape = updated.shape();
      cell = {z, updated.begin[1] + position / shape[2], updated.begin[2] + position % shape[2]};
      if (!in_plane_of(grid.inner, cell)) return total;
      if (grid.inner.begin[0] <= z && z + kRun <= grid.inner.end[0]) {
        compute_run(pass, cell, total);
        return total;
      }
      planes = kRun;
    }
#pragma unroll 1
    for (; planes > 0 && cell[0] < updated.end[0]; --planes, ++cell[0]) {
      const Results results = evaluate(pass, cell, bounded_reader<K>(pass, cell)...);
      Writer<Pass, Pass::kOutputs>(pass, cell).store(results);
      pass.accumulate(total, detail::get<Pass::kOutputs>(results));
    }
    return total;
  }

 private:
  __device__ static bool in_plane_of(const Box<3>& box, const Index<3>& cell) {
    return box.contains({box.begin[0], cell[1], cell[2]});
  }

  // The rim of a plane is the rows above and below `inner`, and then the ends of the rows between.
  __device__ static bool find_in_rim(const Box<3>& updated, const Box<3>& inner,
                                     std::int64_t position, Index<3>& cell) {
    const Index<3> all = updated.shape();
    const Index<3> hole = inner.shape();
    const std::int64_t in_whole_rows = (all[1] - hole[1]) * all[2];
    const bool is_beside = position >= in_whole_rows;
    if (is_beside) position -= in_whole_rows;
    if (is_beside && position >= hole[1] * (all[2] - hole[2])) return false;
    const std::int64_t width = is_beside ? all[2] - hole[2] : all[2];
    cell[1] = (is_beside ? inner.begin[1] : updated.begin[1]) + position / width;
    cell[2] = updated.begin[2] + position % width;
    if (is_beside && cell[2] >= inner.begin[2]) cell[2] += hole[2];
    if (!is_beside && cell[1] >= inner.begin[1]) cell[1] += hole[1];
    return true;
  }

  __device__ __forceinline__ static void compute_run(const Pass& pass, const Index<3>& first,
                                                     Total& total) {
    Uninitialized<Results, kRun> results;
#pragma unroll
    for (int k = 0; k < kRun; ++k)
      results[k] =
          evaluate(pass, {first[0] + k, first[1], first[2]}, inner_reader<K>(pass, first, k)...);
    Writer<Pass, Pass::kOutputs> writer(pass, first);
#pragma unroll
    for (int k = 0; k < kRun; ++k, writer.move(0)) {
      writer.store(results[k]);
      pass.accumulate(total, detail::get<Pass::kOutputs>(results[k]));
    }
  }

  template <class... Reads>
  __device__ __forceinline__ static Results evaluate(const Pass& pass, const Index<3>& cell,
                                                     const Reads&... reads) {
    struct : Item<K, GatheredWindow<Pass, K>>... {
    } windows;
    return Pass::evaluate(pass.rule, {lower<Pass::kRank>(cell), pass.first_step},
                          detail::get<K>(windows).gather(pass, reads)...);
  }

  // Reads around the cell `k` planes after `first`. The cells of a run share a base address, so
  // that the compiler sees which of their reads coincide.
  template <int I>
  __device__ __forceinline__ static auto inner_reader(const Pass& pass, const Index<3>& first,
                                                      int k) {
    const auto& source = detail::get<I>(pass.sources);
    return [k, base = source.at(first), plane = static_cast<int>(source.strides[0]),
            row = static_cast<int>(source.strides[1])](int z, int y, int x) {
      if constexpr (!Pass::template Input<I>::kWindowed) return load_once(base + k * plane);
      return (base + ((k + z) * plane + y * row))[x];
    };
  }

  template <int I>
  __device__ __forceinline__ static auto bounded_reader(const Pass& pass, const Index<3>& cell) {
    return [&](int z, int y, int x) {
      const auto& source = detail::get<I>(pass.sources);
      const Index<3> at{cell[0] + z, cell[1] + y, cell[2] + x};
      const auto is_inside = [&](int axis, int offset) {
        return offset < 0 ? at[axis] >= 0 : offset == 0 || at[axis] < pass.domain.shape[axis];
      };
      if (is_inside(0, z) && is_inside(1, y) && is_inside(2, x)) return *source.at(at);
      return read_bounded(source, pass.domain.shape, at);
    };
  }
};

}  // namespace tilework::detail::cuda

// One sweep of a stencil with many windows, read straight from global memory. The tiles of so many
// would leave shared memory room for too few cells.
//
// Lanes lie along x, so accesses coalesce, and L1 serves the neighbours within a plane. A thread
// computes a few cells along z before it stores any, so that the compiler loads each value once for
// all of them, and drops the loads that the rule does not use. A warp whose windows cross a boundary
// takes its addresses from tables in shared memory instead. Memory bandwidth bounds the speed.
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
      kStar ? max(kZ * kPlane, max(kY * kRow, kX)) : kZ * kPlane + kY * kRow + kX;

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

template <class Pass, class Tuning, class Inputs = Upto<Pass::kInputs>>
class DirectSweep;

template <class Pass, class Tuning, int... K>
class DirectSweep<Pass, Tuning, Ints<K...>> {
  using Results = typename Pass::Results;
  static constexpr int kRun = Tuning::kUnroll;
  static_assert(Tuning::kDepth % kRun == 0 && Tuning::kRows == 1 && Tuning::kColumns == 1);

  // An input's table has an entry for each plane, row and column that the block's windows reach.
  // An entry is four times the offset of the cell that supplies the value, plus 1 if it is negated.
  // A cell's three entries are added, so its sign is the lowest bit of their sum.
  static constexpr int kFirstRow = Tuning::kDepth + 2 * Pass::reach().z;
  static constexpr int kFirstColumn = kFirstRow + Tuning::kHeight + 2 * Pass::reach().y;
  static constexpr int kEntries = kFirstColumn + Tuning::kWidth + 2 * Pass::reach().x;
  static constexpr std::int64_t kConstant = -(std::int64_t{1} << 60);

 public:
  static constexpr std::int64_t kSharedBytes = Pass::kInputs * kEntries * 8;

  __device__ __forceinline__ static typename Pass::Total sweep(const Pass& pass,
                                                               const BlockGrid& grid) {
    return DirectSweep(pass, grid.corner(Tuning::kHeight, Tuning::kWidth)).run();
  }

 private:
  __device__ DirectSweep(const Pass& pass, const Index<3>& corner)
      : pass_(pass),
        geometry_(pass.domain, corner),
        y_(static_cast<int>(threadIdx.x / Tuning::kAcross)),
        x_(static_cast<int>(threadIdx.x % Tuning::kAcross)) {}

  __device__ __forceinline__ typename Pass::Total run() const {
    constexpr Reach kReach = Pass::reach();
    const Index<3>& corner = geometry_.corner;
    const int planes = min(near(pass_.domain.updated.end[0] - corner[0]), Tuning::kDepth);

    // These bound the cells whose windows lie inside the array.
    const Rectangle inner = geometry_.array.grown(-kReach.y, -kReach.x);
    const int inner_begin = near(kReach.z - corner[0]);
    const int inner_end = min(near(pass_.domain.shape[0] - kReach.z - corner[0]), planes);
    const bool is_dense = ((detail::get<K>(pass_.sources).strides[2] == 1) && ...);
    if (!is_dense || inner_begin > 0 || inner_end < Tuning::kDepth ||
        !inner.contains(Rectangle{0, Tuning::kHeight, 0, Tuning::kWidth})) {
      (fill_table<K>(), ...);
      __syncthreads();
    }

    typename Pass::Total total = pass_.fold.identity;
    const bool is_active = geometry_.updated.contains(y_, x_);
    const bool is_inner = __all_sync(kAllLanes, is_dense && (!is_active || inner.contains(y_, x_)));
    if (!is_active) return total;
    Writer<Pass, Pass::kOutputs> writer(pass_, index_of(0));
    const auto store = [&](const Results& results) {
      writer.store(results);
      writer.move(0);
      pass_.accumulate(total, detail::get<Pass::kOutputs>(results));
    };
#pragma unroll 1
    for (int z = 0; z < planes;) {
      if (is_inner && inner_begin <= z && z + kRun <= inner_end) {
        Uninitialized<Results, kRun> results;
#pragma unroll
        for (int k = 0; k < kRun; ++k)
          results[k] = evaluate(z + k, inner_reader<K>(z, k)...);
#pragma unroll
        for (int k = 0; k < kRun; ++k) store(results[k]);
        z += kRun;
      } else {
        store(evaluate(z, bounded_reader<K>(z)...));
        ++z;
      }
    }
    return total;
  }

  __device__ Index<3> index_of(int z) const {
    const Index<3>& corner = geometry_.corner;
    return {corner[0] + z, corner[1] + y_, corner[2] + x_};
  }

  template <class... Reads>
  __device__ __forceinline__ Results evaluate(int z, const Reads&... reads) const {
    struct : Item<K, GatheredWindow<Pass, K>>... {
    } windows;
    return Pass::evaluate(pass_.rule, {lower<Pass::kRank>(index_of(z)), pass_.first_step},
                          detail::get<K>(windows).gather(pass_, reads)...);
  }

  // Reads around the cell `k` planes after plane `first`. The cells of a run share a base address,
  // so that the compiler sees which of their reads coincide.
  template <int I>
  __device__ __forceinline__ auto inner_reader(int first, int k) const {
    const auto& source = detail::get<I>(pass_.sources);
    return [&source, k, base = source.at(index_of(first))](int z, int y, int x) {
      return (base + ((k + z) * source.strides[0] + y * source.strides[1]))[x];
    };
  }

  template <int I>
  __device__ __forceinline__ auto bounded_reader(int plane) const {
    return [this, plane](int z, int y, int x) {
      const auto& source = detail::get<I>(pass_.sources);
      if constexpr (Pass::template Input<I>::kWindowed) {
        constexpr Reach kReach = Pass::reach();
        const std::int64_t of_z = table(I)[kReach.z + plane + z];
        const std::int64_t of_y = table(I)[kFirstRow + kReach.y + y_ + y];
        const std::int64_t of_x = table(I)[kFirstColumn + kReach.x + x_ + x];
        // The taps along one axis share the sum for the other two.
        const std::int64_t entry = x != 0 ? of_z + of_y + of_x : y != 0 ? of_z + of_x + of_y : of_y + of_x + of_z;
        const auto* cell = source.data + (entry >> 2);
        auto value = source.outside;
        if (entry > kConstant / 2) value = *cell;
        return negated_if(entry > kConstant / 2 && (entry & 1) != 0, value);
      } else {
        return *source.at(index_of(plane));
      }
    };
  }

  __device__ static std::int64_t* table(int input) {
    return reinterpret_cast<std::int64_t*>(shared_memory()) + input * kEntries;
  }

  template <int I>
  __device__ void fill_table() const {
    if constexpr (Pass::template Input<I>::kWindowed) {
      const auto& source = detail::get<I>(pass_.sources);
      const auto fill = [&]<int Axis>(int first, int end) {
#pragma unroll 1
        for (int k = static_cast<int>(threadIdx.x); k < end - first; k += Tuning::kThreads) {
          const Supplier from = supplier_of(geometry_.corner[Axis] - Pass::reach()[Axis] + k,
                                            pass_.domain.shape[Axis], source.boundary[Axis]);
          table(I)[first + k] =
              from.cell < 0 ? kConstant
                            : 4 * from.cell * source.strides[Axis] + (from.is_negated ? 1 : 0);
        }
      };
      fill.template operator()<0>(0, kFirstRow);
      fill.template operator()<1>(kFirstRow, kFirstColumn);
      fill.template operator()<2>(kFirstColumn, kEntries);
    }
  }

  const Pass& pass_;
  TileGeometry geometry_;
  int y_;  // Position of this thread's cells within the tile.
  int x_;
};

}  // namespace tilework::detail::cuda

// The sparse stencil on a GPU. Each thread computes a patch of four cells along x in one or two
// planes (rows, in two dimensions), and loads the patch and its halo straight into registers. The
// compiler removes the loads that the rule does not use. Blocks that are adjacent along x are
// adjacent in memory and usually in the same thread block, so L1 serves their halos and no barrier
// is needed. A thread with nothing to write loads nothing. Memory bandwidth bounds small stencils.
#pragma once

#include "tilework/detail/sparse/cells_cuda.cuh"
#include "tilework/detail/sparse/sweep.hpp"

namespace tilework::detail::sparse::gpu {

template <int Count, class T>
__device__ __forceinline__ void load_run(T* to, const T* field, std::int64_t slot) {
  Run<T, Count>::load(to, field + slot);
}

template <int Count>
__device__ __forceinline__ void load_run(bool* to, const BitSource& source, std::int64_t slot) {
  const unsigned bits = slot < 0 || source.bits == nullptr ? 0 : bits_at<Count>(source.bits, slot);
#pragma unroll
  for (int k = 0; k < Count; ++k) to[k] = (bits >> k & 1) != 0;
}

/// The cells that one thread computes.
template <class Sweep>
struct Patch {
  static constexpr int kRank = Sweep::kRank;

  /// A patch has two rows if their windows fit in registers. Four rows lower the occupancy, and are
  /// slower.
  static constexpr int depth() {
    int bytes = 0;
    for (const int size : Sweep::Pass::kSizes) {
      bytes += size < 0 ? -size : size * static_cast<int>(Sweep::Pass::reach().taps());
    }
    return bytes <= 128 ? 2 : 1;
  }
  static constexpr int kDepth = depth();
  static constexpr int kPlanes = kRank == 3 ? kDepth : 1;
  static constexpr int kRows = kRank == 3 ? 1 : kDepth;
  static constexpr int kLayer = kRank == 3 ? 64 : 16;  // Slots between the patch's rows.
  static constexpr int kInBlock = Layout{kRank}.cells() / (kFour * kDepth);

  __device__ explicit Patch(std::int64_t thread) : block(thread / kInBlock) {
    const int in_block = static_cast<int>(thread) & (kInBlock - 1);
    first_in_block =
        in_block / (kLayer / kFour) * (kLayer * kDepth) + in_block % (kLayer / kFour) * kFour;
  }

  __device__ std::int64_t slot(int row) const {
    return Layout{kRank}.first_slot(block) + (first_in_block + row * kLayer);
  }

  std::int64_t block;
  int first_in_block;
};

/// The values of input K in a patch and its halo, held in registers.
template <class Sweep, int K>
class Surroundings {
  using T = typename Sweep::Pass::template InputType<K>;
  using ThreadPatch = Patch<Sweep>;
  TW_FN static constexpr Reach reach() { return Sweep::Pass::template reach_of_input<K>(); }

  // The halo along x is loaded in aligned vectors of this many cells.
  static constexpr int kHaloVector = reach().x > 2 ? kFour : max(reach().x, 1);
  static constexpr int kLead = round_up(reach().x, kHaloVector);
  static constexpr int kRow = kFour + 2 * kLead;
  static constexpr int kRows = ThreadPatch::kRows + 2 * reach().y;
  static constexpr int kPlanes = ThreadPatch::kPlanes + 2 * reach().z;
  static constexpr int kCorner = (reach().z * kRows + reach().y) * kRow + kLead;

 public:
  __device__ __forceinline__ void load(const Sweep& sweep, const ThreadPatch& patch) {
    constexpr Layout kLayout{Sweep::kRank};
    const auto source = detail::get<K>(sweep.sources);
    const Index<3> start = kLayout.offset_of(patch.first_in_block);
    // Returns the offset, along an axis, of the block that holds a cell. For cells within the
    // patch, the compiler can see that it is 0.
    const auto step = [&](int axis, int offset, int length) {
      const int at = static_cast<int>(start[axis]) + offset;
      return offset >= 0 && offset < length ? 0 : at >> kLayout.shift(axis);
    };
#pragma unroll
    for (int k = 0; k < kPlanes * kRows; ++k) {
      const int z = k / kRows - reach().z;
      const int y = k % kRows - reach().y;
      const int beyond_z = z < 0 || z >= ThreadPatch::kPlanes ? 1 : 0;
      const int beyond_y = y < 0 || y >= ThreadPatch::kRows ? 1 : 0;
      if (!reach().contains(beyond_z, beyond_y, 0)) continue;
      const BlockRow row = sweep.grid.template row_beside<Sweep::kRank>(
          patch.block, step(0, z, ThreadPatch::kPlanes), step(1, y, ThreadPatch::kRows));
      const auto slot = [&](int x) {
        const int dx = step(2, x, kFour);
        const std::int64_t middle = beyond_z + beyond_y == 0 ? patch.block : row[0];
        return kLayout.first_slot(dx == 0 ? middle : row[x < 0 ? -1 : 1]) +
               kLayout.index_in_block(plus(start, {z, y, x}));
      };
      T* to = &cells_[k * kRow + kLead];
      load_run<kFour>(to, source, slot(0));
      if (!reach().contains(beyond_z, beyond_y, 1)) continue;
#pragma unroll
      for (int x = 0; x < kLead; x += kHaloVector) {
        load_run<kHaloVector>(to - kLead + x, source, slot(x - kLead));
        load_run<kHaloVector>(to + kFour + x, source, slot(kFour + x));
      }
    }
  }

  __device__ __forceinline__ auto argument(const Sweep& sweep, int row, int x) const {
    const int centre = kCorner + row * (Sweep::kRank == 3 ? kRows * kRow : kRow) + x;
    return sweep.template argument<K>(&cells_[centre], kRows * kRow, kRow);
  }

 private:
  Uninitialized<T, kPlanes * kRows * kRow> cells_;
};

/// Stores four results. Absent cells are rewritten with the background, so that the store is one
/// whole vector.
template <class T>
__device__ __forceinline__ void store_four(T* field, std::int64_t slot, T* results,
                                           unsigned written, bool is_any_kept) {
  if (written != (1U << kFour) - 1) {
    Uninitialized<T, kFour> others;
    Run<T, kFour>::load(&others[0], field + (is_any_kept ? slot : -kFour));
#pragma unroll
    for (int x = 0; x < kFour; ++x) results[x] = (written >> x & 1) != 0 ? results[x] : others[x];
  }
  Run<T, kFour>::store(field + slot, results);
}

template <class Sweep, int... K, int... J>
__device__ __forceinline__ void sweep_patch(const Sweep& sweep, const Patch<Sweep>& patch,
                                            typename Sweep::Total& total, Ints<J...> /*outputs*/,
                                            Surroundings<Sweep, K>... inputs) {
  using Pass = typename Sweep::Pass;
  using ThreadPatch = Patch<Sweep>;
  // For each row, the mask bits of the thread's four cells and of the other four cells in the same
  // 32-byte sector.
  unsigned present[ThreadPatch::kDepth];
  unsigned written[ThreadPatch::kDepth];
  unsigned any = 0;
#pragma unroll
  for (int row = 0; row < ThreadPatch::kDepth; ++row) {
    const std::int64_t slot = patch.slot(row) & ~7;
    present[row] = bits_at<8>(sweep.grid.present, slot);
    written[row] = present[row] & ~static_cast<unsigned>(sweep.kept(word_of(slot)) >> (slot & 63));
    any |= written[row];
  }
  if (any == 0) return;
  (inputs.load(sweep, patch), ...);
#pragma unroll
  for (int row = 0; row < ThreadPatch::kDepth; ++row) {
    const unsigned written_four =
        written[row] >> (patch.first_in_block & kFour) & ((1U << kFour) - 1);
    Cell<Sweep::kRank> cell{lower<Sweep::kRank>(sweep.cell_at(patch.slot(row))), sweep.step};
    [[maybe_unused]] Values<Uninitialized<typename Pass::template OutputType<J>, kFour>...> results{
        Uninitialized<typename Pass::template OutputType<J>, kFour>{}...};
#pragma unroll
    for (int x = 0; x < kFour; ++x, ++cell.index[Sweep::kRank - 1]) {
      const bool is_written = (written_four >> x & 1) != 0;
      if (!Sweep::kRunsAnywhere && !is_written) continue;
      const auto result = Pass::evaluate(sweep.rule, cell, inputs.argument(sweep, row, x)...);
      ((detail::get<J>(results)[x] = detail::get<J>(result)), ...);
      if constexpr (Sweep::kReduces) {
        if (is_written) total = sweep.fold.combine(total, detail::get<sizeof...(J)>(result));
      }
    }
    // Both halves of a sector are stored or neither, because a partly written sector would first
    // have to be read from memory.
    if (written[row] == 0) continue;
    (store_four(detail::get<J>(sweep.targets), patch.slot(row), &detail::get<J>(results)[0],
                written_four, written[row] != present[row]),
     ...);
  }
}

template <class Sweep>
__global__ void __launch_bounds__(kThreads, 1)
    sweep_kernel(const __grid_constant__ Sweep sweep, typename Sweep::Total* partial) {
  using Pass = typename Sweep::Pass;
  const Patch<Sweep> patch(std::int64_t{blockIdx.x} * kThreads + threadIdx.x);
  typename Sweep::Total total = sweep.fold.identity;
  if (patch.block < sweep.grid.blocks) {
    [&]<int... K>(Ints<K...>) {
      sweep_patch(sweep, patch, total, Upto<Pass::kOutputs>{}, Surroundings<Sweep, K>()...);
    }(Upto<Pass::kInputs>{});
  }
  if constexpr (Sweep::kReduces) {
    cuda::fold_block<kThreads>(sweep.fold, total, partial + blockIdx.x);
  }
}

}  // namespace tilework::detail::sparse::gpu

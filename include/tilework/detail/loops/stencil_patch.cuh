// Temporal blocking with register tiling, for 1-D and 2-D stencils and others that read nothing
// along z.
//
// A block loads a tile, steps it several times, and stores the middle part that is still valid, so
// tiles overlap. Each thread keeps a patch of adjacent cells in registers, and between steps
// exchanges only the patch's edge cells through shared memory. Patches are an odd number of cells
// wide, which avoids bank conflicts. The rule's arithmetic bounds the speed.
//
// The rule runs on every cell of the tile. Near a boundary or the edge of the updated box, only the
// results of active cells go back to shared memory, and the patches are then reloaded. The other
// cells thus keep their values, which is all that a constant boundary needs. Beyond an axis that
// wraps, cells are computed as periodic images. Beyond the other boundaries they are ghost cells,
// copied from the interior.
#pragma once

#include "tilework/detail/loops/stencil_tile.cuh"

namespace tilework::detail::cuda {

template <class Pass, class Tuning, class Inputs = Upto<Pass::kInputs>>
class PatchSweeps;

template <class Pass, class Tuning, int... K>
class PatchSweeps<Pass, Tuning, Ints<K...>> {
  using Tiles = cuda::Tiles<Pass, Tuning>;
  static constexpr int kRows = Tuning::kRows;
  static constexpr int kColumns = Tuning::kColumns;
  static constexpr int kY = Pass::reach().y;
  static constexpr int kX = Pass::reach().x;

  /// A thread's cells of an evolving input, with their halo. A fixed input is read from its tile in
  /// shared memory instead.
  template <int I>
  struct Patch {
    using T = typename Pass::template InputType<I>;
    static constexpr bool kEvolves = Pass::feeder(I) >= 0;
    static constexpr int kHaloY = Pass::template reach_of_input<I>().y;
    static constexpr int kHaloX = Pass::template reach_of_input<I>().x;
    static constexpr int kPitch = kColumns + 2 * kHaloX;

    __device__ T& at(int y, int x) { return cells[(y + kHaloY) * kPitch + x + kHaloX]; }

    Uninitialized<T, kEvolves ? (kRows + 2 * kHaloY) * kPitch : 1> cells;
    Uninitialized<T, kEvolves ? kRows * kColumns : 1> next;
  };

 public:
  static constexpr int kSharedBytes = Tiles::kBytes;

  /// A fused pass has no reduction.
  __device__ __forceinline__ static NoReduction sweep(const Pass& pass, const BlockGrid& grid) {
    PatchSweeps(pass, grid.corner(Tuning::kInnerHeight, Tuning::kInnerWidth)).run();
    return {};
  }

 private:
  __device__ PatchSweeps(const Pass& pass, const Index<3>& first)
      : pass_(pass),
        geometry_(pass.domain,
                  {first[0], first[1] - Tuning::kMarginY, first[2] - Tuning::kMarginX}),
        y_(Tuning::kHeight == kRows ? 0 : static_cast<int>(threadIdx.x / Tuning::kAcross) * kRows),
        x_(static_cast<int>(threadIdx.x % Tuning::kAcross) * kColumns) {}

  __device__ __forceinline__ void run() {
    const Rectangle tile{0, Tuning::kHeight, 0, Tuning::kWidth};
    const Rectangle written =
        geometry_.updated.within(tile.grown(-Tuning::kMarginY, -Tuning::kMarginX));
    const bool is_interior = geometry_.updated.contains(tile.grown(kY, kX));
    if (!is_interior) fill(written);
    Tiles::load(pass_, geometry_, written, is_interior, 1);
    await_copies<0>();
    __syncthreads();

    (read<K, true>(), ...);
#pragma unroll 1
    for (int step = 0; step < pass_.steps; ++step) {
      (read<K, false>(), ...);
      compute(step);
      __syncthreads();
      if (is_interior) {
        (write<K>([](int y, int x) { return is_on_edge<K>(y, x); }), ...);
        __syncthreads();
      } else {
        write_active();
        __syncthreads();
        fill_ghosts();
        (read<K, true>(), ...);
      }
    }
    if (is_interior) {
      (write<K>([](int y, int x) { return !is_on_edge<K>(y, x); }), ...);
      __syncthreads();
    }
    store(written);
  }

  template <int I>
  __device__ static bool is_on_edge(int y, int x) {
    return y < Patch<I>::kHaloY || y >= kRows - Patch<I>::kHaloY || x < Patch<I>::kHaloX ||
           x >= kColumns - Patch<I>::kHaloX;
  }

  template <int I>
  __device__ static auto& shared(int y, int x) {
    return Tiles::template memory<I>()[Tiles::template Layout<I>::shared_index(y, x)];
  }

  // The rule also runs on cells that are never loaded, and it may use a value as an address. The
  // tile is therefore first filled with a value that the field really holds.
  __device__ void fill(const Rectangle& written) const {
    const Index<3>& corner = geometry_.corner;
    each<Pass::kInputs>([&]<int J>() {
      const auto valid_value =
          *detail::get<J>(pass_.sources)
               .at({corner[0], corner[1] + written.top, corner[2] + written.left});
#pragma unroll 4
      for (unsigned k = threadIdx.x; k < Tiles::template Layout<J>::kCells; k += Tuning::kThreads) {
        Tiles::template memory<J>()[k] = valid_value;
      }
    });
    __syncthreads();
  }

  // Reads the patch's cells from shared memory if `Inner` is true, and its halo otherwise.
  template <int I, bool Inner>
  __device__ __forceinline__ void read() {
    if constexpr (Patch<I>::kEvolves) {
#pragma unroll
      for (int y = -Patch<I>::kHaloY; y < kRows + Patch<I>::kHaloY; ++y) {
#pragma unroll
        for (int x = -Patch<I>::kHaloX; x < kColumns + Patch<I>::kHaloX; ++x) {
          if (Rectangle{0, kRows, 0, kColumns}.contains(y, x) == Inner) {
            detail::get<I>(patches_).at(y, x) = shared<I>(y_ + y, x_ + x);
          }
        }
      }
    }
  }

  template <int I, class Wanted>
  __device__ __forceinline__ void write(const Wanted& wanted) {
    if constexpr (Patch<I>::kEvolves) {
#pragma unroll
      for (int k = 0; k < kRows * kColumns; ++k) {
        const int y = k / kColumns;
        const int x = k % kColumns;
        if (wanted(y, x)) shared<I>(y_ + y, x_ + x) = detail::get<I>(patches_).at(y, x);
      }
    }
  }

  template <int I>
  __device__ __forceinline__ auto argument(int y, int x) {
    if constexpr (Patch<I>::kEvolves) {
      return pass_.template argument<I>(&detail::get<I>(patches_).at(y, x), 0, Patch<I>::kPitch);
    } else {
      return Tiles::template argument<I>(pass_, 0, y_ + y, x_ + x);
    }
  }

  __device__ __forceinline__ void compute(int step) {
    const Index<3>& corner = geometry_.corner;
#pragma unroll
    for (int k = 0; k < kRows * kColumns; ++k) {
      const int y = k / kColumns;
      const int x = k % kColumns;
      const auto cell =
          real_cell(pass_, {corner[0], corner[1] + (y_ + y), corner[2] + (x_ + x)}, step);
      const auto results = Pass::evaluate(pass_.rule, cell, argument<K>(y, x)...);
      each<Pass::kInputs>([&]<int J>() {
        if constexpr (Patch<J>::kEvolves)
          detail::get<J>(patches_).next[k] = detail::get<Pass::feeder(J)>(results);
      });
    }
    each<Pass::kInputs>([&]<int J>() {
      if constexpr (Patch<J>::kEvolves) {
        Patch<J>& patch = detail::get<J>(patches_);
#pragma unroll
        for (int k = 0; k < kRows * kColumns; ++k)
          patch.at(k / kColumns, k % kColumns) = patch.next[k];
      }
    });
  }

  // Returns one bit for each of `count` cells from `first` on. A bit is set if the cell is active,
  // meaning that it is in the updated box or is a periodic image of a cell that is.
  __device__ unsigned active_mask(int axis, int first, int count) const {
    const Domain& domain = pass_.domain;
    unsigned bits = 0;
#pragma unroll 1
    for (int k = 0; k < count; ++k) {
      const std::int64_t position = domain.unwrapped(axis, geometry_.corner[axis] + (first + k));
      if (domain.updated.begin[axis] <= position && position < domain.updated.end[axis])
        bits |= 1U << k;
    }
    return bits;
  }

  __device__ __forceinline__ void write_active() {
    const unsigned rows = active_mask(1, y_, kRows);
    const unsigned columns = active_mask(2, x_, kColumns);
    (write<K>([&](int y, int x) { return (rows >> y & columns >> x & 1U) != 0; }), ...);
  }

  __device__ __forceinline__ void fill_ghosts() const {
    const Domain& domain = pass_.domain;
    if (!copies_interior(domain.mode(1)) && !copies_interior(domain.mode(2))) return;
    const Rectangle plane = Rectangle{0, Tuning::kHeight, 0, Tuning::kWidth}.grown(kY, kX);
    const Rectangle& array = geometry_.array;
    const auto span = [&](int y, int x) {
      return array
          .grown(copies_interior(domain.mode(1)) ? y : Tuning::kHeight,
                 copies_interior(domain.mode(2)) ? x : Tuning::kWidth)
          .within(plane);
    };
    const Frame copies{span(kY, kX), span(0, 0)};
#pragma unroll 1
    for (int k = static_cast<int>(threadIdx.x); k < copies.size(); k += Tuning::kThreads) {
      const int2 at = copies.cell(k);
      const int y = original(at.y, array.top, array.bottom, domain.mode(1));
      const int x = original(at.x, array.left, array.right, domain.mode(2));
      if (!plane.contains(y, x)) continue;
      each<Pass::kInputs>([&]<int J>() {
        if constexpr (Patch<J>::kEvolves && Pass::template Input<J>::kWindowed)
          shared<J>(at.y, at.x) = shared<J>(y, x);
      });
    }
    __syncthreads();
  }

  // Results are stored from shared memory, so that stores coalesce whatever the output's alignment.
  __device__ __forceinline__ void store(const Rectangle& written) const {
    constexpr int kDown = Tuning::kHeight == 1 ? 1 : Tuning::kThreads / kWarp;
    constexpr int kAcross = Tuning::kThreads / kDown;
    constexpr int kInnerWidth = Tuning::kWidth - 2 * Tuning::kMarginX;
    const Index<3>& corner = geometry_.corner;
    const int x = written.left + static_cast<int>(threadIdx.x % kAcross);
    each<Pass::kInputs>([&]<int J>() {
      if constexpr (Patch<J>::kEvolves) {
        const auto& target = detail::get<Pass::feeder(J)>(pass_.targets);
#pragma unroll 1
        for (int y = written.top + static_cast<int>(threadIdx.x / kAcross); y < written.bottom;
             y += kDown) {
          auto* cell = target.at({corner[0], corner[1] + y, corner[2] + x});
#pragma unroll
          for (int column = 0; column < kInnerWidth;
               column += kAcross, cell += kAcross * target.strides[2]) {
            if (x + column < written.right) *cell = shared<J>(y, x + column);
          }
        }
      }
    });
  }

  struct Patches : Item<K, Patch<K>>... {};

  const Pass& pass_;
  TileGeometry geometry_;
  int y_;  // Position of this thread's patch within the tile.
  int x_;
  Patches patches_;
};

}  // namespace tilework::detail::cuda

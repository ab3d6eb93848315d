// One sweep of a stencil with shared-memory tiling. It serves 1-D and 2-D stencils, and 3-D windows
// that are too large for registers.
//
// A block loads a tile and its halo, waits, and computes; other resident blocks hide the latency.
// Lanes lie along x, so accesses coalesce. Each thread computes a column of cells whose windows
// overlap, so the compiler reads each shared value once for all of them (register tiling). A small
// window is memory-bound, and a large one is bound by the rule's arithmetic.
#pragma once

#include "tilework/detail/loops/fold_block.cuh"
#include "tilework/detail/loops/plane_loader.cuh"
#include "tilework/detail/loops/stencil_tuning.hpp"
#include "tilework/detail/loops/writer.cuh"

namespace tilework::detail::cuda {

/// The tiles of all inputs, which lie one after another in shared memory.
template <class Pass, class Tuning>
struct Tiles {
  template <int K>
  using Layout = PlaneLayout<typename Pass::template InputType<K>, Tuning::kHeight, Tuning::kWidth,
                             Pass::template reach_of_input<K>().y,
                             Pass::template reach_of_input<K>().x, Tuning::kMarginX>;

  template <int K>
  TW_FN static constexpr std::int64_t start() {
    if constexpr (K == 0) {
      return 0;
    } else {
      const std::int64_t planes = Tuning::kDepth + 2 * Pass::template reach_of_input<K - 1>().z;
      const std::int64_t bytes = sizeof(typename Pass::template InputType<K - 1>);
      return round_up(start<K - 1>() + planes * Layout<K - 1>::kCells * bytes, 128);
    }
  }

  static constexpr std::int64_t kBytes = start<Pass::kInputs>();

  template <int K>
  __device__ static auto* memory() {
    return reinterpret_cast<typename Pass::template InputType<K>*>(shared_memory() + start<K>());
  }

  /// Builds the rule's argument for input K at the tile's cell (z, y, x).
  template <int K>
  __device__ static auto argument(const Pass& pass, int z, int y, int x) {
    const int plane = z + Pass::template reach_of_input<K>().z;
    return pass.template argument<K>(
        memory<K>() + (plane * Layout<K>::kCells + Layout<K>::shared_index(y, x)),
        Layout<K>::kCells, Layout<K>::kPitch);
  }

  /// Starts to load the cells that `written` depends on, for `planes` planes. The margin along x is
  /// rounded up, and `all_columns` loads those extra columns too.
  __device__ static void load(const Pass& pass, const TileGeometry& geometry,
                              const Rectangle& written, bool all_columns, int planes) {
    each<Pass::kInputs>([&]<int J>() {
      constexpr Reach kReach = Pass::template reach_of_input<J>();
      Reach halo = Pass::template halo_of_input<J>(Tuning::kLevels);
      if (all_columns) halo.x = Tuning::kMarginX + kReach.x;
      const PlaneLoader<typename Pass::template InputType<J>, Layout<J>, Tuning::kThreads> loader(
          detail::get<J>(pass.sources), pass.domain, geometry, written, halo);
#pragma unroll 1
      for (int z = 0; z < planes + 2 * kReach.z; ++z) {
        const std::int64_t plane = geometry.corner[0] - kReach.z + z;
        loader.load(
            memory<J>() + z * Layout<J>::kCells,
            kReach.z > 0 ? loader.plane_at(plane) : Supplier{Pass::kRank < 3 ? 0 : plane, false});
      }
    });
    commit_copies();
  }
};

template <class Pass, class Tuning, class Inputs = Upto<Pass::kInputs>>
struct TileSweep;

template <class Pass, class Tuning, int... K>
struct TileSweep<Pass, Tuning, Ints<K...>> {
  using Tiles = cuda::Tiles<Pass, Tuning>;
  using Rule = decltype(Pass::rule);
  static constexpr int kRows = Tuning::kRows;

  // The compiler keeps a rule's weights in the 63 uniform registers, and spills them to local
  // memory if there are more. A large rule is therefore staged in shared memory, from which it is
  // loaded into ordinary registers once for all of a thread's columns.
  static constexpr bool kSharesRule = 192 < sizeof(Rule) && sizeof(Rule) <= kMaxSharedRule &&
                                      alignof(Rule) >= 4 && Tuning::kColumns > 1;
  static constexpr std::int64_t kSharedBytes = Tiles::kBytes + (kSharesRule ? sizeof(Rule) : 0);

  __device__ static const Rule& rule_of(const Pass& pass) {
    if constexpr (kSharesRule) {
      auto* words = reinterpret_cast<unsigned*>(shared_memory() + Tiles::kBytes);
      for (unsigned k = threadIdx.x; k < sizeof(Rule) / 4; k += Tuning::kThreads) {
        words[k] = reinterpret_cast<const unsigned*>(&pass.rule)[k];
      }
      return *reinterpret_cast<const Rule*>(words);
    } else {
      return pass.rule;
    }
  }

  __device__ __forceinline__ static typename Pass::Total sweep(const Pass& pass,
                                                               const BlockGrid& grid) {
    const TileGeometry geometry(pass.domain, grid.corner(Tuning::kHeight, Tuning::kWidth));
    const Index<3>& corner = geometry.corner;
    const Rectangle active = geometry.updated.within({0, Tuning::kHeight, 0, Tuning::kWidth});
    const int planes =
        Tuning::kDepth == 1 ? 1 : min(near(pass.domain.updated.end[0] - corner[0]), Tuning::kDepth);
    Tiles::load(pass, geometry, active, false, planes);
    const Rule& shared_rule = rule_of(pass);
    const int first_x = static_cast<int>(threadIdx.x % Tuning::kAcross);
    const int y =
        Tuning::kHeight == kRows ? 0 : static_cast<int>(threadIdx.x / Tuning::kAcross) * kRows;
    typename Pass::Total total = pass.fold.identity;
    await_copies<0>();
    __syncthreads();
    const std::conditional_t<kSharesRule, Rule, const Rule&> rule = shared_rule;

#pragma unroll 1
    for (int z = 0; z < planes; ++z) {
#pragma unroll(kRows == 1 && Pass::reach().taps() < 16 ? 8 : 1)
      for (int column = 0; column < Tuning::kWidth; column += Tuning::kAcross) {
        const int x = first_x + column;
        if (x < active.left || x >= active.right) continue;
        const Index<3> top{Pass::kRank < 3 ? 0 : corner[0] + z, Pass::kRank < 2 ? 0 : corner[1] + y,
                           corner[2] + x};
        Writer<Pass, Pass::kOutputs> writer(pass, top);
        const auto compute = [&](int row) {
          const auto index = lower<Pass::kRank>({top[0], top[1] + row, top[2]});
          const auto results = Pass::evaluate(rule, {index, pass.first_step},
                                              Tiles::template argument<K>(pass, z, y + row, x)...);
          writer.store(results);
          writer.move(1);
          pass.accumulate(total, detail::get<Pass::kOutputs>(results));
        };
        if (active.top <= y && y + kRows <= active.bottom) {
#pragma unroll
          for (int row = 0; row < kRows; ++row) compute(row);
        } else if constexpr (kRows > 1) {
          writer.move(1, max(active.top - y, 0));
#pragma unroll 1
          for (int row = max(active.top - y, 0); row < min(active.bottom - y, kRows); ++row)
            compute(row);
        }
      }
    }
    return total;
  }
};

}  // namespace tilework::detail::cuda

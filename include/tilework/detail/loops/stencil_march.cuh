// A 3-D stencil with 2.5-D blocking: a block marches along z. It runs one sweep, or several fused
// sweeps with temporal blocking (3.5-D blocking).
//
// A block owns a tile of the (y, x) plane for a run of planes. Lanes lie along x, so accesses
// coalesce, and each thread has a few rows of one column in registers. In each iteration the block
// passes one barrier, starts to prefetch a plane for a later iteration, and advances every level by
// one plane. A level is one fused step (see march_field.cuh). Fused tiles overlap, because each
// level is valid on a smaller part of the tile than the level before.
//
// The rule runs on every cell of the tile, and the results of inactive cells are discarded, because
// a branch around each cell costs 50% more. An inactive cell keeps its value, which is all that a
// constant boundary and the cells outside the updated box need. Beyond an axis that wraps, cells
// are computed as periodic images. Beyond the other boundaries they are ghost cells, copied from
// the interior after each level.
//
// A single sweep of a small window is memory-bound. Instruction issue bounds the other cases.
#pragma once

#include "tilework/detail/loops/fold_block.cuh"
#include "tilework/detail/loops/march_field.cuh"
#include "tilework/detail/loops/march_pointwise.cuh"
#include "tilework/detail/loops/writer.cuh"

namespace tilework::detail::cuda {

template <class Pass, class Tuning, class Inputs = Upto<Pass::kInputs>>
class March;

template <class Pass, class Tuning, int... K>
class March<Pass, Tuning, Ints<K...>> {
  static constexpr int kLevels = Tuning::kLevels;
  static constexpr int kRows = Tuning::kRows;
  static constexpr int kZ = Pass::reach().z;
  static constexpr bool kFused = kLevels > 1;
  static_assert(kZ > 0 && Tuning::kWidth == Tuning::kAcross);

  // A mask has one bit for each of a thread's cells at each level.
  using Mask = unsigned;
  static_assert(kLevels * kRows <= 32);

  template <int I>
  using Field = std::conditional_t<kFused || Pass::template Input<I>::kWindowed,
                                   MarchField<Pass, Tuning, I>, MarchPointwise<Pass, Tuning, I>>;

  TW_FN static constexpr int start(int input) {
    return ((K < input ? Field<K>::kSharedBytes : 0) + ...);
  }

 public:
  static constexpr int kSharedBytes = (Field<K>::kSharedBytes + ...);

  __device__ __forceinline__ static typename Pass::Total sweep(const Pass& pass,
                                                               const BlockGrid& grid) {
    return March(pass, grid.corner(Tuning::kInnerHeight, Tuning::kInnerWidth), grid.depth).run();
  }

 private:
  __device__ March(const Pass& pass, const Index<3>& first, int depth)
      : pass_(pass),
        geometry_(pass.domain,
                  {first[0], first[1] - Tuning::kMarginY, first[2] - Tuning::kMarginX}),
        written_(geometry_.updated.within(Rectangle{0, Tuning::kHeight, 0, Tuning::kWidth}.grown(
            -Tuning::kMarginY, -Tuning::kMarginX))),
        planes_(min(near(pass.domain.updated.end[0] - first[0]), depth)),
        array_begin_(near(-first[0])),
        array_end_(near(pass.domain.shape[0] - first[0])),
        y_(static_cast<int>(threadIdx.x / Tuning::kAcross) * kRows),
        x_(static_cast<int>(threadIdx.x % Tuning::kAcross)),
        fields_{{Field<K>(pass, shared_memory() + start(K), geometry_, written_, y_, x_)}...},
        writer_(pass, index_of(plane_of(kLevels - 1, 2 * kZ), 0)),
        total_(pass.fold.identity) {
    const int along_x = levels_at(2, x_, written_.left, written_.right);
#pragma unroll 1
    for (int row = 0; row < kRows; ++row) {
      const int levels = min(along_x, levels_at(1, y_ + row, written_.top, written_.bottom));
      // A pass with fewer steps than levels leaves the first levels idle.
#pragma unroll 1
      for (int level = kFused ? kLevels - pass.steps : 0; level < levels; ++level) {
        active_ |= Mask{1} << (level * kRows + row);
      }
      if (kFused && is_ghost(row)) ghost_rows_ |= Mask{1} << row;
    }
    has_ghosts_ = __syncthreads_or(ghost_rows_ != 0) != 0;
  }

  __device__ __forceinline__ typename Pass::Total run() {
    const unsigned iterations = planes_ + 2 * kLevels * kZ;
    const auto load = [&](unsigned iteration) {
      const auto plane = [&](int back, const auto& loader) {
        const int z = plane_of(0, iteration) + kZ - back;
        const std::int64_t position = geometry_.corner[0] + z;
        return array_begin_ <= z && z < array_end_ ? Supplier{position, false}
                                                   : loader.plane_at(position);
      };
      if (iteration < iterations) (detail::get<K>(fields_).load(iteration, plane), ...);
      commit_copies();
    };
// The prologue fills level 0's queue, and computes nothing.
#pragma unroll 1
    for (unsigned loading = 0; loading < Tuning::kAhead + 2 * kZ; ++loading) {
      if (loading >= Tuning::kAhead) {
        await_copies<Tuning::kAhead - 1>();
        __syncthreads();
        (detail::get<K>(fields_).fetch(loading - Tuning::kAhead), ...);
        (detail::get<K>(fields_).shift(0), ...);
      }
      load(loading);
    }
#pragma unroll Tuning::kUnroll
    for (unsigned iteration = 2 * kZ; iteration < iterations; ++iteration) {
      await_copies<Tuning::kAhead - 1>();
      __syncthreads();
      load(iteration + Tuning::kAhead);
      Mask active = active_;
      [[maybe_unused]] bool has_ghosts_along_z = false;
      if constexpr (kFused) {
        if (has_ghosts_) fill_ghosts_in_plane(iteration);
        if (plane_of(kLevels - 1, iteration) < max(array_begin_ + kZ, 0) ||
            plane_of(0, iteration) >= planes_) {
          active &= active_planes(iteration);
          has_ghosts_along_z = copies_interior(pass_.domain.mode(0));
        }
      }
      (detail::get<K>(fields_).fetch(iteration), ...);
      each<kLevels>([&]<int Level>() {
        if constexpr (Level > 0) {
          if (has_ghosts_along_z) fill_ghosts_along_z(Level, plane_of(Level, iteration));
        }
        compute<Level>(iteration, active);
        (detail::get<K>(fields_).shift(Level), ...);
      });
      writer_.move(0);
    }
    return total_;
  }

  // The plane that `level` computes in `iteration`, counted from the first plane that is written.
  __device__ static int plane_of(int level, unsigned iteration) {
    return static_cast<int>(iteration) - (kLevels + 1 + level) * kZ;
  }

  __device__ Index<3> index_of(int z, int row) const {
    const Index<3>& corner = geometry_.corner;
    return {corner[0] + z, corner[1] + (y_ + row), corner[2] + x_};
  }

  // Number of levels, from the first, that compute a cell at this position on one axis.
  __device__ int levels_at(int axis, int position, int first_written, int end_written) const {
    const int beyond = max(first_written - position, position - end_written + 1);
    if (beyond <= 0) return kLevels;
    const int radius = Pass::reach()[axis];
    if (!kFused || beyond > (kLevels - 1) * radius) return 0;
    const Domain& domain = pass_.domain;
    const std::int64_t real = domain.unwrapped(axis, geometry_.corner[axis] + position);
    if (real < domain.updated.begin[axis] || real >= domain.updated.end[axis]) return 0;
    return kLevels - ceil_div(beyond, max(radius, 1));
  }

  __device__ Mask active_planes(unsigned iteration) const {
    Mask mask = 0;
#pragma unroll 1
    for (int level = 0; level < kLevels; ++level) {
      if (level < levels_at(0, plane_of(level, iteration), 0, planes_)) {
        mask |= ((Mask{1} << kRows) - 1) << (level * kRows);
      }
    }
    return mask;
  }

  __device__ int2 original_of(int row) const {
    const Rectangle& array = geometry_.array;
    return {original(x_, array.left, array.right, pass_.domain.mode(2)),
            original(y_ + row, array.top, array.bottom, pass_.domain.mode(1))};
  }

  // Whether this thread's cell in `row` is a ghost cell just beyond a nearest, reflect or mirror
  // boundary.
  __device__ bool is_ghost(int row) const {
    const int2 from = original_of(row);
    const Rectangle reached = geometry_.array.grown(Pass::reach().y, Pass::reach().x);
    const bool along_y = from.y != y_ + row;
    const bool along_x = from.x != x_;
    return along_y != along_x &&
           reached.contains(along_y ? y_ + row : reached.top, along_x ? x_ : reached.left) &&
           Rectangle{0, Tuning::kHeight, 0, Tuning::kWidth}.contains(from.y, from.x);
  }

  __device__ __forceinline__ void fill_ghosts_in_plane(unsigned iteration) {
#pragma unroll 1
    for (Mask remaining = ghost_rows_; remaining != 0; remaining &= remaining - 1) {
      const int row = __ffs(static_cast<int>(remaining)) - 1;
      const int2 from = original_of(row);
      (detail::get<K>(fields_).copy_published(iteration, row, from.y - y_ - row, from.x - x_), ...);
    }
    __syncthreads();
    (detail::get<K>(fields_).reread_published(iteration), ...);
  }

  __device__ __forceinline__ void fill_ghosts_along_z(int level, int z) {
    if (z < array_begin_ || z >= array_end_) return;
#pragma unroll
    for (int d = -kZ; d <= kZ; ++d) {
      if (d == 0) continue;
      const int from = original(z + d, array_begin_, array_end_, pass_.domain.mode(0)) - z;
      (detail::get<K>(fields_).copy_queued(level, d, from), ...);
    }
  }

  template <int Level>
  __device__ __forceinline__ void compute(unsigned iteration, Mask active) {
    constexpr bool kLast = Level == kLevels - 1;
    const int step = kFused ? max(pass_.steps - kLevels + Level, 0) : 0;
    (detail::get<K>(fields_).start(Level, iteration), ...);
    each_in_registers([&](auto& field) { field.advance(plane_of(0, iteration) + 1 == planes_); });
    auto writer = writer_;
#pragma unroll
    for (int row = 0; row < kRows; ++row, writer.move(1)) {
      const bool is_active = (active & Mask{1} << (Level * kRows + row)) != 0;
      const auto results = Pass::evaluate(
          pass_.rule, real_cell(pass_, index_of(plane_of(Level, iteration), row), step),
          detail::get<K>(fields_).argument(Level, row)...);
      if constexpr (kLast) {
        writer.store_if(is_active, results);
        if (!kFused && is_active) pass_.accumulate(total_, detail::get<Pass::kOutputs>(results));
        each_in_registers(
            [&](auto& field) { field.reload(row, field.moves_down(written_, y_ + row)); });
      } else {
        (feed_next_level<K>(Level, row, is_active, results), ...);
      }
    }
    if constexpr (!kLast) (detail::get<K>(fields_).publish(Level + 1, iteration), ...);
  }

  template <class Visit>
  __device__ __forceinline__ void each_in_registers(const Visit& visit) {
    each<Pass::kInputs>([&]<int I>() {
      if constexpr (Field<I>::kSharedBytes == 0) visit(detail::get<I>(fields_));
    });
  }

  template <int I>
  __device__ __forceinline__ void feed_next_level(int level, int row, bool is_active,
                                                  const typename Pass::Results& results) {
    Field<I>& field = detail::get<I>(fields_);
    auto value = field.centre_cell(level, row);
    if constexpr (Pass::feeder(I) >= 0) {
      const auto next = computed_here(detail::get<Pass::feeder(I)>(results));
      if (is_active) value = next;
    }
    field.accept(level + 1, row, value);
  }

  struct Fields : Item<K, Field<K>>... {};

  const Pass& pass_;
  TileGeometry geometry_;
  Rectangle written_;
  int planes_;  // Number of planes written. The next two members count from the first of them.
  int array_begin_;
  int array_end_;
  int y_;  // Position of this thread's first cell within the tile.
  int x_;
  Fields fields_;
  Writer<Pass, kFused ? Pass::kEvolving : Pass::kOutputs> writer_;
  typename Pass::Total total_;
  Mask active_ = 0;
  Mask ghost_rows_ = 0;  // One bit for each row whose cell is a ghost cell within the plane.
  bool has_ghosts_;      // Whether any thread of the block has such a row.
};

}  // namespace tilework::detail::cuda

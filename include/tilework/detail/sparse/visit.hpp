// Calls a function on each cell of a set, with the cell's values in some fields. A GPU thread takes
// four cells along x, and a CPU thread takes a range of blocks. Memory bandwidth bounds the speed.
#pragma once

#include <cstdint>
#include <type_traits>

#include "tilework/detail/loops/dispatch.hpp"
#include "tilework/detail/sparse/cells_cpu.hpp"
#include "tilework/sparse/field.hpp"

#ifdef __CUDACC__
#include "tilework/detail/sparse/launch.cuh"
#endif

namespace tilework::detail::sparse {

/// Calls `body(slot, index, values...)` for each bit that is set, and folds what it returns.
template <int N, class Body, class Fold, class... T>
struct Visit {
  static constexpr int kRank = N;
  static constexpr int kFields = sizeof...(T);
  static constexpr bool kReduces = !std::is_same_v<Fold, NoReduction>;
  using Total = typename Fold::value_type;

  const Key* keys;
  const Word* bits;
  std::int64_t blocks;
  Values<T*...> fields;
  Body body;
  Fold fold;

  TW_FN Index<N> index_at(std::int64_t slot) const {
    return lower<N>(BlocksView{{N}, keys, nullptr, 0}.cell_at(slot));
  }

  TW_FN void call(Total& total, std::int64_t slot, const Index<N>& index, T&... values) const {
    if constexpr (kReduces) {
      total = fold.combine(total, static_cast<Total>(body(slot, index, values...)));
    } else {
      body(slot, index, values...);
    }
  }
};

/// Adapts a body that does not take the slot.
template <class Body>
struct WithoutSlot {
  Body body;

  template <int N, class... T>
  TW_FN auto operator()(std::int64_t /*slot*/, const Index<N>& index, T&... values) const {
    return body(index, values...);
  }
};

namespace host {

template <class Visit, int... K>
typename Visit::Total visit_blocks(const Visit& shared, std::int64_t first, std::int64_t end,
                                   Ints<K...> /*fields*/) {
  constexpr Layout kLayout{Visit::kRank};
  const cpu::LocalCopy<Visit> visit = shared;
  typename Visit::Total total = visit.fold.identity;
  const auto call = [&](std::int64_t slot, const Index<Visit::kRank>& index) {
    visit.call(total, slot, index, detail::get<K>(visit.fields)[slot]...);
  };
  for (std::int64_t slot = kLayout.first_slot(first); slot < kLayout.first_slot(end);
       slot += kWordCells) {
    const Word bits = visit.bits[word_of(slot)];
    const Index<Visit::kRank> corner = visit.index_at(slot);
    const auto index_at = [&](int cell) {
      Index<Visit::kRank> index = corner;
      index[Visit::kRank - 2] += cell >> kLayout.shift(2);
      index[Visit::kRank - 1] += cell & (kLayout.side(2) - 1);
      return index;
    };
    if (bits == ~Word{0}) {
      for (int cell = 0; cell < kWordCells; ++cell) call(slot + cell, index_at(cell));
      continue;
    }
    for (Word remaining = bits; remaining != 0; remaining &= remaining - 1) {
      call(slot + first_cell(remaining), index_at(first_cell(remaining)));
    }
  }
  return total;
}

}  // namespace host

#ifdef __CUDACC__
namespace gpu {

/// Four cells of a field, held in registers. They are stored back only if the field is writable and
/// a value has changed.
template <class T>
class Held {
  using Value = std::remove_const_t<T>;
  using Four = Run<Value, kFour>;

 public:
  __device__ explicit Held(T* home) : home_(home) {
    Four::load(&values_[0], home);
    memcpy(before_, &values_[0], sizeof(before_));
  }

  __device__ T& operator[](int k) { return values_[k]; }

  __device__ void put_back() const {
    if constexpr (!std::is_const_v<T>) {
      unsigned after[sizeof(T)];
      memcpy(after, &values_[0], sizeof(after));
      unsigned changed = 0;
#pragma unroll
      for (int k = 0; k < int{sizeof(T)}; ++k) changed |= after[k] ^ before_[k];
      if (changed != 0) Four::store(home_, &values_[0]);
    }
  }

 private:
  T* home_;
  Uninitialized<Value, kFour> values_;
  unsigned before_[sizeof(T)];
};

template <class Visit, class... T>
__device__ __forceinline__ void visit_four(const Visit& visit, typename Visit::Total& total,
                                           std::int64_t slot, unsigned bits, Held<T>... held) {
  Index<Visit::kRank> index = visit.index_at(slot);
#pragma unroll
  for (int k = 0; k < kFour; ++k, ++index[Visit::kRank - 1]) {
    if ((bits >> k & 1) != 0) visit.call(total, slot + k, index, held[k]...);
  }
  (held.put_back(), ...);
}

template <class Visit>
__global__ void __launch_bounds__(kThreads)
    visit_kernel(const __grid_constant__ Visit visit, typename Visit::Total* partial) {
  const std::int64_t slot = (std::int64_t{blockIdx.x} * kThreads + threadIdx.x) * kFour;
  const bool exists = slot < Layout{Visit::kRank}.first_slot(visit.blocks);
  typename Visit::Total total = visit.fold.identity;
  if (const unsigned bits = exists ? bits_at<kFour>(visit.bits, slot) : 0; bits != 0) {
    [&]<int... K>(Ints<K...>) {
      visit_four(visit, total, slot, bits, Held(detail::get<K>(visit.fields) + slot)...);
    }(Upto<Visit::kFields>{});
  }
  if constexpr (Visit::kReduces) {
    cuda::fold_block<kThreads>(visit.fold, total, partial + blockIdx.x);
  }
}

}  // namespace gpu
#endif

/// Writes one byte of `chosen`, with a bit for each present cell that satisfies a predicate.
template <int N, class Predicate, class... T>
struct Choose {
  GridView grid;
  Values<const T*...> fields;
  Predicate predicate;
  Word* chosen;

  TW_FN void operator()(std::int64_t byte) const {
    reinterpret_cast<std::uint8_t*>(chosen)[byte] = of(byte, Upto<sizeof...(T)>{});
  }

  template <int... K>
  TW_FN std::uint8_t of(std::int64_t byte, Ints<K...> /*fields*/) const {
    Index<N> index = lower<N>(BlocksView{{N}, grid.keys, nullptr, 0}.cell_at(byte * kByteCells));
    const unsigned present = reinterpret_cast<const std::uint8_t*>(grid.present)[byte];
    unsigned bits = 0;
    for (int k = 0; k < kByteCells; ++k, ++index[N - 1]) {
      if ((present >> k & 1) != 0 &&
          predicate(std::as_const(index), detail::get<K>(fields)[byte * kByteCells + k]...)) {
        bits |= 1U << k;
      }
    }
    return bits;
  }
};

/// Writes one byte of `bits`, with a bit for each cell that is in a range and satisfies a
/// predicate.
template <int N, class Predicate>
struct Mark {
  const Key* keys;
  Box<3> range;
  Predicate predicate;
  Word* bits;

  TW_FN void operator()(std::int64_t byte) const {
    Index<3> cell = BlocksView{{N}, keys, nullptr, 0}.cell_at(byte * kByteCells);
    const std::int64_t begin = range.begin[2] - cell[2];
    const std::int64_t end = range.end[2] - cell[2];
    unsigned marked = 0;
    if (range.contains({cell[0], cell[1], range.begin[2]})) {
      for (int k = 0; k < kByteCells; ++k, ++cell[2]) {
        if (k >= begin && k < end && call_at(predicate, lower<N>(cell))) marked |= 1U << k;
      }
    }
    reinterpret_cast<std::uint8_t*>(bits)[byte] = marked;
  }
};

inline namespace TW_DETAIL_MODE {

/// Visits the cells in `bits`, which must all be present. `total` must point to memory on the
/// grid's device.
template <int N, class Body, class Fold, class... T>
void run_visit(const Grid& grid, const Bits& bits, const Values<FieldRef<T, N>...>& refs,
               const Body& body, const Fold& fold, typename Fold::value_type* total) {
  using Work = Visit<N, Body, Fold, T...>;
  const Device& device = grid.device();
  checked_fields(grid, refs);
  if (grid.blocks().count() == 0) {
    if constexpr (Work::kReduces) detail::fill({device, total, {1}}, fold.identity);
    return;
  }
  const Work work = [&]<int... K>(Ints<K...>) {
    return Work{grid.blocks().keys().data(),
                bits.data(),
                grid.blocks().count(),
                make_values(detail::get<K>(refs).data()...),
                body,
                fold};
  }(Upto<sizeof...(T)>{});
#ifdef __CUDACC__
  if (device.is_cuda()) {
    return gpu::launch_and_fold(device, gpu::visit_kernel<Work>, grid.blocks().slots() / gpu::kFour,
                                work, total);
  }
#endif
  const auto run = [&](std::int64_t first, std::int64_t end) {
    return host::visit_blocks(work, first, end, Upto<sizeof...(T)>{});
  };
  host::run_and_fold(device, work.blocks, work, run, total);
}

/// Calls a user's function on every present cell.
template <int N, class Body, class Fold, class... T, int... Ranks>
void visit_present(const char* call, const SparseGrid<N>& grid,
                   const Values<FieldRef<T, Ranks>...>& refs, const Body& body, const Fold& fold,
                   typename Fold::value_type* total) {
  constexpr bool kCallable = std::is_invocable_v<const Body&, const Index<N>&, T&...>;
  static_assert(kCallable,
                "the function must be const, and take an Index and then each field's value: by "
                "reference to change it");
  require_runnable<Body>(call, grid.device());
  if constexpr (kCallable) {
    run_visit<N>(state_of(grid), state_of(grid).cells().bits, refs, WithoutSlot<Body>{body}, fold,
                 total);
  }
}

/// Returns the mask of the present cells for which `predicate(index, values...)` holds.
template <int N, class Predicate, class... T>
Bits choose(const char* call, const SparseGrid<N>& handle, const Values<FieldRef<T, N>...>& refs,
            const Predicate& predicate) {
  static_assert(std::is_invocable_r_v<bool, const Predicate&, const Index<N>&, const T&...>,
                "the predicate must be const, and take an Index and then each field's value");
  const Grid& grid = state_of(handle);
  require_runnable<Predicate>(call, grid.device());
  checked_fields<true>(grid, refs);
  auto chosen = Bits::uninitialized(grid.device(), {grid.blocks().words()});
  [&]<int... K>(Ints<K...>) {
    run_for_each(grid.device(), as_box(grid.blocks().slots() / kByteCells),
                 Choose<N, Predicate, T...>{
                     grid.view(), {detail::get<K>(refs).data()...}, predicate, chosen.data()});
  }(Upto<sizeof...(T)>{});
  return chosen;
}

template <int N, class Predicate>
void insert_where(Grid& grid, const Box<3>& range, const Predicate& predicate) {
  insert_marked(grid, range, [&](const View<const Key, 1>& keys, Word* bits) {
    run_for_each(grid.device(), as_box(Layout{N}.first_slot(keys.size()) / kByteCells),
                 Mark<N, Predicate>{keys.data(), range, predicate, bits});
  });
}

}  // namespace TW_DETAIL_MODE
}  // namespace tilework::detail::sparse

// The GPU method for bins that fit in shared memory, or in a few times its size: privatisation. One
// block on each multiprocessor folds an equal share of the indices into its own table. If the bins
// need several tables, each share is read by that many blocks, and each block keeps only its own
// part of the bins. Memory bandwidth bounds counting, and the exchanges in shared memory bound
// other operators.
#pragma once

#include "tilework/detail/histogram/shared_table.cuh"

namespace tilework::detail::binning {

/// Block and batch sizes, chosen so that a thread's data fit in its registers.
template <class Tally>
struct Sizes {
  static constexpr int kSlot = sizeof(typename Tally::Slot);
  static constexpr int kInput = kCounts<Tally> ? 0 : sizeof(Packed<typename Tally::Input>);
  static constexpr int kTableThreads = kSlot <= 16 ? kCountThreads : kSlot <= 64 ? 512 : 256;
  static constexpr int kTablePairs = kInput == 0    ? kCountPairs
                                     : kInput <= 8  ? 8
                                     : kInput <= 32 ? 4
                                                    : 2;
  static constexpr int kScatterPairs = kInput <= 4    ? 16
                                       : kInput <= 16 ? 8
                                       : kInput <= 40 ? 4
                                       : kInput <= 80 ? 2
                                                      : 1;
};

/// Merges the blocks' tables into the global bins, with atomics where the type has them. Otherwise
/// the first of the tables that cover the same bins is merged directly, and the others are written
/// to scratch for merge_kernel.
template <class Tally>
struct Outlet {
  using Total = typename Tally::Total;
  using Cell = Packed<typename Tally::Slot>;

  /// Whether tables are merged with atomicAdd. Float is excluded, because its atomic flushes
  /// subnormal numbers to zero.
  static constexpr bool kIsAtomic =
      Tally::kAdds && (sizeof(Total) == 8 || (sizeof(Total) == 4 && std::is_integral_v<Total>));

  View<Total, 1> bins;
  Tables tables;
  Cell* partials = nullptr;  // One partial table for each block.
  // For each block, the part of the bins that its partial table covers, or -1.
  int* tags = nullptr;

  /// Marks this block as having no partial table. The whole block must call it before take().
  __device__ void open() const {
    if (!kIsAtomic && threadIdx.x == 0 && tags != nullptr) tags[blockIdx.x] = -1;
  }

  TW_FN std::uint32_t size_of(int part) const {
    return clamp(static_cast<int>(bins.shape(0)) - part * tables.bins, 0, tables.bins);
  }

  __device__ void take(const Tally& tally, SharedTable<Tally>& table, int part,
                       bool is_first) const {
    const Cell identity = Cell::of(tally.identity());
    const bool waits = !kIsAtomic && !is_first;
    if (waits && threadIdx.x == 0) tags[blockIdx.x] = part;
    table.drain(size_of(part), [&](unsigned bin, const Cell cell) {
      Total& total = bins(part * tables.bins + bin);
      if (waits) {
        partials[std::int64_t{blockIdx.x} * tables.bins + bin] = cell;
      } else if (!cell.is(identity)) {
        if constexpr (kIsAtomic) {
          using Word = std::conditional_t<sizeof(Total) == 4, unsigned, unsigned long long>;
          using Atom = std::conditional_t<std::is_integral_v<Total>, Word, Total>;
          atomicAdd(reinterpret_cast<Atom*>(&total), static_cast<Atom>(cell.value()));
        } else {
          total = tally.merge(total, cell.value());
        }
      }
    });
  }
};

inline constexpr int kMergeThreads = 256;

/// Merges the partial tables into the bins, with one thread for each bin. Tables with the same tag
/// are adjacent, and the blocks assigned to the first of them merge them all.
template <class Tally>
__global__ void __launch_bounds__(kMergeThreads)
    merge_kernel(const __grid_constant__ Tally tally,
                 const __grid_constant__ Outlet<Tally> outlet) {
  const int count = outlet.tables.count;
  const int first = static_cast<int>(blockIdx.x) % count;
  const unsigned bin = blockIdx.x / count * kMergeThreads + threadIdx.x;
  const int part = outlet.tags[first];
  if (part < 0 || (first > 0 && outlet.tags[first - 1] == part)) return;
  int sharing = 0;
  for (int k = first; k < count; k += kMergeThreads) {
    const int candidate = k + static_cast<int>(threadIdx.x);
    sharing += __syncthreads_count(candidate < count && outlet.tags[candidate] == part);
  }
  if (bin >= outlet.size_of(part)) return;
  const auto* partials = outlet.partials + std::int64_t{first} * outlet.tables.bins + bin;
  auto slot = tally.identity();
#pragma unroll(sizeof(slot) <= 16 ? 8 : 1)
  for (int k = 0; k < sharing; ++k) {
    const auto cell = partials[std::int64_t{k} * outlet.tables.bins];
    slot = tally.combine(slot, cell.value());
  }
  auto& total = outlet.bins(part * outlet.tables.bins + bin);
  total = tally.merge(total, slot);
}

template <class Source, class Tally>
__global__ void __launch_bounds__(Sizes<Tally>::kTableThreads)
    tables_kernel(const __grid_constant__ Source source, const __grid_constant__ Tally tally,
                  const __grid_constant__ Outlet<Tally> outlet, std::int64_t begin, int count,
                  std::int64_t first_bin, int shares) {
  constexpr int kPairs = Sizes<Tally>::kTablePairs;
  constexpr int kPerWarp = indices_for(kPairs, Source::kPerIndex) * kWarp;
  constexpr int kPerBlock = kPerWarp * (Sizes<Tally>::kTableThreads / kWarp);
  const int part = static_cast<int>(blockIdx.x) / shares;
  const int share = static_cast<int>(blockIdx.x) % shares;
  const int length = round_up(ceil_div(count, shares), kPerWarp);
  Slice slice{first_bin + part * outlet.tables.bins, outlet.size_of(part)};
  // This optimiser barrier stops the slice from being recomputed for each pair.
  asm("" : "+l"(slice.first), "+r"(slice.size));
  const int last = min((share + 1) * length, count);

  outlet.open();
  SharedTable<Tally> table(tally, outlet.tables);
  table.clear();
  for (int first = share * length + threadIdx.x / kWarp * kPerWarp; first < last;
       first += kPerBlock) {
    source.template read<kPairs>(begin + (first + threadIdx.x % kWarp), begin + last, slice,
                                 [&](const auto& batch) { table.add(batch); });
  }
  outlet.take(tally, table, part, share == 0);
}

/// Describes a call to the planner.
template <class Source, class Tally>
constexpr Workload gpu_workload(std::int64_t indices, std::int64_t bins) {
  using Table = SharedTable<Tally>;
  using Size = Sizes<Tally>;
  return {.indices = indices,
          .bins = bins,
          .per_index = Source::kPerIndex,
          .input_bytes = Size::kInput,
          .slot_bytes = sizeof(typename Table::Cell),
          .table_threads = Size::kTableThreads,
          .table_indices = indices_for(Size::kTablePairs, Source::kPerIndex),
          .lock_bytes = Table::kLockBytes,
          .max_copies = Table::kHasAtomic ? kWarp : Size::kTableThreads,
          .merges_atomically = Outlet<Tally>::kIsAtomic,
          .scatter_pairs = Size::kScatterPairs};
}

}  // namespace tilework::detail::binning

// The GPU method for many bins: a one-level radix partition, followed by privatised tables.
//
// The bins are divided into buckets, each of which fits one shared-memory table. A first pass
// counts the pairs in each bucket, and a second scatters them into their buckets as records. Then
// one block on each multiprocessor folds an equal share of the records into its table, bucket by
// bucket. No stage serialises on a hot bin, as global atomics would.
#pragma once

#include "tilework/detail/histogram/scatter_cuda.cuh"

namespace tilework::detail::binning {

/// A source that replaces each pair of another source by its bucket number, for counting.
template <class Source>
struct BucketsOf {
  static constexpr int kPerIndex = Source::kPerIndex;

  Source source;
  Slice slice;
  int shift;

  template <int M, class Consume>
  __device__ void read(std::int64_t first, std::int64_t end, Slice /*of_buckets*/,
                       const Consume& consume) const {
    source.template read<M>(first, end, slice, [&](const auto& pairs) {
      Batch<Nothing, M> batch;
      // The arithmetic shift preserves kDropped. No valid bin is negative as an int, because a
      // slice has fewer than 2^31 bins.
      each<M>([&]<int K>() { batch.bins[K] = static_cast<int>(pairs.bins[K]) >> shift; });
      consume(batch);
    });
  }
};

/// Folds the partitioned records into the bins. Each block gets an equal share of the work,
/// measured as records plus the bins of the tables that it must clear and merge.
template <class Tally, class Input = typename Tally::Input>
__global__ void __launch_bounds__(Sizes<Tally>::kTableThreads)
    buckets_kernel(const __grid_constant__ Buckets<Input> buckets,
                   const __grid_constant__ Tally tally,
                   const __grid_constant__ Outlet<Tally> outlet) {
  constexpr int kPairs = Sizes<Tally>::kTablePairs;
  const auto position = [&](int bucket) {
    return buckets.starts[bucket] + (std::int64_t{bucket} << buckets.shift);
  };
  const std::int64_t length = ceil_div(position(buckets.count), gridDim.x);
  const std::int64_t low = blockIdx.x * length;
  int bucket = 0;
  for (int row = 0; row < buckets.count; row += Sizes<Tally>::kTableThreads) {
    const int k = row + static_cast<int>(threadIdx.x);
    bucket += __syncthreads_count(k < buckets.count && position(k + 1) <= low);
  }

  outlet.open();
  SharedTable<Tally> table(tally, outlet.tables);
  for (; bucket < buckets.count && position(bucket) < low + length; ++bucket) {
    const std::int64_t shifted = low - (std::int64_t{bucket} << buckets.shift);
    const auto begin = static_cast<unsigned>(max<std::int64_t>(buckets.starts[bucket], shifted));
    const unsigned filled = min(buckets.cursors[bucket], buckets.starts[bucket + 1]);
    const auto end = static_cast<unsigned>(min<std::int64_t>(filled, shifted + length));
    if (begin >= end) continue;
    table.clear();
    for (unsigned row = begin / kPairs * kPairs + threadIdx.x / kWarp * kWarp * kPairs; row < end;
         row += blockDim.x * kPairs) {
      const unsigned first = row + threadIdx.x % kWarp * kPairs;
      Batch<Input, kPairs> batch;
      Several<std::uint16_t, kPairs> keys{};
      if (first < end) {
        keys = *reinterpret_cast<const decltype(keys)*>(buckets.keys + first);
        if constexpr (!kCounts<Tally>) {
          const auto values =
              *reinterpret_cast<const Several<Packed<Input>, kPairs>*>(buckets.values + first);
          each<kPairs>([&]<int K>() { batch.values[K] = values.items[K].value(); });
        }
      }
      each<kPairs>([&]<int K>() {
        const bool exists = first + K - begin < end - begin;
        batch.bins[K] = exists ? keys.items[K] & (outlet.tables.bins - 1) : kDropped;
      });
      table.add(batch);
    }
    outlet.take(tally, table, bucket, begin == buckets.starts[bucket]);
  }
}

}  // namespace tilework::detail::binning

// The GPU's method for many bins: one pass of a radix sort, then tables.
//
// The bins are cut into buckets that each fit a table. A first pass counts the pairs of each. In a
// second, each block sorts a tile of pairs by bucket in shared memory and appends the runs to
// their buckets, as a 16-bit key and a value. Last, each multiprocessor takes an even share of
// those records, bucket by bucket, into its table. No step is slower for popular bins, as the
// global atomics that it replaces would be. Shared memory's bank conflicts bound the second pass.
#pragma once

#include "tilework/histogram/tables_cuda.cuh"
#include "tilework/loops/dispatch.hpp"

namespace tilework::detail::binning {

template <class Input>
struct Buckets {
  int count;
  int shift;
  unsigned* cursors;  // Where each bucket's next record goes.
  unsigned* starts;   // One more than there are buckets.
  std::uint16_t* keys;
  Packed<Input>* values;
};

/// The source that counts another's pairs by bucket.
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
      // A slice has fewer than 2^31 bins, so only kDropped has a sign to keep.
      each<M>([&]<int K>() { batch.bins[K] = static_cast<int>(pairs.bins[K]) >> shift; });
      consume(batch);
    });
  }
};

/// Calls `place(k, before, size)` for each of `count` sizes, with the sum of those before it, and
/// returns the sum of them all. The whole block calls it.
template <class Place>
__device__ unsigned scan_block(const unsigned* sizes, int count, const Place& place) {
  __shared__ unsigned warp_sums[kWarp];
  const unsigned lane = threadIdx.x % kWarp;
  const unsigned warp = threadIdx.x / kWarp;
  const unsigned warps = blockDim.x / kWarp;
  // A warp takes consecutive sizes, so that what `place` does with them is coalesced.
  const int per_warp = round_up(ceil_div<int>(count, warps), kWarp);
  const int begin = warp * per_warp;
  const int end = min(begin + per_warp, count);
  const auto inclusive = [&](unsigned sum) {
    for (int apart = 1; apart < kWarp; apart *= 2) {
      const unsigned below = __shfl_up_sync(kAllLanes, sum, apart);
      if (lane >= apart) sum += below;
    }
    return sum;
  };
  const auto warp_sum = [&](unsigned part) {
#if __CUDA_ARCH__ >= 800
    return __reduce_add_sync(kAllLanes, part);
#else
    return __shfl_sync(kAllLanes, inclusive(part), kWarp - 1);
#endif
  };
  unsigned mine = 0;
  for (int k = begin + lane; k < end; k += kWarp) mine += sizes[k];
  mine = warp_sum(mine);
  if (lane == 0) warp_sums[warp] = mine;
  __syncthreads();
  const unsigned theirs = lane < warps ? warp_sums[lane] : 0;
  unsigned before = warp_sum(lane < warp ? theirs : 0);
  for (int row = begin; row < end; row += kWarp) {
    const int k = row + lane;
    const unsigned size = k < end ? sizes[k] : 0;
    if (const unsigned through = inclusive(size); k < end) place(k, before + through - size, size);
    before += warp_sum(size);
  }
  return warp_sum(theirs);
}

/// Turns the counts in `cursors` into starts.
template <class Input>
__global__ void __launch_bounds__(kCountThreads) starts_kernel(Buckets<Input> buckets) {
  const unsigned total =
      scan_block(buckets.cursors, buckets.count, [&](int k, unsigned before, unsigned /*size*/) {
        buckets.starts[k] = buckets.cursors[k] = before;
      });
  if (threadIdx.x == 0) buckets.starts[buckets.count] = total;
}

template <class Source, int Pairs, class Input = typename Source::Input>
__global__ void __launch_bounds__(1024)
    scatter_kernel(const __grid_constant__ Source source,
                   const __grid_constant__ Buckets<Input> buckets, std::int64_t begin,
                   std::int64_t end, Slice slice) {
  constexpr int kPerWarp = indices_for(Pairs, Source::kPerIndex) * kWarp;
  constexpr bool kHasValues = !std::is_same_v<Input, Nothing>;
  const unsigned tile = blockDim.x * Pairs;
  const int shift = buckets.shift;
  auto* values = pinned(reinterpret_cast<Packed<Input>*>(cuda::shared_memory()));
  auto* bins = pinned(reinterpret_cast<unsigned*>(values + (kHasValues ? tile : 0)));
  unsigned* offsets = pinned(bins + tile);  // Of each bucket in the tile; at first its count.
  unsigned* moves = pinned(offsets + buckets.count);  // From there to its place among the records.
  const unsigned lane = threadIdx.x % kWarp;
  const std::int64_t warp = (std::int64_t{blockIdx.x} * blockDim.x + threadIdx.x) / kWarp;
  // If the user's function breaks its word and moves pairs, at least no write strays.
  const unsigned records = buckets.starts[buckets.count];

  source.template read<Pairs>(begin + warp * kPerWarp + lane, end, slice, [&](const auto& batch) {
    for (int k = threadIdx.x; k < buckets.count; k += blockDim.x) offsets[k] = 0;
    __syncthreads();

    // A warp whose pairs share a bucket moves them as one, and so keeps their order and their runs.
    const unsigned leading = __shfl_sync(kAllLanes, batch.bins[0], 0);
    unsigned difference = 0;
    each<Pairs>([&]<int K>() { difference |= batch.bins[K] ^ leading; });
    const bool is_one_bucket =
        __all_sync(kAllLanes, difference >> shift == 0 && leading != kDropped);
    const auto claim_all = [&] {
      return lane == 0 ? atomicAdd(offsets + (leading >> shift), Pairs * kWarp) : 0;
    };
    const auto claim = [&](unsigned bin) { return atomicAdd(offsets + (bin >> shift), 1); };
    if (is_one_bucket) {
      claim_all();
    } else {
      each<Pairs>([&]<int K>() {
        if (batch.bins[K] != kDropped) claim(batch.bins[K]);
      });
    }
    __syncthreads();

    const unsigned kept =
        scan_block(offsets, buckets.count, [&](int bucket, unsigned before, unsigned size) {
          offsets[bucket] = before;
          if (size != 0) moves[bucket] = atomicAdd(buckets.cursors + bucket, size) - before;
        });
    __syncthreads();

    const auto stage = [&](int k, unsigned at) {
      bins[at] = batch.bins[k];
      if constexpr (kHasValues) values[at] = Packed<Input>::of(batch.values[k]);
    };
    if (is_one_bucket) {
      const unsigned first = __shfl_sync(kAllLanes, claim_all(), 0) + lane;
      each<Pairs>([&]<int K>() { stage(K, first + K * kWarp); });
    } else {
      each<Pairs>([&]<int K>() {
        if (batch.bins[K] != kDropped) stage(K, claim(batch.bins[K]));
      });
    }
    __syncthreads();

    // A large value is written by several threads, so that their stores are adjacent.
    using Word = Several<unsigned, alignof(Packed<Input>) / 4>;
    constexpr unsigned kWords = sizeof(Packed<Input>) / sizeof(Word);
#pragma unroll 4
    for (unsigned word = threadIdx.x; word < kept * kWords; word += blockDim.x) {
      const unsigned at = word / kWords;
      const unsigned bin = bins[at];
      const unsigned to = at + moves[bin >> shift];
      if (to >= records) continue;
      if (word % kWords == 0) buckets.keys[to] = bin & ((1U << shift) - 1);
      if constexpr (kHasValues) {
        reinterpret_cast<Word*>(buckets.values + to)[word % kWords] =
            reinterpret_cast<const Word*>(values)[word];
      }
    }
  });
}

/// Shares are even in records plus the bins of the tables that must be cleared and merged.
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
  for (int row = 0; row < buckets.count; row += blockDim.x) {
    const int k = row + threadIdx.x;
    bucket += __syncthreads_count(k < buckets.count && position(k + 1) <= low);
  }

  outlet.open();
  SharedTable<Tally> table(tally, outlet.tables);
  for (; bucket < buckets.count && position(bucket) < low + length; ++bucket) {
    const std::int64_t shifted = low - (std::int64_t{bucket} << buckets.shift);
    const auto begin = static_cast<unsigned>(max<std::int64_t>(buckets.starts[bucket], shifted));
    const auto end =
        static_cast<unsigned>(min<std::int64_t>(buckets.starts[bucket + 1], shifted + length));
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

template <class Source, class Tally, class Input = typename Tally::Input>
void fold_by_partition(const Device& device, const Source& source, const Tally& tally,
                       const Round<typename Tally::Total>& round, const Outlet<Tally>& outlet,
                       const Plan& plan, const Scratch& scratch) {
  const Buckets<Input> buckets{plan.buckets,
                               plan.bucket_shift,
                               scratch.at<unsigned>(plan.scratch.counts),
                               scratch.at<unsigned>(plan.scratch.starts),
                               scratch.at<std::uint16_t>(plan.scratch.keys),
                               scratch.at<Packed<Input>>(plan.scratch.values)};
  const View<unsigned, 1> counts(device, buckets.cursors, {buckets.count});
  cuda::for_each(device, as_box(counts.size()), Fill<unsigned>{counts, 0});
  fold_in_tables(device, BucketsOf<Source>{source, round.slice, buckets.shift},
                 Counting<unsigned>{}, {round.begin, round.end, {}, counts},
                 {counts, plan.bucket_counts});
  cuda::launch(device, starts_kernel<Input>, 1, kCountThreads, buckets);

  constexpr int kPairs = Sizes<Tally>::kScatterPairs;
  const int per_block = indices_for(kPairs, Source::kPerIndex) * plan.scatter_threads;
  cuda::launch(
      device, scatter_kernel<Source, kPairs>,
      {ceil_div(round.end - round.begin, per_block), plan.scatter_threads, plan.scatter_bytes},
      source, buckets, round.begin, round.end, round.slice);

  cuda::launch(device, buckets_kernel<Tally>,
               {plan.tables.count, Sizes<Tally>::kTableThreads, plan.tables.shared_bytes}, buckets,
               tally, outlet);
  merge_partials(device, tally, outlet);
}

}  // namespace tilework::detail::binning

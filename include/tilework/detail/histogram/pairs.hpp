// Sources of (bin, value) pairs. A source numbers its indices from 0, and provides:
//
//   Input, kPerIndex, size()
//   read(first, count, slice, bins, values)   on the CPU, fills two arrays from consecutive indices
//   read<M>(first, end, slice, consume)       on a GPU, passes `consume` batches of M pairs from
//                                             the indices `first + 32 k` that are below `end`
//
// All GPU threads call `consume` the same number of times, so it may contain a barrier.
#pragma once

#include <array>
#include <concepts>
#include <cstdint>
#include <type_traits>

#include "tilework/detail/histogram/tally.hpp"
#include "tilework/detail/loops/indexing.hpp"
#include "tilework/histogram/binned.hpp"

#ifndef __CUDACC_RTC__
#include "tilework/detail/loops/for_each_cpu.hpp"
#endif

namespace tilework::detail::binning {

/// The bin number of a pair that is discarded. The value of such a pair is unspecified.
inline constexpr std::uint32_t kDropped = 0xffffffff;

/// The stride between the indices that one GPU thread reads.
inline constexpr int kLaneStep = 32;

/// The range of bins that one pass over the input updates. Within it, bins are numbered from 0.
struct Slice {
  std::int64_t first;
  std::uint32_t size;

  TW_FN std::uint32_t locate(std::int64_t bin) const {
    const std::uint64_t offset = static_cast<std::uint64_t>(bin) - first;
    return offset < size ? static_cast<std::uint32_t>(offset) : kDropped;
  }
};

template <class Input, int M>
struct Batch {
  std::uint32_t bins[M];
  Uninitialized<Input, M> values;
};

/// Number of indices that a thread reads to fill a batch of `pairs` pairs.
TW_FN constexpr int indices_for(int pairs, int per_index) { return max(pairs / per_index, 1); }

/// Traits of a user function's result, which is a bin, a Binned, or a std::array of either.
template <class Result>
struct PairsIn {
  static constexpr int kCount = 0;
};

template <std::integral Int>
struct PairsIn<Int> {
  using Pair = Int;
  using Input = Nothing;
  static constexpr int kCount = 1;
};

template <class T>
struct PairsIn<Binned<T>> {
  using Pair = Binned<T>;
  using Input = T;
  static constexpr int kCount = 1;
};

template <class Pair, std::size_t Count>
  requires(PairsIn<Pair>::kCount == 1)
struct PairsIn<std::array<Pair, Count>> : PairsIn<Pair> {
  static constexpr int kCount = Count;
};

/// The source that calls a user's function at each index of a box.
template <int N, class Function>
class FunctionPairs {
  using Result = decltype(call_at(std::declval<const Function&>(), Index<N>{}));
  using Pair = typename PairsIn<Result>::Pair;

 public:
  using Input = typename PairsIn<Result>::Input;
  static constexpr int kPerIndex = PairsIn<Result>::kCount;

  FunctionPairs(const Box<N>& range, const Function& function)
      : range_(range), function_(function) {
    if (!range.empty()) lane_step_ = index_at(Box<N>{{}, range.shape()}, kLaneStep);
  }

  std::int64_t size() const { return range_.size(); }

#ifndef __CUDACC_RTC__
  void read(std::int64_t first, int count, Slice slice, std::uint32_t* __restrict bins,
            Input* __restrict values) const {
    cpu::vectorised([&] {
      const cpu::LocalCopy<Function> function = function_;
      const Slice local_slice = slice;
      Index<N> start = index_at(range_, first);
      for (int done = 0; done < count;) {
        const auto length =
            static_cast<int>(min<std::int64_t>(count - done, range_.end[N - 1] - start[N - 1]));
        std::uint32_t* row_bins = bins + done * kPerIndex;
        Input* row_values = values + done * kPerIndex;
        TW_DETAIL_INDEPENDENT
        for (std::int64_t k = 0; k < length; ++k) {
          // `result` is not const, because GCC would then keep it in memory.
          Result result = call_at(function, cpu::along(start, k));
          for (int p = 0; p < kPerIndex; ++p) {
            unpack(result, p, local_slice, row_bins[k * kPerIndex + p],
                   row_values[k * kPerIndex + p]);
          }
        }
        done += length;
        start[N - 1] += length;
        carry(start);
      }
    });
  }
#endif

#ifdef __CUDACC__
  template <int M, class Consume>
  __device__ void read(std::int64_t first, std::int64_t end, Slice slice,
                       const Consume& consume) const {
    Batch<Input, M> batch;
    const auto drop_all = [&] { each<M>([&]<int K>() { batch.bins[K] = kDropped; }); };
    if constexpr (kPerIndex <= M) {
      constexpr int kIndices = indices_for(M, kPerIndex);
      Index<N> index = index_at(range_, first);
      const auto take = [&]<int K>() {
        const Result result = call_at(function_, index);
        each<kPerIndex>([&]<int P>() {
          constexpr int kAt = K * kPerIndex + P;
          unpack(result, P, slice, batch.bins[kAt], batch.values[kAt]);
        });
        for (int axis = 0; axis < N; ++axis) index[axis] += N == 1 ? kLaneStep : lane_step_[axis];
        carry(index);
      };
      drop_all();
      if (first + (kIndices - 1) * kLaneStep < end) {
        // With no bounds test between the calls, all their loads are in flight together.
        each<kIndices>(take);
      } else {
        // Registers cannot be indexed at run time, so each new pair enters at the front of the
        // batch and the others shift up.
#pragma unroll 1
        for (; first < end; first += kLaneStep) {
          each<M - kPerIndex>([&]<int K>() {
            batch.bins[M - 1 - K] = batch.bins[M - 1 - K - kPerIndex];
            batch.values[M - 1 - K] = batch.values[M - 1 - K - kPerIndex];
          });
          take.template operator()<0>();
        }
      }
      consume(batch);
    } else {
      const Result result = call_at(function_, index_at(range_, min(first, end - 1)));
#pragma unroll 1
      for (int done = 0; done < kPerIndex; done += M) {
        drop_all();
        each<M>([&]<int K>() {
          if (first >= end || done + K >= kPerIndex) return;
          unpack(result, done + K, slice, batch.bins[K], batch.values[K]);
        });
        consume(batch);
      }
    }
  }
#endif

 private:
  TW_FN static void unpack(const Result& result, int which, Slice slice, std::uint32_t& bin,
                           Input& value) {
    // std::array's accessors would need an extra nvcc flag in device code.
    const Pair& pair = reinterpret_cast<const Pair*>(&result)[which];
    if constexpr (std::is_integral_v<Pair>) {
      bin = slice.locate(static_cast<std::int64_t>(pair));
    } else {
      bin = slice.locate(pair.bin);
      value = pair.value;
    }
  }

  TW_FN void carry(Index<N>& index) const {
    for (int axis = N - 1; axis > 0; --axis) {
      const bool is_past = index[axis] >= range_.end[axis];
      index[axis] -= is_past ? range_.end[axis] - range_.begin[axis] : 0;
      index[axis - 1] += is_past ? 1 : 0;
    }
  }

  Box<N> range_;
  Index<N> lane_step_;
  Function function_;
};

/// A unit of work: the pairs from indices `begin` up to `end` that fall in `bins`, whose first
/// element is bin number `first_bin`.
template <class Total>
struct Segment {
  std::int64_t begin;
  std::int64_t end;
  std::int64_t first_bin;
  View<Total, 1> bins;

  /// Valid only once the segment has been split to the size that the plan allows.
  TW_FN Slice slice() const { return {first_bin, static_cast<std::uint32_t>(bins.shape(0))}; }
};

}  // namespace tilework::detail::binning

// Reduces the values of a warp's lanes, or of a block's threads.
#pragma once

#include <cstring>

#include "tilework/detail/core/arithmetic.hpp"
#include "tilework/detail/core/block.cuh"

namespace tilework::detail::cuda {

template <class T>
__device__ T shuffle_down(T value, int lanes) {
  constexpr int kWords = ceil_div<int>(sizeof(T), 4);
  unsigned words[kWords] = {};
  memcpy(words, &value, sizeof(T));
#pragma unroll
  for (unsigned& word : words) word = __shfl_down_sync(kAllLanes, word, lanes);
  memcpy(static_cast<void*>(&value), words, sizeof(T));
  return value;
}

/// Reduces each group of `lanes` consecutive lanes into its first lane. `lanes` is a power of two.
template <class Fold, class T>
__device__ T fold_lanes(const Fold& fold, T value, int lanes) {
  for (int apart = lanes / 2; apart > 0; apart /= 2) {
    value = fold.combine(value, shuffle_down(value, apart));
  }
  return value;
}

/// Reduces one value from each thread of the block into `*result`. After a barrier, it reuses the
/// block's dynamic shared memory, which must have at least fold_bytes().
template <int Threads, class Fold, class T>
__device__ void fold_block(const Fold& fold, T value, T* result) {
  T* warps = reinterpret_cast<T*>(shared_memory());
  value = fold_lanes(fold, value, kWarp);
  __syncthreads();
  if (threadIdx.x % kWarp == 0) warps[threadIdx.x / kWarp] = value;
  __syncthreads();
  if (threadIdx.x != 0) return;
  for (int warp = 1; warp < Threads / kWarp; ++warp) value = fold.combine(value, warps[warp]);
  *result = value;
}

template <class T>
constexpr int fold_bytes(int threads) {
  return threads / kWarp * static_cast<int>(sizeof(T));
}

}  // namespace tilework::detail::cuda

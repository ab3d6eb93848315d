// GPU building blocks for sparse grids. Each thread handles four consecutive cells along x, so that
// floats move in 16-byte loads and stores.
#pragma once

#include <cstring>

#include "tilework/detail/loops/fold_block.cuh"
#include "tilework/detail/sparse/layout.hpp"

namespace tilework::detail::sparse::gpu {

inline constexpr int kFour = 4;
inline constexpr int kThreads = 256;

/// Loads and stores `Count` consecutive cells with the widest vector type that their alignment
/// allows. The first slot must be a multiple of `Count`.
template <class T, int Count>
struct Run {
  static constexpr int kBytes = Count * sizeof(T);
  using Unit = std::conditional_t<
      kBytes % 16 == 0, uint4,
      std::conditional_t<kBytes % 8 == 0, uint2,
                         std::conditional_t<kBytes % 4 == 0, unsigned, unsigned char>>>;
  static constexpr int kUnits = kBytes / int{sizeof(Unit)};

  __device__ __forceinline__ static void load(T* to, const T* from) {
    Unit units[kUnits];
#pragma unroll
    for (int k = 0; k < kUnits; ++k) units[k] = reinterpret_cast<const Unit*>(from)[k];
    memcpy(static_cast<void*>(to), units, kBytes);
  }

  __device__ __forceinline__ static void store(T* to, const T* from) {
    Unit units[kUnits];
    memcpy(units, from, kBytes);
#pragma unroll
    for (int k = 0; k < kUnits; ++k) reinterpret_cast<Unit*>(to)[k] = units[k];
  }
};

/// Returns the bits of `Count` consecutive slots. `Count` is at most 8, and `slot` is a multiple of
/// it.
template <int Count>
__device__ __forceinline__ unsigned bits_at(const Word* bits, std::int64_t slot) {
  return reinterpret_cast<const std::uint8_t*>(bits)[slot >> 3] >> (slot & 7) & ((1U << Count) - 1);
}

}  // namespace tilework::detail::sparse::gpu

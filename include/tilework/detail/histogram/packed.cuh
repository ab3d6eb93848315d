// Represents values of any type as whole words, for shared-memory atomics and warp shuffles.
#pragma once

#include <cstring>

#include "tilework/detail/core/arithmetic.hpp"
#include "tilework/detail/core/block.cuh"
#include "tilework/loops/values.hpp"

namespace tilework::detail::binning {

using cuda::kAllLanes;
using cuda::kWarp;

/// An optimiser barrier for a shared-memory address. The compiler keeps the result in a register
/// instead of recomputing it at each use.
template <class T>
__device__ T* keep_in_register(T* pointer) {
  auto address = static_cast<unsigned>(__cvta_generic_to_shared(pointer));
  asm("" : "+r"(address));
  return static_cast<T*>(__cvta_shared_to_generic(address));
}

/// M consecutive values, aligned for vector loads and stores.
template <class T, int M>
struct alignas(min<int>(sizeof(T) * M & -(sizeof(T) * M), 16)) Several {
  T items[M];
};

/// The bytes of a T, padded and aligned so that few loads or stores move them.
template <class T>
struct Packed {
  static constexpr int kBytes = sizeof(T) <= 4    ? 4
                                : sizeof(T) <= 8  ? 8
                                : sizeof(T) <= 16 ? 16
                                                  : round_up<int>(sizeof(T), 8);
  static constexpr int kWords = kBytes / 4;

  alignas(min(kBytes & -kBytes, 16)) unsigned words[kWords];

  __device__ static Packed of(const T& value) {
    Packed packed{};
    memcpy(packed.words, &value, sizeof(T));
    return packed;
  }

  __device__ T value() const {
    Uninitialized<T, 1> value;
    memcpy(static_cast<void*>(&value[0]), words, sizeof(T));
    return value[0];
  }

  __device__ bool is(const Packed& other) const {
    unsigned difference = 0;
    for (int k = 0; k < kWords; ++k) difference |= words[k] ^ other.words[k];
    return difference == 0;
  }

  __device__ Packed from_lane(int lane) const {
    Packed shuffled;
    for (int k = 0; k < kWords; ++k) shuffled.words[k] = __shfl_sync(kAllLanes, words[k], lane);
    return shuffled;
  }
};

#if defined(__CUDA_ARCH__) && __CUDA_ARCH__ >= 900 && \
    __CUDACC_VER_MAJOR__ * 100 + __CUDACC_VER_MINOR__ >= 1203
inline constexpr int kWidestExchange = 16;
#else
inline constexpr int kWidestExchange = 8;
#endif

/// Exchanges a value with a slot in shared memory. The exchange is atomic for up to kWidestExchange
/// bytes. A larger value takes several exchanges, and is not atomic as a whole.
template <class T>
__device__ Packed<T> exchange_shared(Packed<T>* slot, Packed<T> value) {
  if constexpr (sizeof(value) == 4) {
    value.words[0] = atomicExch(slot->words, value.words[0]);
  } else {
    constexpr int kDoubleWords = sizeof(value) / 8;
    auto* shared = reinterpret_cast<unsigned long long*>(slot);
    unsigned long long double_words[kDoubleWords];
    memcpy(double_words, &value, sizeof(value));
    if constexpr (kDoubleWords % 2 == 0 && kWidestExchange == 16) {
#pragma unroll
      for (int k = 0; k < kDoubleWords; k += 2) {
        asm volatile(
            "{ .reg .b128 v; mov.b128 v, {%0, %1}; atom.shared.exch.b128 v, [%2], v;"
            " mov.b128 {%0, %1}, v; }"
            : "+l"(double_words[k]), "+l"(double_words[k + 1])
            : "r"(static_cast<unsigned>(__cvta_generic_to_shared(shared + k)))
            : "memory");
      }
    } else {
#pragma unroll
      for (int k = 0; k < kDoubleWords; ++k)
        double_words[k] = atomicExch(shared + k, double_words[k]);
    }
    memcpy(&value, double_words, sizeof(value));
  }
  return value;
}

}  // namespace tilework::detail::binning

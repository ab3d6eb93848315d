// What device code needs to know about its thread block. Nothing here is public.
#pragma once

namespace tilework::detail::cuda {

inline constexpr int kWarp = 32;
inline constexpr unsigned kAllLanes = 0xffffffffU;

/// The block's dynamic shared memory.
__device__ inline unsigned char* shared_memory() {
  alignas(128) extern __shared__ unsigned char dynamic_shared[];
  return dynamic_shared;
}

}  // namespace tilework::detail::cuda

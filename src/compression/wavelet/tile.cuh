// The wavelet transform of one block by 1024 threads, in a tile of fast memory.
//
// Each thread lifts a whole line of up to 32 entries in its registers. In a cube, each warp
// transforms one plane along y and x. After one barrier, the threads transform the lines along z.
#pragma once

#include <cstdint>

#include "compression/wavelet/persistent.cuh"
#include "tilework/detail/loops/plane_loader.cuh"

namespace tilework::detail::wavelet::gpu {

#include "compression/wavelet/lines-inl.hpp"

using Side = RegisterLine<float, kSide>;

template <class Stride>
__device__ TW_INLINE Side load_side(const float* next, Stride stride) {
  Side side;
#pragma unroll
  for (int k = 0; k < kSide; ++k, next += stride) side.set(k, *next);
  return side;
}

template <class Stride>
__device__ TW_INLINE void store_side(const Side& side, float* next, Stride stride) {
#pragma unroll
  for (int k = 0; k < kSide; ++k, next += stride) *next = side.get(k);
}

template <Direction Way>
__device__ TW_INLINE Side transformed(const Side& side) {
  Side result;
  transform_side<Way>(side, result);
  return result;
}

/// Moves 16 aligned bytes in one instruction.
template <class Part>
__device__ TW_INLINE void load_four(const float* first, Part* parts) {
  const float4 four = *reinterpret_cast<const float4*>(first);
  memcpy(parts, &four, sizeof(four));
}

__device__ TW_INLINE void store_four(const float* values, float* first) {
  *reinterpret_cast<float4*>(first) = {values[0], values[1], values[2], values[3]};
}

/// Starts an asynchronous copy of the warp's plane of the cube at `first` to shared memory.
__device__ TW_INLINE void fetch_plane(const float* first, const Index<3>& strides, float* plane) {
  const auto bytes = reinterpret_cast<std::intptr_t>(first) | 4 * (strides[0] | strides[1]);
  if (strides[2] == 1 && bytes % 16 == 0) {
    const Triple at{warp(), lane() / 8, lane() % 8 * 4};
    const float* from = first + offset_of(strides, at);
#pragma unroll
    for (int y = 0; y < kSide; y += 4, from += 4 * strides[1]) {
      cuda::copy_async<4>(plane + at.y * kRowPitch + at.x, y * kRowPitch, from);
    }
  } else {
    const float* from = first + offset_of(strides, {warp(), 0, lane()});
    plane += lane();
#pragma unroll 8
    for (int y = 0; y < kSide; ++y, from += strides[1])
      cuda::copy_async<1>(plane, y * kRowPitch, from);
  }
  cuda::commit_copies();
}

/// A 32x32x32 block in the tile. Its rows are padded to avoid bank conflicts, both when reading
/// columns and when reading four floats from each row.
struct Cube {
  /// Returns the tile offset of the block's value `number`, counted in C order.
  __device__ static int slot(unsigned number) {
    return static_cast<int>(number + (kRowPitch - kSide) * (number / kSide));
  }

  /// Takes the transformed line along y at (warp, lane), transforms along x, and returns the line
  /// along z at (warp, lane). All earlier accesses to the warp's plane must have finished.
  template <Direction Way>
  __device__ TW_INLINE static Side from_y_to_z(Side side, float* tile) {
    float* plane = tile + warp() * kPlanePitch;
    store_side(side, plane + lane(), kRowPitch);
    __syncwarp();
    float* row = plane + lane() * kRowPitch;
#pragma unroll
    for (int x = 0; x < kSide; x += 4) load_four(row + x, side.entries + x);
    side = transformed<Way>(side);
#pragma unroll
    for (int x = 0; x < kSide; x += 4) store_four(side.entries + x, row + x);
    __syncthreads();
    return load_side(tile + slot(thread()), kPlanePitch);
  }
};

}  // namespace tilework::detail::wavelet::gpu

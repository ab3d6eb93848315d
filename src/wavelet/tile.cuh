// The transform of one block by the 1024 threads of a thread block, in a tile of fast memory.
//
// In a cube, a thread lifts a whole line in its registers. A warp takes a plane along y and x, and
// after one barrier the lines along z. Any other block is lifted where it lies in the tile, a level
// at a time, by as many threads to a line as there are to spare.
#pragma once

#include <cstdint>

#include "core/cuda_runtime.hpp"
#include "tilework/core/launch.cuh"
#include "wavelet/transform.hpp"

namespace tilework::detail::wavelet::gpu {

#include "wavelet/lines-inl.hpp"

inline constexpr int kThreads = kSide * kSide;
inline constexpr int kRowPitch = kSide + 4;
inline constexpr int kPlanePitch = kSide * kRowPitch;
inline constexpr int kTileFloats = kSide * kPlanePitch;

/// The start of shared memory is left to the kernel.
inline constexpr int kSpareBytes = 6 << 10;


__device__ inline int thread() { return static_cast<int>(threadIdx.x % kThreads); }
__device__ inline int lane() { return thread() % cuda::kWarp; }
__device__ inline int warp() { return thread() / cuda::kWarp; }

/// A tile for each thread block of a kernel whose blocks stay and take turns. It is in shared
/// memory where the card has enough, and otherwise in scratch that mostly stays in the L2 cache.
class Tiles {
 public:
    Tiles(const Device& device, std::int64_t turns)
      : blocks_{min(turns, cuda::multiprocessors(device)), kThreads,
                kSpareBytes + kTileFloats * sizeof(float)} {
    if (blocks_.shared_bytes <= most_tile_bytes(device)) return;
    blocks_.shared_bytes = kSpareBytes;
    scratch_ = Array<float, 1>::uninitialized(device, {blocks_.count * kTileFloats});
  }

  /// Both kernels take the scratch first, and pass it to own_tile.
  template <class Kernel, class... Arguments>
  void launch(const Device& device, Kernel with_shared, Kernel with_scratch,
              const Arguments&... arguments) {
    cuda::launch(device, scratch_.empty() ? with_shared : with_scratch, blocks_, scratch_.data(),
                 arguments...);
  }

 private:
  cuda::Blocks blocks_;
  Array<float, 1> scratch_;
};

template <bool IsShared>
__device__ float* own_tile(float* scratch) {
  return IsShared ? reinterpret_cast<float*>(cuda::shared_memory() + kSpareBytes)
                  : scratch + std::int64_t{blockIdx.x} * kTileFloats;
}

/// Starts to bring a block into the L2 cache, while the one before it is worked on.
template <class T>
__device__ void prefetch(const View<T, 3>& volume, const Block& block) {
  if (volume.stride(2) != 1) return;
  constexpr int kPiece = 128 / sizeof(T);
    const auto fetch = [&](const Triple& at) {
    asm volatile("prefetch.global.L2 [%0];" ::"l"(&volume(block.begin) + offset_of(volume, at)));
  };
  if (block.shape.is_cube()) {
    for (int x = 0; x < kSide; x += kPiece) fetch({warp(), lane(), x});
    return;
  }
  const int pieces = ceil_div(block.shape.x, kPiece);
  for (int k = thread(); k < block.shape.z * block.shape.y * pieces; k += kThreads) {
    const int row = k / pieces;
    fetch({row / block.shape.y, row % block.shape.y, k % pieces * kPiece});
  }
}

using Side = RegisterLine<float, kSide>;

template <class Stride>
__device__ TW_INLINE Side load_side(const float* first, Stride stride) {
  Side side;
#pragma unroll
  for (int k = 0; k < kSide; ++k) side.set(k, first[k * stride]);
  return side;
}

template <class Stride>
__device__ TW_INLINE void store_side(const Side& side, float* first, Stride stride) {
#pragma unroll
  for (int k = 0; k < kSide; ++k) first[k * stride] = side.get(k);
}

/// Moves four neighbours of a tile in one instruction.
template <class Word>
__device__ TW_INLINE void load_four(const float* first, Word* words) {
  const float4 four = *reinterpret_cast<const float4*>(first);
  memcpy(words, &four, sizeof(four));
}

__device__ TW_INLINE void store_four(const float* values, float* first) {
  *reinterpret_cast<float4*>(first) = {values[0], values[1], values[2], values[3]};
}

/// A block of 32x32x32. The padding of its rows suits both columns and four floats of each row.
struct Cube {
  __device__ static constexpr int size() { return kCubeSize; }

  /// Where the block's value `number`, in C order, is in the tile.
  __device__ static int slot(int number) { return number + (kRowPitch - kSide) * (number / kSide); }

  __device__ static Triple position(int number) {
    return {number / kThreads, number / kSide % kSide, number % kSide};
  }

  /// Takes the line along y at (warp, lane), and returns the one along z at (warp, lane). All that
  /// used the warp's plane of the tile before must have finished.
  template <Direction Way>
  __device__ TW_INLINE static Side transform(Side side, float* tile) {
    float* plane = tile + warp() * kPlanePitch;
    Side result;
    transform_side<Way>(side, result);
    store_side(result, plane + lane(), kRowPitch);
    __syncwarp();
    float* row = plane + lane() * kRowPitch;
#pragma unroll
    for (int x = 0; x < kSide; x += 4) load_four(row + x, side.entries + x);
    transform_side<Way>(side, result);
#pragma unroll
    for (int x = 0; x < kSide; x += 4) store_four(result.entries + x, row + x);
    __syncthreads();
    transform_side<Way>(load_side(tile + slot(thread()), kPlanePitch), result);
    return result;
  }

  /// In the tile, after a barrier. Each thread then has the values `thread() + k * kThreads`,
  /// and needs another barrier for the rest.
  template <Direction Way>
  __device__ TW_INLINE static void transform(float* tile) {
    const Side side = load_side(tile + warp() * kPlanePitch + lane(), kRowPitch);
    store_side(transform<Way>(side, tile), tile + slot(thread()), kPlanePitch);
  }
};

/// A block of any shape, with Cube's members. Coefficients stay where they are lifted.
class AnyBlock {
 public:
  __device__ explicit AnyBlock(const Triple& shape)
      : shape_(shape), per_row_(reciprocal(shape.x)), per_plane_(reciprocal(shape.y)) {}

  
  __device__ int size() const { return shape_.size(); }
  __device__ static int slot(int number) { return number + (number >> 5); }

  __device__ Triple position(int number) const {
    const int row = divide(number, per_row_);
    const int z = divide(row, per_plane_);
    return {z, row - z * shape_.y, number - row * shape_.x};
  }

  template <Direction Way>
  __device__ void transform(float* tile) const {
#pragma unroll 1
    for (int turn = 0; turn < 3; ++turn) {
      const int length = turn == 0 ? shape_.y : turn == 1 ? shape_.x : shape_.z;
      const int stride = turn == 0 ? shape_.x : turn == 1 ? 1 : shape_.y * shape_.x;
      if (length > 1) transform_axis<Way>(tile, length, stride);
    }
  }

 private:
  struct Line {
    using Entry = float;
    float* tile;
    int first;
    int stride;

    __device__ float get(int position) const { return tile[slot(first + position * stride)]; }
    __device__ void set(int position, float entry) const {
      tile[slot(first + position * stride)] = entry;
    }
  };

  // Exact while both numbers are at most 2^15.
  __device__ static unsigned reciprocal(int divisor) { return ceil_div(1U << 30, divisor); }
  __device__ static int divide(int number, unsigned reciprocal) {
    return static_cast<int>(__umulhi(4U * number, reciprocal));
  }

  template <Direction Way>
  __device__ void transform_axis(float* tile, int length, int stride) const {
    const int lines = size() / length;
    const int sharers = clamp(kThreads / lines, 1, ceil_div(length, 8));
    // Neighbouring threads take neighbouring memory.
    const int at_once = kThreads / sharers;
    const int own = stride == 1 ? thread() / sharers : thread() % at_once;
    const int share = stride == 1 ? thread() % sharers : thread() / at_once;
    for (int line = own; line - own < lines; line += kThreads) {
      const int first = line / stride * stride * length + line % stride;
      for (int turn = 0; turn < count_levels(length); ++turn) {
        const Level level = level_of<Way>(length, turn);
        const int each = round_up(max(ceil_div(level.length, sharers), 8), 2);
        const int begin = share * each;
        const bool has_work = line < lines && share < sharers && begin < level.length;
        Stretch<Way, Line> stretch;
        if (has_work) {
          stretch.start({tile, first, stride << level.shift}, level.length, begin,
                        min(begin + each, level.length));
        }
        if (each < level.length) __syncthreads();
        if (has_work) stretch.run();
        if (sharers > 1) __syncthreads();
      }
    }
    __syncthreads();
  }

  Triple shape_;
  unsigned per_row_;
  unsigned per_plane_;
};

/// Calls `use(number, read(position))` for the thread's values of a block, with several reads in
/// flight at once.
template <class Layout, class Read, class Use>
__device__ TW_INLINE void each_value(const Layout& layout, const Read& read, const Use& use) {
  constexpr int kBatch = 8;
  for (int first = 0; first < layout.size(); first += kBatch * kThreads) {
    decltype(read(Triple{})) values[kBatch] = {};
#pragma unroll
    for (int k = 0; k < kBatch; ++k) {
      const int number = (first + k * kThreads) | thread();
      if (number < layout.size()) values[k] = read(layout.position(number));
    }
#pragma unroll
    for (int k = 0; k < kBatch; ++k) {
      const int number = (first + k * kThreads) | thread();
      if (number < layout.size()) use(number, values[k]);
    }
  }
}

}  // namespace tilework::detail::wavelet::gpu

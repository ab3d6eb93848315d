// The transform of one block by the 1024 threads of a thread block, in a tile of fast memory.
//
// A thread lifts a whole line of up to 32 in its registers. In a cube, a warp takes a plane along y
// and x, and after one barrier the lines along z. Longer lines, which thin blocks have, are shared
// between threads a level at a time, until 32 lows are left.
#pragma once

#include <cstdint>
#include <type_traits>

#include "wavelet/turns.cuh"

namespace tilework::detail::wavelet::gpu {

#include "wavelet/lines-inl.hpp"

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

struct Unchanged {
  __device__ float operator()(float entry) const { return entry; }
};

/// A block of 32x32x32. The padding of its rows suits both columns and four floats of each row.
struct Cube {
  __device__ explicit Cube(const Triple& /*shape*/) {}

  __device__ static constexpr int size() { return kCubeSize; }

  /// Where the block's value `number`, in C order, is in the tile.
  __device__ static int slot(unsigned number) {
    return static_cast<int>(number + (kRowPitch - kSide) * (number / kSide));
  }

  __device__ static Triple position(int number) {
    return {number >> 10, number >> 5 & (kSide - 1), number & (kSide - 1)};
  }

  /// Takes the transformed line along y at (warp, lane), transforms along x, and returns the line
  /// along z at (warp, lane). All that used the warp's plane before must have finished.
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

  /// In the tile, after a barrier. Each thread then has its own values, `thread() + k * kThreads`,
  /// and needs another barrier for the rest. Each result has been through `finish`.
  template <Direction Way, class Finish = Unchanged>
  __device__ TW_INLINE static void transform(float* tile, const Finish& finish = {}) {
    Side side = transformed<Way>(load_side(tile + warp() * kPlanePitch + lane(), kRowPitch));
    side = transformed<Way>(from_y_to_z<Way>(side, tile));
#pragma unroll
    for (float& entry : side.entries) entry = finish(entry);
    store_side(side, tile + slot(thread()), kPlanePitch);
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

  template <Direction Way, class Finish = Unchanged>
  __device__ TW_INLINE void transform(float* tile, const Finish& finish = {}) const {
#pragma unroll 1
    for (int turn = 0; turn < 3; ++turn) {
      const int length = turn == 0 ? shape_.y : turn == 1 ? shape_.x : shape_.z;
      const int stride = turn == 0 ? shape_.x : turn == 1 ? 1 : shape_.y * shape_.x;
      if (length == 1) continue;
      const Axis axis{tile, size() / length, length, stride, max(count_levels(length) - 5, 0)};
      if (Way == Direction::forward) axis.long_levels<Way>();
      axis.short_levels<Way>();
      if (Way == Direction::inverse) axis.long_levels<Way>();
    }
    if constexpr (!std::is_same_v<Finish, Unchanged>) {
#pragma unroll 4
      for (int at = slot(thread()); at < slot(size()); at += slot(kThreads)) {
        tile[at] = finish(tile[at]);
      }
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

  // Both members end with a barrier.
  struct Axis {
    float* tile;
    int lines;
    int length;
    int stride;
    int long_count;  // The levels of more than 32 entries.

    __device__ Line line(int number, int shift) const {
      return {tile, number / stride * stride * length + number % stride, stride << shift};
    }

    template <Direction Way>
    __device__ TW_INLINE void short_levels() const {
      const int left = level_length(length, long_count);
      for (int number = thread(); number < lines; number += kThreads) {
        const Line own = line(number, long_count);
        if (left <= 4) {
          transform_short<Way, 4>(own, left);
        } else if (left <= 12) {
          transform_short<Way, 12>(own, left);
        } else {
          transform_short<Way, kSide>(own, left);
        }
      }
      __syncthreads();
    }

    template <Direction Way>
    __device__ TW_INLINE void long_levels() const {
      if (long_count == 0) return;
      // Neighbouring threads take neighbouring memory.
      const int sharers = kThreads / lines;
      const int own = stride == 1 ? thread() / sharers : thread() % lines;
      const int share = stride == 1 ? thread() % sharers : thread() / lines;
      const Line whole = line(own, 0);
      for (int turn = 0; turn < long_count; ++turn) {
        const int shift = level_in_turn<Way>(turn, long_count);
        const int entries = level_length(length, shift);
        const int each = round_up(max(ceil_div(entries, sharers), 8), 2);
        const int begin = share * each;
        const bool has_work = own < lines && begin < entries;
        Stretch<Way, Line> stretch;
        if (has_work) {
          stretch.start({tile, whole.first, stride << shift}, entries, begin,
                        min(begin + each, entries));
        }
        __syncthreads();
        if (has_work) stretch.run();
        __syncthreads();
      }
    }
  };

  // Exact while both numbers are at most 2^15.
  __device__ static unsigned reciprocal(int divisor) { return ceil_div(1U << 30, divisor); }
  __device__ static int divide(int number, unsigned reciprocal) {
    return static_cast<int>(__umulhi(4U * number, reciprocal));
  }

  Triple shape_;
  unsigned per_row_;
  unsigned per_plane_;
};

/// The values that are in flight at once, for each thread.
inline constexpr int kBatch = 8;

/// Calls `use(k, cell, read(position))` for each of the thread's own values, and its cell of the
/// tile. Its number is `thread() + k * kThreads`.
template <class Read, class Use>
__device__ TW_INLINE void each_own(const AnyBlock& layout, float* tile, const Read& read,
                                   const Use& use) {
  const int count = ceil_div(layout.size() - thread(), kThreads);
  float* cells = tile + AnyBlock::slot(thread());
#pragma unroll 1
  for (int first = 0; first < count; first += kBatch) {
    decltype(read(Triple{})) values[kBatch];
#pragma unroll
    for (int k = 0; k < kBatch; ++k) {
      values[k] = read(layout.position(thread() + min(first + k, count - 1) * kThreads));
    }
#pragma unroll
    for (int k = 0; k < kBatch; ++k) {
      if (first + k < count)
        use(first + k, cells[(first + k) * AnyBlock::slot(kThreads)], values[k]);
    }
  }
}

/// The same for the values of a block in global memory, which nothing writes meanwhile.
template <class T, class Use>
__device__ TW_INLINE void each_own(const AnyBlock& layout, float* tile, const T* first,
                                   const Index<3>& strides, const Use& use) {
  each_own(
      layout, tile, [&](const Triple& at) { return __ldg(first + offset_of(strides, at)); }, use);
}

template <class T, class Use>
__device__ TW_INLINE void each_own(Cube /*layout*/, float* tile, const T* first,
                                   const Index<3>& strides, const Use& use) {
  constexpr int kInFlight = 64 / sizeof(T);
  const T* next = first + offset_of(strides, {0, warp(), lane()});
  float* cells = tile + Cube::slot(thread());
#pragma unroll 1
  for (int z = 0; z < kSide; z += kInFlight) {
    T values[kInFlight];
#pragma unroll
    for (int k = 0; k < kInFlight; ++k, next += strides[0]) values[k] = __ldg(next);
#pragma unroll
    for (int k = 0; k < kInFlight; ++k) use(z + k, cells[(z + k) * kPlanePitch], values[k]);
  }
}

}  // namespace tilework::detail::wavelet::gpu

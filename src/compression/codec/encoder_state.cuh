// The state and the helper functions that the GPU encoder's steps share.
#pragma once

#include "compression/codec/layout.cuh"
#include "compression/codec/segment.hpp"
#include "compression/codec/sequence.cuh"

namespace tilework::detail::codec::gpu {

/// The encoder's work item, which describes one block.
template <class T>
struct EncoderTask {
  Triple shape;
  unsigned number;
  std::int64_t first;  // Array offset of the block's first value.
  Layout layout;
  Word* words;
  T background;
};

template <class T, bool IsShared>
struct EncoderState {
  /// State common to all the threads. It is in shared memory to save registers.
  struct State {
    Encoding<T> job;
    Orders::Tables orders;
    float* scratch;
    const EncoderTask<T>* task;  // The next work item follows this one in memory.
    Plan<T> plan;
    Course<T> course;
    T flat_error;
    bool has_values;  // Whether the tile still holds the values that the survey loaded.
    float first_coefficient;
    int is_fetched[cuda::kWarp];  // Whether each warp has started copying its next plane.
    TransformModel<T> model;
    LatticeRounding lattice;
    Fit fit;
  };

  __device__ static State& state() { return kernel_state<State>(); }
  __device__ static const Plan<T>& plan() { return state().plan; }

  __device__ static const EncoderTask<T>& task() {
    const EncoderTask<T>* item = state().task;
    __builtin_assume(__isShared(item));
    return *item;
  }

  __device__ static const Course<T>& course() { return state().course; }
  __device__ static Word* words() { return in_global(task().words) + course().at; }
  __device__ static const Layout& block_layout() { return task().layout; }
  __device__ static float* tile() { return tile_of<IsShared>(state().scratch); }
  __device__ static const Encoding<T>& job() { return state().job; }
  __device__ static bool has_masks() { return plan().survey.specials != 0; }
  __device__ static bool is_masked(int number) {
    return has_masks() && has_bit(exchange().masked, number);
  }

  template <class Use>
  __device__ TW_INLINE static void each_value(const Layout& layout, const Use& use) {
    const Numbers<T> numbers = job().values;
    layout.each_value(numbers, use);
  }

  // Returns a mask of the cells in the thread's C-order group that have any of `bits` set.
  __device__ TW_INLINE static Word cells_with(const Layout& layout, Word bits) {
    const float* cells = tile() + layout.slot(thread() * kGroup);
    Word found = 0;
#pragma unroll 4
    for (int k = 0; k < min(layout.size() - thread() * kGroup, kGroup); ++k) {
      found |= Word{(bits_of(cells[k]) & bits) != 0} << k;
    }
    return found;
  }

  static constexpr int kInFlight = 64 / sizeof(T);

  // Loads the thread's line along z from a cube whose values need no conversion.
  struct ValuesAlongZ {
    const T* next;
    std::int64_t stride;

    __device__ explicit ValuesAlongZ(const EncoderTask<T>& item)
        : next(static_cast<const T*>(job().values.data) + item.first +
               offset_of(job().values.strides, {0, warp(), lane()})),
          stride(job().values.strides[0]) {}

    __device__ TW_INLINE void load(T (&values)[kInFlight]) {
#pragma unroll
      for (int k = 0; k < kInFlight; ++k, next += stride) values[k] = __ldg(next);
    }
  };

  /// Cubes of floats are copied asynchronously into the tile, if possible while the previous block
  /// is being finished. Each warp copies one plane.
  static constexpr bool kFetches = IsShared && std::is_same_v<T, float>;

  __device__ TW_INLINE static void fetch(const EncoderTask<T>& cube) {
    if constexpr (kFetches) {
      wavelet::gpu::fetch_plane(static_cast<const T*>(job().values.data) + cube.first,
                                job().values.strides, tile() + warp() * kPlanePitch);
    }
  }

  /// Waits for the warp's copy, clears its flag, and returns whether its plane had been prefetched.
  __device__ TW_INLINE static bool drop_fetched() {
    if (!kFetches) return false;
    cuda::await_copies<0>();
    return __shfl_sync(cuda::kAllLanes,
                       lane() == 0 && atomicExch(&state().is_fetched[warp()], 0) != 0, 0) != 0;
  }
};

}  // namespace tilework::detail::codec::gpu

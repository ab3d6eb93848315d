// Loads a stencil's pointwise inputs and stores its results, on a GPU.
#pragma once

#include <cstring>

#include "tilework/detail/loops/tile_origin.cuh"

namespace tilework::detail::cuda {

/// An optimisation barrier. It returns `value` unchanged, but stops the compiler from sinking the
/// computation of the value into a branch that uses it.
template <class T>
__device__ __forceinline__ T computed_here(T value) {
  if constexpr (std::is_same_v<T, double>) {
    asm volatile("" : "+d"(value));
  } else {
    unsigned words[ceil_div<int>(sizeof(T), 4)] = {};
    memcpy(words, &value, sizeof(T));
#pragma unroll
    for (unsigned& word : words) asm volatile("" : "+r"(word));
    memcpy(static_cast<void*>(&value), words, sizeof(T));
  }
  return value;
}

/// Loads a cell that no other thread reads. It bypasses L1, where a store to the same cell would
/// have to wait for the line.
template <class T>
__device__ __forceinline__ T load_once(const T* cell) {
  if constexpr (std::is_floating_point_v<T> && sizeof(T) <= 8) {
    return __ldcg(cell);
  } else {
    return *cell;
  }
}

/// A thread's write cursor in each of the first `Outputs` outputs.
template <class Pass, int Outputs>
class Writer {
 public:
  __device__ Writer(const Pass& pass, const Index<3>& cell) : pass_(pass) {
    each<Outputs>([&]<int J>() { cursors_[J] = detail::get<J>(pass.targets).at(cell); });
  }

  __device__ __forceinline__ void move(int axis, int cells = 1) {
    each<Outputs>([&]<int J>() {
      cursors_[J] = cursor<J>() + detail::get<J>(pass_.targets).strides[axis] * cells;
    });
  }

  __device__ __forceinline__ void store(const typename Pass::Results& results) const {
    each<Outputs>([&]<int J>() { *cursor<J>() = detail::get<J>(results); });
  }

  __device__ __forceinline__ void store_if(bool wanted,
                                           const typename Pass::Results& results) const {
    each<Outputs>([&]<int J>() {
      const auto value = computed_here(detail::get<J>(results));
      if (wanted) *cursor<J>() = value;
    });
  }

 private:
  template <int J>
  __device__ auto* cursor() const {
    return static_cast<typename Pass::template OutputType<J>*>(cursors_[J]);
  }

  const Pass& pass_;
  void* cursors_[max(Outputs, 1)] = {};
};

}  // namespace tilework::detail::cuda

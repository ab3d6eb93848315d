// A pointwise input of the 2.5-D blocked kernel (stencil_march.cuh) in a single sweep. It goes from
// global memory straight to registers, which leaves shared memory to the windows. As soon as a cell
// has been used, its register starts to load the same cell of the next plane.
#pragma once

#include "tilework/detail/loops/writer.cuh"

namespace tilework::detail::cuda {

template <class Pass, class Tuning, int K>
class MarchPointwise {
  using T = typename Pass::template InputType<K>;

 public:
  static constexpr int kSharedBytes = 0;

  /// (y, x) is this thread's first cell within the tile.
  __device__ MarchPointwise(const Pass& pass, unsigned char* /*memory*/,
                            const TileGeometry& geometry, const Rectangle& written, int y, int x)
      : source_(detail::get<K>(pass.sources)) {
    // The rule also runs on cells that are not written, and it may use a value as an address. Those
    // read the nearest written cell, which also spares each load a branch.
    const Index<3>& corner = geometry.corner;
    next_ = first_ = source_.at({corner[0], corner[1] + clamp(y, written.top, written.bottom - 1),
                                 corner[2] + clamp(x, written.left, written.right - 1)});
#pragma unroll
    for (int row = 0; row < Tuning::kRows; ++row) reload(row, moves_down(written, y + row));
  }

  /// Whether the row after `row` of the tile reads another row of the array than `row` does.
  __device__ static bool moves_down(const Rectangle& written, int row) {
    return written.top <= row && row + 1 < written.bottom;
  }

  /// Begins a plane. The last one loads itself again.
  __device__ __forceinline__ void advance(bool is_last) {
    next_ = first_ += is_last ? 0 : source_.strides[0];
  }

  __device__ __forceinline__ T argument(int /*level*/, int row) const { return cells_[row]; }

  /// Must be called for each row in turn, once its result has been stored.
  __device__ __forceinline__ void reload(int row, bool moves) {
    cells_[row] = load_once(next_);
    if (moves) next_ += source_.strides[1];
  }

  // These steps of the march concern only fields in shared memory.
  template <class Plane>
  __device__ void load(unsigned /*iteration*/, const Plane& /*plane*/) const {}
  __device__ void fetch(unsigned /*iteration*/) const {}
  __device__ void start(int /*level*/, unsigned /*iteration*/) const {}
  __device__ void shift(int /*level*/) const {}

 private:
  const Source<T>& source_;
  const T* first_;  // This thread's first cell in the plane that is being loaded.
  const T* next_ = nullptr;
  Uninitialized<T, Tuning::kRows> cells_;
};

}  // namespace tilework::detail::cuda

// correlate on a GPU for weights that form a star, as those of a finite difference do. A block
// marches down a column of the grid with one plane at a time in shared memory, while the next
// planes are on their way. The weights are in registers, and so is a partial sum for each of the
// planes that the current one contributes to.
#pragma once

#include <climits>

#include "core/cuda_runtime.hpp"
#include "loops/correlator.hpp"
#include "loops/march_depth.hpp"
#include "tilework/detail/core/launch.cuh"
#include "tilework/detail/loops/plane_loader.cuh"
#include "tilework/detail/loops/writer.cuh"

namespace tilework::detail::cuda::stars {

inline constexpr int kMaxRadius = 4;
inline constexpr int kWidth = 64;
inline constexpr int kThreads = 256;
inline constexpr int kStages = 3;  // This many planes are in shared memory or on their way.

// This offset marks a cell beyond a constant boundary.
inline constexpr int kOutside = INT_MIN;

/// A block's part of a plane, with its halo. Each thread has kCells cells that lie along y.
template <class T, int Radius>
struct Patch {
  static constexpr int kCells = 32 / sizeof(T);
  static constexpr int kHeight = kThreads / kWidth * kCells;
  // This many blocks share a multiprocessor. More would spill registers.
  static constexpr int kBlocksAtOnce = sizeof(T) * Radius > 16 ? 1 : 2;
  static constexpr int kPitch = kWidth + 2 * Radius;
  static constexpr int kSize = (kHeight + 2 * Radius) * kPitch;
  static constexpr int kHalo = 2 * Radius * (kWidth + kHeight);  // A star reads no corners.
  static constexpr int kLoads = kCells + (kHalo + kThreads - 1) / kThreads;

  /// Returns where a thread's load number `k` lies in the patch. Its own cells come first. Past the
  /// end of the halo it is -1.
  __device__ static int place(int thread, int k) {
    if (k < kCells)
      return (Radius + thread / kWidth * kCells + k) * kPitch + Radius + thread % kWidth;
    const int cell = thread + (k - kCells) * kThreads;
    if (cell >= kHalo) return -1;
    if (cell < 2 * Radius * kWidth) {
      const int row = cell / kWidth;
      return (row < Radius ? row : row + kHeight) * kPitch + Radius + cell % kWidth;
    }
    const int column = cell % (2 * Radius);
    return (Radius + cell / (2 * Radius) - kWidth) * kPitch +
           (column < Radius ? column : column + kWidth);
  }
};

template <class T>
__device__ __noinline__ int offset_in_plane(const Correlator<T>& job, std::int64_t y,
                                            std::int64_t x) {
  const T* const cell = job.find({0, y, x});
  return cell == nullptr ? kOutside : static_cast<int>(cell - job.input.data);
}

template <class T, int Radius>
__global__ void __launch_bounds__(kThreads, Patch<T, Radius>::kBlocksAtOnce)
    march_kernel(const __grid_constant__ Correlator<T> job, uint2 columns, int depth,
                 const int* __restrict__ is_star) {
  using P = Patch<T, Radius>;
  if (*is_star == 0) return;
  const Index<3>& shape = job.domain.shape;
  const unsigned line = blockIdx.x / columns.x;
  const Index<3> origin{std::int64_t{line / columns.y} * depth,
                        std::int64_t{line % columns.y} * P::kHeight,
                        std::int64_t{blockIdx.x % columns.x} * kWidth};
  const int thread = static_cast<int>(threadIdx.x);

  // A cell beyond a constant boundary is filled once, in every stage.
  T* const ring = reinterpret_cast<T*>(shared_memory());
  int places[P::kLoads];
  int sources[P::kLoads];
#pragma unroll
  for (int k = 0; k < P::kLoads; ++k) {
    places[k] = P::place(thread, k);
    sources[k] = kOutside;
    if (places[k] < 0) continue;
    sources[k] = offset_in_plane(job, origin[1] + places[k] / P::kPitch - Radius,
                                 origin[2] + places[k] % P::kPitch - Radius);
    for (int stage = 0; stage < kStages && sources[k] == kOutside; ++stage)
      ring[stage * P::kSize + places[k]] = job.outside;
  }
  T weights[3][2 * Radius + 1];
#pragma unroll
  for (int k = 0; k <= 2 * Radius; ++k) {
    weights[0][k] = job.weight({k, Radius, Radius});
    weights[1][k] = job.weight({Radius, k, Radius});
    weights[2][k] = job.weight({Radius, Radius, k});
  }

  // Plane number 0 is the first that the first window reaches.
  const int planes = static_cast<int>(min<std::int64_t>(shape[0] - origin[0], depth)) + 2 * Radius;
  const auto start_loading = [&](int plane) {
    const int stage = static_cast<unsigned>(plane) % kStages * P::kSize;
    const std::int64_t z = job.domain.fold(0, origin[0] + plane - Radius);
    if (z < 0) {
#pragma unroll 1
      for (int k = thread; k < P::kSize; k += kThreads) ring[stage + k] = job.outside;
      return;
    }
    // Without these barriers the compiler works out each address afresh, which takes more
    // instructions than the sums do.
    const T* const from = computed_here(job.input.at({z, 0, 0}));
    T* const own = ring + computed_here(stage + places[0]);
#pragma unroll
    for (int k = 0; k < P::kLoads; ++k) {
      if (sources[k] == kOutside) continue;
      if (k < P::kCells) {
        copy_async<1>(own, k * P::kPitch, from + computed_here(sources[k]));
      } else {
        copy_async<1>(ring, stage + places[k], from + computed_here(sources[k]));
      }
    }
  };

  const std::int64_t top = origin[1] + thread / kWidth * P::kCells;
  const std::int64_t x = origin[2] + thread % kWidth;
  const int rows = x < shape[2] ? static_cast<int>(clamp(shape[1] - top, 0, P::kCells)) : 0;
  T* target = job.output.at({origin[0] - 2 * Radius, top, x});

  // sums[y][k] belongs to the output that lacks k + 1 planes.
  T sums[P::kCells][2 * Radius] = {};
#pragma unroll 1
  for (int plane = 1 - kStages; plane < planes; ++plane) {
    await_copies<kStages - 2>();
    __syncthreads();
    if (plane + kStages - 1 < planes) start_loading(plane + kStages - 1);
    commit_copies();
    if (plane < 0) continue;
    const T* const cells = ring + plane % kStages * P::kSize + places[0];
    const int written = computed_here(plane >= 2 * Radius ? rows : 0);
    T* to = target;
    T column[P::kCells + 2 * Radius];
#pragma unroll
    for (int y = 0; y < P::kCells + 2 * Radius; ++y) column[y] = cells[(y - Radius) * P::kPitch];
#pragma unroll
    for (int y = 0; y < P::kCells; ++y) {
      const T value = column[y + Radius];
      const T finished = sums[y][0] + weights[0][2 * Radius] * value;
      if (y < written) *to = finished;
      to = computed_here(to + job.output.strides[1]);
      __builtin_assume(__isGlobal(to));
#pragma unroll
      for (int k = 1; k < 2 * Radius; ++k)
        sums[y][k - 1] = sums[y][k] + weights[0][2 * Radius - k] * value;
      sums[y][2 * Radius - 1] = weights[0][0] * value;
#pragma unroll
      for (int k = 0; k <= 2 * Radius; ++k) {
        if (k == Radius) continue;
        sums[y][Radius - 1] += weights[1][k] * column[y + k];
        sums[y][Radius - 1] += weights[2][k] * cells[y * P::kPitch + k - Radius];
      }
    }
    target += job.output.strides[0];
  }
}

/// Whether the kernel suits the job if its weights prove to be a star.
template <class T>
bool suits(const Correlator<T>& job) {
  const Index<3>& shape = job.domain.shape;
  const Index<3>& strides = job.input.strides;
  const std::int64_t radius = job.before[0];
  const Index<3> all{radius, radius, radius};
  return std::is_floating_point_v<T> && job.before == all && job.after() == all && radius > 0 &&
         radius <= kMaxRadius && shape[2] >= kWidth * 3 / 4 &&
         magnitude(strides[1]) * shape[1] + magnitude(strides[2]) * shape[2] < INT_MAX;
}

/// Launches the kernel, which does nothing if `*is_star` is zero.
template <class T, int Radius = kMaxRadius>
void correlate(const Device& device, const Correlator<T>& job, const int* is_star) {
  if constexpr (std::is_floating_point_v<T> && Radius > 0) {
    if (job.before[0] < Radius) return correlate<T, Radius - 1>(device, job, is_star);
    using P = Patch<T, Radius>;
    const Index<3>& shape = job.domain.shape;
    const uint2 columns{static_cast<unsigned>(ceil_div(shape[2], kWidth)),
                        static_cast<unsigned>(ceil_div(shape[1], P::kHeight))};
    const std::int64_t layer = std::int64_t{columns.x} * columns.y;
    constexpr int kMaxDepth = 128;
    const int depth =
        march_depth(shape[0], layer, std::int64_t{multiprocessors(device)} * P::kBlocksAtOnce,
                    2 * Radius + kStages, kMaxDepth);
    launch(device, march_kernel<T, Radius>,
           Blocks{ceil_div(shape[0], depth) * layer, kThreads, kStages * P::kSize * int{sizeof(T)}},
           job, columns, depth, is_star);
  }
}

}  // namespace tilework::detail::cuda::stars

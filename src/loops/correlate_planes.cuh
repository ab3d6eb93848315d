// correlate on a GPU for weights that span several planes. A block marches down a column of the
// grid, and keeps the planes that the weights reach in a ring in shared memory. Each thread sums
// eight cells that lie along y.
//
// The weights that are not zero are listed first, so that zeros cost nothing. Up to three that are
// adjacent along y form a run, and share their reads of shared memory, which bound the speed.
//
// Only the GPU sees the weights, and the call must not wait for it. Where they may form a star, the
// kernel for stars is therefore launched too, and the one that does not apply returns at once.
#pragma once

#include "core/cuda_runtime.hpp"
#include "loops/correlate_star.cuh"
#include "loops/correlator.hpp"
#include "tilework/detail/core/launch.cuh"

namespace tilework::detail::cuda::planes {

inline constexpr int kSide = kWarp;  // A block's column is this many cells wide and high.
inline constexpr int kCells = 8;
inline constexpr int kThreads = kSide * kSide / kCells;
inline constexpr int kMaxWeights = 9;  // This is the limit along y and along x.
inline constexpr int kPitch = kSide + kMaxWeights - 1;
inline constexpr int kLoads = (kPitch * kPitch + kThreads - 1) / kThreads;
inline constexpr int kMaxRun = 3;

template <class Sum>
struct alignas(16) Run {
  int offset;  // The first weight's distance in the ring from the corner of the window.
  Sum weights[kMaxRun];
};

/// How the ring and the grid are divided.
struct Division {
  int plane_cells;
  int ring_cells;
  unsigned columns[2];  // Their number along y and along x.
  std::int64_t depth;   // The number of planes that one block writes.
};

/// The length of the run that starts at a weight, or 0. Integers have only runs of one, because
/// their products must be added in C order.
template <class T>
__device__ int run_length(const Correlator<T>& job, const Index<3>& at) {
  const auto is_kept = [&](std::int64_t y) {
    return 0 <= y && y < job.weights_shape[1] && job.weight({at[0], y, at[2]}) != 0;
  };
  if (!is_kept(at[1])) return 0;
  if (!std::is_floating_point_v<T>) return 1;
  int above = 0;
  while (is_kept(at[1] - above - 1)) ++above;
  int length = 1;
  while (length < kMaxRun && is_kept(at[1] + length)) ++length;
  return above % kMaxRun == 0 ? length : 0;
}

/// Each of kMaxRun warps lists the runs of one length in C order, and counts them. If `is_star` is
/// not null, it learns whether the weights that are not zero are just those on the cell's axes.
template <class T, class Sum>
__global__ void list_runs_kernel(const __grid_constant__ Correlator<T> job, int plane_cells,
                                 Run<Sum>* lists, int* counts, int* is_star) {
  const Box<3> all{{}, job.weights_shape};
  const int length = static_cast<int>(blockIdx.x) + 1;
  Run<Sum>* const list = lists + blockIdx.x * all.size();
  int count = 0;
  bool fits_star = true;
  for (std::int64_t k = threadIdx.x; k < round_up(all.size(), kWarp); k += kWarp) {
    const Index<3> at = index_at(all, min(k, all.size() - 1));
    const bool starts = k < all.size() && run_length(job, at) == length;
    const unsigned found = __ballot_sync(kAllLanes, starts);
    if (starts) {
      Run<Sum>& run = list[count + __popc(found & ((1U << threadIdx.x) - 1))];
      run = {static_cast<int>(at[0] * plane_cells + at[1] * kPitch + at[2]), {}};
      for (int y = 0; y < length; ++y) run.weights[y] = job.weight({at[0], at[1] + y, at[2]});
    }
    count += __popc(found);
    int offsets = 0;
    for (int axis = 0; axis < 3; ++axis) offsets += at[axis] == job.before[axis] ? 0 : 1;
    fits_star = fits_star && (offsets <= 1) == (job.weight(at) != 0);
  }
  const int all_fit = __all_sync(kAllLanes, fits_star);
  if (threadIdx.x != 0) return;
  counts[blockIdx.x] = count;
  if (is_star != nullptr && blockIdx.x == 0) *is_star = all_fit;
}

/// `oldest` is where the window's first plane starts in the ring, and `corner` is the thread's
/// place in the ring's first plane.
template <int Length, class T, class Sum>
__device__ __forceinline__ void add_runs(const Run<Sum>* __restrict__ list, int count,
                                         const Sum* corner, int oldest, int ring_cells,
                                         Sum (&sums)[kCells]) {
#pragma unroll(Length == 1 ? 4 : 1)
  for (int k = 0; k < count; ++k) {
    const Run<Sum> run = list[k];
    const int at = oldest + run.offset;
    const Sum* const cells = corner + (at < ring_cells ? at : at - ring_cells);
    Sum values[kCells + Length - 1];
#pragma unroll
    for (int y = 0; y < kCells + Length - 1; ++y) values[y] = cells[y * kPitch];
#pragma unroll
    for (int down = 0; down < Length; ++down) {
#pragma unroll
      for (int y = 0; y < kCells; ++y)
        sums[y] = Correlator<T>::add_product(sums[y], run.weights[down], values[y + down]);
    }
  }
}

template <class T>
__device__ __noinline__ const T* find_anywhere(const Correlator<T>& job, std::int64_t z,
                                               std::int64_t y, std::int64_t x) {
  return job.find({z, y, x});
}

template <class T, class Sum>
__global__ void __launch_bounds__(kThreads)
    march_kernel(const __grid_constant__ Correlator<T> job,
                 const __grid_constant__ Division division, const Run<Sum>* __restrict__ lists,
                 const int* __restrict__ counts, const int* __restrict__ is_star) {
  if (is_star != nullptr && *is_star != 0) return;
  const Index<3>& shape = job.domain.shape;
  const unsigned line = blockIdx.x / division.columns[1];
  const Index<3> origin{line / division.columns[0] * division.depth,
                        std::int64_t{line % division.columns[0]} * kSide,
                        std::int64_t{blockIdx.x % division.columns[1]} * kSide};
  const int thread = static_cast<int>(threadIdx.x);

  // These are the cells that the thread loads, as they lie in the input's first plane.
  const T* sources[kLoads];
#pragma unroll
  for (int k = 0; k < kLoads; ++k) {
    const int cell = thread + k * kThreads;
    const bool is_read =
        cell < division.plane_cells && cell % kPitch - kSide < job.weights_shape[2] - 1;
    sources[k] = is_read ? find_anywhere(job, 0, origin[1] + cell / kPitch - job.before[1],
                                         origin[2] + cell % kPitch - job.before[2])
                         : nullptr;
  }

  Sum* const ring = reinterpret_cast<Sum*>(shared_memory());
  const Sum* const corner = ring + (thread / kSide * kCells * kPitch + thread % kSide);
  const std::int64_t top = origin[1] + thread / kSide * kCells;
  const std::int64_t x = origin[2] + thread % kSide;
  const int rows = x < shape[2] ? static_cast<int>(clamp(shape[1] - top, 0, kCells)) : 0;
  const std::int64_t weights = Box<3>{{}, job.weights_shape}.size();
  const int lengths[kMaxRun] = {counts[0], counts[1], counts[2]};
  const std::int64_t end = min(origin[0] + division.depth, shape[0]);

  // While the sums of one plane are taken, the last plane of the next window is on its way. The
  // ring has one plane more than a window, so that one barrier a step is enough.
  int incoming = 0;
  for (std::int64_t z = origin[0] - job.weights_shape[0]; z < end; ++z) {
    const T* const plane = job.find({z + 1 + job.after()[0], 0, 0});
    Sum loaded[kLoads];
#pragma unroll
    for (int k = 0; k < kLoads; ++k) {
      loaded[k] = plane != nullptr && sources[k] != nullptr
                      ? static_cast<Sum>(sources[k][plane - job.input.data])
                      : job.outside;
    }
    const int oldest = (incoming + division.plane_cells) % division.ring_cells;
    if (z >= origin[0]) {
      Sum sums[kCells] = {};
      add_runs<1, T>(lists, lengths[0], corner, oldest, division.ring_cells, sums);
      if constexpr (std::is_floating_point_v<T>) {
        add_runs<2, T>(lists + weights, lengths[1], corner, oldest, division.ring_cells, sums);
        add_runs<3, T>(lists + 2 * weights, lengths[2], corner, oldest, division.ring_cells, sums);
      }
      T* const to = job.output.at({z, top, x});
#pragma unroll
      for (int y = 0; y < kCells; ++y) {
        if (y < rows) to[y * job.output.strides[1]] = Correlator<T>::narrow(sums[y]);
      }
    }
#pragma unroll
    for (int k = 0; k < kLoads; ++k) {
      const int cell = thread + k * kThreads;
      if (cell < division.plane_cells) ring[incoming + cell] = loaded[k];
    }
    incoming = oldest;
    __syncthreads();
  }
}

/// Launches the kernels. Returns false, without doing anything, if they do not suit the job.
template <class T>
bool correlate(const Device& device, const Correlator<T>& job) {
  using Sum = typename Correlator<T>::Sum;
  const Index<3>& shape = job.domain.shape;
  const Index<3>& size = job.weights_shape;
  if (size[0] == 1 || max(size[1], size[2]) > kMaxWeights ||
      min(shape[1], shape[2]) < kSide * 3 / 4)
    return false;
  const int plane_cells = static_cast<int>(kSide + size[1] - 1) * kPitch;
  const std::int64_t ring_cells = (size[0] + 1) * plane_cells;
  const std::int64_t bytes = ring_cells * std::int64_t{sizeof(Sum)};
  if (bytes > shared_bytes_per_block(device) - kStaticSharedBytes) return false;

  // Short marches balance the load, but each starts by reading a whole window.
  constexpr std::int64_t kEnoughBlocks = 4096;
  const Index<2> columns{ceil_div(shape[1], kSide), ceil_div(shape[2], kSide)};
  const std::int64_t depth =
      max(ceil_div(shape[0] * columns[0] * columns[1], kEnoughBlocks), 2 * size[0]);
  const Division division{plane_cells,
                          static_cast<int>(ring_cells),
                          {static_cast<unsigned>(columns[0]), static_cast<unsigned>(columns[1])},
                          depth};
  auto lists = Array<Run<Sum>, 1>::uninitialized(device, {kMaxRun * Box<3>{{}, size}.size()});
  auto counts = Array<int, 1>::uninitialized(device, {kMaxRun + 1});
  int* const is_star = stars::suits(job) ? counts.data() + kMaxRun : nullptr;
  launch(device, list_runs_kernel<T, Sum>, kMaxRun, kWarp, job, plane_cells, lists.data(),
         counts.data(), is_star);
  if (is_star != nullptr) stars::correlate(device, job, is_star);
  launch(device, march_kernel<T, Sum>,
         Blocks{ceil_div(shape[0], depth) * columns[0] * columns[1], kThreads,
                static_cast<int>(bytes)},
         job, division, lists.data(), counts.data(), is_star);
  return true;
}

}  // namespace tilework::detail::cuda::planes

// correlate on a GPU for large weights, whose tiles would be nearly all halo. The weights that are
// not zero are listed first, so that zeros cost nothing. Each thread then sums a few cells of one
// row, with lanes along x, and reads them straight from global memory. L1 bounds the speed.
#pragma once

#include "loops/correlator.hpp"
#include "tilework/detail/core/launch.cuh"

namespace tilework::detail::cuda {

template <class Sum>
struct ListedTap {
  Index<3> offset;
  std::int64_t distance;  // The offset in the input's memory.
  Sum weight;
};

/// One warp lists the taps in C order, and ends the list with a weight of zero.
template <class T, class Sum>
__global__ void list_taps_kernel(const __grid_constant__ Correlator<T> job, ListedTap<Sum>* taps) {
  const Box<3> all{{}, job.weights_shape};
  for (std::int64_t first = 0; first < all.size(); first += kWarp) {
    const std::int64_t k = first + threadIdx.x;
    Index<3> at = index_at(all, min(k, all.size() - 1));
    const Sum weight = k < all.size() ? job.weight(at) : 0;
    const unsigned kept = __ballot_sync(kAllLanes, weight != 0);
    for (int axis = 0; axis < 3; ++axis) at[axis] -= job.before[axis];
    if (weight != 0)
      taps[__popc(kept & ((1U << threadIdx.x) - 1))] = {at, job.input.at(at) - job.input.data,
                                                        weight};
    taps += __popc(kept);
  }
  if (threadIdx.x == 0) taps->weight = 0;
}

inline constexpr int kTapCells = 4;
inline constexpr int kTapRows = 8;

template <class T>
__device__ __noinline__ auto read_anywhere(const Correlator<T>& job, Index<3> cell) {
  return job.read(cell);
}

/// A block covers kTapRows rows, and `pieces` blocks cover their length.
template <class T, class Sum>
__global__ void __launch_bounds__(kTapRows* kWarp)
    sum_taps_kernel(const __grid_constant__ Correlator<T> job,
                    const ListedTap<Sum>* __restrict__ taps, unsigned pieces) {
  const Index<3>& shape = job.domain.shape;
  const std::int64_t line = std::int64_t{blockIdx.x / pieces} * kTapRows + threadIdx.x / kWarp;
  const std::int64_t left = std::int64_t{blockIdx.x % pieces} * kTapCells * kWarp;
  if (line >= shape[0] * shape[1]) return;
  const Index<3> first{line / shape[1], line % shape[1], left + threadIdx.x % kWarp};
  const T* const centre = job.input.at(first);
  const std::int64_t step = kWarp * job.input.strides[2];
  const auto is_inside = [&](int axis, std::int64_t position) {
    return static_cast<std::uint64_t>(position) < static_cast<std::uint64_t>(shape[axis]);
  };
  Sum sums[kTapCells] = {};
  const auto add_taps = [&](const auto& read) {
#pragma unroll 2
    for (const ListedTap<Sum>* tap = taps; tap->weight != 0; ++tap) {
      Sum values[kTapCells];
#pragma unroll
      for (int k = 0; k < kTapCells; ++k) values[k] = read(*tap, k);
#pragma unroll
      for (int k = 0; k < kTapCells; ++k)
        sums[k] = job.add_product(sums[k], tap->weight, values[k]);
    }
  };
  const Box<3> reached = job.reached(
      {{first[0], first[1], left}, {first[0] + 1, first[1] + 1, left + kTapCells * kWarp}});
  if (overlap(reached, job.domain.updated) == reached) {
    add_taps([&](const ListedTap<Sum>& tap, int k) {
      return static_cast<Sum>(centre[tap.distance + k * step]);
    });
  } else {
    add_taps([&](const ListedTap<Sum>& tap, int k) {
      const Index<3> cell{first[0] + tap.offset[0], first[1] + tap.offset[1],
                          first[2] + k * kWarp + tap.offset[2]};
      if (!is_inside(2, first[2] + k * kWarp)) return Sum{0};
      if (is_inside(0, cell[0]) && is_inside(1, cell[1]) && is_inside(2, cell[2]))
        return static_cast<Sum>(centre[tap.distance + k * step]);
      return read_anywhere(job, cell);
    });
  }
#pragma unroll
  for (int k = 0; k < kTapCells; ++k) {
    if (is_inside(2, first[2] + k * kWarp))
      job.write({first[0], first[1], first[2] + k * kWarp}, sums[k]);
  }
}

template <class T>
void correlate_by_taps(const Device& device, const Correlator<T>& job) {
  using Sum = typename Correlator<T>::Sum;
  const Index<3>& shape = job.domain.shape;
  auto taps =
      Array<ListedTap<Sum>, 1>::uninitialized(device, {Box<3>{{}, job.weights_shape}.size() + 1});
  launch(device, list_taps_kernel<T, Sum>, 1, kWarp, job, taps.data());
  const std::int64_t pieces = ceil_div(shape[2], kTapCells * kWarp);
  launch(device, sum_taps_kernel<T, Sum>, ceil_div(shape[0] * shape[1], kTapRows) * pieces,
         kTapRows * kWarp, job, taps.data(), static_cast<unsigned>(pieces));
}

}  // namespace tilework::detail::cuda

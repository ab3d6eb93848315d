// Implements correlate. Both back ends gather a tile and its halo, converted to the accumulator's
// type, and then apply one weight at a time to several cells. Weights that span several planes
// take other kernels on a GPU, and those too large for any tile fall back to a plain loop.

#include "loops/correlator.hpp"

#include <algorithm>
#include <utility>
#include <vector>

#include "loops/sum_taps.hpp"
#include "loops/wide_sums.hpp"
#include "tilework/core/number_types.hpp"
#include "tilework/detail/core/limits.hpp"
#include "tilework/loops.hpp"

#ifdef __CUDACC__
#include "loops/correlate_cuda.cuh"
#include "loops/correlate_planes.cuh"
#include "loops/correlate_taps.cuh"
#endif

namespace tilework::detail {
namespace {

template <class T>
struct SumDirectly {
  Correlator<T> job;

  TW_FN void operator()(const Index<3>& cell) const {
    typename Correlator<T>::Sum sum = 0;
    const Index<3>& size = job.weights_shape;
    for (std::int64_t z = 0; z < size[0]; ++z) {
      for (std::int64_t y = 0; y < size[1]; ++y) {
        for (std::int64_t x = 0; x < size[2]; ++x) {
          const auto weight = job.weight({z, y, x});
          if (weight == 0) continue;
          sum = job.add_product(sum, weight,
                                job.read({cell[0] + z - job.before[0], cell[1] + y - job.before[1],
                                          cell[2] + x - job.before[2]}));
        }
      }
    }
    job.write(cell, sum);
  }
};

template <class T>
void gather_row(const Correlator<T>& job, Index<3> first, std::int64_t count,
                typename Correlator<T>::Sum* row) {
  const std::int64_t begin = clamp(-first[2], 0, count);
  const std::int64_t end = clamp(job.domain.shape[2] - first[2], begin, count);
  for (std::int64_t k = 0; k < begin; ++k) row[k] = job.read({first[0], first[1], first[2] + k});
  for (std::int64_t k = end; k < count; ++k) row[k] = job.read({first[0], first[1], first[2] + k});
  for (int axis = 0; axis < 2; ++axis) first[axis] = job.domain.fold(axis, first[axis]);
  if (first[0] < 0 || first[1] < 0) {
    std::fill(row + begin, row + end, job.outside);
    return;
  }
  const T* from = job.input.at(first);
  const std::int64_t stride = job.input.strides[2];
  for (std::int64_t k = begin; k < end; ++k)
    row[k] = static_cast<typename Correlator<T>::Sum>(from[k * stride]);
}

template <class T>
void correlate_on_cpu(const Device& device, const Correlator<T>& job, const Tiling& tiles) {
  using Sum = typename Correlator<T>::Sum;
  const Index<3> padded = job.reached({{}, tiles.tile}).shape();
  const Box<3> all_weights{{}, job.weights_shape};
  std::vector<Tap<Sum>> taps;
  for (std::int64_t k = 0; k < all_weights.size(); ++k) {
    const Index<3> at = index_at(all_weights, k);
    if (job.weight(at) != 0)
      taps.push_back({(at[0] * padded[1] + at[1]) * padded[2] + at[2], job.weight(at)});
  }
  ThreadScratch scratch(device, 2);
  run_tasks(device, tiles.size(), [&](std::int64_t task, int thread) {
    const Box<3> inner = tiles[task];
    const Box<3> outer = job.reached(inner);
    const Index<3> shape = inner.shape();
    const View<Sum, 3> tile(device, scratch.take<Sum>(thread, Box<3>{{}, padded}.size()), padded);
    Sum* const sums = scratch.take<Sum>(thread, shape[2], 1);
    for (std::int64_t z = 0; z < outer.shape()[0]; ++z) {
      for (std::int64_t y = 0; y < outer.shape()[1]; ++y) {
        gather_row(job, {outer.begin[0] + z, outer.begin[1] + y, outer.begin[2]}, outer.shape()[2],
                   &tile(z, y, 0));
      }
    }
    const std::int64_t stride = job.output.strides[2];
    for (std::int64_t z = 0; z < shape[0]; ++z) {
      for (std::int64_t y = 0; y < shape[1]; ++y) {
        sum_taps(taps, &tile(z, y, 0), shape[2], sums);
        T* to = job.output.at({inner.begin[0] + z, inner.begin[1] + y, inner.begin[2]});
        for (std::int64_t k = 0; k < shape[2]; ++k) to[k * stride] = Correlator<T>::narrow(sums[k]);
      }
    }
  });
}

template <class T>
void sum_windows(const Device& device, const Correlator<T>& job, int rank) {
  using Sum = typename Correlator<T>::Sum;
#ifdef __CUDACC__
  if (device.is_cuda() && cuda::planes::correlate(device, job)) return;
#endif
  Index<3> radius;
  double tile_cells = 1;
  for (int axis = 0; axis < 3; ++axis) {
    radius[axis] = job.weights_shape[axis] / 2;
    tile_cells *= 2 * static_cast<double>(radius[axis]) + 1;
  }
  // In a volume, a tile that fits in L2 is mostly halo. The CPU takes a deep one, of which only the
  // planes under the weights need fit.
  constexpr double kMaxWeightsForDeepTiles = 4096;
  constexpr std::int64_t kDeepTileBytes = 1 << 21;
  if (device.is_cpu() && radius[0] > 0 && tile_cells <= kMaxWeightsForDeepTiles) {
    const Reach reach{static_cast<int>(radius[0]), static_cast<int>(radius[1]),
                      static_cast<int>(radius[2]), false};
    return correlate_on_cpu(
        device, job,
        sweep_tiles(job.domain.updated, reach, sizeof(Sum), kDeepTileBytes / sizeof(Sum)));
  }
  // Tiling pays only if fast memory holds the windows of several cells.
  if (2 * tile_cells * sizeof(Sum) <= max_tile_bytes(device)) {
    const Tiling tiles = tiles_with_halo(device, job.domain.updated, radius, rank, sizeof(Sum));
    if (device.is_cpu()) return correlate_on_cpu(device, job, tiles);
#ifdef __CUDACC__
    const Box<3> tile{{}, tiles.tile};
    const bool is_mostly_halo = job.reached(tile).size() > 8 * tile.size();
    if (is_mostly_halo && radius[0] > 0 && radius[1] > 0 && job.domain.shape[2] >= cuda::kWarp)
      return cuda::correlate_by_taps(device, job);
    if (cuda::correlate(device, job, tiles)) return;
#endif
  }
  for_each(device, job.domain.updated, SumDirectly<T>{job});
}

template <class T>
void correlate_as(const Correlation& call) {
  using Sum = typename Correlator<T>::Sum;
  const Device& device = call.input.device;
  const auto memory = [](const Untyped& array, auto* type) {
    return Strided<std::remove_pointer_t<decltype(type)>>{
        static_cast<decltype(type)>(const_cast<void*>(array.data)), array.strides};
  };
  Correlator<T> job{memory(call.input, static_cast<const T*>(nullptr)),
                    memory(call.output, static_cast<T*>(nullptr)),
                    memory(call.weights, static_cast<const float*>(nullptr)),
                    call.weights.cell_bytes == sizeof(double),
                    call.weights.shape,
                    {},
                    {call.input.shape, {{}, call.input.shape}, call.boundary},
                    static_cast<Sum>(call.outside)};
  for (int axis = 0; axis < 3; ++axis) {
    job.weights.strides[axis] *= job.has_double_weights ? 2 : 1;
    job.before[axis] = job.weights_shape[axis] / 2 + call.origin[axis];
  }
  sum_windows(device, job, call.rank);
  if constexpr (is_wide_integer(number_type<T>())) recompute_wide_sums(device, job);
}

void check(const Correlation& call) {
  const CheckedInput input{call.input, false, -1};
  check_fields(call.rank, {&input, 1}, {&call.output, 1}, 1);
  for (int axis = 3 - call.rank; axis < 3; ++axis) {
    const std::int64_t size = call.weights.shape[axis];
    const int named = axis - 3 + call.rank;
    require(is_plain(call.boundary[axis]), "the boundary on axis ", named,
            " is odd or differs between its ends; expected one of SciPy's modes");
    require(size >= 1, "weights has no element on axis ", named, "; expected one or more");
    require(-(size / 2) <= call.origin[axis] && call.origin[axis] <= (size - 1) / 2, "origin is ",
            call.origin[axis], " on axis ", named, "; expected ", -(size / 2), " to ",
            (size - 1) / 2, " for ", size, " weights");
  }
  require(Box<3>{{}, call.input.shape}.empty() ||
              call.weights.device.compatible_with(call.input.device),
          "weights is on ", call.weights.device, "; expected it on ", call.input.device);
  require(!overlaps(call.weights, call.output),
          "the output overlaps the weights; expected separate memory");
}

// The CPU works on rows, so a short last axis that is not filtered, such as a picture's colours,
// changes places with the one before it. The weights keep their order, and so the sums are the
// same.
Correlation with_long_rows(Correlation call) {
  constexpr std::int64_t kMinRow = 16;
  const Index<3>& shape = call.input.shape;
  if (call.input.device.is_cuda() || call.weights.shape[2] > 1 ||
      shape[2] >= min(kMinRow, shape[1])) {
    return call;
  }
  for (Untyped* array : {&call.input, &call.output, &call.weights}) {
    std::swap(array->shape[1], array->shape[2]);
    std::swap(array->strides[1], array->strides[2]);
  }
  std::swap(call.origin[1], call.origin[2]);
  std::swap(call.boundary[1], call.boundary[2]);
  return call;
}

}  // namespace

void correlate(const Correlation& call) {
  check(call);
  if (Box<3>{{}, call.input.shape}.empty()) return;
  with_number_type(call.type, [&]<class T>(T) { correlate_as<T>(with_long_rows(call)); });
}

}  // namespace tilework::detail

// The wavelet transform on the GPU, as a persistent kernel that memory bandwidth bounds. Each warp
// copies its plane of the next cube into shared memory asynchronously while it computes, and stores
// results from registers. About half the planes are double-buffered, so their copies overlap a
// whole work item. The other copies start once the lines along z have been read from the tile.

#include "compression/wavelet/tile.cuh"
#include "compression/wavelet/transform.hpp"

namespace tilework::detail::wavelet::gpu {
namespace {

constexpr int kMaxEarlyPlanes = kSide / 2;

struct WorkItem {
  float* first;
  Triple shape;
};

// A line that is read from one buffer and written to another. Coefficients are in Mallat order.
template <Direction Way>
struct MovingLine {
  using Entry = float;
  const float* from;
  std::int64_t from_stride;
  float* to;
  std::int64_t to_stride;
  int length;

  __device__ float get(int at) const {
    return from[(Way == Direction::inverse ? sorted_position(at, length) : at) * from_stride];
  }

  __device__ void set(int at, float entry) const {
    to[(Way == Direction::forward ? sorted_position(at, length) : at) * to_stride] = entry;
  }
};

// Transforms a partial block, whose side lengths are known only at run time. Ends with a barrier.
template <Direction Way>
__device__ TW_INLINE void transform_edge(const WorkItem& item, const Index<3>& strides,
                                         float* tile) {
  const auto lift = [](bool exists, const MovingLine<Way>& line) {
    if (exists) transform_short<Way, kSide>(line, line.length);
    __syncthreads();
  };
  const Triple& shape = item.shape;
  float* plane = tile + warp() * kPlanePitch;
  lift(warp() < shape.z && lane() < shape.x,
       {in_global(item.first) + offset_of(strides, {warp(), 0, lane()}), strides[1], plane + lane(),
        kRowPitch, shape.y});
  float* row = plane + lane() * kRowPitch;
  lift(warp() < shape.z && lane() < shape.y, {row, 1, row, 1, shape.x});
  lift(warp() < shape.y && lane() < shape.x,
       {tile + Cube::slot(thread()), kPlanePitch,
        in_global(item.first) + offset_of(strides, {0, warp(), lane()}), strides[0], shape.z});
}

template <Direction Way, bool IsShared>
__global__ void __launch_bounds__(kThreads)
    transform_kernel(float* scratch, const __grid_constant__ View<float, 3> volume,
                     const __grid_constant__ Blocks blocks, int early_planes) {
  const Index<3>& strides = volume.strides();
  const auto describe = [&](unsigned number) {
    const Block block = blocks[number];
    return WorkItem{&volume(block.begin), block.shape};
  };
  bool is_first = true;
  for_each_work_item(blocks.count(), describe, [&](const WorkItem& item, const WorkItem& next) {
    float* tile = block_tile<IsShared>(scratch);
    const bool is_early = warp() < early_planes;
    float* plane = tile + (warp() + (is_early ? kSide : 0)) * kPlanePitch;
    const auto fetch_if = [&](bool is_time, const WorkItem& which) {
      if (IsShared && is_time && which.shape.is_cube()) fetch_plane(which.first, strides, plane);
    };
    fetch_if(is_first, item);
    is_first = false;
    if (!item.shape.is_cube()) {
      transform_edge<Way>(item, strides, tile);
      return fetch_if(true, next);
    }

    Side side;
    if constexpr (IsShared) {
      cuda::await_copies<0>();
      __syncwarp();
      side = transformed<Way>(load_side(plane + lane(), kRowPitch));
      __syncwarp();
    } else {
      const float* from = in_global(item.first) + offset_of(strides, {warp(), 0, lane()});
      side = transformed<Way>(load_side(from, strides[1]));
    }
    fetch_if(is_early, next);
    side = Cube::from_y_to_z<Way>(side, tile);
    __syncthreads();
    fetch_if(!is_early, next);
    float* to = in_global(item.first) + offset_of(strides, {0, warp(), lane()});
    store_side(transformed<Way>(side), to, strides[0]);
  });
}

template <Direction Way>
void launch(const View<float, 3>& volume) {
  const Blocks blocks(volume.shape(), kCube);
  Tiles tiles(volume.device(), blocks.count());
  const int early_planes = tiles.add_planes(kMaxEarlyPlanes);
  tiles.launch(transform_kernel<Way, true>, transform_kernel<Way, false>, volume, blocks,
               early_planes);
}

}  // namespace

void transform(Direction way, const View<float, 3>& volume) {
  (way == Direction::forward ? launch<Direction::forward> : launch<Direction::inverse>)(volume);
}

}  // namespace tilework::detail::wavelet::gpu

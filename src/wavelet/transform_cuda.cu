// One thread block on each multiprocessor takes blocks in turn, and prefetches the next into L2.
// A cube goes from global memory to registers and back, so the memory bus is what bounds it.

#include "wavelet/tile.cuh"

namespace tilework::detail::wavelet::gpu {
namespace {

template <Direction Way>
__device__ __noinline__ void transform_edge(const View<float, 3>& volume, float* first,
                                            const Triple shape, float* tile) {
  const AnyBlock layout(shape);
  const auto cell = [&](const Triple& at, bool is_coefficient) -> float& {
    return first[offset_of(volume, is_coefficient ? sorted_position(at, shape) : at)];
  };
  __syncthreads();
  each_value(
      layout, [&](const Triple& at) { return cell(at, Way == Direction::inverse); },
      [&](int number, float value) { tile[AnyBlock::slot(number)] = value; });
  __syncthreads();
  layout.transform<Way>(tile);
  for (int number = thread(); number < layout.size(); number += kThreads) {
    cell(layout.position(number), Way == Direction::forward) = tile[AnyBlock::slot(number)];
  }
}

template <Direction Way, bool IsShared>
__global__ void __launch_bounds__(kThreads)
    transform_kernel(float* scratch, const __grid_constant__ View<float, 3> volume,
                     const __grid_constant__ Blocks blocks) {
  float* tile = own_tile<IsShared>(scratch);
  for (std::int64_t number = blockIdx.x; number < blocks.count(); number += gridDim.x) {
    const Block block = blocks[number];
    float* first = &volume(block.begin);
    if (!block.shape.is_cube()) {
      transform_edge<Way>(volume, first, block.shape, tile);
      continue;
    }
    const Side side = load_side(first + offset_of(volume, {warp(), 0, lane()}), volume.stride(1));
    if (number + gridDim.x < blocks.count()) prefetch(volume, blocks[number + gridDim.x]);
    __syncthreads();
    store_side(Cube::transform<Way>(side, tile), first + offset_of(volume, {0, warp(), lane()}),
               volume.stride(0));
  }
}

template <Direction Way>
void launch(const View<float, 3>& volume) {
  const Blocks blocks(volume.shape(), kCube);
  Tiles(volume.device(), blocks.count())
      .launch(volume.device(), transform_kernel<Way, true>, transform_kernel<Way, false>, volume,
              blocks);
}

}  // namespace

void transform(Direction way, const View<float, 3>& volume) {
  (way == Direction::forward ? launch<Direction::forward> : launch<Direction::inverse>)(volume);
}

}  // namespace tilework::detail::wavelet::gpu

// What the launcher of a stencil's GPU kernel and the kernel tell each other.
#pragma once

#include <cstdint>

#include "tilework/core/box.hpp"

namespace tilework::detail::cuda {

/// Each method has a header of its own. With fused steps, `tile` stands for stencil_patch.cuh.
enum class Method { tile, march, direct };

struct KernelShape {
  std::int64_t shared_bytes;
  int pass_bytes;  // The size of the kernel's first argument.
  int threads;
  int blocks;  // Target occupancy in blocks per multiprocessor.
  int levels;  // The maximum number of fused steps.

  // The cells that a block writes. For a block that marches, `depth` is a maximum.
  int depth;
  int height;
  int width;
  Method method;
};

/// The tiling of a launch: the first block's first cell, and the number of blocks along y and x.
struct BlockGrid {
  Index<3> origin;
  unsigned rows;
  unsigned columns;
  int depth;  // Number of planes per block.

  // For the direct method, `columns` blocks cover a plane, and `rows` more cover its rim, which is
  // outside `inner`. The windows of the inner cells lie inside the arrays, whose rows are
  // contiguous and whose strides are small enough for 32-bit offsets.
  Box<3> inner = {};

#ifdef __CUDACC__
  /// The first cell of this block, when blocks are `height` and `width` apart.
  __device__ Index<3> corner(int height, int width) const {
    const unsigned line = blockIdx.x / columns;
    return {origin[0] + std::int64_t{line / rows} * depth,
            origin[1] + std::int64_t{line % rows} * height,
            origin[2] + std::int64_t{blockIdx.x % columns} * width};
  }
#endif
};

}  // namespace tilework::detail::cuda

// The GPU kernel of a stencil's pass, which runs whichever method the tuning selects. nvcc compiles
// it for a C++ rule and NVRTC for a Python one. src/loops/stencil_gpu.cpp launches both.
#pragma once

#include "tilework/detail/loops/stencil_direct.cuh"
#include "tilework/detail/loops/stencil_march.cuh"
#include "tilework/detail/loops/stencil_patch.cuh"
#include "tilework/detail/loops/stencil_tile.cuh"
#include "tilework/detail/loops/stencil_tuning.hpp"

namespace tilework::detail::cuda {

/// Whether a pass has a kernel for several fused steps.
template <class Pass>
inline constexpr bool kFuses = Pass::kCanStep && Tuning<Pass, true>::kLevels > 1;

template <class Pass, bool Fused, class Tuning = cuda::Tuning<Pass, Fused>>
using MethodFor = std::conditional_t<
    Tuning::kMethod == Method::march, March<Pass, Tuning>,
    std::conditional_t<
        Tuning::kMethod == Method::direct, DirectSweep<Pass, Tuning>,
        std::conditional_t<Fused, PatchSweeps<Pass, Tuning>, TileSweep<Pass, Tuning>>>>;

template <class Pass, bool Fused>
__global__ void __launch_bounds__(Tuning<Pass, Fused>::kThreads, Tuning<Pass, Fused>::kBlocks)
    stencil_kernel(const __grid_constant__ Pass pass, BlockGrid grid,
                   [[maybe_unused]] typename Pass::Total* partial) {
  if constexpr (!Fused || kFuses<Pass>) {
    [[maybe_unused]] const auto total = MethodFor<Pass, Fused>::sweep(pass, grid);
    if constexpr (Pass::kReduces && !Fused)
      fold_block<Tuning<Pass, Fused>::kThreads>(pass.fold, total, partial + blockIdx.x);
  }
}

/// Describes stencil_kernel to its launcher. `levels` is 0 if there is no such kernel.
template <class Pass, bool Fused>
constexpr KernelShape kernel_shape() {
  using Chosen = Tuning<Pass, Fused>;
  if constexpr (Fused && !kFuses<Pass>) {
    return {};
  } else {
    constexpr std::int64_t kBytes = MethodFor<Pass, Fused>::kSharedBytes;
    static_assert(Fused || Chosen::kMethod != Method::march || kBytes <= kMinTileBytes);
    return {.shared_bytes = max(kBytes, fold_bytes<typename Pass::Total>(Chosen::kThreads)),
            .pass_bytes = sizeof(Pass),
            .threads = Chosen::kThreads,
            .blocks = Chosen::kBlocks,
            .levels = Chosen::kLevels,
            .depth = Chosen::kDepth,
            .height = Chosen::kInnerHeight,
            .width = Chosen::kInnerWidth,
            .method = Chosen::kMethod};
  }
}

}  // namespace tilework::detail::cuda

// Launches the sparse grid's GPU kernels.
#pragma once

#include "tilework/detail/loops/reduce_cuda.cuh"
#include "tilework/detail/sparse/cells_cuda.cuh"

namespace tilework::detail::sparse::gpu {

/// Launches a kernel in which each thread block writes a partial reduction to the last argument,
/// and then reduces those into `total`.
template <class Work, class Total>
void launch_and_fold(const Device& device, void (*kernel)(Work, Total*), std::int64_t threads,
                     const Work& work, Total* total) {
  const std::int64_t count = ceil_div(threads, kThreads);
  auto partial = Array<Total, 1>::uninitialized(device, {Work::kReduces ? count : 0});
  const int bytes = Work::kReduces ? cuda::fold_bytes<Total>(kThreads) : 0;
  cuda::launch(device, kernel, cuda::Blocks{count, kThreads, bytes}, work, partial.data());
  if constexpr (Work::kReduces) {
    cuda::reduce(device, as_box(count), cuda::Element<Total>{partial.data()}, work.fold, total);
  }
}

}  // namespace tilework::detail::sparse::gpu

// The GPU back end of the histogram: compiles the kernels for a call, and hands them to the
// library.
#pragma once

#include "tilework/detail/histogram/gpu_launch.hpp"
#include "tilework/detail/histogram/partition_cuda.cuh"

namespace tilework::detail::binning {

struct OnGpu {
  template <class Source, class Tally>
  static Workload workload(std::int64_t indices, std::int64_t bins) {
    return gpu_workload<Source, Tally>(indices, bins);
  }

  template <class Source, class Tally>
  static void run(const Device& device, const Source& source, const Tally& tally,
                  const Segment<typename Tally::Total>& segment, const Plan& plan,
                  const Scratch& scratch) {
    const auto erased = [](auto* kernel) { return reinterpret_cast<const void*>(kernel); };
    GpuKernels kernels{gpu_workload<Source, Tally>(0, 0),
                       erased(tables_kernel<Source, Tally>),
                       nullptr,
                       erased(tables_kernel<BucketsOf<Source>, Counting<unsigned>>),
                       erased(scatter_kernel<Source, Tally>),
                       erased(buckets_kernel<Tally>)};
    if constexpr (!Outlet<Tally>::kIsAtomic) kernels.merge = erased(merge_kernel<Tally>);
    constexpr std::int64_t kBytes = sizeof(typename Tally::Total);
    const View<std::byte, 1> bins(device, reinterpret_cast<std::byte*>(segment.bins.data()),
                                  segment.bins.shape(), {segment.bins.stride(0) * kBytes});
    fold_on_gpu(device, kernels, Bytes::of(source), Bytes::of(tally),
                {{segment.begin, segment.end, segment.first_bin, bins}, kBytes}, plan, scratch);
  }
};

}  // namespace tilework::detail::binning

// The GPU's histogram kernels as their launcher sees them, with the types erased. It launches them
// whether they were compiled with the program or at run time.
#pragma once

#include "tilework/detail/core/bytes.hpp"
#include "tilework/detail/histogram/pairs.hpp"
#include "tilework/detail/histogram/plan.hpp"

namespace tilework::detail::binning {

struct GpuKernels {
  Workload workload;  // Its numbers of indices and bins are not used.
  const void* tables;
  const void* merge;  // It is null if tables are merged with atomics.
  const void* count;  // The tables kernel, for the pairs' buckets.
  const void* scatter;
  const void* buckets;
};

/// A segment whose bins are viewed by their first bytes, so that its stride counts bytes.
struct UntypedSegment : Segment<std::byte> {
  std::int64_t total_bytes;
};

void fold_on_gpu(const Device& device, const GpuKernels& kernels, const Bytes& source,
                 const Bytes& tally, const UntypedSegment& segment, const Plan& plan,
                 const Scratch& scratch);

}  // namespace tilework::detail::binning

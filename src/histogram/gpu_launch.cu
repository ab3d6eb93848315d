// Launches the histogram's kernels for one segment. The layout of an Outlet, a Segment or Buckets
// does not depend on the tally, so those of the simplest tally stand in for all.

#include "tilework/detail/histogram/gpu_launch.hpp"

#include "core/cuda_runtime.hpp"
#include "core/struct_builder.hpp"
#include "tilework/detail/core/launch.cuh"
#include "tilework/detail/histogram/partition_cuda.cuh"

namespace tilework::detail::binning {
namespace {

using AnyOutlet = Outlet<Counting<std::uint8_t>>;
using AnySegment = Segment<std::uint8_t>;

// Turns the counts in `cursors` into each bucket's start by an exclusive scan, and clears the
// locks.
__global__ void __launch_bounds__(kCountThreads) starts_kernel(Buckets<Nothing> buckets) {
  const unsigned total =
      scan_block(buckets.cursors, buckets.count, [&](int k, unsigned before, unsigned /*size*/) {
        buckets.starts[k] = buckets.cursors[k] = before;
        buckets.locks[k] = 0;
      });
  if (threadIdx.x == 0) buckets.starts[buckets.count] = total;
}

void fold_in_tables(const Device& device, const void* kernel, int threads, const void* source,
                    const void* tally, const AnySegment& segment, const AnyOutlet& outlet) {
  const Tables& tables = outlet.tables;
  const int parts = static_cast<int>(ceil_div<std::int64_t>(segment.bins.size(), tables.bins));
  const int count = static_cast<int>(segment.end - segment.begin);
  const int shares = tables.count / parts;
  cuda::launch_untyped(
      device, kernel, {tables.count, threads, tables.bytes},
      {source, tally, &outlet, &segment.begin, &count, &segment.first_bin, &shares});
}

void fold_by_partition(const Device& device, const GpuKernels& kernels, const Bytes& source,
                       const void* tally, const AnySegment& segment, const AnyOutlet& outlet,
                       const Plan& plan, const Scratch& scratch) {
  const Buckets<Nothing> buckets{plan.buckets,
                                 plan.bucket_shift,
                                 scratch.at<unsigned>(plan.scratch.counts),
                                 scratch.at<unsigned>(plan.scratch.starts),
                                 scratch.at<unsigned>(plan.scratch.starts) + plan.buckets + 1,
                                 scratch.at<std::uint16_t>(plan.scratch.keys),
                                 scratch.at<Packed<Nothing>>(plan.scratch.values)};
  cuda::set_zero(device, buckets.cursors, buckets.count * std::int64_t{sizeof(unsigned)});
  const View<std::uint8_t, 1> counts(device, reinterpret_cast<std::uint8_t*>(buckets.cursors),
                                     {buckets.count});
  StructBuilder buckets_of;
  buckets_of.add(source).add(segment.slice()).add(buckets.shift);
  const Counting<unsigned> counting;
  fold_in_tables(device, kernels.count, kCountThreads, buckets_of.finish().data, &counting,
                 {segment.begin, segment.end, 0, counts}, {counts, plan.bucket_counts});
  cuda::launch(device, starts_kernel, 1, kCountThreads, buckets);

  const Workload& sizes = kernels.workload;
  const int per_block = indices_for(sizes.scatter_pairs, sizes.per_index) * plan.scatter_threads;
  cuda::launch_untyped(
      device, kernels.scatter,
      {ceil_div(segment.end - segment.begin, per_block), plan.scatter_threads, plan.scatter_bytes},
      {source.data, &buckets, tally, &segment});
  cuda::launch_untyped(device, kernels.buckets,
                       {plan.tables.count, sizes.table_threads, plan.tables.bytes},
                       {&buckets, tally, &outlet});
}

}  // namespace

void fold_on_gpu(const Device& device, const GpuKernels& kernels, const Bytes& source,
                 const Bytes& tally, const UntypedSegment& segment, const Plan& plan,
                 const Scratch& scratch) {
  const View<std::uint8_t, 1> bins(device, reinterpret_cast<std::uint8_t*>(segment.bins.data()),
                                   segment.bins.shape(),
                                   {segment.bins.stride(0) / segment.total_bytes});
  const AnySegment part{segment.begin, segment.end, segment.first_bin, bins};
  AnyOutlet outlet{bins, plan.tables};
  if (plan.scratch.tags > plan.scratch.partials) {
    outlet.partials = scratch.at<AnyOutlet::Cell>(plan.scratch.partials);
    outlet.tags = scratch.at<int>(plan.scratch.tags);
  }
  if (plan.method == Method::tables) {
    fold_in_tables(device, kernels.tables, kernels.workload.table_threads, source.data, tally.data,
                   part, outlet);
  } else {
    fold_by_partition(device, kernels, source, tally.data, part, outlet, plan, scratch);
  }
  if (kernels.merge == nullptr || outlet.tags == nullptr) return;
  const int blocks = outlet.tables.count * ceil_div(outlet.tables.bins, kMergeThreads);
  cuda::launch_untyped(device, kernels.merge, {blocks, kMergeThreads}, {tally.data, &outlet});
}

}  // namespace tilework::detail::binning

// A loop and a reduction over indices, on any device. A file that uses them with a GPU is listed
// as PORTABLE in CMake, so that nvcc compiles it when there is a toolkit. Bodies are structs with
// a TW_FN call operator: nvcc calls a __host__ __device__ lambda through a pointer on the host.
#pragma once

#include <cstdint>
#include <vector>

#include "core/math.hpp"
#include "core/threads.hpp"
#include "tilework/core.hpp"

#ifdef __CUDACC__
#include <cub/block/block_reduce.cuh>

#include "core/launch.cuh"
#endif

namespace tilework::detail {

// The templates differ between compilers, so their names must too, or the linker mixes them.
#ifdef __CUDACC__
inline namespace with_cuda {
#else
inline namespace host_only {
#endif

inline constexpr std::int64_t kIndicesPerTask = 4096;

#ifdef __CUDACC__
inline constexpr int kLoopThreads = 256;
inline constexpr std::int64_t kMaxReduceBlocks = 2048;

template <class Body>
__global__ void for_kernel(std::int64_t count, Body body) {
  const std::int64_t index = std::int64_t{blockIdx.x} * kLoopThreads + threadIdx.x;
  if (index < count) body(index);
}

template <class Value>
struct Merge {
  __device__ Value operator()(const Value& a, const Value& b) const { return a + b; }
};

template <class Value, class Body>
__global__ void reduce_kernel(std::int64_t count, Body body, Value* partial) {
  using BlockReduce = cub::BlockReduce<Value, kLoopThreads>;
  __shared__ typename BlockReduce::TempStorage storage;
  Value total{};
  for (std::int64_t index = std::int64_t{blockIdx.x} * kLoopThreads + threadIdx.x; index < count;
       index += std::int64_t{gridDim.x} * kLoopThreads) {
    total = total + body(index);
  }
  total = BlockReduce(storage).Reduce(total, Merge<Value>{});
  if (threadIdx.x == 0) partial[blockIdx.x] = total;
}
#endif

/// Calls `body(index)` for each index below `count`.
template <class Body>
void parallel_for(const Device& device, std::int64_t count, const Body& body) {
#ifdef __CUDACC__
  if (device.is_cuda()) {
    cuda::launch(device, for_kernel<Body>, ceil_div(count, kLoopThreads), kLoopThreads, count,
                 body);
    return;
  }
#endif
  require(device.is_cpu(), "a loop for ", device, " is in a file that nvcc did not compile");
  run_tasks(device, ceil_div(count, kIndicesPerTask), [&](std::int64_t task, int /*thread*/) {
    const Body local = body;  // A copy that no store can alias stays in registers.
    const std::int64_t end = min(count, (task + 1) * kIndicesPerTask);
    for (std::int64_t index = task * kIndicesPerTask; index < end; ++index) local(index);
  });
}

/// Folds `body(index)` with its type's `+`, whose identity is a value-initialised object. The
/// order is fixed, so the result repeats on one device for any number of threads. Waits for a GPU.
template <class Body>
auto parallel_sum(const Device& device, std::int64_t count, const Body& body) {
  using Value = decltype(body(count));
  std::vector<Value> partial;
#ifdef __CUDACC__
  if (device.is_cuda()) {
    const std::int64_t blocks = min(ceil_div(count, kLoopThreads), kMaxReduceBlocks);
    auto sums = Array<Value, 1>::uninitialized(device, {blocks});
    cuda::launch(device, reduce_kernel<Value, Body>, blocks, kLoopThreads, count, body,
                 sums.data());
    partial = to_vector(sums);
  } else
#endif
  {
    require(device.is_cpu(), "a loop for ", device, " is in a file that nvcc did not compile");
    partial.resize(ceil_div(count, kIndicesPerTask));
    run_tasks(device, std::ssize(partial), [&](std::int64_t task, int /*thread*/) {
      const Body local = body;
      const std::int64_t end = min(count, (task + 1) * kIndicesPerTask);
      Value total{};
      for (std::int64_t index = task * kIndicesPerTask; index < end; ++index) {
        total = total + local(index);
      }
      partial[task] = total;
    });
  }
  Value total{};
  for (const Value& part : partial) total = total + part;
  return total;
}

}  // namespace with_cuda or host_only
}  // namespace tilework::detail

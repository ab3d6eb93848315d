// Launches a kernel whose parameters' types have been erased. Nothing here is public.
#pragma once

#include <cstdint>
#include <initializer_list>

#include "tilework/core/device.hpp"

namespace tilework::detail::cuda {

/// A launch configuration: the number of thread blocks, and the threads and dynamic shared memory
/// of each.
struct Blocks {
  std::int64_t count;
  int threads;
  int shared_bytes = 0;
};

/// `kernel` is a `__global__` function or a cudaKernel_t, and `arguments` has the address of each
/// of its arguments.
void launch_untyped(const Device& device, const void* kernel, const Blocks& blocks,
                    std::initializer_list<const void*> arguments);

}  // namespace tilework::detail::cuda

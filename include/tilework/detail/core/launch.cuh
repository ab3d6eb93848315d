// Launching kernels and CUB algorithms on a Device, with every call checked. Nothing here is
// public.
#pragma once

#include <cuda_runtime.h>

#include <cstddef>
#include <cstdint>
#include <type_traits>

#include "tilework/core.hpp"
#include "tilework/detail/core/block.cuh"
#include "tilework/detail/core/launch.hpp"
#include "tilework/detail/core/limits.hpp"

namespace tilework::detail::cuda {

inline void check(cudaError_t status, const char* doing) {
  if (status == cudaSuccess) return;
  cudaGetLastError();  // Clears the error, which the next unrelated call would report again.
  fail_because(status == cudaErrorMemoryAllocation ? Error::Cause::memory : Error::Cause::other,
               "CUDA failed while ", doing, ": ", cudaGetErrorString(status));
}

/// Makes a GPU current for its lifetime, and then restores the caller's current GPU.
class Current {
 public:
  explicit Current(int index) : index_(index) {
    check(cudaGetDevice(&previous_), "asking for the current GPU");
    if (previous_ != index_) check(cudaSetDevice(index_), "selecting a GPU");
  }
  explicit Current(const Device& device) : Current(device.index()) {}
  Current(const Current&) = delete;
  Current& operator=(const Current&) = delete;
  ~Current() {
    if (previous_ != index_) cudaSetDevice(previous_);
  }

 private:
  int index_;
  int previous_ = 0;
};

inline int attribute(const Device& device, cudaDeviceAttr which) {
  int value = 0;
  check(cudaDeviceGetAttribute(&value, which, device.index()), "asking about a GPU");
  return value;
}

template <class... Parameters>
void launch(const Device& device, void (*kernel)(Parameters...), const Blocks& blocks,
            const std::type_identity_t<Parameters>&... arguments) {
  launch_untyped(device, reinterpret_cast<const void*>(kernel), blocks,
                 {static_cast<const void*>(&arguments)...});
}

template <class... Parameters, class... Arguments>
void launch(const Device& device, void (*kernel)(Parameters...), std::int64_t blocks, int threads,
            const Arguments&... arguments) {
  launch(device, kernel, Blocks{blocks, threads}, arguments...);
}

/// Runs `call(scratch, bytes)` twice, as CUB requires: first to size its scratch, then to do the
/// work.
template <class Call>
void run_cub(const Device& device, const char* doing, const Call& call) {
  const Current current(device);
  std::size_t bytes = 0;
  check(call(nullptr, bytes), doing);
  const Buffer scratch(device, static_cast<std::int64_t>(bytes) + 1);  // Null means a size query.
  check(call(scratch.data(), bytes), doing);
}

}  // namespace tilework::detail::cuda

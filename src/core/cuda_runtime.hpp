// The CUDA runtime calls that core needs, declared without the CUDA headers. cuda_runtime.cu
// implements them. In a build without the toolkit cuda_absent.cpp does, and no GPU Device can be
// made.
#pragma once

#include <cstdint>
#include <memory>
#include <string>

#include "tilework/core/device.hpp"
#include "tilework/detail/core/launch.hpp"

namespace tilework::detail::cuda {

int device_count();

/// Returns the reason why that GPU cannot run this build's kernels, or an empty string if it can.
std::string why_unusable(int index);

std::string name(const Device& device);
std::int64_t available_memory(const Device& device);
int shared_bytes_per_block(const Device& device);
int multiprocessors(const Device& device);
void synchronize(const Device& device);

/// Whether the stream is being captured into a CUDA graph, in which case nothing may wait for it.
bool is_capturing(const Device& device);

/// Allocates from the stream-ordered pool. Returns null if the GPU is out of memory.
void* allocate(const Device& device, std::int64_t bytes);
void deallocate(const Device& device, void* data) noexcept;
void release_cached_memory(const Device& device);

/// Allocates pinned (page-locked) host memory, which a GPU copies to and from at full speed.
std::shared_ptr<void> allocate_pinned(const Device& device, std::int64_t bytes);

void set_zero(const Device& device, void* data, std::int64_t bytes);

/// These open and close an NVTX range on the calling thread, which Nsight Systems shows. They need
/// no GPU, and do nothing unless a profiler is attached.
void push_range(const char* name) noexcept;
void pop_range() noexcept;

/// The compute capability, as 90 for 9.0.
int capability(const Device& device);

/// Loads machine code or PTX for the rest of the process, and finds its kernels and variables.
void* load_library(const Device& device, const void* code);
const void* library_kernel(void* library, const std::string& name);
void read_variable(const Device& device, void* library, const char* name, void* value,
                   std::size_t bytes);

/// Opens one of NVIDIA's shared libraries for the rest of the process, or returns null. It looks
/// where the system does, in NVIDIA's wheels beside ours, in CUDA_HOME, and in the build's toolkit.
void* open_shared_library(const std::string& name);

/// Queues a copy between any two kinds of memory.
void copy(const Device& device, const void* source, void* target, std::int64_t bytes);

}  // namespace tilework::detail::cuda

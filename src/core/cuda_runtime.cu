// Implements cuda_runtime.hpp with the CUDA runtime.

#include "core/cuda_runtime.hpp"

#include <dlfcn.h>
#include <nvtx3/nvToolsExt.h>

#include <cstdlib>
#include <limits>
#include <map>
#include <mutex>

#include "tilework/detail/core/launch.cuh"

namespace tilework::detail::cuda {
namespace {

__global__ void probe() {}

// Returns tilework's private memory pool on a GPU. Because it is private, caching freed memory in
// it does not affect the default pool that the rest of the process uses.
cudaMemPool_t pool(const Device& device) {
  static std::mutex mutex;
  static std::map<int, cudaMemPool_t> pools;
  const std::scoped_lock lock(mutex);
  cudaMemPool_t& handle = pools[device.index()];
  if (handle == nullptr) {
    cudaMemPoolProps properties{};
    properties.allocType = cudaMemAllocationTypePinned;
    properties.location.type = cudaMemLocationTypeDevice;
    properties.location.id = device.index();
    check(cudaMemPoolCreate(&handle, &properties), "creating a memory pool");
    std::uint64_t keep = std::numeric_limits<std::uint64_t>::max();
    check(cudaMemPoolSetAttribute(handle, cudaMemPoolAttrReleaseThreshold, &keep),
          "configuring a memory pool");
  }
  return handle;
}

std::int64_t pool_bytes(const Device& device, cudaMemPoolAttr which) {
  std::uint64_t bytes = 0;
  check(cudaMemPoolGetAttribute(pool(device), which, &bytes), "measuring a memory pool");
  return static_cast<std::int64_t>(bytes);
}

}  // namespace

int device_count() {
  int count = 0;
  if (cudaGetDeviceCount(&count) == cudaSuccess) return count;
  cudaGetLastError();
  return 0;
}

std::string why_unusable(int index) {
  try {
    int driver = 0;
    check(cudaDriverGetVersion(&driver), "looking for a driver");
    if (driver == 0) return "no NVIDIA driver is installed";
    int count = 0;
    check(cudaGetDeviceCount(&count), "looking for GPUs");
    if (index >= count) return concat("the GPUs here are numbered 0 to ", count - 1);
    const Current current(index);
    cudaFuncAttributes attributes{};
    check(cudaFuncGetAttributes(&attributes, probe), "loading this build's kernels");
    int has_pools = 0;
    check(cudaDeviceGetAttribute(&has_pools, cudaDevAttrMemoryPoolsSupported, index),
          "asking about a GPU");
    return has_pools != 0 ? "" : "its driver offers no stream-ordered memory pools";
  } catch (const Error& error) {
    return error.what();
  }
}

std::string name(const Device& device) {
  cudaDeviceProp properties{};
  check(cudaGetDeviceProperties(&properties, device.index()), "asking for a GPU's name");
  return properties.name;
}

std::int64_t available_memory(const Device& device) {
  const Current current(device);
  std::size_t free = 0;
  std::size_t total = 0;
  check(cudaMemGetInfo(&free, &total), "asking for free memory");
  return static_cast<std::int64_t>(free) + pool_bytes(device, cudaMemPoolAttrReservedMemCurrent) -
         pool_bytes(device, cudaMemPoolAttrUsedMemCurrent);
}

int shared_bytes_per_block(const Device& device) {
  return attribute(device, cudaDevAttrMaxSharedMemoryPerBlockOptin);
}

int multiprocessors(const Device& device) {
  return attribute(device, cudaDevAttrMultiProcessorCount);
}

bool is_capturing(const Device& device) {
  const Current current(device);
  cudaStreamCaptureStatus status = cudaStreamCaptureStatusNone;
  check(cudaStreamIsCapturing(device.stream(), &status), "asking about a stream");
  return status != cudaStreamCaptureStatusNone;
}

void synchronize(const Device& device) {
  const Current current(device);
  check(cudaStreamSynchronize(device.stream()), "waiting for the GPU");
}

void* allocate(const Device& device, std::int64_t bytes) {
  const Current current(device);
  void* data = nullptr;
  const cudaError_t status = cudaMallocFromPoolAsync(&data, bytes, pool(device), device.stream());
  if (status == cudaErrorMemoryAllocation) {
    cudaGetLastError();
    return nullptr;
  }
  check(status, "allocating memory");
  return data;
}

void deallocate(const Device& device, void* data) noexcept {
  try {
    const Current current(device);
    check(cudaFreeAsync(data, device.stream()), "freeing memory");
  } catch (const Error&) {  // NOLINT(bugprone-empty-catch)
    // Freeing fails only once the context is lost or the process is ending; the memory is gone.
  }
}

void release_cached_memory(const Device& device) {
  synchronize(device);
  check(cudaMemPoolTrimTo(pool(device), 0), "releasing memory");
}

std::shared_ptr<void> allocate_pinned(const Device& device, std::int64_t bytes) {
  const Current current(device);
  void* data = nullptr;
  check(cudaHostAlloc(&data, bytes, cudaHostAllocPortable), "pinning memory");
  return {data, cudaFreeHost};
}

void launch_untyped(const Device& device, const void* kernel, const Blocks& blocks,
                    std::initializer_list<const void*> arguments) {
  if (blocks.count == 0) return;
  require(blocks.count <= std::numeric_limits<int>::max(), "the work needs ", blocks.count,
          " thread blocks; expected fewer than 2^31");
  const Current current(device);
  if (blocks.shared_bytes > (48 << 10) - kStaticSharedBytes) {
    // Opting in to the maximum makes the setting the same whichever host thread writes it last.
    const int max_bytes =
        attribute(device, cudaDevAttrMaxSharedMemoryPerBlockOptin) - kStaticSharedBytes;
    check(cudaFuncSetAttribute(kernel, cudaFuncAttributeMaxDynamicSharedMemorySize, max_bytes),
          "asking for shared memory");
  }
  check(
      cudaLaunchKernel(kernel, dim3(static_cast<unsigned>(blocks.count)), dim3(blocks.threads),
                       const_cast<void**>(arguments.begin()), blocks.shared_bytes, device.stream()),
      "launching a kernel");
}

int capability(const Device& device) {
  return 10 * attribute(device, cudaDevAttrComputeCapabilityMajor) +
         attribute(device, cudaDevAttrComputeCapabilityMinor);
}

#if CUDART_VERSION >= 12080
void* load_library(const Device& device, const void* code) {
  const Current current(device);
  cudaLibrary_t library = nullptr;
  check(cudaLibraryLoadData(&library, code, nullptr, nullptr, 0, nullptr, nullptr, 0),
        "loading a rule");
  return library;
}

const void* library_kernel(void* library, const std::string& name) {
  cudaKernel_t kernel = nullptr;
  check(cudaLibraryGetKernel(&kernel, static_cast<cudaLibrary_t>(library), name.c_str()),
        "finding a rule's kernel");
  return kernel;
}

void read_variable(const Device& device, void* library, const char* name, void* value,
                   std::size_t bytes) {
  const Current current(device);
  void* address = nullptr;
  std::size_t size = 0;
  check(cudaLibraryGetGlobal(&address, &size, static_cast<cudaLibrary_t>(library), name),
        "loading a rule");
  require(size == bytes, "a rule was compiled with another version of tilework's headers");
  check(cudaMemcpy(value, address, bytes, cudaMemcpyDeviceToHost), "loading a rule");
}
#else
constexpr const char* kTooOld = "rules on a GPU need tilework to be built with CUDA 12.8 or later";
void* load_library(const Device&, const void*) { fail(kTooOld); }
const void* library_kernel(void*, const std::string&) { fail(kTooOld); }
void read_variable(const Device&, void*, const char*, void*, std::size_t) { fail(kTooOld); }
#endif

void push_range(const char* name) noexcept { nvtxRangePushA(name); }
void pop_range() noexcept { nvtxRangePop(); }

void set_zero(const Device& device, void* data, std::int64_t bytes) {
  const Current current(device);
  check(cudaMemsetAsync(data, 0, bytes, device.stream()), "clearing memory");
}

void copy(const Device& device, const void* source, void* target, std::int64_t bytes) {
  const Current current(device);
  check(cudaMemcpyAsync(target, source, bytes, cudaMemcpyDefault, device.stream()), "copying");
}

// The Python package's RPATH names NVIDIA's wheels.
void* open_shared_library(const std::string& name) {
  void* found = dlopen(name.c_str(), RTLD_LAZY);
  const char* home = std::getenv("CUDA_HOME");  // NOLINT(concurrency-mt-unsafe): nothing sets it.
  if (found == nullptr && home != nullptr)
    found = dlopen(concat(home, "/lib64/", name).c_str(), RTLD_LAZY);
  return found != nullptr ? found : dlopen((TILEWORK_CUDA_LIBRARIES "/" + name).c_str(), RTLD_LAZY);
}

}  // namespace tilework::detail::cuda

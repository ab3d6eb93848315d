// FFTs on a GPU, through cuFFT. It is loaded on first use, so that everything else runs without it.

#include <cufft.h>
#include <dlfcn.h>

#include <array>
#include <mutex>
#include <optional>
#include <type_traits>
#include <vector>

#include "core/cuda_runtime.hpp"
#include "fft/backends.hpp"
#include "tilework/detail/core/launch.cuh"

namespace tilework::detail {
namespace {

void* cufft_library() {
  static void* const library = cuda::open_shared_library(concat("libcufft.so.", CUFFT_VER_MAJOR));
  return library;
}

// Every call needs a plan, whose constructor has checked that the library is loaded.
template <class Function>
Function* cufft_function(const char* name) {
  return reinterpret_cast<Function*>(dlsym(cufft_library(), name));
}

#define TW_CUFFT(name) cufft_function<decltype(name)>(#name)

void check(cufftResult status, const char* doing) {
  if (status == CUFFT_SUCCESS) return;
  // cuFFT has several codes for a lack of memory, so the message reports the free memory. It also
  // leaves CUDA's last error set, which is cleared here.
  std::size_t free = 0;
  std::size_t total = 0;
  cudaMemGetInfo(&free, &total);
  cudaGetLastError();
  fail_because(status == CUFFT_ALLOC_FAILED ? Error::Cause::memory : Error::Cause::other,
               "cuFFT failed with code ", status, " while ", doing, ", with ",
               format_bytes(static_cast<double>(free)), " of the GPU's memory free");
}

}  // namespace

// Planning takes milliseconds, which is longer than a small image's transforms. So the last few
// plans are kept, and each is lent to one CudaFft at a time.
template <class T>
class CudaFft<T>::Handle {
 public:
  using Key = std::array<std::int64_t, 5>;  // The GPU, the shape, the pitch and the number of axes.

  static std::unique_ptr<Handle> borrow(const Key& key) {
    const std::scoped_lock lock(cache().mutex);
    auto& idle = cache().idle;
    for (auto kept = idle.begin(); kept != idle.end(); ++kept) {
      if ((*kept)->key_ != key) continue;
      std::unique_ptr<Handle> handle = std::move(*kept);
      idle.erase(kept);
      return handle;
    }
    return std::make_unique<Handle>(key);
  }

  // A plan that is destroyed here may be of another GPU, but has no work queued.
  static void give_back(std::unique_ptr<Handle> handle) {
    const std::scoped_lock lock(cache().mutex);
    auto& idle = cache().idle;
    if (idle.size() == kMaxIdlePlans) {
      cudaSetDevice(static_cast<int>(idle.front()->key_[0]));
      idle.erase(idle.begin());
    }
    idle.push_back(std::move(handle));
  }

  explicit Handle(const Key& key) : key_(key) {
    if (cufft_library() == nullptr) fail(why_no_gpu_fft());
    check(TW_CUFFT(cufftCreate)(&handle_), "creating a plan");
  }
  Handle(const Handle&) = delete;
  Handle& operator=(const Handle&) = delete;
  ~Handle() { TW_CUFFT(cufftDestroy)(handle_); }
  operator cufftHandle() const { return handle_; }

  std::optional<std::size_t> scratch_bytes;  // It is set once the plan has been made.

 private:
  static constexpr std::size_t kMaxIdlePlans = 16;

  struct Cache {
    std::mutex mutex;
    std::vector<std::unique_ptr<Handle>> idle;
  };

  static Cache& cache() {
    static Cache& kept = *new Cache;  // It is never freed, because at exit CUDA may be gone.
    return kept;
  }

  Key key_;
  cufftHandle handle_ = 0;
};

template <class T>
CudaFft<T>::CudaFft(const Device& device, const Index<2>& shape, std::int64_t pitch, int axes)
    : device_(device) {
  const cuda::Current current(device);
  handle_ = Handle::borrow({device.index(), shape[0], shape[1], pitch, axes});
  std::size_t bytes = handle_->scratch_bytes.value_or(0);
  if (!handle_->scratch_bytes) {
    check(TW_CUFFT(cufftSetAutoAllocation)(*handle_, 0),
          "creating a plan");  // Scratch comes from the pool.
    long long lengths[] = {shape[0], shape[1]};
    long long storage[] = {shape[0], pitch};
    const int first = 2 - axes;
    const long long distance = axes == 2 ? shape[0] * pitch : pitch;
    check(TW_CUFFT(cufftMakePlanMany64)(*handle_, axes, lengths + first, storage + first, 1,
                                        distance, storage + first, 1, distance,
                                        std::is_same_v<T, float> ? CUFFT_C2C : CUFFT_Z2Z,
                                        axes == 2 ? 1 : shape[0], &bytes),
          "planning");
    handle_->scratch_bytes = bytes;
  }
  scratch_ = Buffer(device, static_cast<std::int64_t>(bytes) + 1);
  check(TW_CUFFT(cufftSetWorkArea)(*handle_, scratch_.data()), "planning");
  check(TW_CUFFT(cufftSetStream)(*handle_, device.stream()), "planning");
}

// This waits because the plan may next be used on another stream. Any failure here is reported
// by the next checked call.
template <class T>
CudaFft<T>::~CudaFft() {
  int previous = 0;
  cudaGetDevice(&previous);
  cudaSetDevice(device_.index());
  cudaStreamSynchronize(device_.stream());
  TW_CUFFT(cufftSetStream)(*handle_, nullptr);  // The caller may destroy its stream.
  Handle::give_back(std::move(handle_));
  int current = 0;
  if (cudaGetDevice(&current) == cudaSuccess && current != previous) cudaSetDevice(previous);
}

template <class T>
void CudaFft<T>::run(void* cells, FftDirection direction) const {
  const cuda::Current current(device_);
  const int sign = direction == FftDirection::forward ? CUFFT_FORWARD : CUFFT_INVERSE;
  if constexpr (std::is_same_v<T, float>) {
    auto* data = static_cast<cufftComplex*>(cells);
    check(TW_CUFFT(cufftExecC2C)(*handle_, data, data, sign), "transforming");
  } else {
    auto* data = static_cast<cufftDoubleComplex*>(cells);
    check(TW_CUFFT(cufftExecZ2Z)(*handle_, data, data, sign), "transforming");
  }
}

template <class T>
void fft_cuda(View<std::complex<T>, 2> data, FftDirection direction) {
  const CudaFft<T> plan(data.device(), data.shape(), data.stride(0), 2);
  plan.run(data.data(), direction);
  data.device().synchronize();
}

template class CudaFft<float>;
template class CudaFft<double>;
template void fft_cuda(View<std::complex<float>, 2>, FftDirection);
template void fft_cuda(View<std::complex<double>, 2>, FftDirection);

}  // namespace tilework::detail

std::string tilework::why_no_gpu_fft() {
  if (detail::cufft_library() != nullptr) return "";
  return detail::concat("imaging and FFTs on a GPU need cuFFT, and libcufft.so.", CUFFT_VER_MAJOR,
                        " was not found; pip install 'tilework[cuda]', or set CUDA_HOME");
}

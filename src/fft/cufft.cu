#include <cufft.h>

#include <type_traits>

#include "fft/backends.hpp"
#include "tilework/core/launch.cuh"

namespace tilework::detail {
namespace {

void check(cufftResult status, const char* doing) {
  require(status != CUFFT_ALLOC_FAILED, "cuFFT ran out of GPU memory while ", doing);
  require(status == CUFFT_SUCCESS, "cuFFT failed with code ", status, " while ", doing);
}

class Handle {
 public:
  Handle() { check(cufftCreate(&handle_), "creating a plan"); }
  Handle(const Handle&) = delete;
  Handle& operator=(const Handle&) = delete;
  ~Handle() { cufftDestroy(handle_); }
  operator cufftHandle() const { return handle_; }

 private:
  cufftHandle handle_ = 0;
};

}  // namespace

template <class T>
void fft_cuda(View<std::complex<T>, 2> data, FftDirection direction) {
  constexpr bool kFloat = std::is_same_v<T, float>;
  const Device& device = data.device();
  const cuda::Current current(device);
  const Handle plan;
  check(cufftSetAutoAllocation(plan, 0), "creating a plan");  // Scratch comes from our pool.
  long long shape[] = {data.shape(0), data.shape(1)};
  long long storage[] = {data.shape(0), data.stride(0)};
  const long long distance = storage[0] * storage[1];
  std::size_t bytes = 0;
  check(cufftMakePlanMany64(plan, 2, shape, storage, 1, distance, storage, 1, distance,
                            kFloat ? CUFFT_C2C : CUFFT_Z2Z, 1, &bytes),
        "planning");
  const Buffer scratch(device, static_cast<std::int64_t>(bytes) + 1);
  check(cufftSetWorkArea(plan, scratch.data()), "planning");
  check(cufftSetStream(plan, device.stream()), "planning");
  const int sign = direction == FftDirection::forward ? CUFFT_FORWARD : CUFFT_INVERSE;
  if constexpr (kFloat) {
    auto* cells = reinterpret_cast<cufftComplex*>(data.data());
    check(cufftExecC2C(plan, cells, cells, sign), "transforming");
  } else {
    auto* cells = reinterpret_cast<cufftDoubleComplex*>(data.data());
    check(cufftExecZ2Z(plan, cells, cells, sign), "transforming");
  }
  device.synchronize();  // The plan's own tables must outlive the work.
}

template void fft_cuda(View<std::complex<float>, 2>, FftDirection);
template void fft_cuda(View<std::complex<double>, 2>, FftDirection);

}  // namespace tilework::detail

// Checks the arguments of fft and dispatches it to a back end; also chooses fast FFT sizes.

#include "tilework/fft.hpp"

#include <algorithm>
#include <limits>

#include "core/math.hpp"
#include "fft/backends.hpp"

namespace tilework {
namespace {

constexpr std::int64_t kMaxSide = std::int64_t{1} << 30;

template <class T>
void transform(View<std::complex<T>, 2> data, FftDirection direction) {
  if (data.size() <= 1) return;
  detail::as_complex("data", data);
  detail::require(data.stride(1) == 1 && data.stride(0) >= data.shape(1), "data has strides ",
                  data.strides(), "; expected contiguous rows in rising order");
  detail::require(std::max(data.shape(0), data.stride(0)) <= kMaxSide, "data has shape ",
                  data.shape(), " and strides ", data.strides(), "; expected at most 2^30");
  if (data.device().is_cpu()) detail::fft_cpu(data, direction);
#if TILEWORK_CUDA
  if (data.device().is_cuda()) detail::fft_cuda(data, direction);
#endif
}

}  // namespace

void fft(View<std::complex<float>, 2> data, FftDirection direction) { transform(data, direction); }
void fft(View<std::complex<double>, 2> data, FftDirection direction) { transform(data, direction); }

#if !TILEWORK_CUDA
std::string why_no_gpu_fft() { return "tilework was built without the CUDA toolkit"; }
#endif

std::int64_t fast_fft_size(std::int64_t size) {
  detail::require(0 <= size && size <= kMaxSide, "size is ", size, "; expected 0 to 2^30");
  for (std::int64_t even = std::max<std::int64_t>(2, size + size % 2);; even += 2) {
    std::int64_t rest = even;
    for (const int prime : {2, 3, 5, 7}) {
      while (rest % prime == 0) rest /= prime;
    }
    if (rest == 1) return even;
  }
}

}  // namespace tilework

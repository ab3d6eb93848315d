// Fourier transforms: cuFFT on a GPU, FFTW on the CPU. Link `tilework::fft`; FFTW is under the GPL.
#pragma once

#include <complex>
#include <cstdint>
#include <string>

#include "tilework/core.hpp"

namespace tilework {

/// `forward` uses the factor exp(-2 pi i j k / n). Neither direction is normalised.
enum class FftDirection { forward, backward };

/// Transforms both axes in place. Rows must be contiguous, but may have gaps between them.
/// On a GPU it waits for the result.
void fft(View<std::complex<float>, 2> data, FftDirection direction = FftDirection::forward);
void fft(View<std::complex<double>, 2> data, FftDirection direction = FftDirection::forward);

/// Returns what is missing for FFTs on a GPU, or an empty string if nothing is.
std::string why_no_gpu_fft();

/// The smallest even size of at least `size` that has no prime factor above 7.
std::int64_t fast_fft_size(std::int64_t size);

}  // namespace tilework

#pragma once

#include "tilework/fft.hpp"

namespace tilework::detail {

template <class T>
void fft_cpu(View<std::complex<T>, 2> data, FftDirection direction);

template <class T>
void fft_cuda(View<std::complex<T>, 2> data, FftDirection direction);

}  // namespace tilework::detail

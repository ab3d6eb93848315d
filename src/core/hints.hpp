// What kernels ask of the compiler.
#pragma once

/// For a function on arrays that must stay in registers.
#define TW_INLINE inline __attribute__((always_inline))

/// Before a loop that must not be unrolled.
#if defined(__CUDA_ARCH__) || defined(__clang__)
#define TW_ROLLED _Pragma("unroll 1")
#elif defined(__NVCC__)  // Its host code is not what runs these loops.
#define TW_ROLLED
#else
#define TW_ROLLED _Pragma("GCC unroll 1")
#endif

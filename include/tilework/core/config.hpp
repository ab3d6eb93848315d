#pragma once

/// Marks a function that runs on the CPU and, in a file that nvcc compiles, on a GPU too.
#ifdef __CUDACC__
#define TW_FN __host__ __device__
#else
#define TW_FN
#endif

namespace tilework {

/// The library's version, as "major.minor.patch".
const char* version();

}  // namespace tilework

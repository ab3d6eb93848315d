// A CPU loop around a long function, such as a sum of many taps. Each addition depends on the
// previous one, so the loop interleaves four vectors to hide that latency. The loop is
// compute-bound, so it is also worth compiling for AVX-512. These techniques apply only to GCC on
// x86-64.
#pragma once

#include <cstdint>
#include <type_traits>

#include "tilework/detail/loops/vector_loop.hpp"

namespace tilework::detail::cpu {

/// The vector width in bytes, or 0 to leave the loop's vectorisation to the compiler.
template <int Bytes>
using VectorBytes = std::integral_constant<int, Bytes>;

/// Calls `body(k)` for each k below `count`. No call may read what another writes.
template <int CellBytes, int Bytes, class Body>
void each_cell(VectorBytes<Bytes> /*vector*/, std::int64_t count, const Body& body) {
  std::int64_t done = 0;
  if constexpr (Bytes > 0) {
    // GCC takes the vectorisation factor from the narrowest type in a loop, and repeats each
    // operation on wider types. Storing a narrow dummy mark thus forces the interleaving.
    using Mark = std::conditional_t<CellBytes >= 8, std::uint16_t, std::uint8_t>;
    constexpr int kGroup = Bytes / sizeof(Mark);
    for (Mark marks[kGroup]; done + kGroup <= count; done += kGroup) {
      TW_DETAIL_VECTOR_ROW
      for (int k = 0; k < kGroup; ++k) {
        body(done + k);
        marks[k] = k;
      }
      asm volatile("" : : "m"(marks));
    }
  }
  TW_DETAIL_INDEPENDENT
  for (std::int64_t k = done; k < count; ++k) body(k);
}

// `vectorised_long(loop, count)` is like vectorised(), but calls `loop(VectorBytes)`, with vectors
// that suit rows of `count` cells. "no-tree-ter" stops GCC from serialising the four sums again.
// Before GCC 12, that attribute would drop the user's flags.
#if !defined(__x86_64__) || __GNUC__ < 12 || defined(__clang__) || !defined(__OPTIMIZE__) || \
    defined(__CUDA_ARCH__)
template <class Loop>
void vectorised_long(const Loop& loop, [[maybe_unused]] std::int64_t count) {
  vectorised([&] { loop(VectorBytes<0>{}); });
}
#elif defined(__AVX2__)
inline namespace as_built {

template <class Loop>
__attribute__((optimize("no-tree-ter"), flatten, noinline)) void vectorised_long(
    const Loop& loop, [[maybe_unused]] std::int64_t count) {
  loop(VectorBytes<32>{});
}

}  // namespace as_built
#else
inline namespace with_avx2_copy {

template <class Loop>
__attribute__((target("avx2"), optimize("no-tree-ter"), flatten, noinline)) void run_long_with_avx2(
    const Loop& loop) {
  loop(VectorBytes<32>{});
}

// FMA contraction is off, so that this version rounds like the others.
template <class Loop>
__attribute__((target("avx512bw,avx512dq,avx512vl,prefer-vector-width=512"),
               optimize("no-tree-ter,fp-contract=off"), flatten, noinline)) void
run_long_with_avx512(const Loop& loop) {
  loop(VectorBytes<64>{});
}

template <class Loop>
void vectorised_long(const Loop& loop, [[maybe_unused]] std::int64_t count) {
  // Every processor with one of AVX-512 BW, DQ and VL has the other two.
  if (count >= 16 && __builtin_cpu_supports("avx512bw")) return run_long_with_avx512(loop);
  if (__builtin_cpu_supports("avx2")) return run_long_with_avx2(loop);
  loop(VectorBytes<0>{});
}

}  // namespace with_avx2_copy
#endif

}  // namespace tilework::detail::cpu

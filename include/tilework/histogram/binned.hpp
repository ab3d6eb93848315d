// The pair type, options and deterministic reduction of reduce_by_bin.
#pragma once

#include <concepts>
#include <cstddef>
#include <cstdint>
#include <type_traits>

#include "tilework/core/view.hpp"

namespace tilework {

/// A value and the bin that it goes to, as in `return tw::Binned{keys(i), values(i)};`.
template <class T>
struct Binned {
  Binned() = default;

  template <std::integral Int>
  TW_FN constexpr Binned(Int to, const T& what) : bin(static_cast<std::int64_t>(to)), value(what) {}

  std::int64_t bin;
  T value;
};

struct ReduceByBinOptions {
  /// Working memory on the call's device, of at least reduce_by_bin_scratch() bytes. If it is
  /// omitted, the call allocates from tilework's pool.
  View<std::byte, 1> scratch = {};
};

namespace detail {

template <class T>
struct DeterministicSum {
  static_assert(std::is_same_v<T, float> || std::is_same_v<T, double>,
                "deterministic_sum is for float and double; sum of integers always repeats");
  using value_type = T;

  T identity = 0;
};

}  // namespace detail

/// A replacement for `sum<T>` in reduce_by_bin that gives the same bits on every run and device,
/// and for any number of threads. A bin keeps 32 bits below its largest term for float, and 64 for
/// double.
template <class T>
inline constexpr detail::DeterministicSum<T> deterministic_sum{};  // NOLINT(*-identifier-naming)

}  // namespace tilework

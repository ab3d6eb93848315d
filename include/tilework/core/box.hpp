// Index, a tuple of N integers, and Box, a half-open range of indices.
#pragma once

#include <concepts>
#include <cstdint>

#ifndef __CUDACC_RTC__
#include <ostream>
#endif

#include "tilework/core/config.hpp"

namespace tilework {

/// N 64-bit integers: a position, a shape or strides. Write one as `{rows, columns}`.
template <int N>
class Index {
  static_assert(N >= 1, "an index has at least one axis");

 public:
  constexpr Index() = default;

  template <std::integral... Ints>
    requires(sizeof...(Ints) == N)
  TW_FN constexpr Index(Ints... values) : values_{static_cast<std::int64_t>(values)...} {}

  TW_FN constexpr std::int64_t& operator[](int axis) { return values_[axis]; }
  TW_FN constexpr std::int64_t operator[](int axis) const { return values_[axis]; }

  TW_FN friend constexpr bool operator==(const Index& a, const Index& b) {
    for (int axis = 0; axis < N; ++axis) {
      if (a[axis] != b[axis]) return false;
    }
    return true;
  }

#ifndef __CUDACC_RTC__
  friend std::ostream& operator<<(std::ostream& out, const Index& index) {
    for (int axis = 0; axis < N; ++axis) out << (axis == 0 ? "(" : ", ") << index[axis];
    return out << ")";
  }
#endif

 private:
  std::int64_t values_[N] = {};
};

template <std::integral... Ints>
Index(Ints...) -> Index<sizeof...(Ints)>;

/// The indices from `begin` up to, but not including, `end` on every axis.
template <int N>
struct Box {
  Index<N> begin;
  Index<N> end;

  TW_FN constexpr Index<N> shape() const {
    Index<N> result;
    for (int axis = 0; axis < N; ++axis) {
      result[axis] = end[axis] > begin[axis] ? end[axis] - begin[axis] : 0;
    }
    return result;
  }

  TW_FN constexpr std::int64_t size() const {
    std::int64_t count = 1;
    for (int axis = 0; axis < N; ++axis) count *= shape()[axis];
    return count;
  }

  TW_FN constexpr bool empty() const { return size() == 0; }

  TW_FN constexpr bool contains(const Index<N>& index) const {
    for (int axis = 0; axis < N; ++axis) {
      if (index[axis] < begin[axis] || index[axis] >= end[axis]) return false;
    }
    return true;
  }

  TW_FN friend constexpr bool operator==(const Box& a, const Box& b) {
    return a.begin == b.begin && a.end == b.end;
  }

#ifndef __CUDACC_RTC__
  friend std::ostream& operator<<(std::ostream& out, const Box& box) {
    return out << box.begin << " to " << box.end;
  }
#endif
};

}  // namespace tilework

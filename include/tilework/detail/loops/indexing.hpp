// Arithmetic on boxes and indices, and calling a function at an index.
#pragma once

#include <cstdint>
#include <type_traits>

#include "tilework/loops/values.hpp"
#include "tilework/loops/window.hpp"

namespace tilework::detail {

template <int N>
constexpr Box<3> lift(const Box<N>& range) {
  return {lift(range.begin, 0), lift(range.end, 1)};
}

TW_FN constexpr Box<3> grown(Box<3> range, const Reach& reach) {
  for (int axis = 0; axis < 3; ++axis) {
    range.begin[axis] -= reach[axis];
    range.end[axis] += reach[axis];
  }
  return range;
}

TW_FN constexpr Box<3> overlap(Box<3> a, const Box<3>& b) {
  for (int axis = 0; axis < 3; ++axis) {
    a.begin[axis] = max(a.begin[axis], b.begin[axis]);
    a.end[axis] = min(a.end[axis], b.end[axis]);
  }
  return a;
}

/// Converts a linear `position` within a range, in C order, to an index.
template <int N>
TW_FN constexpr Index<N> index_at(const Box<N>& range, std::int64_t position) {
  Index<N> index = range.begin;
  auto rest = static_cast<std::uint64_t>(position);
  for (int axis = N - 1; axis > 0; --axis) {
    const auto size = static_cast<std::uint64_t>(range.end[axis] - range.begin[axis]);
    index[axis] += static_cast<std::int64_t>(rest % size);
    rest /= size;
  }
  index[0] += static_cast<std::int64_t>(rest);
  return index;
}

template <class Function, int N, class... Before>
inline constexpr bool kTakesIntegers = kTakesIntegers<Function, N - 1, Before..., std::int64_t>;
template <class Function, class... Before>
inline constexpr bool kTakesIntegers<Function, 0, Before...> =
    std::is_invocable_v<const Function&, Before...>;

template <class Function, int N, class... Before>
concept TakesIndex = kTakesIntegers<Function, N, Before...> ||
                     std::is_invocable_v<const Function&, Before..., Index<N>>;

/// Calls `function` with the index in the form that it takes: N integers, or else an Index.
template <class Function, int N, class... Before>
TW_FN auto call_at(const Function& function, const Index<N>& index, const Before&... before) {
  if constexpr (!kTakesIntegers<Function, N, Before...>) {
    return function(before..., index);
  } else if constexpr (N == 1) {
    return function(before..., index[0]);
  } else if constexpr (N == 2) {
    return function(before..., index[0], index[1]);
  } else {
    return function(before..., index[0], index[1], index[2]);
  }
}

}  // namespace tilework::detail

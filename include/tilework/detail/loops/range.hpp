// Index ranges for loops: validation, and conversion to three axes.
#pragma once

#include <concepts>
#include <cstdint>

#include "tilework/core.hpp"
#include "tilework/detail/loops/indexing.hpp"
#include "tilework/loops/boundary.hpp"

namespace tilework::detail {

/// The largest magnitude of an index. It leaves room to add a halo or a step without overflow.
inline constexpr std::int64_t kMaxIndex = std::int64_t{1} << 61;

template <int N>
Box<N> as_box(const Box<N>& range) {
  static_assert(N <= 3, "loops have one, two or three axes");
  double count = 1;
  for (int axis = 0; axis < N; ++axis) {
    for (const std::int64_t end : {range.begin[axis], range.end[axis]}) {
      require(-kMaxIndex <= end && end <= kMaxIndex, "the range is ", range,
              "; expected indices within 2^61 of 0");
    }
    count *= static_cast<double>(max<std::int64_t>(range.end[axis] - range.begin[axis], 1));
  }
  require(count <= static_cast<double>(kMaxIndex), "the range is ", range,
          "; expected at most 2^61 indices");
  return range;
}

template <int N>
Box<N> as_box(const Index<N>& shape) {
  for (int axis = 0; axis < N; ++axis) {
    require(shape[axis] >= 0, "the range is ", shape, "; expected no negative size");
  }
  return as_box(Box<N>{{}, shape});
}

template <std::integral Int>
Box<1> as_box(Int count) {
  return as_box(Index<1>(count));
}

/// Validates the boundaries, and extends them to three axes by adding leading ones.
template <int N>
Boundaries<3> lift(const Boundaries<N>& boundary) {
  Boundaries<3> lifted;
  for (int axis = 0; axis < N; ++axis) {
    const Faces& faces = boundary[axis];
    for (const Boundary mode : {faces.low, faces.high}) {
      require(constant <= mode && mode <= odd_mirror, "boundary is ", static_cast<int>(mode),
              " on axis ", axis,
              "; expected constant, nearest, wrap, reflect, mirror, odd_reflect or odd_mirror");
    }
    require((faces.low == wrap) == (faces.high == wrap), "only one end of axis ", axis,
            " wraps; expected both or neither");
    lifted[3 - N + axis] = faces;
  }
  return lifted;
}

template <int N, bool IsStar, int... Radii>
Reach as_reach(Neighbourhood<IsStar, Radii...> shape) {
  return reach_of<N>(shape);
}

template <int N, int Given>
Reach as_reach(const Index<Given>& radius) {
  static_assert(Given == N, "give one radius, or one for each axis");
  for (int axis = 0; axis < Given; ++axis) {
    require(0 <= radius[axis] && radius[axis] <= kMaxRadius, "radius is ", radius,
            "; expected 0 to ", kMaxRadius, " on each axis");
  }
  const Index<3> lifted = lift(radius, 0);
  return {static_cast<int>(lifted[0]), static_cast<int>(lifted[1]), static_cast<int>(lifted[2])};
}

template <int N, std::integral Int>
Reach as_reach(Int radius) {
  return as_reach<N>(lower<N>({radius, radius, radius}));
}

}  // namespace tilework::detail

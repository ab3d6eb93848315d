// Boundary conditions for stencils and correlate.
#pragma once

#include <cstdint>
#include <type_traits>

#include "tilework/core/config.hpp"

namespace tilework {

/// The boundary condition at an end of an axis. The first five have SciPy's names. Each example
/// shows how the cells `a b c d` are extended.
enum class Boundary {
  constant,     ///< `k k | a b c d | k k`
  nearest,      ///< `a a | a b c d | d d`
  wrap,         ///< `c d | a b c d | a b`
  reflect,      ///< `b a | a b c d | d c`
  mirror,       ///< `c b | a b c d | c b`
  odd_reflect,  ///< `-b -a | a b c d | -d -c`
  odd_mirror,   ///< `-c -b | a b c d | -c -b`
};
using enum Boundary;

/// The boundary conditions at the two ends of one axis. Either both wrap or neither does.
struct Faces {
  TW_FN constexpr Faces(Boundary both = Boundary::constant) : low(both), high(both) {}
  TW_FN constexpr Faces(Boundary at_low, Boundary at_high) : low(at_low), high(at_high) {}

  TW_FN friend constexpr bool operator==(const Faces& a, const Faces& b) {
    return a.low == b.low && a.high == b.high;
  }

  Boundary low;
  Boundary high;
};

/// One condition for every axis, as `wrap`, or one for each, as `{wrap, constant}` or
/// `{Faces{odd_mirror, constant}, wrap}`.
template <int N>
class Boundaries {
 public:
  constexpr Boundaries(Boundary all = Boundary::constant) : Boundaries(Faces(all)) {}

  constexpr Boundaries(Faces all) {
    for (Faces& faces : axes_) faces = all;
  }

  template <class... Axes>
    requires(sizeof...(Axes) > 1 && (std::is_convertible_v<Axes, Faces> && ...))
  constexpr Boundaries(Axes... each) {
    static_assert(sizeof...(Axes) == N, "give one boundary, or one for each axis");
    int axis = 0;
    ((axes_[axis++] = each), ...);
  }

  TW_FN constexpr Faces& operator[](int axis) { return axes_[axis]; }
  TW_FN constexpr const Faces& operator[](int axis) const { return axes_[axis]; }

 private:
  Faces axes_[N] = {};
};

namespace detail {

TW_FN constexpr bool is_odd(Boundary mode) { return mode >= Boundary::odd_reflect; }

/// Whether an axis has one of SciPy's conditions, and the same at both ends.
TW_FN constexpr bool is_plain(const Faces& faces) {
  return faces.low == faces.high && !is_odd(faces.low);
}

/// The cell that supplies the value at some position. `cell` is -1 beyond a constant boundary.
struct Supplier {
  std::int64_t cell;
  bool is_negated;
};

/// Applies the boundary conditions to `position` on an axis of `size` cells.
TW_FN constexpr Supplier supplier_of(std::int64_t position, std::int64_t size, const Faces& faces) {
  bool is_negated = false;
  while (position < 0 || position >= size) {
    const bool below = position < 0;
    const Boundary mode = below ? faces.low : faces.high;
    if (mode == Boundary::constant) return {-1, false};
    is_negated = is_negated != is_odd(mode);
    const int repeat = mode == Boundary::reflect || mode == Boundary::odd_reflect ? 1 : 0;
    if (mode == Boundary::nearest || (size == 1 && repeat == 0)) {
      position = below ? 0 : size - 1;
    } else if (mode == Boundary::wrap) {
      position += below ? size : -size;
    } else {
      position = below ? -position - repeat : 2 * size - 2 + repeat - position;
    }
  }
  return {position, is_negated};
}

/// Whether the ghost cells beyond an end copy cells near that same end.
TW_FN constexpr bool copies_interior(Boundary mode) {
  return mode != Boundary::constant && mode != Boundary::wrap;
}

/// Whether an odd reflection can apply to cells of this type.
template <class T>
inline constexpr bool kHasSign =
    std::is_arithmetic_v<T> && !std::is_same_v<T, bool> && sizeof(T) <= 8;

}  // namespace detail
}  // namespace tilework

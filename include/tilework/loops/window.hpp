// Stencil shapes (star and box), and the Window through which a rule reads its neighbours.
#pragma once

#include <concepts>
#include <cstdint>

#include "tilework/core/box.hpp"
#include "tilework/detail/core/arithmetic.hpp"

namespace tilework {

namespace detail {
inline constexpr int kMaxRadius = 1 << 20;
}  // namespace detail

/// The shape of a stencil: which neighbours of a cell are read. Write `star<R>` or `box<R>`, or
/// give a radius for each axis.
template <bool IsStar, int... Radii>
struct Neighbourhood {
  static_assert(sizeof...(Radii) >= 1 && sizeof...(Radii) <= 3,
                "give one radius, or one for each axis");
  static_assert(((Radii >= 0 && Radii <= detail::kMaxRadius) && ...), "a radius is from 0 to 2^20");
};

/// A star stencil reads neighbours along one axis at a time.
template <int... Radii>
inline constexpr Neighbourhood<true, Radii...> star{};  // NOLINT(readability-identifier-naming)

/// A box stencil reads all neighbours within the radius, corners included.
template <int... Radii>
inline constexpr Neighbourhood<false, Radii...> box{};  // NOLINT(readability-identifier-naming)

/// The index and time step of the cell being computed. A rule may take it as its last argument.
template <int N>
struct Cell {
  Index<N> index;
  std::int64_t step;  ///< The step number, counted from StencilOptions::first_step.
};

namespace detail {

/// A stencil's radius on each of three axes. For a lower rank, the leading radii are 0.
struct Reach {
  int z = 0;
  int y = 0;
  int x = 0;
  bool is_star = false;

  TW_FN constexpr int operator[](int axis) const { return axis == 0 ? z : axis == 1 ? y : x; }

  template <int N>
  Index<N> radius() const {
    Index<N> result;
    for (int axis = 0; axis < N; ++axis) result[axis] = (*this)[3 - N + axis];
    return result;
  }

  TW_FN constexpr Reach times(int steps) const {
    return {z * steps, y * steps, x * steps, is_star};
  }

  TW_FN constexpr int widest() const { return max(z, max(y, x)); }

  TW_FN constexpr bool contains(std::int64_t dz, std::int64_t dy, std::int64_t dx) const {
    const int axes = (dz != 0 ? 1 : 0) + (dy != 0 ? 1 : 0) + (dx != 0 ? 1 : 0);
    return magnitude(dz) <= z && magnitude(dy) <= y && magnitude(dx) <= x &&
           (!is_star || axes <= 1);
  }

  TW_FN constexpr std::int64_t taps() const {
    return is_star ? 2 * (z + y + x) + 1 : std::int64_t{2 * z + 1} * (2 * y + 1) * (2 * x + 1);
  }
};

template <int N, bool IsStar, int... Radii>
TW_FN constexpr Reach reach_of(Neighbourhood<IsStar, Radii...> /*shape*/) {
  constexpr int kGiven = sizeof...(Radii);
  static_assert(kGiven == 1 || kGiven == N, "give one radius, or one for each axis");
  const int given[] = {Radii...};
  return {N < 3 ? 0 : given[0], N < 2 ? 0 : given[max(kGiven - 2, 0)], given[kGiven - 1], IsStar};
}

/// The record of a read outside the window. It packs three biased offsets of 21 bits below a top
/// bit that marks it as set.
using Fault = std::uint64_t;
inline constexpr int kFaultBits = 21;
inline constexpr std::int64_t kFaultBias = std::int64_t{1} << (kFaultBits - 1);

TW_FN inline void note_fault(Fault* fault, std::int64_t z, std::int64_t y, std::int64_t x) {
  const auto biased = [](std::int64_t offset) -> Fault {
    return clamp(offset, -kFaultBias, kFaultBias - 1) + kFaultBias;
  };
  const Fault packed =
      ((Fault{1} << kFaultBits | biased(z)) << kFaultBits | biased(y)) << kFaultBits | biased(x);
#ifdef __CUDA_ARCH__
  *fault = packed;
#else
  __atomic_store_n(fault, packed, __ATOMIC_RELAXED);
#endif
}

/// Extends an index to three axes by adding leading axes with the value `leading`.
template <int N>
TW_FN constexpr Index<3> lift(const Index<N>& index, std::int64_t leading) {
  Index<3> lifted{leading, leading, leading};
  for (int axis = 0; axis < N; ++axis) lifted[3 - N + axis] = index[axis];
  return lifted;
}

/// Returns the last N axes of an index, which undoes lift().
template <int N>
TW_FN constexpr Index<N> lower(const Index<3>& index) {
  Index<N> lowered;
  for (int axis = 0; axis < N; ++axis) lowered[axis] = index[3 - N + axis];
  return lowered;
}

#ifdef __CUDA_ARCH__
using WindowStride = int;  // A GPU's windows are in shared memory or in registers.
#else
using WindowStride = std::int64_t;
#endif

/// The location of a window's cells. The last axis has unit stride.
template <class T>
struct WindowLayout {
  const T* centre;
  std::int64_t plane;
  std::int64_t row;
  Reach reach;
  Fault* fault;  // Null unless reads are checked.
};

}  // namespace detail

/// A cell and its neighbours: `u(0, 0)` is the cell, and `u(0, -1)` the one before it on the last
/// axis. A window is valid only during the call that it is passed to.
template <class T, int N>
class Window {
 public:
  using element_type = T;
  static constexpr int rank = N;

  TW_FN explicit Window(const detail::WindowLayout<T>& layout) : layout_(layout) {}

  template <std::integral... Ints>
  TW_FN T operator()(Ints... offset) const {
    static_assert(sizeof...(Ints) == N, "a window takes one offset for each axis");
    if constexpr (sizeof...(Ints) == 1) {
      return read(0, 0, offset...);
    } else if constexpr (sizeof...(Ints) == 2) {
      return read(0, offset...);
    } else {
      return read(offset...);
    }
  }

  TW_FN T operator()(const Index<N>& offset) const {
    return read(N < 3 ? 0 : offset[0], N < 2 ? 0 : offset[N < 2 ? 0 : N - 2], offset[N - 1]);
  }

 private:
  // This function has no loops or arrays, because a compiler unrolls a rule's loops only while
  // their bodies look small.
  TW_FN T read(std::int64_t z, std::int64_t y, std::int64_t x) const {
    if (layout_.fault != nullptr && !layout_.reach.contains(z, y, x)) {
      detail::note_fault(layout_.fault, z, y, x);
      return *layout_.centre;
    }
    using Int = detail::WindowStride;
    return layout_
        .centre[static_cast<Int>(z) * static_cast<Int>(layout_.plane) +
                static_cast<Int>(y) * static_cast<Int>(layout_.row) + static_cast<Int>(x)];
  }

  detail::WindowLayout<T> layout_;
};

}  // namespace tilework

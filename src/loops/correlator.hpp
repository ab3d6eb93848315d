// The per-cell arithmetic of correlate for one element type, which both back ends share.
#pragma once

#include <cstdint>
#include <type_traits>

#include "core/math.hpp"
#include "tilework/detail/loops/pass.hpp"

namespace tilework::detail {

template <class T>
struct Correlator {
  using Sum = std::conditional_t<std::is_same_v<T, float>, float, double>;

  Strided<const T> input;
  Strided<T> output;
  Strided<const float> weights;  // The strides count floats, so a double counts as two.
  bool has_double_weights;
  Index<3> weights_shape;
  Index<3> before;  // Number of weights before the cell itself on each axis.
  Domain domain;
  Sum outside;

  TW_FN Index<3> after() const {
    return {weights_shape[0] - 1 - before[0], weights_shape[1] - 1 - before[1],
            weights_shape[2] - 1 - before[2]};
  }

  TW_FN Box<3> reached(Box<3> cells) const {
    for (int axis = 0; axis < 3; ++axis) {
      cells.begin[axis] -= before[axis];
      cells.end[axis] += after()[axis];
    }
    return cells;
  }

  TW_FN Sum weight_at(const float* address) const {
    return has_double_weights ? static_cast<Sum>(*reinterpret_cast<const double*>(address))
                              : *address;
  }
  TW_FN Sum weight(const Index<3>& which) const { return weight_at(weights.at(which)); }

  /// Applies the boundary conditions, and returns the input cell that supplies this cell's value.
  /// Returns null beyond a constant boundary.
  TW_FN const T* find(Index<3> cell) const {
    for (int axis = 0; axis < 3; ++axis) {
      if (static_cast<std::uint64_t>(cell[axis]) < static_cast<std::uint64_t>(domain.shape[axis]))
        continue;
      // The wrap, reflect and mirror extensions are periodic, so taking a remainder keeps the cost
      // constant for weights much longer than the axis.
      const std::int64_t size = domain.shape[axis];
      const Boundary mode = domain.mode(axis);
      if (mode != Boundary::constant && mode != Boundary::nearest &&
          magnitude(cell[axis]) > 4 * size) {
        cell[axis] %= 2 * max<std::int64_t>(mode == Boundary::mirror ? size - 1 : size, 1);
      }
      cell[axis] = domain.fold(axis, cell[axis]);
      if (cell[axis] < 0) return nullptr;
    }
    return input.at(cell);
  }

  TW_FN Sum read(const Index<3>& cell) const {
    const T* value = find(cell);
    return value == nullptr ? outside : static_cast<Sum>(*value);
  }

  /// An integer result is truncated towards zero, which exposes the last bit of the sum. To match
  /// SciPy, its products are therefore rounded before they are added, and are added in C order.
  TW_FN static Sum add_product(Sum sum, Sum weight, Sum value) {
    if constexpr (!std::is_floating_point_v<T>) return sum + rounded_product(weight, value);
    return sum + weight * value;
  }

  /// Converts a sum to T. Out-of-range values are handled explicitly, because C++ leaves their
  /// conversion undefined and devices differ in it.
  TW_FN static T narrow(Sum sum) {
    if constexpr (std::is_floating_point_v<T>) {
      return sum;
    } else {
      constexpr double kHalf = 0x1p63;
      if (-kHalf <= sum && sum < kHalf) return static_cast<T>(static_cast<std::int64_t>(sum));
      return kHalf <= sum && sum < 2 * kHalf ? static_cast<T>(static_cast<std::uint64_t>(sum))
                                             : T{0};
    }
  }

  TW_FN void write(const Index<3>& cell, Sum sum) const { *output.at(cell) = narrow(sum); }
};

}  // namespace tilework::detail

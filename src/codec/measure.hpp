// What is measured of whole arrays, on their device.
#pragma once

#include <cmath>
#include <cstdint>

#include "codec/checksum.hpp"
#include "tilework/codec.hpp"

namespace tilework::detail::codec {

/// The least and the greatest finite value.
struct Range {
  double low = HUGE_VAL;
  double high = -HUGE_VAL;

  Range joined(const Range& other) const {
    return {std::fmin(low, other.low), std::fmax(high, other.high)};
  }

  /// Half of it, which cannot overflow. Zero if there is no finite value.
  double half_width() const { return low < high ? high / 2 - low / 2 : 0; }
};

template <class T>
Range finite_range(const View<const T, 3>& values);

/// Refuses a bound that is negative or not finite.
void check_bound(const ErrorBound& bound);

/// The range matters only to a relative bound.
double absolute_bound(const ErrorBound& bound, const Range& range);

/// Of the finite values of an array.
struct Errors {
  double largest = 0;
  double squares = 0;  // In units of the bound, so that it neither overflows nor underflows.
  std::int64_t count = 0;

  TW_FN Errors operator+(const Errors& other) const {
    return {largest < other.largest ? other.largest : largest, squares + other.squares,
            count + other.count};
  }
};

/// For contiguous arrays.
template <class T>
Errors measure_errors(const View<const T, 3>& values, const View<const T, 3>& decoded,
                      double bound);

std::uint64_t checksum_on(const Device& device, const Word* words, std::int64_t count);

}  // namespace tilework::detail::codec

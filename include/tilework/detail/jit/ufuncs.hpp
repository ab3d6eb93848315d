// NumPy's ufuncs, where they are more than one C++ operator or function. Both operands have one
// type. None traps or is undefined, since a rule also runs on cells whose results are discarded.
#pragma once

#include <cstdint>
#include <cstring>
#include <type_traits>

#include "tilework/core/config.hpp"

#ifndef __CUDACC_RTC__
#include <math.h>  // NOLINT(modernize-deprecated-headers): NVRTC has only the global overloads.
#endif

namespace tilework::detail::ufuncs {

template <class T>
inline constexpr bool kIsSigned = static_cast<T>(-1) < T{0};

/// The type in which arithmetic on T is done. Integers are unsigned, so that they wrap.
template <class T>
using Wrapping =
    std::conditional_t<std::is_floating_point_v<T>, T,
                       std::conditional_t<sizeof(T) == 8, std::uint64_t, std::uint32_t>>;

template <class T>
TW_FN T add(T a, T b) {
  return static_cast<T>(static_cast<Wrapping<T>>(a) + static_cast<Wrapping<T>>(b));
}

template <class T>
TW_FN T subtract(T a, T b) {
  return static_cast<T>(static_cast<Wrapping<T>>(a) - static_cast<Wrapping<T>>(b));
}

template <class T>
TW_FN T multiply(T a, T b) {
  return static_cast<T>(static_cast<Wrapping<T>>(a) * static_cast<Wrapping<T>>(b));
}

template <class T>
TW_FN T negative(T a) {
  return static_cast<T>(-static_cast<Wrapping<T>>(a));
}

template <class T>
TW_FN T absolute(T a) {
  if constexpr (std::is_floating_point_v<T>) {
    return fabs(a);
  } else {
    return a < 0 ? negative(a) : a;
  }
}

template <class T>
TW_FN bool is_nan(T a) {
  return a != a;  // NOLINT(misc-redundant-expression)
}

template <class T>
TW_FN bool is_finite(T a) {
  return subtract(a, a) == 0;
}

template <class T>
TW_FN T sign(T a) {
  return is_nan(a) ? a : static_cast<T>((a > 0 ? 1 : 0) - (a < 0 ? 1 : 0));
}

template <class T>
TW_FN T minimum(T a, T b) {
  return (a < b) | is_nan(a) ? a : b;
}

template <class T>
TW_FN T maximum(T a, T b) {
  return (a > b) | is_nan(a) ? a : b;
}

template <class T>
TW_FN T ignoring_nan(T extreme, T a, T b) {
  return is_nan(a) ? b : is_nan(b) ? a : extreme;
}

/// C's remainder, which has the sign of the dividend.
template <class T>
TW_FN T truncated_remainder(T a, T b) {
  if constexpr (std::is_floating_point_v<T>) {
    return fmod(a, b);
  } else {
    return b == 0 || (kIsSigned<T> && b == static_cast<T>(-1)) ? 0 : static_cast<T>(a % b);
  }
}

/// Python's remainder, which has the sign of the divisor.
template <class T>
TW_FN T floored_remainder(T a, T b) {
  const T rest = truncated_remainder(a, b);
  if constexpr (std::is_floating_point_v<T>) {
    if (rest == 0) return copysign(rest, b);
  }
  return rest != 0 && (rest < 0) != (b < 0) ? add(rest, b) : rest;
}

template <class T>
TW_FN T floor_divide(T a, T b) {
  const T rest = truncated_remainder(a, b);
  const T excess = rest != 0 && (rest < 0) != (b < 0) ? 1 : 0;
  if constexpr (std::is_floating_point_v<T>) {
    const T quotient = rint((a - rest) / b - excess);
    return b == 0 ? a / b : quotient == 0 ? copysign(quotient, a / b) : quotient;
  } else {
    if (kIsSigned<T> && b == static_cast<T>(-1)) return negative(a);
    return b == 0 ? 0 : static_cast<T>(a / b - excess);
  }
}

/// An integer to a negative power, which NumPy refuses, is rounded towards zero.
template <class T>
TW_FN T power(T base, T exponent) {
  if constexpr (std::is_floating_point_v<T>) {
    return pow(base, exponent);
  } else {
    if (exponent < 0 && absolute(base) != 1) return 0;
    T result = 1;
    for (auto bits = static_cast<std::uint64_t>(exponent); bits != 0; bits >>= 1) {
      if ((bits & 1) != 0) result = multiply(result, base);
      base = multiply(base, base);
    }
    return result;
  }
}

template <class T>
TW_FN T left_shift(T a, T count) {
  if (static_cast<std::uint64_t>(count) >= 8 * sizeof(T)) return 0;
  return static_cast<T>(static_cast<Wrapping<T>>(a) << count);
}

template <class T>
TW_FN T right_shift(T a, T count) {
  if (static_cast<std::uint64_t>(count) >= 8 * sizeof(T)) return static_cast<T>(a < 0 ? -1 : 0);
  return static_cast<T>(a >> count);
}

/// NumPy's astype. A float that the integer cannot hold, for which NumPy's result is unspecified,
/// goes through int32 or int64 and gives their lowest value if it is beyond them too.
template <class To, class From>
TW_FN To convert(From a) {
  if constexpr (std::is_floating_point_v<From> && std::is_integral_v<To> &&
                !std::is_same_v<To, bool>) {
    constexpr bool kIsWide = sizeof(To) == 8 || std::is_same_v<To, std::uint32_t>;
    constexpr From kLimit = kIsWide ? 0x1p63 : 0x1p31;
    if (std::is_same_v<To, std::uint64_t> && kLimit <= a && a < 2 * kLimit)
      return static_cast<To>(a);
    using Through = std::conditional_t<kIsWide, std::int64_t, std::int32_t>;
    return static_cast<To>(static_cast<Through>(fabs(a) < kLimit ? a : -kLimit));
  } else {
    return static_cast<To>(a);
  }
}

/// Makes an infinity or a NaN, which have no literals.
template <class T, class Bits>
TW_FN T from_bits(Bits bits) {
  T value;
  memcpy(&value, &bits, sizeof(T));
  return value;
}

}  // namespace tilework::detail::ufuncs

// A tally defines how a pair's value is accumulated into its bin. It has three types:
//
//   Input   the value in a pair, kept as small as possible
//   Slot    an entry of a privatised table; lift() makes one, and combine() joins two
//   Total   an element of the result; merge() folds a slot into one
#pragma once

#include <cstdint>
#include <type_traits>

#include "tilework/core/reduction.hpp"

namespace tilework::detail::binning {

template <class T>
struct DigitSum;

/// The Input of a pair that is only counted.
struct Nothing {};

/// The tally that counts pairs. Slots have 32 bits, because a table is always merged before it has
/// taken 2^32 pairs.
template <class T>
struct Counting {
  using Input = Nothing;
  using Slot = std::uint32_t;
  using Total = T;
  static constexpr bool kAdds = true;

  TW_FN Slot identity() const { return 0; }
  TW_FN Slot lift(Nothing /*input*/) const { return 1; }
  TW_FN Slot combine(Slot a, Slot b) const { return a + b; }
  TW_FN T merge(T total, Slot slot) const { return static_cast<T>(total + static_cast<T>(slot)); }
};

/// The tally for the built-in sum of numbers. Its slots may be wider than its totals.
template <class In, class T, class Wide = T>
struct Adding {
  using Input = In;
  using Slot = Wide;
  using Total = T;
  static constexpr bool kAdds = true;

  TW_FN Slot identity() const { return 0; }
  TW_FN Slot lift(const In& input) const { return static_cast<T>(input); }
  TW_FN Slot combine(Slot a, Slot b) const {
    if constexpr (std::is_integral_v<Slot>) {  // Integer sums wrap, as a GPU's atomicAdd does.
      return static_cast<Slot>(static_cast<std::uint64_t>(a) + static_cast<std::uint64_t>(b));
    } else {
      return a + b;
    }
  }
  TW_FN T merge(T total, Slot slot) const { return static_cast<T>(combine(total, slot)); }
};

/// The tally for deterministic_sum.
template <class In, class T>
struct AddingDigits {
  using Input = In;
  using Slot = DigitSum<T>;
  using Total = Slot;
  static constexpr bool kAdds = false;

  TW_FN Slot identity() const { return {}; }
  TW_FN Slot lift(const In& input) const { return Slot::of(static_cast<T>(input)); }
  TW_FN Slot combine(const Slot& a, const Slot& b) const { return a + b; }
  TW_FN Slot merge(const Slot& total, const Slot& slot) const { return total + slot; }
};

/// The tally for any other Reduction.
template <class In, class Fold>
struct Folding {
  using Input = In;
  using Slot = typename Fold::value_type;
  using Total = Slot;
  static constexpr bool kAdds = false;

  Fold fold;

  /// Returns a reference, because tables compare slots with the identity bit by bit, and a copy's
  /// padding bytes would be unspecified.
  TW_FN const Slot& identity() const { return fold.identity; }
  TW_FN Slot lift(const In& input) const { return static_cast<Slot>(input); }
  TW_FN Slot combine(const Slot& a, const Slot& b) const { return fold.combine(a, b); }
  TW_FN Slot merge(const Slot& total, const Slot& slot) const { return fold.combine(total, slot); }
};

template <class Tally>
inline constexpr bool kCounts = std::is_same_v<typename Tally::Input, Nothing>;

template <class Fold, class T = typename Fold::value_type>
inline constexpr bool kIsSumOfNumbers =
    std::is_same_v<Fold, Reduction<T, Add>> && std::is_arithmetic_v<T> && !std::is_same_v<T, bool>;

/// Selects the tally for a reduction. The CPU sums floats in double, because one slot may take
/// every term and a float would stop growing after 2^24 of them. On a GPU, the terms are spread
/// over many slots.
template <class Input, bool OnCpu, class Fold, class T = typename Fold::value_type>
auto tally_for(const Fold& fold) {
  if constexpr (std::is_same_v<Input, Nothing>) {
    return Counting<T>{};
  } else if constexpr (kIsSumOfNumbers<Fold>) {
    return Adding<Input, T, std::conditional_t<OnCpu && std::is_same_v<T, float>, double, T>>{};
  } else {
    return Folding<Input, Fold>{fold};
  }
}

}  // namespace tilework::detail::binning

// The one sort, and prefix sums, for every family and on either device.
#pragma once

#include <cstdint>

#include "tilework/core.hpp"

namespace tilework::detail {

/// A stable radix sort by the low `bits` bits of the keys, whose others are zero. It may give
/// either array new memory. Keys of 32 or 64 bits take 32-bit values, and the latter 64-bit ones
/// too.
template <class Key, class Value>
void sort_pairs(Array<Key, 1>& keys, Array<Value, 1>& values, int bits = 8 * sizeof(Key));

/// Replaces each number by the sum of those before it.
void exclusive_sums(Array<std::int64_t, 1>& numbers);

/// The same with each number itself added, for 64-bit integers of either kind.
template <class T>
void inclusive_sums(Array<T, 1>& numbers);

}  // namespace tilework::detail

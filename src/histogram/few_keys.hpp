// bincount on the CPU, for so few keys that planning and threads would cost more than they save.
#pragma once

#include <cstdint>
#include <optional>

#include "histogram/column.hpp"

namespace tilework::detail::binning {

struct FewKeys {
  static constexpr int kMost = 1 << 16;

  Column keys;  // Integers.
  int size;

  /// How many totals there must be. It is empty if bincount would refuse a key, or `least`.
  std::optional<std::int64_t> length(std::int64_t least) const;

  void count(std::int64_t* totals) const;
  void add(const Column& weights, double* totals) const;
};

}  // namespace tilework::detail::binning

// Divides a grid's planes among the GPU blocks that march through them.
#pragma once

#include <cstdint>
#include <limits>

#include "tilework/detail/core/arithmetic.hpp"

namespace tilework::detail::cuda {

/// Chooses the number of planes that each block marches through, where `layer` blocks cover a
/// plane. Blocks run in waves of `wave`, and each spends `warm_up` iterations filling its pipeline,
/// so this finds the depth at which the last wave ends soonest.
inline int march_depth(std::int64_t planes, std::int64_t layer, std::int64_t wave, int warm_up,
                       int max_depth) {
  int best = 1;
  std::int64_t min_iterations = std::numeric_limits<std::int64_t>::max();
  for (; max_depth > 0; max_depth -= 1 + max_depth / 8) {
    const std::int64_t runs = ceil_div(planes, max_depth);
    const auto depth = static_cast<int>(ceil_div(planes, runs));
    const std::int64_t iterations = ceil_div(runs * layer, wave) * (depth + warm_up);
    if (iterations < min_iterations) {
      min_iterations = iterations;
      best = depth;
    }
  }
  return best;
}

}  // namespace tilework::detail::cuda

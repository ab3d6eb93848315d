// The gridding workloads that docs/performance.md defines.
#pragma once

#include <cstdint>

#include "support/plain_gridder.hpp"

namespace tilework::bench {

using Problem = plain::Problem<float>;

/// SplitMix64's output number `index` for seed 0, as a number in [0, 1).
double unit(std::uint64_t index);

/// The first 1 / `fraction` of each workload's visibilities.
Problem telescope(int fraction);
Problem scattered(int fraction);

}  // namespace tilework::bench

#pragma once

#include <cstdint>

#include "tilework/core.hpp"

namespace tilework::detail {

struct MinorCycle {
  double peak;   // Of the residual, without its sign.
  double floor;  // Pixels that are no further from zero are left alone.
  double gain;
  std::int64_t most_iterations;
};

/// Adds components to the model, and returns how many. The images are square, and alike.
std::int64_t run_minor_cycle(const MinorCycle& cycle, const Array<double, 2>& residual,
                             const Array<double, 2>& psf, Array<double, 2>& model);

}  // namespace tilework::detail

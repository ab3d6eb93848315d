// The options of stencil and stencil_reduce.
#pragma once

#include <cstdint>
#include <optional>
#include <vector>

#include "tilework/detail/loops/pass.hpp"
#include "tilework/detail/loops/stencil_checks.hpp"
#include "tilework/loops/boundary.hpp"
#include "tilework/loops/points.hpp"

namespace tilework {

template <int N>
struct StencilOptions {
  /// The boundary condition for every input that is not bounded(). padded() sets a constant.
  Boundaries<N> boundary = constant;

  /// The number of sweeps. With 0, each evolving input is copied to its output.
  std::int64_t steps = 1;

  /// The value of Cell::step in the first sweep.
  std::int64_t first_step = 0;

  /// Restricts the update to these cells. The other cells read as the input's values at every step,
  /// and in the output they end with the values that they had before the call.
  std::optional<Box<N>> box = {};

  /// Sources to add and receivers to record after each step. With either, steps are not fused.
  std::vector<Injection> inject = {};
  std::vector<Sampling> sample = {};
};

namespace detail {

template <int N>
Domain domain_of(const Index<N>& shape, const StencilOptions<N>& options) {
  require_steps(options.steps, options.first_step);
  const Box<N> updated = options.box.value_or(Box<N>{{}, shape});
  require_inside(updated, shape);
  return {lift(shape, 1), lift(updated), lift(options.boundary)};
}

}  // namespace detail
}  // namespace tilework

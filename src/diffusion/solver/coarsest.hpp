// The exact solve on the coarsest level of a multigrid cycle.
#pragma once

#include "diffusion/solver/graph.hpp"

namespace tilework::detail::diffusion {

/// Returns the inverse of a small graph's matrix, on its device. For a singular matrix it is a
/// generalised inverse, which holds one node of each floating region at zero.
Array<double, 1> inverse_of(const Graph& graph);

}  // namespace tilework::detail::diffusion

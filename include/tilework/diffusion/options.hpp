// Options of the tortuosity solver. See docs/tortuosity.md.
#pragma once

#include <array>
#include <cstdint>

#include "tilework/core/ranks.hpp"

namespace tilework {

struct TortuosityOptions {
  /// The axis of the flow. The two faces normal to it are held at -0.5 and +0.5.
  int axis = 0;

  /// The solve stops when the estimated relative error of the diffusivity is within this.
  double tolerance = 1e-6;

  /// It is an Error if the solve has not converged after this many iterations.
  std::int64_t max_iterations = 100'000;

  /// With several ranks, each passes any subset of the pores, and the solver redistributes them.
  Ranks ranks = {};

  /// The voxel size along each axis, in any one unit. No side may be over 1000 times another.
  std::array<double, 3> spacing = {1, 1, 1};

  /// Whether the result is to have the flux in each voxel.
  bool finds_flux = false;
};

}  // namespace tilework

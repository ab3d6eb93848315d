// Preconditioned conjugate gradients on a diffusion problem.
#pragma once

#include "diffusion/solver/cell_system.hpp"

namespace tilework::detail::diffusion {

/// What a solve's tolerance applies to.
enum class Criterion {
  residual,  // Its norm, relative to that of the right-hand side.
  energy,    // Its estimated relative error, in a problem with no source.
};

struct Solved {
  SolveReport report;
  double energy;  // The sum over the faces of conductance * drop^2.
};

void check(const SolveOptions& options);

/// Improves the system's solution. It throws if it does not converge.
Solved solve(CellSystem& system, const SolveOptions& options, Criterion criterion);

}  // namespace tilework::detail::diffusion

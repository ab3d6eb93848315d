// Steady diffusion through the pores of a segmented scan. See docs/tortuosity.md.
#pragma once

#include <functional>

#include "tilework/core.hpp"
#include "tilework/distributed/ranks.hpp"
#include "tilework/sparse/field.hpp"

namespace tilework {

struct TortuosityOptions {
  /// The two faces across this axis are held at -0.5 and +0.5.
  int axis = 0;

  /// The solve ends when it estimates the relative error of the diffusivity to be less.
  double tolerance = 1e-6;

  /// Not having converged by then is an Error.
  int max_iterations = 100'000;

  /// Called at each iteration with roughly the fraction done. It may throw, to stop the solve.
  std::function<void(double)> progress = {};

  /// With several, each gives any part of the pores, and they are shared out afresh.
  Ranks ranks = {};
};

struct Tortuosity {
  double porosity;     ///< Of all voxels, the fraction that are pore, whether they conduct or not.
  double diffusivity;  ///< Relative to that of open space. Zero if no path joins the faces.
  double tortuosity;   ///< porosity / diffusivity, or infinity.
  int iterations;

  /// The pores that join the two faces, and the solution on them. Its background is NaN. With
  /// several ranks they are this one's part, and its padding is that of others.
  SparseGrid<3> conducting;
  SparseField<double, 3> concentration;
};

/// Solves on the grid's device. `scan` is the whole sample, pores and solid, and holds every cell
/// of the grid. Tags are ignored. It needs no nvcc.
Tortuosity tortuosity(const SparseGrid<3>& pores, const Box<3>& scan,
                      const TortuosityOptions& options = {});

/// The same for an array of booleans or integers, in which pores are not zero.
template <class Mask>
Tortuosity tortuosity(const Mask& pores, const TortuosityOptions& options = {}) {
  detail::require(options.ranks.size() == 1,
                  "a mask is for one rank; expected each to give a grid");
  SparseGrid<3> grid(pores.device());
  grid.insert_mask(pores);
  return tortuosity(grid, {{}, pores.shape()}, options);
}

}  // namespace tilework

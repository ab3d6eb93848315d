// Steady diffusion through the pores of a segmented scan. See docs/tortuosity.md.
#pragma once

#include <functional>
#include <vector>

#include "tilework/diffusion.hpp"
#include "tilework/diffusion/options.hpp"
#include "tilework/sparse/field.hpp"

namespace tilework {

struct TortuosityResult {
  double porosity;     ///< Fraction of all voxels that are pore, whether they conduct or not.
  double diffusivity;  ///< Relative to open space. Zero if no path joins the faces.
  double tortuosity;   ///< mean_diffusivity / diffusivity, or infinity.
  std::int64_t iterations;

  /// The pores that join the two faces, and the concentration in them, whose background is NaN.
  /// With several ranks these hold this rank's part, with ghost cells tagged as padding.
  SparseGrid<3> conducting;
  SparseField<double, 3> concentration;

  /// The mean over all voxels of their own diffusivities. With one phase it is the porosity.
  double mean_diffusivity;

  /// With `finds_flux`, its three components. The unit of length is the voxel's side along the
  /// flow.
  std::vector<SparseField<double, 3>> flux;
};

/// Solves on the grid's device. `scan` is the box of the whole sample, pores and solid, and must
/// contain every cell of the grid. Tags are ignored, and no nvcc is needed. `progress` is called at
/// each iteration with an estimate of the fraction done, and may throw to cancel the solve.
///
/// Each pore has a positive diffusivity, from a field of the grid or a dense array of the scan.
TortuosityResult tortuosity(const SparseGrid<3>& pores, const CellValues& diffusivities,
                            const Box<3>& scan, const TortuosityOptions& options = {},
                            const std::function<void(double)>& progress = {});

/// Solves for one phase, whose diffusivity is 1.
inline TortuosityResult tortuosity(const SparseGrid<3>& pores, const Box<3>& scan,
                                   const TortuosityOptions& options = {},
                                   const std::function<void(double)>& progress = {}) {
  return tortuosity(pores, 1.0, scan, options, progress);
}

/// Solves for a dense array of booleans or integers, whose nonzero elements are the pores.
template <class Mask>
TortuosityResult tortuosity(const Mask& pores, const TortuosityOptions& options = {},
                            const std::function<void(double)>& progress = {}) {
  detail::require(options.ranks.size() == 1,
                  "a mask is for one rank; expected each to give a grid");
  SparseGrid<3> grid(pores.device());
  grid.insert_mask(pores);
  return tortuosity(grid, {{}, pores.shape()}, options, progress);
}

}  // namespace tilework

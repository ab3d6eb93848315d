// The tortuosity factor, from a diffusion problem between two fixed faces.
//
// While it solves, the faces are held at 0 and at the scan's length. In open space the
// concentration then drops by exactly 1 from voxel to voxel, and the tortuosity is exactly 1.
//
// The flux is not measured on a plane. It is derived from the energy, the sum of conductance *
// drop^2, which the solution minimises, so its error is the square of the solution's.

#include <algorithm>
#include <cmath>

#include "diffusion/solver/clusters.hpp"
#include "diffusion/solver/conjugate_gradients.hpp"
#include "sparse/cell_set.hpp"
#include "tilework/porous.hpp"
#include "tilework/sparse.hpp"

namespace tilework {
namespace detail::diffusion {
namespace {

using Doubles = SparseField<double, 3>;

// The concentration in open space, which is the initial guess.
struct Ramp {
  sparse::GridView grid;
  Ends ends;
  double* concentration;

  TW_FN void operator()(std::int64_t slot) const {
    if (!grid.is_present(slot)) return;
    const Index<3> cell = grid.cell_at(slot);
    const std::int64_t along = ends.axis == 0 ? cell[0] : ends.axis == 1 ? cell[1] : cell[2];
    concentration[slot] = static_cast<double>(along - ends.first) + 0.5;
  }
};

struct Rescale {
  double length;
  double offset;

  TW_FN void operator()(const Index<3>& /*cell*/, double& value) const {
    value = value / length + offset;
  }
};

struct PositiveOrNan {
  TW_FN double operator()(const Index<3>& /*cell*/, double value) const {
    return value > 0 ? value : NAN;
  }
};

void check_scan(const SparseGrid<3>& pores, const Box<3>& scan, const TortuosityOptions& options) {
  require(options.axis >= 0 && options.axis < 3, "axis is ", options.axis, "; expected 0, 1 or 2");
  const auto [z, y, x] = options.spacing;
  require(std::isfinite(z + y + x) && 0 < std::min({z, y, x}) &&
              std::max({z, y, x}) <= 1000 * std::min({z, y, x}),
          "the spacing is ", z, " x ", y, " x ", x,
          "; expected positive sides, of which none is over 1000 times another");
  require(!sparse::is_nothing(scan), "the scan is ", scan, "; expected at least one voxel");
  sparse::require_in_range({3}, "the scan", scan);
  const Box<3> extent = pores.bounds();
  require(pores.empty() || overlap(extent, scan) == extent, "the pores reach from ", extent,
          "; expected them inside the scan, ", scan);
}

// Lengths are in the voxel's side along the flow.
Problem problem_of(const CellValues& diffusivities, double length,
                   const TortuosityOptions& options) {
  DiffusionProblem<3> problem{.conductivity = diffusivities, .spacing = options.spacing};
  for (double& side : *problem.spacing) side /= options.spacing.at(options.axis);
  problem.faces.at(2 * options.axis) = FaceCondition::fixed(0);
  problem.faces.at(2 * options.axis + 1) = FaceCondition::fixed(length);
  return Problem(problem);
}

TortuosityResult solve_scan(const SparseGrid<3>& pores, const CellValues& given, const Box<3>& scan,
                            const TortuosityOptions& options,
                            const std::function<void(double)>& progress) {
  const Ranks& ranks = options.ranks;
  check_scan(pores, scan, options);
  const SolveOptions stopping{.tolerance = options.tolerance,
                              .max_iterations = options.max_iterations,
                              .progress = progress};
  check(stopping);
  SparseGrid<3> grid = pores.clone();
  grid.clear_tags();
  std::optional<Doubles> diffusivities;
  std::vector<const sparse::Field*> moved;
  if (!given.is_constant()) {
    moved.push_back(sparse_ref(diffusivities.emplace(grid)).field);
    OwnCells{state_of(grid), scan}.load("diffusivity", given, moved[0]->data<double>());
  }
  const sparse::Regions regions = sparse::balance(ranks, shared_state_of(grid), moved);
  const auto count = static_cast<double>(ranks.reduce(grid.count(), sum<std::int64_t>));
  const double total =
      diffusivities
          ? ranks.reduce(reduce(grid, *diffusivities, PositiveOrNan{}, sum<double>), sum<double>)
          : count * PositiveOrNan{}({}, given.constant);
  require(!std::isnan(total),
          "a pore's diffusivity is not positive; expected such voxels to be absent");

  const Ends ends{options.axis, scan.begin[options.axis], scan.end[options.axis] - 1};
  sparse::Ghosts ghosts(ranks, shared_state_of(grid), regions, 1);
  keep_crossing_clusters(ranks, grid, ghosts, ends);
  if (!state_of(grid).padding().empty())
    remove_bits(state_of(grid), to_device(grid.device(), state_of(grid).padding()));

  const Index<3> shape = scan.shape();
  const auto length = static_cast<double>(shape[options.axis]);
  CellSystem system(
      ranks, shared_state_of(grid), regions, scan, scan,
      problem_of(diffusivities ? CellValues(*diffusivities) : given, length, options));
  diffusivities.reset();
  system.set_source(0.0, 0);
  for_each(grid.device(), state_of(grid).blocks().slots(),
           Ramp{state_of(grid).view(), ends, system.solution()});
  const Solved solved = solve(system, stopping, Criterion::energy);
  system.keep_only_solution();

  Doubles concentration(grid, NAN);
  system.cells().store("the concentration", system.solution(), concentration);
  for_each(grid, concentration, Rescale{length, -0.5});
  system.halo().exchange(sparse_ref(concentration).data());
  std::vector<Doubles> flux;
  for (int axis = 0; axis < 3 && options.finds_flux; ++axis) {
    system.store_flux(axis, flux.emplace_back(grid));
    for_each(grid, flux.back(), Rescale{length, 0});
  }
  const double volume = static_cast<double>(shape[0] * shape[1]) * static_cast<double>(shape[2]);
  const double diffusivity = solved.energy / volume;
  return {count / volume,
          diffusivity,
          diffusivity > 0 ? total / volume / diffusivity : HUGE_VAL,
          solved.report.iterations,
          std::move(grid),
          std::move(concentration),
          total / volume,
          std::move(flux)};
}

}  // namespace
}  // namespace detail::diffusion

TortuosityResult tortuosity(const SparseGrid<3>& pores, const CellValues& diffusivities,
                            const Box<3>& scan, const TortuosityOptions& options,
                            const std::function<void(double)>& progress) {
  return options.ranks.together(
      [&] { return detail::diffusion::solve_scan(pores, diffusivities, scan, options, progress); });
}

}  // namespace tilework

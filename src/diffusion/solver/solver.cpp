// The public diffusion solver.

#include "diffusion/solver/conjugate_gradients.hpp"

namespace tilework {

void DiffusionSolver::start(const Ranks& ranks, const detail::sparse::Grid& cells,
                            const detail::sparse::Regions& regions, const Box<3>& domain,
                            const detail::diffusion::Problem& problem) {
  namespace sparse = detail::sparse;
  const std::shared_ptr<sparse::Grid> grid = sparse::copy_of(cells, cells.device());
  grid->set_padding({});
  for (int peer = 0; peer < ranks.size(); ++peer) {
    if (peer != ranks.rank()) remove_boxes(*grid, regions[peer]);
  }
  // With several ranks, a dense array is a slab.
  const std::vector<Box<3>>& own = regions[ranks.rank()];
  const Box<3> dense = ranks.size() == 1 ? domain : own.size() == 1 ? own[0] : Box<3>{};
  system_ =
      std::make_shared<detail::diffusion::CellSystem>(ranks, grid, regions, domain, dense, problem);
}

SolveReport DiffusionSolver::solve(const CellValues& source, const CellTarget& solution,
                                   const SolveOptions& options) {
  using namespace detail::diffusion;
  detail::require(system_ != nullptr, "the solver has been moved from");
  return system_->ranks().together([&] {
    system_->cells().check("the solution", solution);
    check(options);
    // A source that was computed in float sums to zero only within its rounding.
    system_->set_source(source, detail::max(options.tolerance, 1e-6));
    system_->set_guess(options.starts_from_solution ? static_cast<const CellValues&>(solution)
                                                    : 0.0);
    const Solved solved = detail::diffusion::solve(*system_, options, Criterion::residual);
    system_->cells().store("the solution", system_->solution(), solution);
    return solved.report;
  });
}

void DiffusionSolver::flux(int axis, const CellTarget& flux) const {
  detail::require(system_ != nullptr, "the solver has been moved from");
  const int rank = system_->cells().grid.layout().rank;
  detail::require(0 <= axis && axis < rank, "axis is ", axis, "; expected 0 to ", rank - 1);
  system_->store_flux(axis + 3 - rank, flux);
}

}  // namespace tilework

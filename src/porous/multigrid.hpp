#pragma once

#include <vector>

#include "porous/conductance.hpp"

namespace tilework::detail::porous {

using Floats = SparseField<float, 3>;

/// A symmetric and positive definite approximation to the inverse of the matrix: one V-cycle.
class Multigrid {
 public:
  /// The two must outlive it.
  Multigrid(const SparseGrid<3>& grid, const SparseField<Voxel, 3>& voxels);

  void solve(const Floats& residual, Floats& solution, Floats& scratch);

 private:
  struct Level {
    template <class Row>
    Level(const SparseGrid<3>& finer, const SparseField<Row, 3>& finer_rows);

    SparseGrid<3> grid;
    SparseLinks<3> down;
    SparseLinks<3> up;
    SparseField<Lump, 3> lumps;
    Floats residual;
    Floats solution;
    Floats scratch;
  };

  template <class Row>
  void cycle(std::size_t next, const SparseGrid<3>& grid, const SparseField<Row, 3>& rows,
             const Floats& residual, Floats& solution, Floats& scratch);

  const SparseGrid<3>* grid_;
  const SparseField<Voxel, 3>* voxels_;
  std::vector<Level> levels_;
};

}  // namespace tilework::detail::porous

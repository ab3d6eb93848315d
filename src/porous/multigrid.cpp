// Each level lumps 2x2x2 cells of the one before, and its conductances are the sums of those
// between the lumps, which is the Galerkin matrix for a constant prolongation. Levels end at a lump
// or a few.

#include "porous/multigrid.hpp"

namespace tilework::detail::porous {
namespace {

// Two Jacobi steps with these weights are the Chebyshev smoother for eigenvalues from 0.5 to 2.
constexpr float kFirstWeight = 0.56F;
constexpr float kSecondWeight = 1.39F;

// A constant prolongation makes a coarse level about twice too stiff. Making up for most of that
// takes a third of the iterations, and any positive factor keeps the cycle definite.
constexpr float kBoost = 1.8F;

template <class Row>
struct SumConductances {
  sparse::LinksView links;
  const Row* rows;

  TW_FN void operator()(std::int64_t slot, const Index<3>& index, Lump& lump) const {
    lump = {};
    links.follow({3}, true, slot, index, [&](const Index<3>& child, std::int64_t own) {
      const Row row = rows[own];
      lump.ends += row.to_ends();
      TW_UNROLL
      for (int face = 0; face < kFaces; ++face) {
        if ((child[face / 2] & 1) == face % 2) lump.faces[face] += row.through(face);
      }
    });
    lump.sum = lump.ends;
    for (const float face : lump.faces) lump.sum += face;
  }
};

// A Jacobi step from zero.
struct Guess : Harmless {
  float weight;

  template <class Row>
  TW_FN float operator()(float residual, const Row& row) const {
    return weight * residual / row.total();
  }
};

struct Relax : Harmless {
  float weight;

  template <class Row>
  TW_FN float operator()(const Window<float, 3>& u, float residual, const Row& row) const {
    return u(0, 0, 0) + weight * (residual - outflow(row, u)) / row.total();
  }
};

struct BoostedRemainder : Harmless {
  template <class Row>
  TW_FN float operator()(const Window<float, 3>& u, float residual, const Row& row) const {
    return kBoost * (residual - outflow(row, u));
  }
};

}  // namespace

template <class Row>
Multigrid::Level::Level(const SparseGrid<3>& finer, const SparseField<Row, 3>& finer_rows)
    : grid(finer.coarsened()),
      down(link_down(grid, finer, {.which = Cells::present})),
      up(link_up(finer, grid, {.which = Cells::present})),
      lumps(grid),
      residual(grid),
      solution(grid),
      scratch(grid) {
  sparse::run_visit<3>(state_of(grid), state_of(down).starts(), fields(lumps),
                       SumConductances<Row>{state_of(down).view(), sparse_ref(finer_rows).data()},
                       NoReduction{}, nullptr);
}

Multigrid::Multigrid(const SparseGrid<3>& grid, const SparseField<Voxel, 3>& voxels)
    : grid_(&grid), voxels_(&voxels) {
  const Index<3> shape = grid.bounds().shape();
  levels_.emplace_back(grid, voxels);
  for (std::int64_t side = 2; side < max(shape[0], max(shape[1], shape[2])); side *= 2) {
    Level next(levels_.back().grid, levels_.back().lumps);
    levels_.push_back(std::move(next));
  }
}

template <class Row>
void Multigrid::cycle(std::size_t next, const SparseGrid<3>& grid, const SparseField<Row, 3>& rows,
                      const Floats& residual, Floats& solution, Floats& scratch) {
  const auto guess = [&](Floats& to, float weight) {
    stencil(grid, inputs(pointwise(residual), pointwise(rows)), to, star<0>, Guess{{}, weight});
  };
  const auto sweep = [&](const Floats& from, Floats& to, const auto& rule) {
    stencil(grid, inputs(from, pointwise(residual), pointwise(rows)), to, star<1>, rule);
  };
  if (next == levels_.size()) return guess(solution, 1);
  Level& coarse = levels_[next];
  guess(scratch, kFirstWeight);
  sweep(scratch, solution, Relax{{}, kSecondWeight});
  sweep(solution, scratch, BoostedRemainder{});
  restrict_field(coarse.down, scratch, coarse.residual, sum<float>);
  cycle(next + 1, coarse.grid, coarse.lumps, coarse.residual, coarse.solution, coarse.scratch);
  prolong_field(coarse.up, coarse.solution, solution, sum<float>);
  sweep(solution, scratch, Relax{{}, kSecondWeight});
  sweep(scratch, solution, Relax{{}, kFirstWeight});
}

void Multigrid::solve(const Floats& residual, Floats& solution, Floats& scratch) {
  cycle(0, *grid_, *voxels_, residual, solution, scratch);
}

}  // namespace tilework::detail::porous

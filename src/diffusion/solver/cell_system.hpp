// The linear system of a diffusion problem on this rank's cells, with the vectors of its solve.
//
// Two cells are joined by the harmonic mean of their conductivities. The matrix is scaled so that
// its largest term is 1. The solution and its true residual are computed in double. Conjugate
// gradients and the multigrid cycle work in float, on corrections to that solution.
#pragma once

#include <memory>
#include <optional>

#include "diffusion/solver/cell_values.hpp"
#include "diffusion/solver/multigrid.hpp"

namespace tilework::detail::diffusion {

/// The matrix in double, as a kernel sees it.
struct Medium {
  sparse::GridView grid;
  const Contacts* contacts;
  const double* conductivities;  // Each of these two is null if it is uniform.
  const double* absorptions;
  double conductivity;
  double absorption;
  double along[3];  // The scaled conductance for a conductivity of 1.
  double scale;     // The factor by which the equation is multiplied.
  double fixed_values[kFaces];
};

/// Sums over all cells of what the solution leaves.
struct Balance {
  double residual;  // The sum of its squares.
  double rounding;  // The same for the error that rounding the solution to double could cause.
  double energy;    // The sum over the faces of conductance * drop^2.
};

class CellSystem {
 public:
  /// Takes a grid of this rank's own cells, and adds the ghost cells to it. A dense array covers
  /// the cells of `dense`.
  CellSystem(const Ranks& ranks, const std::shared_ptr<sparse::Grid>& grid,
             const sparse::Regions& regions, const Box<3>& domain, const Box<3>& dense,
             const Problem& problem);

  const Ranks& ranks() const { return ranks_; }
  const OwnCells& cells() const { return cells_; }
  const Halo& halo() const { return halo_; }
  bool has_floating() const { return multigrid_->has_floating(); }
  double scale() const { return medium_.scale; }
  double* solution() const { return solution_.data(); }

  /// Sets the right-hand side. It throws if more than `tolerance` of its norm cannot be balanced.
  void set_source(const CellValues& source, double tolerance);

  /// The square of the norm of the scaled right-hand side, to which the fixed faces contribute.
  double source_norm() { return balance(nullptr).residual; }

  /// Sets the solution to a guess, unless that is so large that none is better.
  void set_guess(const CellValues& guess);

  /// Frees what only a solve needs.
  void keep_only_solution() {
    vectors_.reset();
    multigrid_.reset();
    varied_.reset();
  }

  void store_flux(int axis, const CellValues& target) const;

  // These are the steps of conjugate gradients. Their sums are over all ranks.

  /// Gives each floating region a mean of zero, and recomputes the residual from the solution.
  Balance restart();
  /// Applies the multigrid cycle to the residual, and returns the product of the two.
  double precondition();
  /// Sets the direction to the preconditioned residual plus `beta` times itself. Returns its
  /// energy.
  double turn(double beta);
  /// Moves the solution along the direction, and returns the square of the residual's norm.
  double advance(double step);

 private:
  using Vector = SlotValues<float>;

  Halo add_ghosts(const sparse::Regions& regions, const Box<3>& domain,
                  const Problem& problem) const;
  void describe_medium(const Problem& problem);
  void build_rows(const Box<3>& domain, const Problem& problem);
  CellGraph graph() const;
  Balance balance(const double* solution);

  // Sets `to` to `keep * from + weight * (residual * take - A from)`, with the second term divided
  // by the diagonal if `keep` is not zero.
  void sweep(const Vector& from, const Vector& to, float keep, float take, float weight) const;

  template <class Term>
  double total(const Term& term) const;

  Ranks ranks_;
  std::shared_ptr<sparse::Grid> grid_;
  OwnCells cells_;
  Halo halo_;
  std::int64_t slots_;
  std::array<double, 3> spacing_;
  Medium medium_ = {};
  UniformRows uniform_ = {};
  SlotValues<Contacts> contacts_;
  VariedFaces faces_ = {};

  // The matrix of a varied medium, in float.
  struct Varied {
    explicit Varied(const std::shared_ptr<sparse::Grid>& grid)
        : conductivities(grid), grounds(grid), diagonal(grid) {}

    Vector conductivities;
    Vector grounds;
    Vector diagonal;
  };
  std::unique_ptr<Varied> varied_;
  std::optional<SlotValues<double>> conductivities_;
  std::optional<SlotValues<double>> absorptions_;
  std::unique_ptr<Multigrid> multigrid_;

  std::optional<SlotValues<double>> source_;
  SlotValues<double> solution_;
  double unit_ = 1;  // The float vectors are in this unit, which keeps them within their range.
  bool is_trivial_ = false;  // Whether the right-hand side is zero.
  bool is_zero_ = false;     // Whether the solution is still a guess of zero.

  // They are allocated after the levels, whose construction needs memory of its own.
  struct Vectors {
    explicit Vectors(const std::shared_ptr<sparse::Grid>& grid)
        : residual(grid), direction(grid), preconditioned(grid), scratch(grid) {}

    Vector residual;
    Vector direction;
    Vector preconditioned;
    Vector scratch;
  };
  std::unique_ptr<Vectors> vectors_;
};

}  // namespace tilework::detail::diffusion

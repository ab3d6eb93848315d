// Solves -div(k grad u) + a u = f in two or three dimensions, by finite volumes and multigrid. It
// needs no nvcc. See docs/diffusion.md.
#pragma once

#include <array>
#include <cstdint>
#include <functional>
#include <memory>
#include <optional>

#include "tilework/distributed/array.hpp"
#include "tilework/distributed/grid.hpp"

namespace tilework {

/// A number for each cell: one constant, or an Array, View or SparseField of float or double. It
/// refers to the memory, and does not own it.
struct CellValues {
  CellValues(double value = 0) : constant(value) {}

  template <class Field, class T = detail::ValueOf<Field>>
    requires std::is_same_v<T, float> || std::is_same_v<T, double>
  CellValues(const Field& values) : rank(Field::rank), is_double(std::is_same_v<T, double>) {
    if constexpr (requires { sparse_ref(values); }) {
      sparse = sparse_ref(values).field;
    } else {
      dense = detail::untyped(detail::ConstViewOf<Field>(values));
    }
  }

  bool is_constant() const { return rank == 0; }

  double constant = 0;
  int rank = 0;
  bool is_double = true;
  std::optional<detail::Untyped> dense;
  const detail::sparse::Field* sparse = nullptr;
};

/// An Array, View or SparseField of float or double that is to be written.
struct CellTarget : CellValues {
  template <class T, int N>
  CellTarget(Array<T, N>& target) : CellValues(target) {}
  template <class T, int N>
  CellTarget(SparseField<T, N>& target) : CellValues(target) {}
  template <class T, int N>
    requires(!std::is_const_v<T>)
  CellTarget(const View<T, N>& target) : CellValues(target) {}

  /// For values whose type is known only at run time. Their memory must be writable.
  explicit CellTarget(const CellValues& values) : CellValues(values) {}
};

/// The condition at one outer face, which lies half a cell beyond the centres of the end cells.
struct FaceCondition {
  enum class Kind { no_flux, fixed, periodic };

  static constexpr FaceCondition no_flux() { return {}; }
  static constexpr FaceCondition fixed(double value) { return {Kind::fixed, value}; }
  /// Both faces of an axis are periodic, or neither is.
  static constexpr FaceCondition periodic() { return {Kind::periodic}; }

  Kind kind = Kind::no_flux;
  double value = 0;
};

/// A solver copies what it needs of these, so they need not outlive its construction.
template <int N>
struct DiffusionProblem {
  static_assert(N == 2 || N == 3, "a diffusion problem has two or three axes");

  CellValues conductivity = 1.0;  ///< `k`, which is zero or more. Zero makes a cell a wall.
  CellValues absorption = 0.0;    ///< `a`, which is zero or more.

  /// The side of a cell along each axis. If it is empty, they are all 1.
  std::optional<std::array<double, N>> spacing = {};

  /// The low and then the high face of the first axis, then those of the second, and so on.
  std::array<FaceCondition, std::size_t{2} * N> faces = {};
};

struct SolveOptions {
  /// The solve stops when the residual's norm is within this of the right-hand side's, or is as
  /// small as the rounding of doubles allows.
  double tolerance = 1e-6;

  /// It is an Error if the solve has not converged after this many iterations.
  std::int64_t max_iterations = 1000;

  /// Whether to start from the solution's present values, such as those of the last time step.
  bool starts_from_solution = false;

  /// It is called at each iteration with an estimate of the fraction done, and may throw to cancel.
  std::function<void(double)> progress = {};
};

struct SolveReport {
  std::int64_t iterations;
  double residual;  ///< The residual's norm, over that of the right-hand side.
};

namespace detail::diffusion {

class CellSystem;

/// A problem on three axes, of which a problem on two uses the last.
struct Problem {
  template <int N>
  explicit Problem(const DiffusionProblem<N>& given)
      : conductivity(given.conductivity), absorption(given.absorption) {
    for (int axis = 0; axis < N && given.spacing; ++axis)
      spacing.at(3 - N + axis) = given.spacing->at(axis);
    for (int face = 0; face < 2 * N; ++face) faces.at(6 - 2 * N + face) = given.faces.at(face);
  }

  CellValues conductivity;
  CellValues absorption;
  std::array<double, 3> spacing = {1, 1, 1};
  std::array<FaceCondition, 6> faces = {};
};

}  // namespace detail::diffusion

/// Holds the multigrid levels of one problem, and solves it for any number of right-hand sides. It
/// runs one call at a time. With several ranks, every rank must make the same calls.
class DiffusionSolver {
 public:
  /// Solves on dense arrays of this shape.
  template <int N>
  DiffusionSolver(const Device& device, const Index<N>& shape, const DiffusionProblem<N>& problem)
      : DiffusionSolver(device, Slabs<N>({}, shape), problem) {}

  /// Solves on dense arrays of which each rank has a slab.
  template <int N>
  DiffusionSolver(const Device& device, const Slabs<N>& slabs, const DiffusionProblem<N>& problem) {
    detail::sparse::Regions regions;
    for (int rank = 0; rank < slabs.ranks().size(); ++rank)
      regions.push_back({detail::lift(slabs.own(rank))});
    slabs.ranks().together([&] {
      SparseGrid<N> grid(device);
      grid.insert(slabs.own());
      start(slabs.ranks(), state_of(grid), regions, detail::lift(Box<N>{{}, slabs.shape()}),
            detail::diffusion::Problem(problem));
    });
  }

  /// Solves on the cells of a sparse grid, whose tags are ignored. No flux enters an absent cell.
  /// The outer faces are those of `domain`, which must contain every cell.
  template <int N>
  DiffusionSolver(const SparseGrid<N>& grid, const std::type_identity_t<Box<N>>& domain,
                  const DiffusionProblem<N>& problem) {
    start({}, state_of(grid), {{detail::lift(grid.bounds())}}, detail::lift(domain),
          detail::diffusion::Problem(problem));
  }

  /// Solves on fields of `grid.local()`. Their ghost cells are neither read nor written.
  template <int N>
  DiffusionSolver(const DistributedGrid<N>& grid, const std::type_identity_t<Box<N>>& domain,
                  const DiffusionProblem<N>& problem) {
    grid.ranks().together([&] {
      start(grid.ranks(), state_of(grid.local()), regions_of(grid), detail::lift(domain),
            detail::diffusion::Problem(problem));
    });
  }

  DiffusionSolver(const DiffusionSolver&) = delete;
  DiffusionSolver(DiffusionSolver&&) = default;
  DiffusionSolver& operator=(const DiffusionSolver&) = delete;
  DiffusionSolver& operator=(DiffusionSolver&&) = default;
  ~DiffusionSolver() = default;

  /// Sets `solution` to `u` for the right-hand side `source`. After an Error it is unchanged.
  ///
  /// Connected cells that touch no fixed face and absorb nothing get the solution of zero mean. It
  /// is an Error if the source does not sum to zero over them, because there is then no solution.
  SolveReport solve(const CellValues& source, const CellTarget& solution,
                    const SolveOptions& options = {});

  /// Sets `flux` to `-k du/dx` along an axis for the latest solution, as the mean of the values on
  /// each cell's two faces.
  void flux(int axis, const CellTarget& flux) const;

 private:
  void start(const Ranks& ranks, const detail::sparse::Grid& cells,
             const detail::sparse::Regions& regions, const Box<3>& domain,
             const detail::diffusion::Problem& problem);

  std::shared_ptr<detail::diffusion::CellSystem> system_;
};

}  // namespace tilework

// The coarse levels of the multigrid cycle that preconditions the diffusion solver.
#pragma once

#include <array>
#include <vector>

#include "diffusion/solver/cell_graph.hpp"
#include "diffusion/solver/halo.hpp"

namespace tilework::detail::diffusion {

/// Two Jacobi steps with these weights form the Chebyshev smoother for eigenvalues from 0.5 to 2.
inline constexpr float kFirstWeight = 0.56F;
inline constexpr float kSecondWeight = 1.39F;

class Multigrid {
 public:
  /// `spacing` is the side of a cell along each axis, or 0 for an axis of one cell.
  Multigrid(const Ranks& ranks, const Device& device, const CellGraph& cells, std::int64_t slots,
            const Halo& halo, const std::array<double, 3>& spacing);
  Multigrid(const Multigrid&) = delete;
  Multigrid& operator=(const Multigrid&) = delete;
  ~Multigrid();

  /// Adds to `solution` the coarse levels' correction for a residual. Both are on the finest level.
  void correct(const float* residual, float* solution) { correct(0, residual, solution); }

  /// Whether any region floats, which makes the matrix singular.
  bool has_floating() const { return has_floating_; }

  /// Subtracts from each cell of a floating region the mean over that region. Returns the sum of
  /// the squares of what it subtracted, over all ranks.
  double remove_means(double* values) const;

 private:
  struct Level;

  template <class Finer>
  void add_level(const Finer& finer, std::int64_t size, const Halo& halo, const Halving& halved);
  void prepare(Level& level);
  void plan_visits(std::int64_t slots);
  void cycle(std::size_t index, bool has_guess);
  void correct(std::size_t index, const float* finer_residual, float* finer_solution);

  Ranks ranks_;
  Device device_;
  const Contacts* contacts_;
  std::vector<Level> levels_;
  bool has_floating_ = false;
  bool has_inverse_ = false;
};

}  // namespace tilework::detail::diffusion

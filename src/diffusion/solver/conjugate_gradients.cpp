// The iterations update float vectors, which drift from the truth. The residual is therefore
// recomputed from the solution before convergence is accepted, and the iterations restart from it.

#include "diffusion/solver/conjugate_gradients.hpp"

#include <cmath>
#include <vector>

namespace tilework::detail::diffusion {
namespace {

// Estimates the smallest eigenvalue of the preconditioned matrix from the Lanczos tridiagonal
// matrix of the iterations so far. The error in the energy is at most about r.z divided by it.
class SmallestEigenvalue {
 public:
  void restart() { rows_.clear(); }

  void add(double step, double beta) {
    const double before = rows_.empty() ? 0 : beta / step_;
    rows_.push_back({1 / step + before, rows_.empty() ? 0 : before / step_});
    step_ = step;
  }

  double value() {
    while (!rows_.empty() && smallest_ > 1e-15 && has_one_below(smallest_)) smallest_ *= 0.8;
    return smallest_;
  }

 private:
  bool has_one_below(double limit) const {
    double pivot = 1;
    for (const auto& [diagonal, beside_squared] : rows_) {
      pivot = diagonal - limit - beside_squared / pivot;
      if (pivot <= 0) return true;
    }
    return false;
  }

  struct Row {
    double diagonal;
    double beside_squared;
  };

  std::vector<Row> rows_;
  double step_ = 0;
  // The estimate starts here because early iterations overestimate the eigenvalue, and even open
  // space has one that is little higher.
  double smallest_ = 0.1;
};

class Iterations {
 public:
  Iterations(CellSystem& system, const SolveOptions& options, Criterion criterion, double norm)
      : system_(system), options_(options), criterion_(criterion), norm_(norm) {}

  Solved run() {
    while (true) {
      const Balance balance = system_.restart();
      if (balance.residual <= balance.rounding || !improve(balance)) {
        return {{count_, norm_ > 0 ? std::sqrt(balance.residual / norm_) : 0},
                balance.energy / system_.scale()};
      }
    }
  }

 private:
  // Iterates from a true residual. Returns false if that already met the tolerance.
  bool improve(const Balance& start) {
    // The float vectors are not trusted to reduce the residual or the energy by more than this.
    const double min_residual = max(1e-14 * start.residual, start.rounding / 4);
    const double min_energy = 1e-4 * start.energy;
    double residual = start.residual;
    double energy = start.energy;
    double first_rz = 0;
    double previous_rz = 0;
    eigenvalue_.restart();
    for (bool is_first = true;; is_first = false) {
      double error = std::sqrt(residual / norm_);
      if (residual <= min_residual) return true;
      if (criterion_ == Criterion::residual && error <= options_.tolerance) return !is_first;
      const double rz = system_.precondition();
      // Rounding leaves a little of the residual that no solution can balance in a floating region.
      // Iterating on until that dominates would send the region's mean towards infinity.
      if (is_first) first_rz = rz;
      if (system_.has_floating() && rz < 1e-9 * first_rz) return true;
      if (criterion_ == Criterion::energy) {
        error = rz / eigenvalue_.value() / max(energy, min_energy);
        if (rz >= 0 && error <= options_.tolerance) return !is_first;
      }
      require(count_ < options_.max_iterations && (rz > 0 || !is_first),
              "the solve has not converged in ", count_, " iterations: its error is about ", error,
              "; expected ", options_.tolerance);
      if (!(rz > 0)) return true;  // Rounding has spoilt the recurrence.
      ++count_;
      if (options_.progress)
        options_.progress(clamp(std::log(error) / std::log(options_.tolerance), 0, 1));
      const double beta = is_first ? 0 : rz / previous_rz;
      const double curvature = system_.turn(beta);
      if (!(curvature > 0)) return true;
      const double step = rz / curvature;
      residual = system_.advance(step);
      eigenvalue_.add(step, beta);
      energy -= step * rz;
      previous_rz = rz;
    }
  }

  CellSystem& system_;
  const SolveOptions& options_;
  Criterion criterion_;
  double norm_;  // The square of the right-hand side's.
  SmallestEigenvalue eigenvalue_;
  std::int64_t count_ = 0;
};

}  // namespace

void check(const SolveOptions& options) {
  require(options.tolerance >= 1e-12 && options.tolerance <= 0.1, "tolerance is ",
          options.tolerance, "; expected 1e-12 to 0.1");
  require(options.max_iterations >= 0, "max_iterations is ", options.max_iterations,
          "; expected 0 or more");
}

Solved solve(CellSystem& system, const SolveOptions& options, Criterion criterion) {
  const double norm = criterion == Criterion::residual ? system.source_norm() : 0;
  return Iterations(system, options, criterion, norm).run();
}

}  // namespace tilework::detail::diffusion

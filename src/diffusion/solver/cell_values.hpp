// Moves numbers between a user's arrays or fields and the slots of the solver's own grid.
#pragma once

#include "tilework/diffusion.hpp"

namespace tilework::detail::diffusion {

/// A value of type T for each slot of a grid. Those of absent cells are zero.
template <class T>
class SlotValues {
 public:
  explicit SlotValues(const std::shared_ptr<const sparse::Grid>& grid, const T& zero = {})
      : field_(grid, sparse::cell_type<T>(), &zero) {}

  T* data() const { return field_.data<T>(); }
  const sparse::Field& field() const { return field_; }

 private:
  sparse::Field field_;
};

/// The smallest and largest of some numbers.
struct Extremes {
  double smallest_positive;
  double smallest;
  double largest;
};

/// This rank's cells, as a user's values address them.
struct OwnCells {
  const sparse::Grid& grid;  // Its ghost cells are padding.
  Box<3> dense;              // The cells that a dense array covers.

  /// Refuses values of the wrong rank, shape or device.
  void check(const char* name, const CellValues& values) const;

  /// Sets the slots of the own cells, and returns their extremes.
  Extremes load(const char* name, const CellValues& values, double* slots) const;

  void store(const char* name, const double* slots, const CellValues& target) const;
};

/// Returns the extremes over all ranks.
Extremes over_ranks(const Ranks& ranks, const Extremes& local);

}  // namespace tilework::detail::diffusion

#include "diffusion/solver/cell_values.hpp"

#include <cmath>

#include "sparse/cell_set.hpp"
#include "tilework/loops.hpp"

namespace tilework::detail::diffusion {
namespace {

struct JoinExtremes {
  TW_FN Extremes operator()(const Extremes& a, const Extremes& b) const {
    return {min(a.smallest_positive, b.smallest_positive), min(a.smallest, b.smallest),
            max(a.largest, b.largest)};
  }
};

constexpr Reduction<Extremes, JoinExtremes> kExtremes{{HUGE_VAL, HUGE_VAL, -HUGE_VAL}, {}};

// Copies the own cells among eight consecutive slots, which lie along x.
struct CopyRun {
  static constexpr int kCells = 8;

  sparse::GridView grid;
  double* slots;
  bool loads;
  double constant;
  void* data;  // It is null for a constant.
  bool is_double;
  Index<3> strides;  // These two are for a dense array.
  Index<3> origin;
  sparse::GridView other;  // Its `present` is null unless the values are a sparse field.

  TW_FN Extremes operator()(std::int64_t run) const {
    const std::int64_t first = run * kCells;
    const auto own =
        static_cast<unsigned>(sparse::word_of_kind(grid, Cells::inner, sparse::word_of(first)) >>
                              (first % sparse::kWordCells));
    Extremes found{HUGE_VAL, HUGE_VAL, -HUGE_VAL};
    if ((own & ((1U << kCells) - 1)) == 0) return found;
    const Index<3> cell = grid.cell_at(first);
    const bool is_sparse = other.present != nullptr;
    std::int64_t at = is_sparse ? other.slot_of(cell) : 0;
    for (int axis = 0; axis < 3 && !is_sparse; ++axis)
      at += (cell[axis] - origin[axis]) * strides[axis];
    for (int x = 0; x < kCells; ++x, at += is_sparse ? 1 : strides[2]) {
      if ((own >> x & 1) == 0) continue;
      double& slot = slots[first + x];
      if (loads) {
        slot = data == nullptr ? constant
               : is_double     ? static_cast<double*>(data)[at]
                               : static_cast<float*>(data)[at];
        // NaN counts as an infinity, which is refused too.
        found = {min(found.smallest_positive, slot > 0 ? slot : HUGE_VAL),
                 min(found.smallest, slot), max(found.largest, slot < HUGE_VAL ? slot : HUGE_VAL)};
      } else if (is_sparse && !other.is_present(at)) {
        continue;
      } else if (is_double) {
        static_cast<double*>(data)[at] = slot;
      } else {
        static_cast<float*>(data)[at] = static_cast<float>(slot);
      }
    }
    return found;
  }
};

Extremes copy_all(const OwnCells& cells, const CellValues& values, double* slots, bool loads) {
  CopyRun body{cells.grid.view(), slots, loads, values.constant, nullptr, values.is_double, {},
               cells.dense.begin, {}};
  if (values.dense) {
    body.data = const_cast<void*>(values.dense->data);
    body.strides = values.dense->strides;
  } else if (values.sparse != nullptr) {
    body.data = values.sparse->data();
    body.other = values.sparse->grid().view();
  }
  return reduce(cells.grid.device(), cells.grid.blocks().slots() / CopyRun::kCells, body,
                kExtremes);
}

}  // namespace

void OwnCells::check(const char* name, const CellValues& values) const {
  if (values.is_constant()) return;
  const int rank = grid.layout().rank;
  require(values.rank == rank, name, " has ", values.rank, " axes; expected ", rank);
  if (values.dense) {
    const auto text = [&](const Index<3>& shape) {
      return rank == 2 ? concat(lower<2>(shape)) : concat(shape);
    };
    require(values.dense->shape == dense.shape(), name, " has shape ", text(values.dense->shape),
            "; expected ", text(dense.shape()));
    if (dense.empty()) return;
  } else {
    require(values.sparse->grid().blocks().count() > 0 || grid.blocks().count() == 0, name,
            " is a field of an empty grid");
  }
  const Device& device = values.dense ? values.dense->device : values.sparse->grid().device();
  require(device.compatible_with(grid.device()), name, " is on ", device, "; expected it on ",
          grid.device());
}

Extremes OwnCells::load(const char* name, const CellValues& values, double* slots) const {
  check(name, values);
  const Extremes found = copy_all(*this, values, slots, true);
  require(found.smallest > -HUGE_VAL && found.largest < HUGE_VAL, name,
          " holds NaN or an infinity; expected finite numbers");
  return found;
}

void OwnCells::store(const char* name, const double* slots, const CellValues& target) const {
  check(name, target);
  if (target.dense) require_distinct_cells(name, *target.dense);
  copy_all(*this, target, const_cast<double*>(slots), false);
}

Extremes over_ranks(const Ranks& ranks, const Extremes& local) {
  return ranks.reduce(local, kExtremes);
}

}  // namespace tilework::detail::diffusion

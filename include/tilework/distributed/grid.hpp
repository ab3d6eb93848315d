// A sparse grid that is split over the ranks by blocks.
#pragma once

#include <memory>
#include <span>
#include <vector>

#include "tilework/core/ranks.hpp"
#include "tilework/sparse/pack.hpp"

namespace tilework {
namespace detail::sparse {

using FieldList = std::span<const Field* const>;

/// For each rank, the few boxes that cover the cells that it owns.
using Regions = std::vector<std::vector<Box<3>>>;

/// Redistributes cells, with their tags and values, so that each rank owns an equal range of the
/// blocks in C order.
Regions balance(const Ranks& ranks, const std::shared_ptr<Grid>& grid, FieldList fields);

/// A rank's ghost cells, which are copies of nearby cells of other ranks, and their halo exchange.
class Ghosts {
 public:
  /// Adds ghost cells to a grid that holds only this rank's cells. They are tagged as padding.
  /// Along an axis with a period, the cells near one end are ghost cells beyond the other.
  Ghosts(const Ranks& ranks, const std::shared_ptr<Grid>& grid, const Regions& regions,
         std::int64_t width, const Index<3>& period = {});

  /// Boxes of cells, and the rank that each goes to or comes from.
  struct Boxes {
    Boxes(const Regions& regions, int rank, std::int64_t width, const Index<3>& period,
          bool is_leaving);

    std::vector<Box<3>> boxes;
    std::vector<int> peers;
    std::vector<Index<3>> shifts;  // How far each box moves on its way.
  };

  const Boxes& leaving() const { return leaving_; }
  const Boxes& arriving() const { return arriving_; }

  /// Returns the mask of the padding, and of the cells that are ghost cells on other ranks.
  Bits border() const;

  void exchange(FieldList fields);

  template <class T, int N>
  void exchange(const SparseField<T, N>& field) {
    exchange(std::array{sparse_ref(field).field});
  }

 private:
  Ranks ranks_;
  Boxes leaving_;
  Boxes arriving_;
  Packer packer_;
  Unpacker unpacker_;
};

}  // namespace detail::sparse

/// Each rank owns an equal range of the blocks in C order. It also holds ghost cells, which are
/// copies of nearby cells of other ranks, tagged as padding. The set of cells cannot change. It
/// needs no nvcc.
template <int N>
class DistributedGrid {
 public:
  /// Takes any cells from each rank, and sends them to their owners with their tags and their
  /// values in the fields `moved`. If several ranks pass the same cell, one copy is kept. `width`
  /// is the halo width, which must be at least the radius of any stencil to be applied.
  template <class Fields = Values<>>
  DistributedGrid(const Ranks& ranks, SparseGrid<N> cells, int width, Fields&& moved = {})
      : ranks_(ranks), local_(std::move(cells)), width_(width) {
    namespace sparse = detail::sparse;
    ranks.together([&] {
      detail::require(0 <= width && width <= 8, "width is ", width, "; expected 0 to 8");
      detail::require_same(ranks, "width", width);
      const auto fields = sparse::checked_fields(state_of(local_), sparse::as_fields(moved));
      regions_ = sparse::balance(ranks, shared_state_of(local_), fields);
      ghosts_ = std::make_unique<sparse::Ghosts>(ranks, shared_state_of(local_), regions_, width);
    });
  }

  const Ranks& ranks() const { return ranks_; }
  int width() const { return width_; }

  /// This rank's cells and ghost cells. Create fields on this grid, and run functions on it.
  const SparseGrid<N>& local() const { return local_; }

  /// This rank owns the cells of local() that lie in these boxes.
  std::vector<Box<N>> own() const {
    std::vector<Box<N>> boxes;
    for (const Box<3>& box : regions_[ranks_.rank()]) {
      boxes.push_back({detail::lower<N>(box.begin), detail::lower<N>(box.end)});
    }
    return boxes;
  }

  /// Counts the cells on all ranks, excluding ghost cells.
  std::int64_t count(Cells which = Cells::present) const {
    return ranks_.together([&] {
      std::int64_t cells = 0;
      for (const Box<N>& box : own()) cells += local_.count(which, box);
      return ranks_.reduce(cells, sum<std::int64_t>);
    });
  }

  /// Halo exchange: copies the owners' values into the ghost cells. A stencil does this for its
  /// inputs automatically.
  template <class Fields>
  void exchange(Fields&& chosen) const {
    ranks_.together([&] {
      ghosts_->exchange(
          detail::sparse::checked_fields(state_of(local_), detail::sparse::as_fields(chosen)));
    });
  }

 private:
  friend const detail::sparse::Regions& regions_of(const DistributedGrid& grid) {
    return grid.regions_;
  }
  friend detail::sparse::Ghosts& ghosts_of(const DistributedGrid& grid) { return *grid.ghosts_; }

  Ranks ranks_;
  SparseGrid<N> local_;
  int width_;
  detail::sparse::Regions regions_;
  std::unique_ptr<detail::sparse::Ghosts> ghosts_;
};

}  // namespace tilework

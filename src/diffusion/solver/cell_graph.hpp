// The matrix of the finest level, whose nodes are the slots of a sparse grid.
//
// Along each axis, the lower face is number 2 * axis and the upper is 2 * axis + 1. A grid of two
// axes has only the last four.
#pragma once

#include <cstdint>

#include "core/bits.hpp"
#include "diffusion/solver/graph.hpp"
#include "tilework/detail/sparse/layout.hpp"

namespace tilework::detail::diffusion {

inline constexpr int kFaces = 6;

/// What lies behind each face of a cell. It is zero for an absent cell or a ghost cell.
struct Contacts {
  static constexpr unsigned kOwn = 1U << 2 * kFaces;

  std::uint32_t bits;  // They are as wide as a float, so that a sweep vectorises without copies.

  TW_FN int is_open(int face) const { return static_cast<int>(bits >> face & 1); }
  TW_FN int is_fixed(int face) const { return static_cast<int>(bits >> (kFaces + face) & 1); }
  TW_FN bool has_fixed() const { return (bits & ~kOwn) >> kFaces != 0; }
  TW_FN bool is_own() const { return (bits & kOwn) != 0; }

  /// Returns `value` if a bit is set, and otherwise 0. It has no branch, so that it vectorises.
  TW_FN float if_set(int bit, float value) const {
    const auto mask = static_cast<std::int32_t>(bits << (31 - bit)) >> 31;
    return from_bits<float>(bits_of(value) & static_cast<BitsOf<float>>(mask));
  }
};

/// A cell's row of the matrix.
struct Row {
  float faces[kFaces];
  float ground;
  float total;
};

/// The rows of a uniform medium, which follow from the contacts.
struct UniformRows {
  float along[3];
  float absorption;

  /// A fixed face is half a cell away, so its conductance is doubled.
  template <int FirstFace = 0>
  TW_FN Row of(Contacts contacts) const {
    Row row{{}, contacts.if_set(2 * kFaces, absorption), 0};
    TW_UNROLL
    for (int face = FirstFace; face < kFaces; face += 2) {
      const float conductance = along[face / 2];
      row.faces[face] = contacts.if_set(face, conductance);
      row.faces[face + 1] = contacts.if_set(face + 1, conductance);
      row.ground += contacts.if_set(kFaces + face, 2 * conductance) +
                    contacts.if_set(kFaces + face + 1, 2 * conductance);
      row.total += row.faces[face] + row.faces[face + 1];
    }
    row.total += row.ground;
    return row;
  }
};

/// The conductances of a varied medium, which follow from the conductivities of adjacent cells.
/// Those are stored in floats whose largest is kLargest, so that no product of two underflows.
struct VariedFaces {
  static constexpr float kLargest = 1e10F;

  float along[3];

  /// Both cells get the same result. It is 0 if either does not conduct.
  TW_FN float between(float a, float b, int face) const {
    return a * b / (a + b + 1e-30F) * along[face / 2];
  }
};

/// Returns the slot behind a face, which is negative if its block is absent.
template <int N>
TW_FN std::int64_t slot_behind(const sparse::GridView& grid, std::int64_t slot, int face) {
  constexpr sparse::Layout kLayout{N};
  const int axis = face / 2;
  const int step = face % 2 * 2 - 1;
  const int shift = (2 - axis) * kLayout.shift(2);
  const int last = kLayout.side(2) - 1;
  if ((static_cast<int>(slot) >> shift & last) != (step < 0 ? 0 : last))
    return slot + step * (1 << shift);
  const int block = grid.row_beside<N>(kLayout.block_of(slot), axis == 0 ? step : 0,
                                       axis == 1 ? step : 0)[axis == 2 ? step : 0];
  return kLayout.first_slot(block) + ((slot & (kLayout.cells() - 1)) - step * (last << shift));
}

/// Calls `visit(face, slot behind it)` for each face of a cell.
template <class Visit>
TW_FN void each_face(const sparse::GridView& grid, std::int64_t slot, const Visit& visit) {
  if (grid.layout.rank == 2) {
    TW_UNROLL
    for (int face = 2; face < kFaces; ++face) visit(face, slot_behind<2>(grid, slot, face));
  } else {
    TW_UNROLL
    for (int face = 0; face < kFaces; ++face) visit(face, slot_behind<3>(grid, slot, face));
  }
}

/// The finest level with the members of a GraphView.
struct CellGraph {
  sparse::GridView grid;
  const Contacts* contacts;
  UniformRows uniform;
  VariedFaces varied;
  const float* conductivities;  // These two are null in a uniform medium.
  const float* grounds;

  TW_FN bool is_own(Node node) const { return contacts[node].is_own(); }

  TW_FN float ground(Node node) const {
    if (grounds != nullptr) return grounds[node];
    return contacts[node].has_fixed() ? uniform.of(contacts[node]).ground : uniform.absorption;
  }

  TW_FN Place place(Node node) const {
    const Index<3> cell = grid.cell_at(node);
    return {{static_cast<int>(cell[0]), static_cast<int>(cell[1]), static_cast<int>(cell[2])}};
  }

  template <class Visit>
  TW_FN void each_edge(Node node, const Visit& visit) const {
    const Contacts here = contacts[node];
    each_face(grid, node, [&](int face, std::int64_t behind) {
      if (here.is_open(face) == 0) return;
      const float conductance =
          grounds == nullptr ? uniform.along[face / 2]
                             : varied.between(conductivities[node], conductivities[behind], face);
      if (conductance > 0) visit(static_cast<Node>(behind), conductance);
    });
  }

  /// The slots of one box differ only in the lowest bit of each halved coordinate.
  TW_FN bool share_box(Node a, Node b, const Halving& halved) const {
    const int shift = grid.layout.shift(2);
    const int first = grid.layout.rank == 3 ? halved.along[0] << 2 * shift : 0;
    return ((a ^ b) & ~static_cast<Node>(first | halved.along[1] << shift | halved.along[2])) == 0;
  }
};

}  // namespace tilework::detail::diffusion

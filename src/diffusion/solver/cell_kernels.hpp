// What the diffusion solver does for each cell of its finest level.
#pragma once

#include <cmath>

#include "diffusion/solver/cell_system.hpp"
#include "tilework/sparse.hpp"

namespace tilework::detail::diffusion {

struct FindContacts {
  sparse::GridView grid;
  Box<3> domain;
  unsigned fixed_faces;
  Contacts* contacts;

  TW_FN void operator()(std::int64_t slot) const {
    if (!grid.is_present(slot) || (grid.padding != nullptr && sparse::has(grid.padding, slot)))
      return;
    const Index<3> cell = grid.cell_at(slot);
    unsigned bits = Contacts::kOwn;
    each_face(grid, slot, [&](int face, std::int64_t behind) {
      const int axis = face / 2;
      const bool is_outer =
          cell[axis] == (face % 2 == 0 ? domain.begin[axis] : domain.end[axis] - 1);
      bits |= (grid.is_present(behind) ? 1U : 0U) << face;
      bits |= (is_outer ? fixed_faces & 1U << face : 0) << kFaces;
    });
    contacts[slot] = {bits};
  }
};

/// Calls `visit(face, conductance, slot behind it)` for each face that conducts. The slot is
/// negative for a fixed face.
template <class Visit>
TW_FN void each_conductance(const Medium& medium, std::int64_t slot, const Visit& visit) {
  const Contacts contacts = medium.contacts[slot];
  const double* all = medium.conductivities;
  const double here = all != nullptr ? all[slot] : medium.conductivity;
  if (here == 0) return;
  each_face(medium.grid, slot, [&](int face, std::int64_t behind) {
    if (contacts.is_fixed(face) != 0)
      return visit(face, 2 * here * medium.along[face / 2], std::int64_t{-1});
    if (contacts.is_open(face) == 0) return;
    // Both cells compute the mean from the same operands in the same order.
    const double low = all != nullptr ? min(here, all[behind]) : here;
    const double high = all != nullptr ? max(here, all[behind]) : here;
    visit(face, (low == high ? low : 2 * low * (high / (low + high))) * medium.along[face / 2],
          behind);
  });
}

TW_FN inline double absorption_at(const Medium& medium, std::int64_t slot) {
  return medium.scale *
         (medium.absorptions != nullptr ? medium.absorptions[slot] : medium.absorption);
}

/// Ghost cells get a conductivity too.
struct NarrowConductivity {
  Medium medium;
  float* conductivities;

  TW_FN void operator()(std::int64_t slot) const {
    const double share = medium.conductivities != nullptr
                             ? medium.conductivities[slot] / medium.conductivity
                         : medium.grid.is_present(slot) ? 1
                                                        : 0;
    conductivities[slot] = static_cast<float>(share * VariedFaces::kLargest);
  }
};

struct FindGround {
  Medium medium;
  float* grounds;

  TW_FN void operator()(std::int64_t slot) const {
    if (!medium.contacts[slot].is_own()) return;
    double ground = absorption_at(medium, slot);
    if (medium.contacts[slot].has_fixed()) {
      each_conductance(medium, slot, [&](int /*face*/, double conductance, std::int64_t behind) {
        if (behind < 0) ground += conductance;
      });
    }
    grounds[slot] = static_cast<float>(ground);
  }
};

struct AddBalances {
  TW_FN Balance operator()(const Balance& a, const Balance& b) const {
    return {a.residual + b.residual, a.rounding + b.rounding, a.energy + b.energy};
  }
};

struct FindResidual {
  Medium medium;
  const double* source;  // Each of these two is null for zero.
  const double* solution;
  double per_unit;
  float* residual;

  TW_FN Balance operator()(std::int64_t slot) const {
    if (!medium.contacts[slot].is_own()) return {};
    const auto at = [&](std::int64_t where) {
      return solution != nullptr ? solution[where] * per_unit : 0;
    };
    const double here = at(slot);
    double diagonal = absorption_at(medium, slot);
    double rest =
        (source != nullptr ? source[slot] * medium.scale * per_unit : 0) - diagonal * here;
    double energy = 0;
    const auto add = [&](int face, double conductance, std::int64_t behind) {
      const double drop = here - (behind < 0 ? medium.fixed_values[face] * per_unit : at(behind));
      rest -= conductance * drop;
      diagonal += conductance;
      energy += (behind < 0 ? 1 : 0.5) * conductance * drop * drop;
    };
    if (solution != nullptr || medium.contacts[slot].has_fixed())
      each_conductance(medium, slot, add);
    residual[slot] = static_cast<float>(rest);
    const double rounding = 0x1p-52 * diagonal * here;
    return {rest * rest, rounding * rounding, energy};
  }
};

struct FindFlux {
  Medium medium;
  const double* solution;
  int axis;
  double factor;
  double* flux;

  TW_FN void operator()(std::int64_t slot) const {
    if (!medium.contacts[slot].is_own()) return;
    double sum = 0;
    each_conductance(medium, slot, [&](int face, double conductance, std::int64_t behind) {
      const double drop =
          solution[slot] - (behind < 0 ? medium.fixed_values[face] : solution[behind]);
      if (face / 2 == axis) sum += face % 2 == 0 ? -conductance * drop : conductance * drop;
    });
    flux[slot] = factor * sum / 2;
  }
};

/// The rule of CellSystem::sweep, for a uniform medium and for a varied one.
template <int N>
struct Sweep {
  static constexpr int kFirstFace = kFaces - 2 * N;

  UniformRows uniform;
  VariedFaces varied;
  float keep;
  float take;
  float weight;

  TW_FN float operator()(const Window<float, N>& u, float residual, Contacts contacts) const {
    return apply(u, residual, uniform.of<kFirstFace>(contacts));
  }

  TW_FN float operator()(const Window<float, N>& u, float residual, const Window<float, N>& k,
                         float ground) const {
    Row row{{}, ground, ground};
    TW_UNROLL
    for (int face = kFirstFace; face < kFaces; ++face) {
      row.faces[face] = varied.between(k(Index<N>{}), k(behind(face)), face);
      row.total += row.faces[face];
    }
    return apply(u, residual, row);
  }

  TW_FN static Index<N> behind(int face) {
    const int step = face % 2 * 2 - 1;
    return lower<N>(
        Index<3>{face / 2 == 0 ? step : 0, face / 2 == 1 ? step : 0, face / 2 == 2 ? step : 0});
  }

  TW_FN float apply(const Window<float, N>& u, float residual, const Row& row) const {
    const float here = u(Index<N>{});
    float outflow = row.ground * here;
    TW_UNROLL
    for (int face = kFirstFace; face < kFaces; ++face)
      outflow += row.faces[face] * (here - u(behind(face)));
    // A cell with no conductance at all divides by 1. This has no branch, so that it vectorises.
    const float divisor = keep * row.total + static_cast<float>(keep * row.total == 0);
    return keep * here + weight * (take * residual - outflow) / divisor;
  }
};

struct FindDiagonal {
  CellGraph graph;
  float* diagonal;

  TW_FN void operator()(std::int64_t slot) const {
    float total = graph.ground(static_cast<Node>(slot));
    graph.each_edge(static_cast<Node>(slot), [&](Node /*to*/, float each) { total += each; });
    diagonal[slot] = total;
  }
};

/// The first Jacobi step, from a zero guess. It takes each cell's diagonal, or its contacts.
template <class Stored>
struct GuessCell {
  UniformRows uniform;
  const Stored* stored;
  const float* residual;
  float* to;

  TW_FN float diagonal(float total) const { return total; }
  TW_FN float diagonal(Contacts contacts) const { return uniform.of(contacts).total; }

  TW_FN void operator()(std::int64_t slot) const {
    const float total = diagonal(stored[slot]);
    to[slot] = kFirstWeight * residual[slot] / (total + static_cast<float>(total == 0));
  }
};

struct Dot {
  const float* a;
  const float* b;
  TW_FN double operator()(std::int64_t slot) const {
    return static_cast<double>(a[slot]) * b[slot];
  }
};

/// This also clears the ghost cells of the preconditioned residual, whose memory then takes the
/// product with the matrix, so that a sum over all slots counts each cell once.
struct Turn {
  float* direction;
  float* preconditioned;
  float beta;

  TW_FN void operator()(std::int64_t slot) const {
    direction[slot] = preconditioned[slot] + (beta != 0 ? beta * direction[slot] : 0);
    preconditioned[slot] = 0;
  }
};

struct Advance {
  const float* direction;
  const float* product;
  double* solution;
  float* residual;
  float step;
  double unit;

  TW_FN void operator()(std::int64_t slot) const {
    solution[slot] += unit * step * direction[slot];
    residual[slot] -= step * product[slot];
  }
};

}  // namespace tilework::detail::diffusion

template <int N>
inline constexpr bool tilework::detail::sparse::kIsHarmless<tilework::detail::diffusion::Sweep<N>> =
    true;

// The description of one pass of a stencil over memory, which both back ends take. A pass runs one
// or several fused steps. It always has three axes, z, y and x; a lower rank has leading axes of
// size 1.
#pragma once

#include <cstdint>
#include <type_traits>

#include "tilework/detail/loops/indexing.hpp"
#include "tilework/loops/boundary.hpp"
#include "tilework/loops/values.hpp"
#include "tilework/loops/window.hpp"

namespace tilework::detail {

template <class T>
struct Strided {
  using element_type = T;
  T* data;
  Index<3> strides;

  TW_FN T* at(const Index<3>& cell) const {
    return data + (cell[0] * strides[0] + cell[1] * strides[1] + cell[2] * strides[2]);
  }
};

/// The arrays' shape, the box of cells to update, and the boundary conditions.
struct Domain {
  Index<3> shape;
  Box<3> updated;
  Boundaries<3> boundary;  // Each input has its own too, but they all wrap alike.

  /// The condition at both ends of an axis. Steps are fused on a GPU only if there is just one.
  TW_FN Boundary mode(int axis) const { return boundary[axis].low; }

  /// Maps a position to the cell inside the array that supplies its value, or to -1 beyond a
  /// constant boundary.
  TW_FN std::int64_t fold(int axis, std::int64_t position) const {
    return supplier_of(position, shape[axis], boundary[axis]).cell;
  }

  /// Maps a periodic image to its original on an axis that wraps. On any other axis it returns the
  /// position unchanged.
  TW_FN std::int64_t unwrapped(int axis, std::int64_t position) const {
    return mode(axis) == Boundary::wrap ? supplier_of(position, shape[axis], Boundary::wrap).cell
                                        : position;
  }
};

template <class T>
struct Source : Strided<const T> {
  Boundaries<3> boundary;
  T outside;
};

/// Applies an odd reflection to a value. Integers wrap.
template <class T>
TW_FN T negated_if([[maybe_unused]] bool is_negated, const T& value) {
  if constexpr (!kHasSign<T>) {
    return value;
  } else if constexpr (std::is_integral_v<T>) {
    return is_negated ? static_cast<T>(0 - static_cast<std::uint64_t>(value)) : value;
  } else {
    return is_negated ? -value : value;
  }
}

/// How a rule reads an input. `Windowed` says whether its neighbours are read, and `Evolves`
/// whether it changes from step to step.
template <class T, int N, bool Windowed = true, bool Evolves = true>
struct FieldForm {
  using element_type = T;
  static constexpr int rank = N;
  static constexpr bool kWindowed = Windowed;
  static constexpr bool kEvolves = Evolves;
};

/// The placeholder for a stencil that has no reduction.
struct NoReduction {
  struct value_type {};  // NOLINT(readability-identifier-naming)
  value_type identity;
};

template <class In>
using ArgumentFor = std::conditional_t<In::kWindowed, Window<typename In::element_type, In::rank>,
                                       typename In::element_type>;

template <class Outputs, int Next>
constexpr bool feeds() {
  return Next > 0;
}

template <class Outputs, int Next, class First, class... Rest>
constexpr bool feeds() {
  if constexpr (!First::kEvolves) {
    return feeds<Outputs, Next, Rest...>();
  } else if constexpr (Next < kCountOf<Outputs>) {
    return std::is_same_v<typename First::element_type,
                          typename TypeAt<Outputs, Next>::element_type> &&
           feeds<Outputs, Next + 1, Rest...>();
  } else {
    return false;
  }
}

template <class Shape, class Rule, class Inputs, class Outputs, class Fold, bool Checked>
struct Pass;

template <class Shape, class Rule, class... In, class... Out, class Fold, bool Checked>
struct Pass<Shape, Rule, Values<In...>, Values<Out...>, Fold, Checked> {
  static constexpr int kInputs = sizeof...(In);
  static constexpr int kOutputs = sizeof...(Out);
  template <int K>
  using Input = TypeAt<Values<In...>, K>;
  template <int K>
  using InputType = typename Input<K>::element_type;
  template <int K>
  using OutputType = typename TypeAt<Values<Out...>, K>::element_type;
  using Total = typename Fold::value_type;

  static constexpr int kRank = Input<0>::rank;
  static constexpr bool kReduces = !std::is_same_v<Fold, NoReduction>;
  static constexpr bool kTakesCell = !std::is_invocable_v<const Rule&, ArgumentFor<In>...>;
  static constexpr int kEvolving = ((In::kEvolves ? 1 : 0) + ...);

  /// The element size of each input in bytes, negated for a pointwise input.
  static constexpr int kSizes[kInputs] = {int{sizeof(typename In::element_type)} *
                                          (In::kWindowed ? 1 : -1)...};

  TW_FN static constexpr Reach reach() {
    return (In::kWindowed || ...) ? reach_of<kRank>(Shape{}) : Reach{};
  }

  template <int K>
  TW_FN static constexpr Reach reach_of_input() {
    return Input<K>::kWindowed ? reach() : Reach{};
  }

  /// The halo of input K: how far from a cell it is read during `steps` fused steps.
  template <int K>
  TW_FN static constexpr Reach halo_of_input(int steps) {
    return reach().times(Input<K>::kWindowed ? steps : steps - 1);
  }

  /// The index of the output that becomes this input at the next step, or -1 for a fixed input.
  TW_FN static constexpr int feeder(int input) {
    const bool evolves[] = {In::kEvolves...};
    int output = 0;
    for (int k = 0; k < input; ++k) output += evolves[k] ? 1 : 0;
    return evolves[input] ? output : -1;
  }

  /// Whether each evolving input has an output of the same type, which several steps require.
  static constexpr bool kCanStep = feeds<Values<Out...>, 0, In...>();

  // This is the kernel's argument. src/loops/stencil_gpu.cpp lays it out without knowing the types.
  Domain domain;
  Fault* fault;
  std::int64_t first_step;
  int steps;
  Values<Source<typename In::element_type>...> sources;
  Values<Strided<typename Out::element_type>...> targets;
  Fold fold;
  Rule rule;

  /// Builds the rule's argument for input K: a Window around `centre`, or the value there.
  template <int K>
  TW_FN static ArgumentFor<Input<K>> window(const InputType<K>* centre, std::int64_t plane,
                                            std::int64_t row, Fault* fault) {
    if constexpr (Input<K>::kWindowed) {
      return ArgumentFor<Input<K>>({centre, plane, row, reach(), Checked ? fault : nullptr});
    } else {
      return *centre;
    }
  }

  template <int K>
  TW_FN ArgumentFor<Input<K>> argument(const InputType<K>* centre, std::int64_t plane,
                                       std::int64_t row) const {
    return window<K>(centre, plane, row, fault);
  }

  /// The new value of each output, followed by the reduction's term.
  using Results = Values<typename Out::element_type..., Total>;

  TW_FN static Results evaluate(const Rule& rule, const Cell<kRank>& cell,
                                ArgumentFor<In>... arguments) {
    if constexpr (kTakesCell) {
      return convert(rule(arguments..., cell), Upto<kOutputs>{});
    } else {
      return convert(rule(arguments...), Upto<kOutputs>{});
    }
  }

  TW_FN void accumulate(Total& total, const Total& term) const {
    if constexpr (kReduces) total = fold.combine(total, term);
  }

 private:
  template <class Returned, int... K>
  TW_FN static Results convert(const Returned& returned, Ints<K...> outputs) {
    if constexpr (kCountOf<Returned> < 0) {
      return convert(make_values(returned), outputs);
    } else if constexpr (kReduces) {
      return {static_cast<OutputType<K>>(detail::get<K>(returned))...,
              static_cast<Total>(detail::get<kOutputs>(returned))};
    } else {
      return {static_cast<OutputType<K>>(detail::get<K>(returned))..., Total{}};
    }
  }
};

}  // namespace tilework::detail

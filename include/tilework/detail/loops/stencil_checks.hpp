// Compile-time and run-time checks of a stencil's arguments.
#pragma once

#include <cstddef>
#include <cstdint>
#include <span>
#include <type_traits>
#include <vector>

#include "tilework/detail/loops/pass.hpp"
#include "tilework/detail/loops/range.hpp"
#include "tilework/loops/fields.hpp"

namespace tilework::detail {

/// A type-erased description of the memory of an array or view.
struct Untyped {
  Device device;
  const void* data;
  Index<3> shape;
  Index<3> strides;  // These strides count cells, not bytes.
  std::int64_t cell_bytes;

  TW_FN std::byte* at(const Index<3>& cell) const {
    const std::int64_t offset = cell[0] * strides[0] + cell[1] * strides[1] + cell[2] * strides[2];
    return static_cast<std::byte*>(const_cast<void*>(data)) + offset * cell_bytes;
  }
};

template <class T, int N>
Untyped untyped(const View<T, N>& view) {
  return {view.device(), view.data(), lift(view.shape(), 1), lift(view.strides(), 0), sizeof(T)};
}

/// Describes contiguous host memory that holds only the cells of `range`, so that it is addressed
/// by their global indices.
Untyped covering(const std::byte* data, const Box<3>& range, std::int64_t cell_bytes);

/// Copies a box of one array to the same box of another, unless they are the same memory.
void copy_cells(const Untyped& from, const Untyped& to, const Box<3>& cells);

/// Throws if the tile for windows of this reach does not fit. `rank` is only for the message.
void require_tile_fits(const Device& device, double bytes, const Reach& reach, int rank);

/// Whether two arrays share a byte. The test is exact, so two halves of a matrix, or two members of
/// an array of structs, do not overlap. Strides too complex to decide quickly count as overlapping.
bool overlaps(const Untyped& a, const Untyped& b);

/// Refuses an output in which several indices share a cell, as in a broadcast.
void require_distinct_cells(const char* name, const Untyped& output);

void require_steps(std::int64_t steps, std::int64_t first_step);

/// Refuses any number of steps but 1 unless `can_step`, which says that every evolving input has an
/// output of its type.
void require_can_step(bool can_step, std::int64_t steps);

/// Checks a pointwise input that is also an output. Any number of steps but 1 requires that output
/// to be the input's feeder.
void require_in_place_steps(std::size_t input, std::size_t output, int feeder, std::int64_t steps);

struct CheckedInput {
  Untyped memory;
  bool is_pointwise;
  int feeder;  // The output that becomes this input at the next step, or -1.
};

/// Checks devices, shapes and overlaps. Returns whether an output is written in place of an input.
bool check_fields(int rank, std::span<const CheckedInput> inputs, std::span<const Untyped> outputs,
                  std::int64_t steps);

template <class Rule, int N, class... Arguments>
auto returned_by(const Rule& rule, const Cell<N>& cell, const Arguments&... arguments) {
  if constexpr (std::is_invocable_v<const Rule&, Arguments...>) {
    return rule(arguments...);
  } else {
    return rule(arguments..., cell);
  }
}

/// Runs the compile-time checks. It returns false only after a static_assert has failed, so that
/// the caller can stop before further errors bury the message.
template <class Rule, class Fold, class... In, class... Out>
constexpr bool is_well_formed(const Values<In...>* /*inputs*/, const Values<Out...>* /*outputs*/) {
  constexpr int kRank = TypeAt<Values<In...>, 0>::rank;
  constexpr bool kRanksAgree = ((In::rank == kRank) && ...) && ((Out::rank == kRank) && ...);
  static_assert(kRank <= 3, "a stencil has one, two or three axes");
  static_assert(kRanksAgree, "a stencil's inputs and outputs must have the same number of axes");
  if constexpr (kRank > 3 || !kRanksAgree) {
    return false;
  } else {
    constexpr bool kCallable = std::is_invocable_v<const Rule&, ArgumentFor<In>...> ||
                               std::is_invocable_v<const Rule&, ArgumentFor<In>..., Cell<kRank>>;
    static_assert(kCallable,
                  "the rule must be const and take one argument for each input: a Window, or the "
                  "value of a pointwise input; and then a Cell, if it wants one");
    if constexpr (kCallable) {
      using Returned = decltype(returned_by(std::declval<const Rule&>(), Cell<kRank>{},
                                            std::declval<ArgumentFor<In>>()...));
      constexpr int kGiven = std::is_void_v<Returned> ? 0
                             : kCountOf<Returned> < 0 ? 1
                                                      : kCountOf<Returned>;
      constexpr int kWanted = sizeof...(Out) + (std::is_same_v<Fold, NoReduction> ? 0 : 1);
      static_assert(kGiven == kWanted && kWanted > 0,
                    "the rule must return one value for each output, and then one for a reduction; "
                    "several go in tilework::Values");
      return kGiven == kWanted && kWanted > 0;
    }
    return false;
  }
}

}  // namespace tilework::detail

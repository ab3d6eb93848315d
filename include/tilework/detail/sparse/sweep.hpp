// One sweep of a stencil over a sparse grid, as both back ends see it.
#pragma once

#include <type_traits>

#include "tilework/detail/loops/pass.hpp"
#include "tilework/detail/sparse/layout.hpp"

namespace tilework::detail::sparse {

/// A stencil input that reads one of the grid's bit masks. Null means that no bit is set.
struct BitSource {
  const Word* bits;
};

template <class T>
inline constexpr bool kNeverTraps = std::is_floating_point_v<T> || std::is_same_v<T, bool>;

/// The library specialises this for those of its rules that are safe to call on any values.
template <class Rule>
inline constexpr bool kIsHarmless = false;

/// The arguments of one sweep. `Form` is the dense Pass with the same arguments, which supplies the
/// code that calls the rule.
template <class Form, class Rule, class Fold, bool Checked, class Sources, class... Out>
struct Sweep {
  using Pass = Form;
  using Total = typename Fold::value_type;
  static constexpr int kRank = Form::kRank;
  static constexpr bool kReduces = Form::kReduces;

  template <int... K>
  static constexpr bool never_traps(Ints<K...> /*inputs*/) {
    return !Form::kTakesCell && (kNeverTraps<typename Form::template InputType<K>> && ...);
  }

  /// Whether the rule may also run on cells that are not written, which lets a CPU vectorise it. A
  /// rule that takes integers or an index may not, because it might divide by them or use them as
  /// subscripts.
  static constexpr bool kRunsAnywhere = kIsHarmless<Rule> || never_traps(Upto<Form::kInputs>{});

  // src/jit/sparse_stencil.cpp lays these members out without knowing their types.
  Rule rule;
  Sources sources;  // For each input, the address of its slot 0 or a BitSource.
  Values<Out*...> targets;
  GridView grid;
  Box<3> range;
  bool has_range;
  Fold fold;
  Fault* fault;
  std::int64_t step;

  TW_FN Index<3> cell_at(std::int64_t slot) const {
    return BlocksView{{kRank}, grid.keys, nullptr, 0}.cell_at(slot);
  }

  /// The mask of a word's cells that must keep their values: padding, and cells outside the box.
  TW_FN Word kept(std::int64_t word) const {
    const Word padding = grid.padding != nullptr ? grid.padding[word] : 0;
    if (!has_range) return padding;
    return padding | ~Layout{kRank}.within(cell_at(word * kWordCells), range);
  }

  template <int K, class T>
  TW_FN ArgumentFor<typename Form::template Input<K>> argument(const T* centre, int plane,
                                                               int row) const {
    using In = typename Form::template Input<K>;
    if constexpr (In::kWindowed) {
      return ArgumentFor<In>({centre, plane, row, Form::reach(), Checked ? fault : nullptr});
    } else {
      return *centre;
    }
  }
};

}  // namespace tilework::detail::sparse

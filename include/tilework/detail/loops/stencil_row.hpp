// The part of a CPU stencil that depends on the rule: a vectorised loop over a segment of a row.
// src/loops/stencil_cpu.cpp does the rest.
#pragma once

#include <cstdint>

#include "tilework/detail/loops/long_loop.hpp"
#include "tilework/detail/loops/pass.hpp"

namespace tilework::detail::cpu {

/// A sweep with up to this many taps is memory-bound, and one with more is compute-bound.
inline constexpr int kMaxShortTaps = 9;

/// An input's cells in a segment, which are contiguous, and the strides to the neighbouring planes
/// and rows. The cells that the windows reach are there too.
struct RowInput {
  const void* first;
  std::int64_t plane;
  std::int64_t row;
};

struct RowSegment {
  const void* rule;
  Fault* fault;
  const RowInput* inputs;
  void* const* outputs;  // Each is contiguous.
  void* terms;           // Receives each cell's term of the reduction.
  Index<3> first;
  std::int64_t step;
  std::int64_t count;
};

template <class Pass, int Bytes, int... K, int... J>
void apply_rule(VectorBytes<Bytes> vector, const RowSegment& segment, Ints<K...> /*inputs*/,
                Ints<J...> /*outputs*/) {
  // No store can alias these copies, so they stay in registers.
  using Rule = decltype(Pass::rule);
  const LocalCopy<Rule> rule = *static_cast<const Rule*>(segment.rule);
  const Cell<Pass::kRank> first{lower<Pass::kRank>(segment.first), segment.step};
  Fault* const fault = segment.fault;
  auto* const terms = static_cast<typename Pass::Total*>(segment.terms);
  [&](const auto... inputs) {
    [&](typename Pass::template OutputType<J>*... outputs) {
      constexpr int kCellBytes = sizeof(typename Pass::template InputType<0>);
      each_cell<kCellBytes>(vector, segment.count, [&](std::int64_t k) {
        Cell<Pass::kRank> cell = first;
        cell.index[Pass::kRank - 1] += k;
        const auto results = Pass::evaluate(
            rule, cell,
            Pass::template window<K>(
                static_cast<const typename Pass::template InputType<K>*>(inputs.first) + k,
                inputs.plane, inputs.row, fault)...);
        ((outputs[k] = detail::get<J>(results)), ...);
        if constexpr (Pass::kReduces) terms[k] = detail::get<Pass::kOutputs>(results);
      });
    }(static_cast<typename Pass::template OutputType<J>*>(segment.outputs[J])...);
  }(segment.inputs[K]...);
}

template <class Pass>
void sweep_row(const RowSegment& segment) {
  const auto loop = [&](auto vector) {
    apply_rule<Pass>(vector, segment, Upto<Pass::kInputs>{}, Upto<Pass::kOutputs>{});
  };
  if constexpr (Pass::reach().taps() > kMaxShortTaps) {
    vectorised_long(loop);
  } else {
    vectorised([&] { loop(VectorBytes<0>{}); });
  }
}

/// Combines `count` terms into `total`.
template <class Fold>
void fold_terms(const void* fold, const void* terms, std::int64_t count, void* total) {
  using T = typename Fold::value_type;
  const Fold& typed = *static_cast<const Fold*>(fold);
  T& sum = *static_cast<T*>(total);
  sum = typed.combine(sum, fold_all(typed, static_cast<const T*>(terms), count));
}

}  // namespace tilework::detail::cpu

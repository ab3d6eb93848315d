// The part of a CPU stencil that depends on the rule: a vectorised loop over some rows of a plane.
// src/loops/stencil_cpu.cpp does the rest.
#pragma once

#include <cstdint>

#include "tilework/detail/loops/long_loop.hpp"
#include "tilework/detail/loops/pass.hpp"

namespace tilework::detail::cpu {

/// A sweep with up to this many taps is memory-bound, and one with more is compute-bound.
inline constexpr int kMaxShortTaps = 9;

/// A field's first cell in a segment, and the strides to the neighbouring planes and rows. Its rows
/// are contiguous, and the cells that the windows reach are there too.
struct RowField {
  void* first;
  std::int64_t plane;
  std::int64_t row;
};

/// The same `count` columns of some consecutive rows.
struct RowSegment {
  const void* rule;
  Fault* fault;
  const RowField* inputs;
  const RowField* outputs;
  void* terms;  // Receives each cell's term of the reduction, in C order.
  Index<3> first;
  std::int64_t step;
  std::int64_t rows;
  std::int64_t count;
};

template <class T>
struct WindowRow {
  WindowRow(const RowField& field, std::int64_t y)
      : first(static_cast<const T*>(field.first) + y * field.row),
        plane(field.plane),
        row(field.row) {}

  const T* first;
  std::int64_t plane;
  std::int64_t row;
};

template <class Pass, int Bytes, int... K, int... J>
void apply_rule(VectorBytes<Bytes> vector, const RowSegment& segment, Ints<K...> /*inputs*/,
                Ints<J...> /*outputs*/) {
  using Rule = decltype(Pass::rule);
  const LocalCopy<Rule> rule = *static_cast<const Rule*>(segment.rule);
  // No store can alias the copies that this takes, so they stay in registers.
  const auto apply = [&rule, vector](
                         const Cell<Pass::kRank> first, std::int64_t count, Fault* fault,
                         typename Pass::Total* terms,
                         const WindowRow<typename Pass::template InputType<K>>... inputs,
                         typename Pass::template OutputType<J>*... outputs) {
    each_cell<sizeof(typename Pass::template InputType<0>)>(vector, count, [&](std::int64_t k) {
      Cell<Pass::kRank> cell = first;
      cell.index[Pass::kRank - 1] += k;
      const auto results = Pass::evaluate(
          rule, cell,
          Pass::template window<K>(inputs.first + k, inputs.plane, inputs.row, fault)...);
      ((outputs[k] = detail::get<J>(results)), ...);
      if constexpr (Pass::kReduces) terms[k] = detail::get<Pass::kOutputs>(results);
    });
  };
  for (std::int64_t y = 0; y < segment.rows; ++y) {
    const Index<3> first{segment.first[0], segment.first[1] + y, segment.first[2]};
    apply({lower<Pass::kRank>(first), segment.step}, segment.count, segment.fault,
          static_cast<typename Pass::Total*>(segment.terms) +
              (Pass::kReduces ? y * segment.count : 0),
          WindowRow<typename Pass::template InputType<K>>(segment.inputs[K], y)...,
          static_cast<typename Pass::template OutputType<J>*>(segment.outputs[J].first) +
              y * segment.outputs[J].row...);
  }
}

template <class Pass>
void sweep_row(const RowSegment& segment) {
  // The sums of several outputs overlap as they are, and interleaving them would spill registers.
  const auto loop = [&](auto vector) {
    using Vector = std::conditional_t<(Pass::kOutputs > 2), VectorBytes<0>, decltype(vector)>;
    apply_rule<Pass>(Vector{}, segment, Upto<Pass::kInputs>{}, Upto<Pass::kOutputs>{});
  };
  if constexpr (Pass::reach().taps() > kMaxShortTaps) {
    vectorised_long(loop, segment.count);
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

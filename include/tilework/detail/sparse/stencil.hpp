// Runs a sparse stencil as one sweep over the grid per step, ping-ponging between scratch fields.
#pragma once

#include <array>
#include <functional>
#include <memory>
#include <optional>
#include <span>

#include "tilework/detail/loops/dispatch.hpp"
#include "tilework/detail/loops/stencil_checks.hpp"
#include "tilework/detail/sparse/sweep_cpu.hpp"
#include "tilework/sparse/field.hpp"

#ifdef __CUDACC__
#include "tilework/detail/sparse/launch.cuh"
#include "tilework/detail/sparse/sweep_cuda.cuh"
#endif

namespace tilework {

template <int N>
struct SparseStencilOptions {
  /// The number of sweeps. With 0, each evolving input is copied to its output.
  std::int64_t steps = 1;

  /// The value of Cell::step in the first sweep.
  std::int64_t first_step = 0;

  /// Only the cells in this box are computed. The others behave like padding: every step reads
  /// their input values, and the output is left unchanged there.
  std::optional<Box<N>> box = {};
};

namespace detail::sparse {

template <class T>
inline constexpr bool kIsView = false;
template <class T, int N>
inline constexpr bool kIsView<View<T, N>> = true;

struct StencilInput {
  const Grid* grid;
  const Field* field;  // Null if the input is the grid's presence or padding mask.
  bool is_pointwise;
  int feeder;  // Index of the output that becomes this input at the next step, or -1.
};

/// Called before each sweep with the fields that it will read. A distributed grid uses it for the
/// halo exchange.
using Refresh = std::function<void(std::span<const Field* const>)>;

/// Validates a call's fields, and selects the fields that each sweep reads and writes.
class Steps {
 public:
  Steps(const Grid& grid, std::span<const StencilInput> inputs,
        std::span<const Field* const> outputs, std::int64_t steps, std::int64_t first_step);

  /// If there are no steps, copies each evolving input to its output.
  void copy_through(const Box<3>& range) const;

  /// Returns the windowed inputs of a sweep, except those that the previous sweep also read.
  std::vector<const Field*> fresh(std::int64_t step) const;

  const Field* input(int k, std::int64_t step) const;
  const Field* output(int j, std::int64_t step) const;

 private:
  std::span<const StencilInput> inputs_;
  std::span<const Field* const> outputs_;
  std::int64_t steps_;
  // Two ping-pong fields for each output, allocated only where they are needed.
  std::vector<std::array<std::unique_ptr<Field>, 2>> scratch_;
};

template <class T, int N>
StencilInput describe(const FieldRef<const T, N>& ref, bool is_pointwise, int feeder) {
  return {&ref.field->grid(), ref.field, is_pointwise, feeder};
}

inline StencilInput describe(const BitsInput& bits, bool is_pointwise, int feeder) {
  return {bits.grid, nullptr, is_pointwise, feeder};
}

template <class T, int N>
const T* source_of(const FieldRef<const T, N>& /*given*/, const Field* field) {
  return field->data<T>();
}

inline BitSource source_of(const BitsInput& given, const Field* /*field*/) {
  return {given.is_padding ? given.grid->view().padding : given.grid->view().present};
}

inline namespace TW_DETAIL_MODE {

template <class Shape, int N, class Rule, class Fold, class... In, class... Out, int... K, int... J>
void run_steps(const Grid& grid, const Values<In...>& inputs, const Values<Out...>& outputs,
               const Rule& rule, const Fold& fold, const SparseStencilOptions<N>& options,
               typename Fold::value_type* total, const Refresh& refresh, Ints<K...> /*in*/,
               Ints<J...> /*out*/) {
  using Form = Pass<Shape, Rule, Values<In...>, Values<Out...>, Fold, kChecked>;
  static_assert(Form::kRank == N, "the fields must have the grid's axes");
  static_assert(Form::reach().widest() <= Layout{N}.side(2) / 2,
                "a sparse stencil's radius is at most 4, or 8 in two dimensions");
  const Device& device = grid.device();
  require_runnable<Rule>("stencil", device);
  require_can_step(Form::kCanStep, options.steps);
  const std::array<StencilInput, sizeof...(K)> read{
      describe(detail::get<K>(inputs).view, !In::kWindowed, Form::feeder(K))...};
  const std::array<const Field*, sizeof...(J)> written{detail::get<J>(outputs).field...};
  const Steps steps(grid, read, written, options.steps, options.first_step);
  const Box<3> range = options.box ? detail::lift(*options.box) : kEverywhere;
  if (options.steps == 0 || grid.blocks().count() == 0) {
    steps.copy_through(range);
    for (std::int64_t step = 0; refresh && step < options.steps; ++step) refresh(steps.fresh(step));
    if constexpr (Form::kReduces) detail::fill({device, total, {1}}, fold.identity);
    return;
  }
  FaultLog faults(device, kChecked);
  for (std::int64_t step = 0; step < options.steps; ++step) {
    if (refresh) refresh(steps.fresh(step));
    auto sources = make_values(source_of(detail::get<K>(inputs).view, steps.input(K, step))...);
    const Sweep<Form, Rule, Fold, kChecked, decltype(sources), typename Out::element_type...> sweep{
        rule,
        sources,
        {steps.output(J, step)->template data<typename Out::element_type>()...},
        grid.view(),
        range,
        options.box.has_value(),
        fold,
        faults.data(),
        options.first_step + step};
    if (device.is_cpu()) host::run_sweep(device, sweep, total);
#ifdef __CUDACC__
    if (device.is_cuda()) {
      using Work = std::remove_const_t<decltype(sweep)>;
      gpu::launch_and_fold(device, gpu::sweep_kernel<Work>,
                           sweep.grid.blocks * gpu::Patch<Work>::kInBlock, sweep, total);
    }
#endif
  }
  faults.raise(Form::reach(), N);
}

/// Runs the stencil. `total` must point to memory on the grid's device.
template <int N, class... In, class... Out, class Shape, class Rule, class Fold>
void run_stencil(const SparseGrid<N>& grid, const Values<In...>& inputs,
                 const Values<Out...>& outputs, Shape /*shape*/, const Rule& rule, const Fold& fold,
                 const SparseStencilOptions<N>& options, typename Fold::value_type* total,
                 const Refresh& refresh = {}) {
  constexpr bool kAreSparse = (!kIsView<decltype(In::view)> && ...) && (!kIsView<Out> && ...);
  static_assert(kAreSparse, "a stencil on a sparse grid takes that grid's fields, not arrays");
  if constexpr (kAreSparse && is_well_formed<Rule, Fold>(static_cast<Values<In...>*>(nullptr),
                                                         static_cast<Values<Out...>*>(nullptr))) {
    run_steps<Shape>(state_of(grid), inputs, outputs, rule, fold, options, total, refresh,
                     Upto<sizeof...(In)>{}, Upto<sizeof...(Out)>{});
  }
}

}  // namespace TW_DETAIL_MODE
}  // namespace detail::sparse
}  // namespace tilework

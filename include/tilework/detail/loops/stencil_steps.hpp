// Compiles a rule for the devices that this file's compiler knows, and hands the call to the
// library.
#pragma once

#include <array>
#include <cstdint>
#include <optional>

#include "tilework/detail/loops/build_mode.hpp"
#include "tilework/detail/loops/dispatch.hpp"
#include "tilework/detail/loops/stencil_call.hpp"
#include "tilework/loops/stencil_options.hpp"

#ifdef __CUDACC__
#include "tilework/detail/loops/stencil_kernel.cuh"
#endif

namespace tilework::detail {

template <class T>
constexpr std::optional<NumberType> type_if_number() {
  if constexpr (Number<T>) return number_type<T>();
  return std::nullopt;
}

inline namespace TW_DETAIL_MODE {

#ifdef __CUDACC__
template <class Fold>
void fold_on_gpu(const Device& device, const void* fold, const void* terms, std::int64_t count,
                 void* total) {
  using T = typename Fold::value_type;
  run_reduce(device, as_box(count), cuda::Element<T>{static_cast<const T*>(terms)},
             *static_cast<const Fold*>(fold), static_cast<T*>(total));
}

template <class Pass, bool Fused>
StencilKernel kernel_of() {
  if constexpr (!Fused || cuda::kFuses<Pass>) {
    constexpr cuda::KernelShape kShape = cuda::kernel_shape<Pass, Fused>();
    return {reinterpret_cast<const void*>(cuda::stencil_kernel<Pass, Fused>), kShape};
  } else {
    return {};
  }
}
#endif

template <class Pass>
StencilCode code_of() {
  StencilCode code;
  code.reach = Pass::reach();
  code.can_step = Pass::kCanStep;
  code.checks_windows = kChecked;
  code.reduces = Pass::kReduces;
  code.sweep_row = cpu::sweep_row<Pass>;
  if constexpr (Pass::kReduces) code.fold_terms = cpu::fold_terms<decltype(Pass::fold)>;
#ifdef __CUDACC__
  code.single = kernel_of<Pass, false>();
  code.fused = kernel_of<Pass, true>();
  if constexpr (Pass::kReduces) code.fold_on_gpu = fold_on_gpu<decltype(Pass::fold)>;
#endif
  return code;
}

template <class Shape, class Rule, class Fold, class... In, class... Out, int N, int... K, int... J>
void erase_and_run(const Values<In...>& inputs, const Values<Out...>& outputs, const Rule& rule,
                   const Fold& fold, const StencilOptions<N>& options, void* total,
                   Ints<K...> /*in*/, Ints<J...> /*out*/) {
  using Pass = detail::Pass<Shape, Rule, Values<In...>, Values<Out...>, Fold, kChecked>;
  const auto& first = detail::get<0>(inputs).view;
  require_runnable<Rule>("stencil", first.device());
  const std::array<StencilInput, Pass::kInputs> read{
      StencilInput{{untyped(detail::get<K>(inputs).view), !In::kWindowed, Pass::feeder(K)},
                   type_if_number<typename In::element_type>(),
                   Bytes::of(detail::get<K>(inputs).outside),
                   lift(detail::get<K>(inputs).boundary.value_or(options.boundary))}...};
  const std::array<StencilOutput, Pass::kOutputs> written{StencilOutput{
      untyped(detail::get<J>(outputs)), type_if_number<typename Out::element_type>()}...};
  detail::run_call({code_of<Pass>(), N, Bytes::of(rule), Bytes::of(fold), Bytes::of(fold.identity),
                    read, written, domain_of(first.shape(), options), options.steps,
                    options.first_step, options.inject, options.sample, total});
}

/// `total` receives the reduction, if there is one, and points to memory on the fields' device.
template <class Inputs, class Outputs, class Shape, class Rule, class Fold, int N>
void run_stencil(const Inputs& inputs, const Outputs& outputs, Shape /*shape*/, const Rule& rule,
                 const Fold& fold, const StencilOptions<N>& options,
                 typename Fold::value_type* total) {
  if constexpr (is_well_formed<Rule, Fold>(static_cast<Inputs*>(nullptr),
                                           static_cast<Outputs*>(nullptr))) {
    erase_and_run<Shape>(inputs, outputs, rule, fold, options, total, Upto<kCountOf<Inputs>>{},
                         Upto<kCountOf<Outputs>>{});
  }
}

}  // namespace TW_DETAIL_MODE
}  // namespace tilework::detail

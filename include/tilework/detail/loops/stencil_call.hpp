// A call of stencil with its types erased. The library runs it, whether the rule was compiled with
// the program or at run time.
#pragma once

#include <cstdint>
#include <functional>
#include <optional>
#include <span>

#include "tilework/detail/core/bytes.hpp"
#include "tilework/detail/loops/kernel_shape.hpp"
#include "tilework/detail/loops/stencil_checks.hpp"
#include "tilework/detail/loops/stencil_row.hpp"
#include "tilework/loops/points.hpp"

namespace tilework::detail {

struct StencilInput {
  CheckedInput field;
  std::optional<NumberType> type;  // It is empty unless the cells are numbers.
  Bytes outside;
  Boundaries<3> boundary;
  std::optional<Reach> reach = {};  // How far the rule really reads it, where that is known.
};

struct StencilOutput {
  Untyped memory;
  std::optional<NumberType> type;
};

struct StencilKernel {
  const void* function = nullptr;
  cuda::KernelShape shape = {};
};

/// What has been compiled for a rule and the types of its fields.
struct StencilCode {
  Reach reach;
  bool can_step = false;
  bool checks_windows = false;
  bool reduces = false;

  void (*sweep_row)(const cpu::RowSegment&) = nullptr;
  void (*fold_terms)(const void* fold, const void* terms, std::int64_t count,
                     void* total) = nullptr;

  StencilKernel single;
  StencilKernel fused;

  /// Sets `total` to the reduction of `count` terms. All are in the GPU's memory.
  void (*fold_on_gpu)(const Device&, const void* fold, const void* terms, std::int64_t count,
                      void* total) = nullptr;
};

struct StencilCall {
  const StencilCode& code;
  int rank;
  Bytes rule;
  Bytes fold;
  Bytes identity;
  std::span<const StencilInput> inputs;
  std::span<const StencilOutput> outputs;
  Domain domain;
  std::int64_t steps;
  std::int64_t first_step;
  std::span<const Injection> inject;
  std::span<const Sampling> sample;
  void* total;  // Receives the reduction, if there is one, on the fields' device.
  std::function<void(double)> progress = {};  // It is called after each pass, and may throw.
};

/// Checks the arguments, and runs the steps as a sequence of passes over memory.
void run_call(const StencilCall& call);

}  // namespace tilework::detail

// One pass of a stencil over memory, as the two back ends take it.
#pragma once

#include <cstdint>
#include <vector>

#include "tilework/detail/loops/stencil_call.hpp"

namespace tilework::detail {

struct StencilPass {
  const StencilCall& call;
  const Device& device;
  Domain domain;
  Fault* fault;
  std::vector<Untyped> sources;
  std::vector<Untyped> targets;
  std::int64_t first_step;
  int steps = 1;

  Reach reach_of_input(std::size_t k) const {
    const StencilInput& input = call.inputs[k];
    return input.field.is_pointwise ? Reach{} : input.reach.value_or(call.code.reach);
  }
};

// Each back end gives the maximum number of steps to fuse, and runs a pass. `total` is null unless
// the pass feeds the reduction.

namespace cpu {
int max_fused_steps(const StencilPass& pass);
void run_pass(const StencilPass& pass, void* total);
}  // namespace cpu

namespace cuda {
int max_fused_steps(const StencilPass& pass);
void run_pass(const StencilPass& pass, void* total);
}  // namespace cuda

}  // namespace tilework::detail

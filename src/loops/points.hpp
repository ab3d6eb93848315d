// Injection and sampling between the steps of a stencil.
#pragma once

#include <cstdint>
#include <span>

#include "tilework/detail/loops/stencil_call.hpp"

namespace tilework::detail {

void check_points(const StencilCall& call);

/// Injects and samples for step number `step` of the call, whose results are in `targets`.
void inject_and_sample(const StencilCall& call, std::int64_t step,
                       std::span<const Untyped> targets);

}  // namespace tilework::detail

// The baseline of reduce on a GPU.
#pragma once

#include "tilework/core.hpp"

namespace tilework::bench {

void cub_sum(View<const float, 1> values, View<float, 1> total);

}  // namespace tilework::bench

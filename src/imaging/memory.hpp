#pragma once

#include <cstdint>

#include "tilework/core.hpp"

namespace tilework::detail {

/// Throws unless an image of that side, and pieces of that many visibilities, fit on the device.
void require_image_fits(const Device& device, std::int64_t size, std::int64_t piece);

}  // namespace tilework::detail

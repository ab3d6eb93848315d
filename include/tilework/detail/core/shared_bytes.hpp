// The shared memory that every supported GPU has. Nothing here is public.
#pragma once

namespace tilework::detail {

/// Shared memory that is reserved for a kernel's static `__shared__` variables.
inline constexpr int kStaticSharedBytes = 1 << 10;

/// Shared memory that is available to a tile on every GPU of compute capability 7.5 or later.
inline constexpr int kMinTileBytes = (64 << 10) - kStaticSharedBytes;

}  // namespace tilework::detail

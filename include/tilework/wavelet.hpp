// The CDF 9/7 wavelet transform of 32x32x32 blocks, as in CvxCompress. See docs/wavelet.md.
#pragma once

#include "tilework/core.hpp"

namespace tilework {

/// Transforms each block of a volume in place. Blocks start at multiples of 32, and those at the
/// far edges have their true lengths.
///
/// Along each axis, a level turns the first `n` entries of a block's line into `ceil(n/2)` lows and
/// then `floor(n/2)` highs, until one low is left. Every device gives the same bits.
void wavelet_forward(View<float, 3> volume);

/// Undoes wavelet_forward, to rounding.
void wavelet_inverse(View<float, 3> volume);

/// The same on contiguous blocks, in shape (count, 32, 32, 32).
void wavelet_forward(View<float, 4> blocks);
void wavelet_inverse(View<float, 4> blocks);

}  // namespace tilework

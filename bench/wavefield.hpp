// The volume of the wavelet and codec cases: 24 spherical Ricker pulses.
#pragma once

#include "tilework/core.hpp"

namespace tilework::bench {

/// The pulses lie in a cube of 512 cells. Another shape takes a part of that, or more.
template <class T>
Array<T, 3> wavefield(const Device& device, const Index<3>& shape, double cell = 1);

/// The greatest difference between two contiguous volumes.
template <class T>
double largest_error(const Array<T, 3>& a, const Array<T, 3>& b);

}  // namespace tilework::bench

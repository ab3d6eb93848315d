// Budgets for shared memory, cache and I/O chunks. Nothing here is public.
#pragma once

#include <cstdint>

#include "tilework/core/device.hpp"
#include "tilework/core/error.hpp"
#include "tilework/detail/core/shared_bytes.hpp"

namespace tilework::detail {

/// The maximum size of one tile: a block's shared memory on a GPU, and 64 MiB on the CPU.
int max_tile_bytes(const Device& device);

/// Throws if the tile for a window of this radius does not fit.
template <class Radius>
void require_tile_fits(const Device& device, double bytes, const Radius& radius) {
  const int max_bytes = max_tile_bytes(device);
  if (bytes <= max_bytes) return;
  fail("radius is ", radius, ", whose tile needs ", format_bytes(bytes),
       "; expected one that fits in the ", format_bytes(max_bytes), " that ", device,
       " has for a tile");
}

/// The assumed size of the CPU's cache. A larger working set is taken not to stay in cache.
double cache_bytes();

/// This process's share of cache_bytes(), once share_cache() has given the number of processes on
/// the machine.
double process_cache_bytes();
void share_cache(int processes);

/// Number of bytes of a file's array that a job holds in memory at once.
std::int64_t io_chunk_bytes();

/// A test hook. While an instance exists, every GPU offers only kMinTileBytes, the CPU has no
/// cache, and I/O chunks are small. Tests can thus run a small card's code path on a large card,
/// and a large array's code path on a small array.
class SmallestDevices {
 public:
  SmallestDevices();
  SmallestDevices(const SmallestDevices&) = delete;
  SmallestDevices& operator=(const SmallestDevices&) = delete;
  ~SmallestDevices();
};

}  // namespace tilework::detail

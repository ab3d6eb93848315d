#include "tilework/core/limits.hpp"

#include <atomic>

#include "core/cuda_runtime.hpp"

namespace tilework::detail {
namespace {

std::atomic<int> smallest{0};

}  // namespace

int most_tile_bytes(const Device& device) {
  if (device.is_cpu()) return 64 << 20;
  if (smallest > 0) return kLeastTileBytes;
  return cuda::shared_bytes_per_block(device) - kStaticSharedBytes;
}

double cache_bytes() { return smallest > 0 ? 0 : 32 << 20; }

std::int64_t piece_bytes() { return smallest > 0 ? 512 << 10 : 64 << 20; }

SmallestDevices::SmallestDevices() { ++smallest; }
SmallestDevices::~SmallestDevices() { --smallest; }

}  // namespace tilework::detail

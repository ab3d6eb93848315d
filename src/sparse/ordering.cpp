#include "sparse/ordering.hpp"

#include <algorithm>
#include <numeric>
#include <utility>
#include <vector>

#ifdef __CUDACC__
#include <cub/device/device_radix_sort.cuh>
#include <cub/device/device_scan.cuh>
#endif

namespace tilework::detail::sparse {

void exclusive_sums(Slots& numbers) {
  std::int64_t* data = numbers.data();
#ifdef __CUDACC__
  if (const Device& device = numbers.device(); device.is_cuda()) {
    return cuda::run_cub(device, "summing", [&](void* scratch, std::size_t& bytes) {
      return cub::DeviceScan::ExclusiveSum(scratch, bytes, data, numbers.size(), device.stream());
    });
  }
#endif
  std::exclusive_scan(data, data + numbers.size(), data, std::int64_t{0});
}

std::int64_t last_of(const Slots& sums) {
  return to_vector(sums.view().subview({{sums.size() - 1}, {sums.size()}}))[0];
}

void sort_pairs(Array<std::uint64_t, 1>& keys, Slots& values) {
  if (keys.size() < 2) return;
#ifdef __CUDACC__
  if (const Device device = keys.device(); device.is_cuda()) {
    auto other_keys = Array<std::uint64_t, 1>::uninitialized(device, keys.shape());
    auto other_values = Slots::uninitialized(device, keys.shape());
    cub::DoubleBuffer key_pair(keys.data(), other_keys.data());
    cub::DoubleBuffer value_pair(values.data(), other_values.data());
    cuda::run_cub(device, "sorting", [&](void* scratch, std::size_t& bytes) {
      return cub::DeviceRadixSort::SortPairs(scratch, bytes, key_pair, value_pair, keys.size(), 0,
                                             64, device.stream());
    });
    if (key_pair.Current() != keys.data()) keys = std::move(other_keys);
    if (value_pair.Current() != values.data()) values = std::move(other_values);
    return;
  }
#endif
  std::vector<std::pair<std::uint64_t, std::int64_t>> pairs(keys.size());
  for (std::int64_t k = 0; k < keys.size(); ++k) pairs[k] = {keys(k), values(k)};
  std::sort(pairs.begin(), pairs.end());
  for (std::int64_t k = 0; k < keys.size(); ++k) std::tie(keys(k), values(k)) = pairs[k];
}

}  // namespace tilework::detail::sparse

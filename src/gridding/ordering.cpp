#include "gridding/ordering.hpp"

#include <bit>
#include <utility>

#include "core/math.hpp"
#include "tilework/loops.hpp"

#ifdef __CUDACC__
#include <cub/device/device_radix_sort.cuh>
#endif

namespace tilework::detail {
namespace {

template <class Key>
struct Pairs {
  Array<Key, 1> keys;
  Positions order;
};

struct Enumerate {
  std::uint32_t* order;
  TW_FN void operator()(std::int64_t i) const { order[i] = static_cast<std::uint32_t>(i); }
};

template <class Key>
struct FindStart {
  const Key* keys;
  std::uint32_t count;
  int shift;
  std::uint32_t* starts;

  TW_FN void operator()(std::int64_t bin) const {
    const Key first = static_cast<Key>(bin) << shift;
    starts[bin] = partition_point(count, [&](std::uint32_t i) { return keys[i] < first; });
  }
};

// One stable counting sort, by `bits` bits from `low`.
template <class Key>
void sort_digit(const Pairs<Key>& from, Pairs<Key>& to, int low, int bits) {
  constexpr std::int64_t kLeastPerThread = 16384;
  const Device& device = from.keys.device();
  const std::int64_t size = from.keys.size();
  const std::int64_t digits = std::int64_t{1} << bits;
  const auto parts = clamp<std::int64_t>(size / kLeastPerThread, 1, device.threads());
  Array<std::uint32_t, 2> next(device, {parts, digits + 16});  // No cache line is shared.
  const auto for_each_key = [&](const auto& visit) {
    run_tasks(device, parts, [&, keys = from.keys.data()](std::int64_t part, int /*thread*/) {
      std::uint32_t* slots = &next(part, 0);
      for (std::int64_t i = size * part / parts, end = size * (part + 1) / parts; i < end; ++i) {
        visit(i, keys[i], slots[keys[i] >> low & (digits - 1)]);
      }
    });
  };
  for_each_key([](std::int64_t /*i*/, Key /*key*/, std::uint32_t& slot) { ++slot; });
  std::uint32_t total = 0;
  for (std::int64_t digit = 0; digit < digits; ++digit) {
    for (std::int64_t part = 0; part < parts; ++part)
      total += std::exchange(next(part, digit), total);
  }
  for_each_key([order = from.order.data(), to_keys = to.keys.data(), to_order = to.order.data()](
                   std::int64_t i, Key key, std::uint32_t& slot) {
    const std::uint32_t place = slot++;
    to_keys[place] = key;
    to_order[place] = order[i];
  });
}

template <class Key>
void sort(Pairs<Key>& pairs, int bits) {
  constexpr int kMostDigitBits = 12;
  const Device device = pairs.keys.device();
  Pairs<Key> other{Array<Key, 1>::uninitialized(device, pairs.keys.shape()),
                   Positions::uninitialized(device, pairs.keys.shape())};
#ifdef __CUDACC__
  if (device.is_cuda()) {
    cub::DoubleBuffer keys(pairs.keys.data(), other.keys.data());
    cub::DoubleBuffer order(pairs.order.data(), other.order.data());
    cuda::run_cub(device, "sorting visibilities", [&](void* scratch, std::size_t& bytes) {
      return cub::DeviceRadixSort::SortPairs(scratch, bytes, keys, order,
                                             static_cast<std::uint32_t>(pairs.keys.size()), 0, bits,
                                             device.stream());
    });
    if (keys.selector != 0) pairs.keys = std::move(other.keys);
    if (order.selector != 0) pairs.order = std::move(other.order);
    return;
  }
#endif
  const int digit_bits = ceil_div(bits, ceil_div(bits, kMostDigitBits));
  for (int low = 0; low < bits; low += digit_bits) {
    sort_digit(pairs, other, low, digit_bits);
    std::swap(pairs, other);
  }
}

}  // namespace

template <class Key>
Ordering order_by_key(Array<Key, 1> keys, const Binning& binning) {
  const Device device = keys.device();
  const std::int64_t size = keys.size();
  Pairs<Key> pairs{std::move(keys), Positions::uninitialized(device, {size})};
  for_each(device, size, Enumerate{pairs.order.data()});
  sort(pairs, binning.shift + static_cast<int>(std::bit_width<std::uint64_t>(binning.bins)));
  auto starts = Positions::uninitialized(device, {binning.bins + 1});
  for_each(device, starts.size(),
           FindStart<Key>{pairs.keys.data(), static_cast<std::uint32_t>(size), binning.shift,
                          starts.data()});
  return {std::move(pairs.order), std::move(starts)};
}

template Ordering order_by_key(Array<std::uint32_t, 1>, const Binning&);
template Ordering order_by_key(Array<std::uint64_t, 1>, const Binning&);

}  // namespace tilework::detail

// CPU: orders footprints by tile, so that a task's cells stay in cache, and within a tile by plane,
// so that its kernels do.

#include <algorithm>
#include <utility>

#include "gridding/plan.hpp"
#include "tilework/core/threads.hpp"

namespace tilework::detail {
namespace {

constexpr int kTile = 64;
constexpr std::int64_t kFootprintsPerTask = 4096;
constexpr std::int64_t kLeastPerThread = 16384;

// One stable counting sort of `list`, which drops skipped footprints. An empty `order` is the
// identity. Returns where each key's footprints end.
template <class Key>
std::vector<std::uint32_t> sort_by(SortedFootprints& list, std::int64_t keys, const Key& key_of) {
  const Device device = list.footprints.device();
  const std::int64_t size = list.footprints.size();
  const std::int64_t parts =
      std::clamp<std::int64_t>(size / std::max(keys, kLeastPerThread), 1, device.threads());
  const Footprint* from = list.footprints.data();
  const std::uint32_t* from_order = list.order.data();
  Array<std::uint32_t, 2> next(device, {parts, keys + 16});  // No cache line is shared.
  const auto for_each_footprint = [&](const auto& visit) {
    run_tasks(device, parts, [&](std::int64_t part, int /*thread*/) {
      std::uint32_t* slots = &next(part, 0);
      for (std::int64_t i = size * part / parts, end = size * (part + 1) / parts; i < end; ++i) {
        if (!from[i].skipped()) visit(i, slots[key_of(from[i])]);
      }
    });
  };

  for_each_footprint([](std::int64_t /*i*/, std::uint32_t& slot) { ++slot; });
  std::vector<std::uint32_t> ends(keys);
  std::uint32_t total = 0;
  for (std::int64_t key = 0; key < keys; ++key) {
    for (std::int64_t part = 0; part < parts; ++part)
      total += std::exchange(next(part, key), total);
    ends[key] = total;
  }
  auto footprints = Array<Footprint, 1>::uninitialized(device, {total});
  auto order = Array<std::uint32_t, 1>::uninitialized(device, {total});
  for_each_footprint([from, from_order, to = footprints.data(), to_order = order.data()](
                         std::int64_t i, std::uint32_t& slot) {
    const std::uint32_t place = slot++;
    to[place] = from[i];
    to_order[place] = from_order == nullptr ? static_cast<std::uint32_t>(i) : from_order[i];
  });
  list.footprints = std::move(footprints);
  list.order = std::move(order);
  return ends;
}

}  // namespace

SortedFootprints sort_footprints(OnCpu, Array<Footprint, 1> located, const Coverage& coverage,
                                 const TableShape& table) {
  const Device device = located.device();
  SortedFootprints sorted;
  sorted.coverage = coverage;
  sorted.footprints = std::move(located);
  if (table.planes > 1) sort_by(sorted, table.planes, [](const Footprint& f) { return f.plane; });
  const int across = ceil_div(coverage.x_end - coverage.x_begin, kTile);
  const int down = ceil_div(coverage.y_end - coverage.y_begin, kTile);
  const auto tile_of = [=](const Footprint& f) {
    const unsigned x = f.x + f.width() / 2 - coverage.x_begin;
    const unsigned y = f.y + f.width() / 2 - coverage.y_begin;
    return y / kTile * across + x / kTile;
  };

  std::int64_t begin = 0;
  for (const std::int64_t tile_end : sort_by(sorted, std::int64_t{across} * down, tile_of)) {
    while (begin < tile_end) {
      const auto count = static_cast<std::int32_t>(std::min(kFootprintsPerTask, tile_end - begin));
      sorted.cpu_tasks.push_back({begin, {.count = count}});
      begin += count;
    }
  }
  run_tasks(device, std::ssize(sorted.cpu_tasks), [&](std::int64_t index, int /*thread*/) {
    CpuTask& task = sorted.cpu_tasks[index];
    const Footprint* footprints = &sorted.footprints(task.begin);
    Coverage covered;
    for (int i = 0; i < task.coverage.count; ++i) covered = covered + Coverage::of(footprints[i]);
    task.coverage = covered;
  });
  return sorted;
}

}  // namespace tilework::detail

// A sparse grid's packed buffers. The input changes bytes of a good one.

#include <cstdlib>

#include "fuzz/fuzz.hpp"
#include "tilework/sparse.hpp"

void tilework::testing::try_input(std::span<const std::byte> input) {
  SparseGrid<3> grid(Device::cpu(1));
  grid.insert(Box<3>{{-2, 0, 6}, {1, 2, 9}});
  SparseField<float, 3> field(grid);
  std::vector<std::byte> buffer = to_vector(pack(grid, {grid.bounds()}, field)[0]);
  for (std::size_t k = 0; k + 2 < input.size(); k += 3) {
    const auto at =
        std::to_integer<std::size_t>(input[k]) << 8 | std::to_integer<std::size_t>(input[k + 1]);
    buffer[at % buffer.size()] = input[k + 2];
  }
  if (input.size() % 3 == 1)
    buffer.resize(buffer.size() * std::to_integer<int>(input.back()) / 128);
  const std::int64_t before = grid.count();
  try {
    unpack(grid, to_device(grid.device(), buffer), {1, -3, input.size() % 5}, field);
  } catch (const Error&) {
    if (grid.count() != before) std::abort();
  }
  if (field.values().size() != grid.count()) std::abort();
}

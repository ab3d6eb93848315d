#include "codec/order.hpp"

#include <algorithm>
#include <array>

#include "codec/groups.hpp"
#include "tilework/loops.hpp"

namespace tilework::detail::codec {
namespace {

// Bricks are in C order, and so are the coefficients of each. Those at an edge are cut short.
struct ListPosition {
  std::uint16_t* table;
  Triple shape;

  TW_FN void operator()(std::int64_t z, std::int64_t y, std::int64_t x) const {
    const Triple at = wavelet::sorted_position(
        Triple{static_cast<int>(z), static_cast<int>(y), static_cast<int>(x)}, shape);
    const Triple within{at.z % kBrick.z, at.y % kBrick.y, at.x % kBrick.x};
    const Triple first{at.z - within.z, at.y - within.y, at.x - within.x};
    const Triple brick{min(shape.z - first.z, kBrick.z), min(shape.y - first.y, kBrick.y),
                       min(shape.x - first.x, kBrick.x)};
    const std::int64_t turn =
        cells_before({{first.z, first.y, first.x}, brick}, {shape.z, shape.y, shape.x}) +
        (within.z * brick.y + within.y) * brick.x + within.x;
    table[turn] = static_cast<std::uint16_t>((z * shape.y + y) * shape.x + x);
  }
};

}  // namespace

Triple block_shape_for(const Index<3>& shape) {
  std::array<int, 3> sides{};
  const auto at_most = [&](int axis, int side) {
    return static_cast<int>(std::clamp<std::int64_t>(shape[axis], 1, side));
  };
  for (int axis = 0; axis < 3; ++axis) sides[axis] = at_most(axis, wavelet::kSide);
  const auto doubles = [&](int axis) {
    const int side = at_most(axis, 2 * sides[axis]);
    const int others = sides[0] * sides[1] * sides[2] / sides[axis];
    if (side == sides[axis] || side * others > wavelet::kCubeSize) return false;
    sides[axis] = side;
    return true;
  };
  std::array axes{2, 1, 0};
  do {
    std::ranges::sort(axes, {}, [&](int axis) { return std::pair(sides[axis], -axis); });
  } while (doubles(axes[0]) || doubles(axes[1]) || doubles(axes[2]));
  return {sides[0], sides[1], sides[2]};
}

Orders::Orders(const Device& device, const Blocks& blocks) {
  const Triple full = tables_.full = blocks.full();
  std::array<Triple, 8> shapes{};
  int size = 0;
  for (int kind = 0; kind < 8; ++kind) {
    const auto side = [&](int axis, int most) {  // Zero if no block has such a side.
      const std::int64_t length = blocks.volume()[axis];
      return (kind & 4 >> axis) != 0 ? static_cast<int>(length % most) : length < most ? 0 : most;
    };
    const Triple shape{side(0, full.z), side(1, full.y), side(2, full.x)};
    if (!shape.is_cube()) shapes[kind] = shape;
    tables_.starts[kind] = size;
    size += round_up(shapes[kind].size(), kGroup);
  }
  entries_ = Array<std::uint16_t, 1>(device, {size});
  tables_.entries = entries_.data();
  for (int kind = 0; kind < 8; ++kind) {
    const Triple& shape = shapes[kind];
    for_each(device, Index{shape.z, shape.y, shape.x},
             ListPosition{entries_.data() + tables_.starts[kind], shape});
  }
}

}  // namespace tilework::detail::codec

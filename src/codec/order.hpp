// The shape of blocks, and the order in which their coefficients are coded.
#pragma once

#include <cstdint>

#include "wavelet/blocks.hpp"

namespace tilework::detail::codec {

using wavelet::Block;
using wavelet::Blocks;
using wavelet::Triple;

/// Cubes, if the array is thick enough. If not, blocks grow along the other axes to about as many
/// values.
Triple block_shape_for(const Index<3>& shape);

/// Coefficients that are close together are alike, so a group takes a brick of them.
inline constexpr Triple kBrick{2, 4, 4};

/// The first coefficient of a cube's brick, and the offset of each of its rows, in C order.
TW_FN constexpr int brick_start(int brick) {
  return brick / 64 * kBrick.z * 1024 + brick / 8 % 8 * kBrick.y * 32 + brick % 8 * kBrick.x;
}

TW_FN constexpr int brick_row(int row) { return row / kBrick.y * 1024 + row % kBrick.y * 32; }

/// The cells in the parts of a volume that come before this one in C order.
TW_FN inline std::int64_t cells_before(const Block& part, const Index<3>& volume) {
  const auto& [first, shape] = part;
  return first[0] * volume[1] * volume[2] + shape.z * (first[1] * volume[2] + shape.y * first[2]);
}

/// For blocks that are not cubes: where each coefficient lies, in the order of coding.
class Orders {
 public:
  /// What a kernel takes. Blocks have up to eight shapes: each side is full, or what is left over.
  struct Tables {
    const std::uint16_t* entries;
    Triple full;
    int starts[8];  // Multiples of 32.

    TW_FN const std::uint16_t* of(const Triple& shape) const {
      return entries + starts[(shape.z < full.z ? 4 : 0) + (shape.y < full.y ? 2 : 0) +
                              (shape.x < full.x ? 1 : 0)];
    }
  };

  Orders(const Device& device, const Blocks& blocks);

  const Tables& tables() const { return tables_; }

 private:
  Array<std::uint16_t, 1> entries_;
  Tables tables_{};
};

}  // namespace tilework::detail::codec

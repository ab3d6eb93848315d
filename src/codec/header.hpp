// The first bytes of a stream. docs/twz-format.md has the layout.
#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
#include <span>
#include <string>
#include <vector>

#include "codec/piece.hpp"
#include "tilework/codec.hpp"

namespace tilework::detail::codec {

inline constexpr int kFormatVersion = 1;
inline constexpr int kHeaderBytes = 96;

Index<3> in_three_axes(const std::vector<std::int64_t>& index, std::int64_t leading);

/// What follows the blocks.
enum class Attachment : std::uint8_t { none, segy_headers };

struct Header {
  NumberType type = NumberType::float32;
  int rank = 3;
  bool is_transposed = false;  // The array's axes are in the reverse of the stored order.
  bool is_whole_numbers = false;
  Index<3> shape;  // As stored, after leading ones.
  Triple block{};
  double bound = 0;
  std::int64_t block_bytes = 0;
  Attachment attachment = Attachment::none;
  std::int64_t attachment_bytes = 0;
  std::uint64_t attachment_checksum = 0;

  /// For an array of this type and shape, which it checks.
  static Header of(NumberType type, const std::vector<std::int64_t>& shape,
                   bool is_transposed = false);

  /// From the first kHeaderBytes of a stream of `length` bytes, or all of a shorter one. An Error
  /// reads on from the stream's name.
  static Header parse(std::span<const std::byte> bytes, std::int64_t length);

  std::array<std::byte, kHeaderBytes> serialise() const;
  CompressedInfo info() const;

  /// Takes three axes from the array's order to the stored one, or back.
  Index<3> reordered(Index<3> index) const;

  /// Without the leading axes that were added.
  std::vector<std::int64_t> own_axes(const Index<3>& index) const;

  /// For a box in the array's order.
  void require_inside(const Box<3>& box) const;

  /// What to say of a block that starts here, in the stored order.
  std::string damage_at(const Index<3>& begin) const;

  Blocks blocks() const { return {shape, block}; }
  std::int64_t blocks_at() const { return kHeaderBytes + blocks().count() * kIndexBytes; }
  std::int64_t attachment_at() const { return blocks_at() + block_bytes; }
};

}  // namespace tilework::detail::codec

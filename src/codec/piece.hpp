// Coding whole blocks: all of an array's, or a piece of one that is too large for memory.
#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>

#include "codec/model.hpp"
#include "codec/order.hpp"

namespace tilework::detail::codec {

/// The index has an entry for each block: the byte at which it ends, from where the first starts.
using IndexEntry = std::uint64_t;
inline constexpr int kIndexBytes = sizeof(IndexEntry);

template <class T>
struct Encoding {
  View<const T, 3> values;
  Index<3> origin;  // Where they are in the whole array: at the start of a block.
  Blocks blocks;    // Of the values alone.
  double bound;
};

/// Returns `lead` bytes that are left for the caller, then the index, then the blocks.
template <class T>
Array<std::byte, 1> encode(const Encoding<T>& job, int lead);

/// The index and blocks of a piece, in the memory of a device.
struct CodedPiece {
  const IndexEntry* index;
  const Word* words;
  std::int64_t bytes;  // Of the words.
  Index<3> origin;
  Blocks blocks;
};

/// The words of one block, without its checksum. There are none if the index cannot be right.
struct CodedBlock {
  const Word* words = nullptr;
  int length = 0;
};

/// Where the values of one block go.
template <class T>
struct Outlet {
  T* data;
  std::int64_t first;  // The offset of the block's first value, which need not be wanted.
  Index<3> strides;
  Triple begin;  // The part that is wanted.
  Triple shape;
  bool is_whole_numbers;

  TW_FN T finished(T value) const { return is_whole_numbers ? std::rint(value) : value; }

  TW_FN bool wants(const Triple& at) const {
    const auto is_within = [](int offset, int length) {
      return static_cast<unsigned>(offset) < static_cast<unsigned>(length);
    };
    return is_within(at.z - begin.z, shape.z) && is_within(at.y - begin.y, shape.y) &&
           is_within(at.x - begin.x, shape.x);
  }

  TW_FN T* cell(const Triple& at) const { return data + (first + offset_of(strides, at)); }

  TW_FN void put(const Triple& at, T value) const {
    if (wants(at)) *cell(at) = finished(value);
  }
};

template <class T>
struct Decoding {
  /// `into` gets the box that starts at `from` in the piece.
  Decoding(const CodedPiece& coded, const Index<3>& from, const View<T, 3>& into, bool rounds)
      : piece(coded),
        begin(from),
        values(into),
        wanted(coded.blocks.volume(), coded.blocks.full(),
               {from, {from[0] + into.shape(0), from[1] + into.shape(1), from[2] + into.shape(2)}}),
        is_whole_numbers(rounds) {}

  /// For block `number` of those that are wanted.
  TW_FN CodedBlock locate(std::int64_t number, int size) const {
    const Index<3> place = wanted.place(number);
    const Index<3>& counts = piece.blocks.counts();
    const std::int64_t entry = (place[0] * counts[1] + place[1]) * counts[2] + place[2];
    const IndexEntry start = entry == 0 ? 0 : piece.index[entry - 1];
    const IndexEntry end = piece.index[entry];
    const IndexEntry words = (end - start) / kWordBytes;
    if (start > end || end > static_cast<IndexEntry>(piece.bytes) ||
        (start | end) % kWordBytes != 0 || words <= kChecksumWords ||
        words > static_cast<IndexEntry>(raw_words<T>(size)) + kChecksumWords) {
      return {};
    }
    return {piece.words + start / kWordBytes, static_cast<int>(words) - kChecksumWords};
  }

  TW_FN Outlet<T> outlet(const Block& block) const {
    std::int64_t first = 0;
    int from[3] = {};
    int lengths[3] = {block.shape.z, block.shape.y, block.shape.x};
    for (int axis = 0; axis < 3; ++axis) {
      const std::int64_t start = block.begin[axis] - begin[axis];
      first += start * values.stride(axis);
      from[axis] = static_cast<int>(max(-start, 0));
      lengths[axis] = static_cast<int>(min(values.shape(axis) - start, lengths[axis])) - from[axis];
    }
    return {values.data(),
            first,
            values.strides(),
            {from[0], from[1], from[2]},
            {lengths[0], lengths[1], lengths[2]},
            is_whole_numbers};
  }

  CodedPiece piece;
  Index<3> begin;
  View<T, 3> values;
  Blocks wanted;
  bool is_whole_numbers;  // Values are rounded to the nearest.
};

/// Returns where the first damaged block begins in the whole array, if there is one.
template <class T>
[[nodiscard]] std::optional<Index<3>> decode(const Decoding<T>& job);

// The same on each device. Decoding returns the least number of a damaged block, or kNoDamage.
inline constexpr Word kNoDamage = ~Word{0};

template <class T>
Array<std::byte, 1> encode_on_cpu(const Encoding<T>& job, const Orders::Tables& orders, int lead);
template <class T>
Array<std::byte, 1> encode_on_gpu(const Encoding<T>& job, const Orders::Tables& orders, int lead);
template <class T>
Word decode_on_cpu(const Decoding<T>& job, const Orders::Tables& orders);
template <class T>
Word decode_on_gpu(const Decoding<T>& job, const Orders::Tables& orders);

}  // namespace tilework::detail::codec

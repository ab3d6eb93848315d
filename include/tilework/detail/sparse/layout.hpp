// The memory layout of a sparse grid. Nothing here is public.
//
// Space is divided into blocks of 8x8x8 cells, or 16x16 in two dimensions. Blocks that contain a
// cell are stored, and numbered in C order. A cell's slot is its block's number times the cells in
// a block, plus its C-order index within the block. A field is an array indexed by slot, and a set
// of cells is a bit mask with one bit per slot.
//
// A field's absent cells always hold its background value, and so does a spare block stored before
// the first. An absent block has number -1, so a read needs no test for an absent cell or block.
#pragma once

#include <bit>
#include <cstdint>

#include "tilework/detail/loops/indexing.hpp"

namespace tilework::detail::sparse {

/// A block's position, packed into 21 bits for each of z, y and x. Keys increase in C order.
using Key = std::uint64_t;

/// The mask bits of 64 consecutive slots, which form whole rows of one plane of a block.
using Word = std::uint64_t;

inline constexpr int kWordCells = 64;
inline constexpr int kKeyBits = 21;
inline constexpr Key kNoKey = ~Key{0};

/// Coordinates lie in the half-open range from -kMaxCoordinate to kMaxCoordinate.
inline constexpr std::int64_t kMaxCoordinate = std::int64_t{1} << 23;

inline constexpr Box<3> kEverywhere{{-kMaxCoordinate, -kMaxCoordinate, -kMaxCoordinate},
                                    {kMaxCoordinate, kMaxCoordinate, kMaxCoordinate}};

TW_FN inline int count_cells(Word word) {
#ifdef __CUDA_ARCH__
  return __popcll(word);
#else
  return std::popcount(word);
#endif
}

/// Index of the lowest set bit. The word must not be zero.
TW_FN inline int first_cell(Word word) {
#ifdef __CUDA_ARCH__
  return __ffsll(static_cast<long long>(word)) - 1;
#else
  return std::countr_zero(word);
#endif
}

/// Index of the highest set bit. The word must not be zero.
TW_FN inline int last_cell(Word word) {
#ifdef __CUDA_ARCH__
  return kWordCells - 1 - __clzll(static_cast<long long>(word));
#else
  return kWordCells - 1 - std::countl_zero(word);
#endif
}

/// A mask of the bits from `begin` up to `end`. Both are in the range 0 to 64.
TW_FN constexpr Word bits_between(int begin, int end) {
  return end <= begin ? 0 : ~Word{0} >> (kWordCells - (end - begin)) << begin;
}

TW_FN constexpr Word bit_of(std::int64_t slot) { return Word{1} << (slot & (kWordCells - 1)); }
TW_FN constexpr std::int64_t word_of(std::int64_t slot) { return slot >> 6; }
TW_FN inline bool has(const Word* bits, std::int64_t slot) {
  return (bits[word_of(slot)] & bit_of(slot)) != 0;
}

TW_FN constexpr Index<3> plus(const Index<3>& a, const Index<3>& b) {
  return {a[0] + b[0], a[1] + b[1], a[2] + b[2]};
}

TW_FN constexpr Index<3> times(const Index<3>& a, std::int64_t factor) {
  return {a[0] * factor, a[1] * factor, a[2] * factor};
}

TW_FN constexpr bool is_in_range(const Index<3>& cell) {
  const auto biased = [](std::int64_t x) { return static_cast<std::uint64_t>(x) + kMaxCoordinate; };
  return (biased(cell[0]) | biased(cell[1]) | biased(cell[2])) < 2 * kMaxCoordinate;
}

/// The shape of a block, always on three axes. A two-dimensional grid has one plane, at z = 0.
struct Layout {
  int rank;

  TW_FN constexpr int shift(int axis) const { return rank == 3 ? 3 : axis == 0 ? 0 : 4; }
  TW_FN constexpr int side(int axis) const { return 1 << shift(axis); }
  TW_FN constexpr int cell_shift() const { return rank == 3 ? 9 : 8; }
  TW_FN constexpr int cells() const { return 1 << cell_shift(); }
  TW_FN constexpr int words() const { return cells() / kWordCells; }
  TW_FN constexpr int rows_in_word() const { return kWordCells >> shift(2); }

  /// Number of BlockRows that cover a block and its neighbours.
  TW_FN constexpr int rows_around() const { return rank == 3 ? 9 : 3; }

  TW_FN constexpr std::int64_t block_of(std::int64_t slot) const { return slot >> cell_shift(); }
  TW_FN constexpr std::int64_t first_slot(std::int64_t block) const { return block * cells(); }

  /// The key of the block that contains a cell, or kNoKey if the cell is out of range.
  TW_FN constexpr Key key_of(const Index<3>& cell) const {
    Key key = 0;
    for (int axis = 0; axis < 3; ++axis) {
      key = key << kKeyBits | static_cast<Key>((cell[axis] >> shift(axis)) + kBias);
    }
    return is_in_range(cell) ? key : kNoKey;
  }

  TW_FN constexpr Index<3> corner(Key key) const {
    Index<3> cell;
    for (int axis = 0; axis < 3; ++axis) {
      const int biased = static_cast<int>(key >> (2 - axis) * kKeyBits) & ((1 << kKeyBits) - 1);
      cell[axis] = (biased - kBias) * side(axis);
    }
    return cell;
  }

  TW_FN constexpr int index_in_block(const Index<3>& cell) const {
    int index = 0;
    for (int axis = 0; axis < 3; ++axis) {
      index = index << shift(axis) | (static_cast<int>(cell[axis]) & (side(axis) - 1));
    }
    return index;
  }

  /// The offset of a slot's cell from the corner of its block.
  TW_FN constexpr Index<3> offset_of(std::int64_t slot) const {
    const int index = static_cast<int>(slot) & (cells() - 1);
    return {index >> (shift(1) + shift(2)), index >> shift(2) & (side(1) - 1),
            index & (side(2) - 1)};
  }

  /// The mask of a word's cells in the columns from `begin` up to `end`.
  TW_FN constexpr Word columns(int begin, int end) const {
    return bits_between(begin, end) * (rank == 3 ? 0x0101010101010101 : 0x0001000100010001);
  }

  /// The mask of the cells within `range`, for the word whose first cell is `first`.
  TW_FN constexpr Word within(const Index<3>& first, const Box<3>& range) const {
    const auto cut = [&](const Index<3>& edge, int axis, int extent) {
      return static_cast<int>(clamp(edge[axis], first[axis], first[axis] + extent) - first[axis]);
    };
    if (first[0] < range.begin[0] || first[0] >= range.end[0]) return 0;
    return columns(cut(range.begin, 2, side(2)), cut(range.end, 2, side(2))) &
           bits_between(cut(range.begin, 1, rows_in_word()) << shift(2),
                        cut(range.end, 1, rows_in_word()) << shift(2));
  }

  static constexpr int kBias = 1 << (kKeyBits - 1);
};

/// The stored blocks and their hash table, as a kernel sees them.
struct BlocksView {
  Layout layout;
  const Key* keys;
  // An open-addressing hash table on mix(key). An entry is a block's number plus 1, or 0 if empty.
  const int* table;
  std::uint32_t table_mask;

  TW_FN int find(Key key) const {
    for (auto at = static_cast<std::uint32_t>(mix(key));; ++at) {
      const int block = table[at & table_mask] - 1;
      if (block < 0 || keys[block] == key) return block;
    }
  }

  /// Returns a cell's slot. If its block is absent, the slot is negative and lies in the spare
  /// block.
  TW_FN std::int64_t slot_of(const Index<3>& cell) const {
    return layout.first_slot(find(layout.key_of(cell))) + layout.index_in_block(cell);
  }

  TW_FN Index<3> cell_at(std::int64_t slot) const {
    return plus(layout.corner(keys[layout.block_of(slot)]), layout.offset_of(slot));
  }
};

/// The numbers of three adjacent blocks along x. Those that are stored have consecutive numbers, so
/// this holds the first such number, above one presence bit for each of the three.
struct BlockRow {
  std::uint32_t bits;

  /// Returns the number of the block at `dx`, from -1 to 1, or -1 if that block is absent.
  TW_FN constexpr int operator[](int dx) const {
    const unsigned before = (dx >= 0 ? bits & 1 : 0) + (dx > 0 ? bits >> 1 & 1 : 0);
    return (bits >> (dx + 1) & 1) != 0 ? static_cast<int>((bits >> 3) + before) : -1;
  }
};

/// A grid's topology, as a kernel sees it.
struct GridView : BlocksView {
  std::int64_t blocks;
  const Word* present;
  const Word* padding;  // Null if no cell is padding.
  const BlockRow* rows;

  TW_FN bool is_present(std::int64_t slot) const { return slot >= 0 && has(present, slot); }

  /// Returns the row of blocks at offset `dz`, `dy` from a block. Each offset is from -1 to 1.
  template <int N>
  TW_FN BlockRow row_beside(std::int64_t block, int dz, int dy) const {
    return rows[block * Layout{N}.rows_around() + ((N == 3 ? 3 * (dz + 1) : 0) + dy + 1)];
  }
};

}  // namespace tilework::detail::sparse

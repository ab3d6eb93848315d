// The storage behind a sparse grid and its fields, with rank and types erased. Nothing here is
// public.
#pragma once

#include <cstddef>
#include <cstdint>
#include <memory>
#include <mutex>
#include <optional>
#include <vector>

#include "tilework/core.hpp"
#include "tilework/detail/loops/range.hpp"
#include "tilework/detail/sparse/layout.hpp"

namespace tilework::detail::sparse {

using Bits = Array<Word, 1>;
using Slots = Array<std::int64_t, 1>;

/// A list of blocks in C order, with its hash table. It is immutable, so cell sets can share it.
class Blocks {
 public:
  /// The keys must be strictly increasing.
  Blocks(const Device& device, Layout layout, Array<Key, 1> keys);

  const Device& device() const { return device_; }
  Layout layout() const { return layout_; }
  const Array<Key, 1>& keys() const { return keys_; }
  std::int64_t count() const { return keys_.size(); }
  std::int64_t words() const { return count() * layout_.words(); }
  std::int64_t slots() const { return layout_.first_slot(count()); }
  std::int64_t bytes() const;
  BlocksView view() const;

 private:
  Device device_;
  Layout layout_;
  Array<Key, 1> keys_;
  Array<int, 1> table_;
};

struct CellSet {
  std::shared_ptr<const Blocks> blocks;
  Bits bits;

  const Device& device() const { return blocks->device(); }
  Layout layout() const { return blocks->layout(); }
};

class Field;

class Grid {
 public:
  Grid(const Device& device, Layout layout);

  const Device& device() const { return device_; }
  Layout layout() const { return cells_.layout(); }
  const Blocks& blocks() const { return *cells_.blocks; }
  const CellSet& cells() const { return cells_; }

  /// The mask of padding cells. It may be empty if no cell is padding.
  const Bits& padding() const { return padding_; }

  /// A number that changes whenever cells or tags may have changed. No two grids ever share one.
  std::uint64_t version() const { return version_; }

  GridView view() const;
  std::int64_t bytes() const;

  /// Replaces the cells with a set that has no empty block. Surviving cells keep their values, and
  /// keep their tags unless `padding` is given. If this throws, nothing has changed.
  void set_cells(CellSet cells, std::optional<Bits> padding = {});

  /// Replaces the tags. The mask must be empty, or have bits set only for present cells.
  void set_padding(Bits padding);

 private:
  friend class Field;

  // The grid keeps its own copy, so that a reference to it survives a change of blocks.
  Device device_;
  CellSet cells_;
  Bits padding_;
  Array<BlockRow, 1> rows_;
  std::uint64_t version_;
  mutable std::mutex fields_mutex_;
  mutable std::vector<Field*> fields_;
};

struct CellType {
  std::uint32_t bytes;
  std::uint32_t kind;  // NumPy's kind: 'b', 'i', 'u', 'f', or 'V' for anything else.

  bool operator==(const CellType&) const = default;
};

template <class T>
constexpr CellType cell_type() {
  return {sizeof(T), std::is_same_v<T, bool>       ? U'b'
                     : std::is_floating_point_v<T> ? U'f'
                     : std::is_signed_v<T>         ? U'i'
                     : std::is_unsigned_v<T>       ? U'u'
                                                   : U'V'};
}

/// The untyped values of one field. The grid relocates them whenever its cells change.
class Field {
 public:
  Field(std::shared_ptr<const Grid> grid, CellType type, const void* background);
  Field(const Field&) = delete;
  Field& operator=(const Field&) = delete;
  ~Field();

  const Grid& grid() const { return *grid_; }
  CellType type() const { return type_; }

  /// Returns the address of slot 0, which follows the spare block.
  template <class T = std::byte>
  T* data() const {
    return reinterpret_cast<T*>(static_cast<std::byte*>(bytes_.data()) + block_bytes());
  }

  /// Returns a new field of the same grid, with the same background and values.
  std::unique_ptr<Field> clone() const;

 private:
  friend class Grid;

  Field(std::shared_ptr<const Grid> grid, CellType type);

  std::int64_t block_bytes() const { return std::int64_t{type_.bytes} * grid_->layout().cells(); }

  std::shared_ptr<const Grid> grid_;
  CellType type_;
  Buffer bytes_;
};

/// Throws unless the field is one of the grid's.
void require_field_of(const Grid& grid, const Field& field, const char* name);

}  // namespace tilework::detail::sparse

#include "loops/row_reader.hpp"

#include <cstring>

#include "tilework/core/number_types.hpp"

namespace tilework::detail::cpu {
namespace {

constexpr std::int64_t kBufferAlignment = 64;

// The cells that a copy of `part` has room for. Long rows are padded so that each starts on a cache
// line, which a vector load then seldom crosses.
Box<3> room_for(const Box<3>& part, const Reach& reach, std::int64_t cell_bytes) {
  Box<3> room = grown(part, reach);
  const std::int64_t line = kBufferAlignment / cell_bytes;
  if (kBufferAlignment % cell_bytes == 0 && part.shape()[2] >= 4 * line) {
    room.begin[2] = part.begin[2] - round_up<std::int64_t>(reach.x, line);
    room.end[2] = room.begin[2] + round_up(room.shape()[2], line);
  }
  return room;
}

}  // namespace

RowReader::RowReader(const StencilPass& pass, std::size_t input)
    : input_(pass.call.inputs[input]),
      original_(pass.sources[input]),
      reach_(pass.reach_of_input(input)),
      bytes_(original_.cell_bytes),
      current_(original_),
      held_{{}, pass.domain.shape} {}

bool RowReader::needs_copy(const Box<3>& part) const {
  return !part.empty() && (current_.strides[2] != 1 || !(overlap(part, interior()) == part));
}

std::int64_t RowReader::buffer_bytes(const Parts& parts) const {
  std::int64_t sum = 0;
  for (const Box<3>& part : parts) {
    if (needs_copy(part))
      sum += round_up(room_for(part, reach_, bytes_).size() * bytes_, kBufferAlignment);
  }
  return sum;
}

void RowReader::start(const Parts& parts, std::byte* buffer) {
  for (int k = 0; k < kParts; ++k) {
    if (!needs_copy(parts[k])) {
      sources_[k] = {current_.at({}), current_.strides[0], current_.strides[1], {}, kMaxIndex};
      continue;
    }
    const Box<3> cells = grown(parts[k], reach_);
    const Box<3> room = room_for(parts[k], reach_, bytes_);
    const Untyped copy = covering(buffer, room, bytes_);
    sources_[k] = {copy.at({}), copy.strides[0], copy.strides[1], cells, cells.begin[0]};
    buffer += round_up(room.size() * bytes_, kBufferAlignment);
  }
}

void RowReader::copy_plane(const Source& source) {
  if (bytes_ == 4) return copy_rows<4>(source);
  if (bytes_ == 8) return copy_rows<8>(source);
  copy_rows<0>(source);
}

// `Bytes` is the size of a cell, or 0 if it is known only at run time.
template <int Bytes>
void RowReader::copy_rows(const Source& source) {
  const std::int64_t bytes = Bytes > 0 ? Bytes : bytes_;
  const std::int64_t z = source.next_plane;
  const std::int64_t first = source.cells.begin[2];
  const std::int64_t count = source.cells.shape()[2];
  const std::int64_t step = current_.strides[2] * bytes;
  const void* const outside = input_.outside.data;

  // The columns from `begin` up to `end` are held.
  const std::int64_t begin = clamp(held_.begin[2] - first, 0, count);
  const std::int64_t end = clamp(held_.end[2] - first, begin, count);
  beyond_.clear();
  for (std::int64_t k = 0; k < begin; ++k) beyond_.push_back({k, supplier(2, first + k)});
  for (std::int64_t k = end; k < count; ++k) beyond_.push_back({k, supplier(2, first + k)});

  const Supplier plane = supplier(0, z);
  // A star reads no cell that is beyond the part along two axes.
  const bool is_halo = z < source.cells.begin[0] + reach_.z || z >= source.cells.end[0] - reach_.z;
  const std::int64_t unread = reach_.is_star && is_halo ? reach_.y : 0;
  for (std::int64_t y = source.cells.begin[1] + unread; y < source.cells.end[1] - unread; ++y) {
    std::byte* const to = source.origin + (z * source.plane + y * source.row + first) * bytes;
    const Supplier row = supplier(1, y);
    if ((plane.cell < 0 && !is_held(0, z)) || (row.cell < 0 && !is_held(1, y))) {
      for (std::int64_t k = 0; k < count; ++k) std::memcpy(to + k * bytes, outside, bytes);
      continue;
    }
    if (!is_held(0, plane.cell) || !is_held(1, row.cell)) {
      for (std::int64_t k = 0; k < count; ++k) copy_cell({z, y, first + k}, to + k * bytes);
      continue;
    }
    const std::byte* const from = current_.at({plane.cell, row.cell, 0});
    if (step == bytes) {
      copy_run(to + begin * bytes, from + (first + begin) * bytes, (end - begin) * bytes);
    } else {
      for (std::int64_t k = begin; k < end; ++k)
        std::memcpy(to + k * bytes, from + (first + k) * step, bytes);
    }
    const bool is_negated = plane.is_negated != row.is_negated;
    if (is_negated) negate(to + begin * bytes, end - begin);
    for (const auto& [k, column] : beyond_) {
      if (column.cell < 0) {
        std::memcpy(to + k * bytes, outside, bytes);
      } else if (!is_held(2, column.cell)) {
        copy_cell({z, y, first + k}, to + k * bytes);
      } else {
        std::memcpy(to + k * bytes, from + column.cell * step, bytes);
        if (is_negated != column.is_negated) negate(to + k * bytes, 1);
      }
    }
  }
}

// Copies a cell whose supplier is not held. It is outside the updated box, so it still has its
// value in the original input.
void RowReader::copy_cell(Index<3> cell, std::byte* to) const {
  bool is_negated = false;
  for (int axis = 0; axis < 3; ++axis) {
    const Supplier from = supplier_of(cell[axis], original_.shape[axis], input_.boundary[axis]);
    if (from.cell < 0) {
      std::memcpy(to, input_.outside.data, bytes_);
      return;
    }
    cell[axis] = from.cell;
    is_negated = is_negated != from.is_negated;
  }
  std::memcpy(to, original_.at(cell), bytes_);
  if (is_negated) negate(to, 1);
}

void RowReader::negate(std::byte* cells, std::int64_t count) const {
  with_number_type(input_.type.value_or(NumberType::uint8), [&]<class T>(T /*type*/) {
    T* numbers = reinterpret_cast<T*>(cells);
    for (std::int64_t k = 0; k < count; ++k) numbers[k] = negated_if(true, numbers[k]);
  });
}

}  // namespace tilework::detail::cpu

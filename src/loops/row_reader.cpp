#include "loops/row_reader.hpp"

#include <cstring>

#include "tilework/core/number_types.hpp"

namespace tilework::detail::cpu {
namespace {

constexpr std::int64_t kBufferAlignment = 64;

// Copies at least 16 bytes inline. Most rows at the side of a tile are only a few vectors long, for
// which a call of memcpy costs more than the copy.
void copy_run(std::byte* to, const std::byte* from, std::int64_t bytes) {
  if (bytes < 16 || bytes > 256) {
    std::memcpy(to, from, bytes);
    return;
  }
  for (std::int64_t k = 0; k < bytes - 16; k += 16) {
    std::memcpy(to + k, from + k, 16);
    asm("" : "+r"(k));  // This barrier stops the compiler from turning the loop into that call.
  }
  std::memcpy(to + bytes - 16, from + bytes - 16, 16);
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
    if (needs_copy(part)) sum += round_up(grown(part, reach_).size() * bytes_, kBufferAlignment);
  }
  return sum;
}

void RowReader::start(const Parts& parts, std::byte* buffer) {
  for (int k = 0; k < kParts; ++k) {
    if (!needs_copy(parts[k])) {
      sources_[k] = {current_.at({}), current_.strides[0], current_.strides[1], {}, -1, {}};
      continue;
    }
    const Box<3> cells = grown(parts[k], reach_);
    const Untyped copy = covering(buffer, cells, bytes_);
    sources_[k] = {copy.at({}), copy.strides[0], copy.strides[1], cells, 0, cells.begin};
    buffer += round_up(cells.size() * bytes_, kBufferAlignment);
  }
}

void RowReader::copy_rows(Source& source, const Index<3>& first) const {
  const Box<3>& cells = source.cells;
  const std::int64_t needed =
      (first[0] + reach_.z - cells.begin[0]) * (cells.end[1] - cells.begin[1]) +
      (first[1] + reach_.y - cells.begin[1]);
  for (Index<3>& next = source.next; source.rows_copied <= needed; ++source.rows_copied) {
    std::byte* to =
        source.origin + (next[0] * source.plane + next[1] * source.row + next[2]) * bytes_;
    if (bytes_ == 4) {
      copy_row<4>(next, source.row, to);
    } else if (bytes_ == 8) {
      copy_row<8>(next, source.row, to);
    } else {
      copy_row<0>(next, source.row, to);
    }
    if (++next[1] < cells.end[1]) continue;
    next[1] = cells.begin[1];
    ++next[0];
  }
}

// `Bytes` is the size of a cell, or 0 if it is known only at run time.
template <int Bytes>
void RowReader::copy_row(const Index<3>& first, std::int64_t count, std::byte* to) const {
  const std::int64_t bytes = Bytes > 0 ? Bytes : bytes_;
  const auto fill_outside = [&](std::int64_t begin, std::int64_t end) {
    for (std::int64_t k = begin; k < end; ++k) std::memcpy(to + k * bytes, input_.outside.data, bytes);
  };
  const auto is_held = [&](int axis, std::int64_t position) {
    return held_.begin[axis] <= position && position < held_.end[axis];
  };
  const auto supplier = [&](int axis, std::int64_t position) {
    return is_held(axis, position) ? Supplier{position, false}
                                   : supplier_of(position, original_.shape[axis], input_.boundary[axis]);
  };
  const Supplier plane = supplier(0, first[0]);
  const Supplier row = supplier(1, first[1]);
  if (!is_held(0, plane.cell) || !is_held(1, row.cell)) {
    if ((plane.cell < 0 && !is_held(0, first[0])) || (row.cell < 0 && !is_held(1, first[1])))
      return fill_outside(0, count);
    for (std::int64_t k = 0; k < count; ++k)
      copy_cell({first[0], first[1], first[2] + k}, to + k * bytes);
    return;
  }

  const bool is_negated = plane.is_negated != row.is_negated;
  const std::byte* from = current_.at({plane.cell, row.cell, 0});
  const std::int64_t step = current_.strides[2] * bytes;
  const std::int64_t begin = clamp(held_.begin[2] - first[2], 0, count);
  const std::int64_t end = clamp(held_.end[2] - first[2], begin, count);
  if (step == bytes) {
    copy_run(to + begin * bytes, from + (first[2] + begin) * bytes, (end - begin) * bytes);
  } else {
    for (std::int64_t k = begin; k < end; ++k)
      std::memcpy(to + k * bytes, from + (first[2] + k) * step, bytes);
  }
  if (is_negated) negate(to + begin * bytes, end - begin);
  const auto copy_beyond = [&](std::int64_t k) {
    const Supplier column = supplier_of(first[2] + k, original_.shape[2], input_.boundary[2]);
    if (column.cell < 0) return fill_outside(k, k + 1);
    if (!is_held(2, column.cell))
      return copy_cell({first[0], first[1], first[2] + k}, to + k * bytes);
    std::memcpy(to + k * bytes, from + column.cell * step, bytes);
    if (is_negated != column.is_negated) negate(to + k * bytes, 1);
  };
  for (std::int64_t k = 0; k < begin; ++k) copy_beyond(k);
  for (std::int64_t k = end; k < count; ++k) copy_beyond(k);
}

// Copies a cell whose supplier is not held. It is outside the updated box, so it still has its value
// in the original input.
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

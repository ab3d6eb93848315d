// A stencil's passes on the CPU, with cache blocking. Threads take tiles, and sweep them a plane at
// a time: the middles of the rows together, and their ends together. Fused steps use temporal
// blocking with overlapped tiles: a thread sweeps its tile and a margin several times, ping-ponging
// between two private buffers that stay in cache. The margin shrinks with each step.

#include <algorithm>
#include <cstring>
#include <memory>

#include "loops/row_reader.hpp"
#include "loops/stencil_pass.hpp"
#include "tilework/detail/core/limits.hpp"
#include "tilework/detail/core/threads.hpp"
#include "tilework/detail/loops/tiling.hpp"

namespace tilework::detail::cpu {
namespace {

// The nominal SIMD width in cells. Rows are split into segments at multiples of it.
constexpr int kSimdCells = 8;

// A row with a shorter interior is copied whole, which costs less than sweeping it in three parts.
constexpr int kMinInteriorCells = 48;

constexpr std::int64_t kMaxTileCells = 1 << 21;

// A tile that is copied whole must stay in cache.
constexpr std::int64_t kMaxCopiedBytes = 1 << 21;

enum Part { left, right, front, back, top, middle, bottom };

// Number of bytes in one cell, summed over all inputs or over the windowed ones.
std::int64_t input_bytes(const StencilPass& pass, bool windowed_only = false) {
  std::int64_t sum = 0;
  for (const StencilInput& input : pass.call.inputs) {
    if (!windowed_only || !input.field.is_pointwise) sum += input.field.memory.cell_bytes;
  }
  return sum;
}

// The maximum number of cells in a segment whose results are buffered. Memory is idle while a
// longer one is computed, and the calls for a shorter one cost more than that. The sizes are the
// best for Xeons and EPYCs together.
std::int64_t buffered_cells(const StencilPass& pass) {
  const std::int64_t bytes = pass.call.code.reach.z > 0 ? 2048 : 3072;
  return max<std::int64_t>(bytes / pass.sources[0].cell_bytes, 16);
}

// The working set of a pass, as a fraction of this process's share of the cache.
double cache_used(const StencilPass& pass) {
  return 2.0 * static_cast<double>(pass.domain.updated.size() * input_bytes(pass)) /
         max(process_cache_bytes(), 1.0);
}

// Whether rows are copied whole, although they have an interior. A long rule in a volume reads each
// cell often enough to gain from rows that are aligned, and that do not conflict in cache.
bool copies_whole_rows(const StencilPass& pass) {
  constexpr std::int64_t kMaxCells = 512;  // Longer rows leave a tile too few of them.
  const Reach& reach = pass.call.code.reach;
  return reach.z > 0 && reach.taps() > kMaxShortTaps && pass.domain.updated.shape()[2] <= kMaxCells;
}

// Divides `cells` into the parts around `interior`. The middle of a row is a whole number of
// vectors, which are aligned if one that starts in column `aligned` is.
Parts divided(const Box<3>& cells, const Box<3>& interior, std::int64_t aligned,
              std::int64_t min_interior) {
  Box<3> inner;
  for (int axis = 0; axis < 3; ++axis) {
    inner.begin[axis] = clamp(interior.begin[axis], cells.begin[axis], cells.end[axis]);
    inner.end[axis] = clamp(interior.end[axis], inner.begin[axis], cells.end[axis]);
  }
  std::int64_t& begin = inner.begin[2];
  std::int64_t& end = inner.end[2];
  if (end - begin < min(cells.shape()[2], min_interior)) {
    begin = end = cells.end[2];
  } else {
    if (begin > cells.begin[2]) begin += (aligned - begin) & (kSimdCells - 1);
    if (end < cells.end[2]) end -= (end - begin) % kSimdCells;
  }
  Parts parts;
  Box<3> rest = cells;
  for (const auto& [axis, low, high] :
       {std::tuple(2, left, right), std::tuple(0, front, back), std::tuple(1, top, bottom)}) {
    parts[low] = parts[high] = rest;
    parts[low].end[axis] = rest.begin[axis] = inner.begin[axis];
    parts[high].begin[axis] = rest.end[axis] = inner.end[axis];
  }
  parts[middle] = rest;
  return parts;
}

// Runs one pass over one tile, on one thread.
class Sweeper {
 public:
  static int scratch_parts(const StencilPass& pass) { return buffer_of(pass.targets.size(), 0); }

  Sweeper(const StencilPass& pass, ThreadScratch& scratch, int thread, void* total)
      : pass_(pass),
        call_(pass.call),
        scratch_(scratch),
        thread_(thread),
        total_(total),
        inputs_(pass.sources.size()),
        outputs_(pass.targets.size()),
        ahead_(pass.sources.size()),
        writers_(pass.targets.size()) {
    readers_.reserve(inputs_.size());
    for (std::size_t k = 0; k < inputs_.size(); ++k) readers_.emplace_back(pass, k);
  }

  void run(const Box<3>& tile, bool streams) {
    const Box<3> widest = region(tile, pass_.steps - 1);
    for (int step = 0; step < pass_.steps - 1; ++step) {
      const Box<3> cells = region(tile, pass_.steps - 1 - step);
      std::vector<Untyped> buffers;
      for (const Untyped& target : pass_.targets) {
        const int part = buffer_of(buffers.size(), step % 2);
        buffers.push_back(
            covering(take(widest.size() * target.cell_bytes, part), widest, target.cell_bytes));
      }
      sweep(cells, buffers, step, false);
      for (std::size_t k = 0; k < readers_.size(); ++k) {
        const int feeder = call_.inputs[k].field.feeder;
        if (feeder >= 0) readers_[k].move_to(buffers[feeder], cells);
      }
    }
    sweep(tile, pass_.targets, pass_.steps - 1, streams);
  }

 private:
  // The parts of the thread's scratch. Each output has two for fused steps, and two for rows' ends.
  static constexpr int kCopies = 0;
  static constexpr int kTerms = 1;
  static int buffer_of(std::size_t output, int which) {
    return 2 + 4 * static_cast<int>(output) + which;
  }

  std::byte* take(std::int64_t bytes, int part) {
    return scratch_.take<std::byte>(thread_, bytes, part);
  }

  // The cells that a step must compute when `later` more steps follow it in this pass.
  Box<3> region(const Box<3>& tile, int later) const {
    const Domain& domain = pass_.domain;
    const Box<3> reached = grown(tile, call_.code.reach.times(later));
    Box<3> cells = overlap(reached, domain.updated);
    for (int axis = 0; axis < 3; ++axis) {
      if (domain.boundary[axis] == wrap && domain.updated.shape()[axis] == domain.shape[axis]) {
        cells.begin[axis] = reached.begin[axis];
        cells.end[axis] = reached.end[axis];
      }
    }
    return cells;
  }

  // Returns a column in which the first input's vectors are aligned, if all its rows have one and
  // the cells before it make half a vector or a whole one. Otherwise it returns the first column.
  std::int64_t aligned_column(const Box<3>& cells) const {
    const Untyped& memory = pass_.sources[0];
    const auto address = reinterpret_cast<std::uintptr_t>(memory.at(cells.begin));
    const bool is_halfway = address / memory.cell_bytes % kSimdCells == kSimdCells / 2 &&
                            (memory.strides[0] | memory.strides[1]) % kSimdCells == 0;
    return cells.begin[2] + (is_halfway ? kSimdCells / 2 : 0);
  }

  Parts start_reading(const Box<3>& cells) {
    Box<3> interior = cells;
    for (const RowReader& reader : readers_) interior = overlap(interior, reader.interior());
    const Parts parts = divided(cells, interior, aligned_column(cells),
                                copies_whole_rows(pass_) ? kMaxIndex : kMinInteriorCells);
    std::int64_t bytes = 0;
    for (const RowReader& reader : readers_) bytes += reader.buffer_bytes(parts);
    std::byte* buffer = take(bytes, kCopies);
    for (RowReader& reader : readers_) {
      reader.start(parts, buffer);
      buffer += reader.buffer_bytes(parts);
    }
    return parts;
  }

  // Results go through a buffer only if they are strided or streamed. An output that is also an
  // input is not streamed, because its lines have just been read.
  void start_writing(const Parts& parts, const std::vector<Untyped>& targets, bool streams) {
    streams_ = streams;
    is_buffered_ = false;
    const std::int64_t ends =
        parts[middle].shape()[2] == 0 ? 0 : parts[left].shape()[2] + parts[right].shape()[2];
    for (std::size_t j = 0; j < targets.size(); ++j) {
      const auto is_target = [&](const Untyped& source) { return source.data == targets[j].data; };
      if (targets[j].strides[2] == 1 &&
          (!streams || std::any_of(pass_.sources.begin(), pass_.sources.end(), is_target))) {
        continue;
      }
      writers_[j] =
          std::make_unique<RowWriter>(targets[j].cell_bytes, buffered_cells(pass_) + ends);
      is_buffered_ = true;
    }
  }

  void sweep(const Box<3>& cells, const std::vector<Untyped>& targets, int step, bool streams) {
    const Parts parts = start_reading(cells);
    start_writing(parts, targets, streams);
    segment_ = {call_.rule.data,         pass_.fault, inputs_.data(),
                outputs_.data(),         nullptr,     {},
                pass_.first_step + step, 0,           0};
    if (call_.code.reduces)
      segment_.terms = take(buffered_cells(pass_) * call_.identity.size, kTerms);
    for (std::int64_t z = cells.begin[0]; z < cells.end[0]; ++z) {
      Parts plane;
      for (int part = 0; part < kParts; ++part) {
        plane[part] = overlap(parts[part], {{z, cells.begin[1], cells.begin[2]},
                                            {z + 1, cells.end[1], cells.end[2]}});
      }
      if (is_buffered_) {
        sweep_buffered(plane, targets);
      } else {
        // The ends of the rows come last, when they are in cache.
        for (int part = front; part < front + kParts; ++part)
          sweep_directly(part % kParts, plane[part % kParts], targets);
      }
    }
  }

  // Calls `visit(first)` for each segment of up to `max_cells` cells and `max_rows` rows. None
  // crosses an end of the array, where periodic images begin.
  template <class Visit>
  void each_segment(const Box<3>& cells, std::int64_t max_cells, std::int64_t max_rows,
                    const Visit& visit) {
    if (cells.empty()) return;
    const auto length = [&](int axis, std::int64_t first, std::int64_t most) {
      const std::int64_t size = pass_.domain.shape[axis];
      const std::int64_t end = first < 0 ? 0 : first < size ? size : kMaxIndex;
      return min(most, min(end, cells.end[axis]) - first);
    };
    max_rows = clamp(max_cells / cells.shape()[2], 1, max_rows);
    for (std::int64_t y = cells.begin[1]; y < cells.end[1]; y += segment_.rows) {
      segment_.rows = length(1, y, max_rows);
      for (std::int64_t x = cells.begin[2]; x < cells.end[2]; x += segment_.count) {
        segment_.count = length(2, x, max_cells);
        visit(Index<3>(cells.begin[0], y, x));
      }
    }
  }

  // Runs the rule on the segment at `first`, whose outputs have been set.
  void compute(int part, const Index<3>& first) {
    for (std::size_t k = 0; k < readers_.size(); ++k) inputs_[k] = readers_[k].read(part, first);
    segment_.first = first;
    for (int axis = 0; axis < 3 && pass_.steps > 1; ++axis)
      segment_.first[axis] = pass_.domain.unwrapped(axis, first[axis]);
    call_.code.sweep_row(segment_);
    if (call_.code.reduces)
      call_.code.fold_terms(call_.fold.data, segment_.terms, segment_.rows * segment_.count,
                            total_);
  }

  void sweep_directly(int part, const Box<3>& cells, const std::vector<Untyped>& targets) {
    const std::int64_t max_cells = call_.code.reduces ? buffered_cells(pass_) : kMaxIndex;
    each_segment(cells, max_cells, kMaxIndex, [&](const Index<3>& first) {
      for (std::size_t j = 0; j < targets.size(); ++j)
        outputs_[j] = {targets[j].at(first), 0, targets[j].strides[1]};
      compute(part, first);
    });
  }

  // The ends of the rows are computed first and set aside, so that each row is written in one run.
  void sweep_buffered(const Parts& plane, const std::vector<Untyped>& targets) {
    if (plane[middle].shape()[2] == 0) return sweep_rows(left, plane[left], {}, {}, targets);
    for (const Part end : {left, right}) {
      ends_[end] = targets;
      if (plane[end].empty()) continue;
      for (std::size_t j = 0; j < targets.size(); ++j) {
        if (!writers_[j]) continue;
        const std::int64_t bytes = targets[j].cell_bytes;
        ends_[end][j] =
            covering(take(plane[end].size() * bytes, buffer_of(j, 2 + end)), plane[end], bytes);
      }
      sweep_directly(end, plane[end], ends_[end]);
    }
    for (int part = front; part < kParts; ++part)
      sweep_rows(part, plane[part], plane[left].shape()[2], plane[right].shape()[2], targets);
  }

  // Sweeps a row at a time, and joins to each the cells of its ends that were set aside.
  void sweep_rows(int part, const Box<3>& cells, std::int64_t left_cells, std::int64_t right_cells,
                  const std::vector<Untyped>& targets) {
    each_segment(cells, buffered_cells(pass_), 1, [&](const Index<3>& first) {
      const std::int64_t end = first[2] + segment_.count;
      const std::int64_t before = first[2] == cells.begin[2] ? left_cells : 0;
      const std::int64_t after = end == cells.end[2] ? right_cells : 0;
      const Index<3> start{first[0], first[1], first[2] - before};
      for (std::size_t j = 0; j < targets.size(); ++j) {
        outputs_[j].first = targets[j].at(first);
        if (!writers_[j]) continue;
        const std::int64_t bytes = targets[j].cell_bytes;
        auto* row = static_cast<std::byte*>(
            writers_[j]->start(targets[j].at(start), targets[j].strides[2], streams_));
        outputs_[j].first = row + before * bytes;
        if (before > 0) copy_run(row, ends_[left][j].at(start), before * bytes);
        if (after > 0) {
          copy_run(row + (end - start[2]) * bytes, ends_[right][j].at({first[0], first[1], end}),
                   after * bytes);
        }
      }
      compute(part, first);

      // While the results are written, later inputs are prefetched. In a volume they are a whole
      // plane ahead, so that the ends of its rows are in cache when they are computed.
      const Index<3> next = call_.code.reach.z > 0 ? Index<3>(start[0] + 1, start[1], start[2])
                            : end < cells.end[2]
                                ? Index<3>(first[0], first[1], end)
                                : Index<3>(first[0], first[1] + 1, cells.begin[2] - left_cells);
      for (std::size_t k = 0; k < readers_.size(); ++k) ahead_[k] = readers_[k].ahead(next);
      std::span<const Ahead> ahead = ahead_;
      for (const auto& writer : writers_) {
        if (writer) writer->finish(end + after - start[2], std::exchange(ahead, {}));
      }
    });
  }

  const StencilPass& pass_;
  const StencilCall& call_;
  ThreadScratch& scratch_;
  int thread_;
  void* total_;
  std::vector<RowReader> readers_;
  std::vector<RowField> inputs_;
  std::vector<RowField> outputs_;
  std::vector<Ahead> ahead_;
  std::vector<std::unique_ptr<RowWriter>> writers_;  // Null for an output that is written in place.
  std::vector<Untyped> ends_[2];
  RowSegment segment_ = {};
  bool streams_ = false;
  bool is_buffered_ = false;
};

}  // namespace

// Temporal blocking pays only for a memory-bound sweep. It does not pay for a window that extends
// along z, because a tile that fits in cache is then mostly margin.
int max_fused_steps(const StencilPass& pass) {
  const Reach& reach = pass.call.code.reach;
  const int max_steps = reach.taps() > kMaxShortTaps || reach.z > 0 ? 1 : 8;
  if (cache_used(pass) <= 0.5) return 1;  // Needless fusing costs less than cache misses do.
  for (int axis = 0; axis < 3; ++axis) {
    if (pass.domain.boundary[axis] != wrap) continue;
    // Periodic images are computed only on an axis that is updated from end to end, and only for
    // one period.
    const std::int64_t gap = pass.domain.shape[axis] - pass.domain.updated.shape()[axis];
    if ((0 < gap && gap < reach[axis]) || pass.domain.shape[axis] < max_steps * reach[axis])
      return 1;
  }
  return max_steps;
}

void run_pass(const StencilPass& pass, void* total) {
  const StencilCall& call = pass.call;
  const Reach& reach = call.code.reach;
  const std::int64_t windowed_bytes = max<std::int64_t>(input_bytes(pass, true), 1);
  require_tile_fits(pass.device,
                    (2.0 * reach.z + 1) * (2.0 * reach.y + 1) *
                        ((2.0 * reach.x + 256) * static_cast<double>(windowed_bytes)),
                    reach, call.rank);
  const Box<3>& updated = pass.domain.updated;
  const std::int64_t max_cells =
      copies_whole_rows(pass) ? kMaxCopiedBytes / windowed_bytes : kMaxTileCells;
  const Tiling tiles = pass.steps == 1 ? sweep_tiles(updated, reach, windowed_bytes, max_cells)
                                       : fused_tiles(updated, reach, pass.steps, input_bytes(pass));
  const bool streams = cache_used(pass) > 1;
  const std::int64_t total_bytes = call.code.reduces ? call.identity.size : 0;
  const Buffer partials(pass.device, tiles.size() * total_bytes);
  ThreadScratch scratch(pass.device, Sweeper::scratch_parts(pass));
  run_tasks(pass.device, tiles.size(), [&](std::int64_t task, int thread) {
    // The sum is kept apart from those of other threads, with which it would share a cache line.
    const Buffer sum(pass.device, total_bytes);
    if (total_bytes > 0) std::memcpy(sum.data(), call.identity.data, total_bytes);
    Sweeper(pass, scratch, thread, sum.data()).run(tiles[task], streams);
    if (total_bytes == 0) return;
    std::memcpy(static_cast<std::byte*>(partials.data()) + task * total_bytes, sum.data(),
                total_bytes);
  });
  if (total_bytes == 0 || total == nullptr) return;
  std::memcpy(total, call.identity.data, total_bytes);
  call.code.fold_terms(call.fold.data, partials.data(), tiles.size(), total);
}

}  // namespace tilework::detail::cpu

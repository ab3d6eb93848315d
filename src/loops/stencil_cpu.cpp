// A stencil's passes on the CPU, with cache blocking. Threads take tiles, and sweep them a row
// segment at a time. Fused steps use temporal blocking with overlapped tiles: a thread sweeps its
// tile and a margin several times, ping-ponging between two private buffers that stay in cache. The
// margin shrinks with each step.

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

enum Part { left, right, front, back, top, bottom, middle };

// Number of bytes in one cell, summed over all inputs or over the windowed ones.
std::int64_t input_bytes(const StencilPass& pass, bool windowed_only = false) {
  std::int64_t sum = 0;
  for (const StencilInput& input : pass.call.inputs) {
    if (!windowed_only || !input.field.is_pointwise) sum += input.field.memory.cell_bytes;
  }
  return sum;
}

// The maximum number of cells in a segment whose results are buffered.
std::int64_t buffered_cells(const StencilPass& pass) {
  return max<std::int64_t>(4096 / pass.sources[0].cell_bytes, 16);
}

// The working set of a pass, as a fraction of this process's share of the cache.
double cache_used(const StencilPass& pass) {
  return 2.0 * static_cast<double>(pass.domain.updated.size() * input_bytes(pass)) /
         max(process_cache_bytes(), 1.0);
}

// Divides `cells` into the parts around `interior`. The middle of a row is a whole number of
// vectors, aligned as well as the row is.
Parts divided(const Box<3>& cells, const Box<3>& interior) {
  Box<3> inner;
  for (int axis = 0; axis < 3; ++axis) {
    inner.begin[axis] = clamp(interior.begin[axis], cells.begin[axis], cells.end[axis]);
    inner.end[axis] = clamp(interior.end[axis], inner.begin[axis], cells.end[axis]);
  }
  std::int64_t& begin = inner.begin[2];
  std::int64_t& end = inner.end[2];
  if (end - begin < min<std::int64_t>(cells.shape()[2], kMinInteriorCells)) {
    begin = end = cells.end[2];
  } else {
    begin = cells.begin[2] + round_up(begin - cells.begin[2], kSimdCells);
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
  static int scratch_parts(const StencilPass& pass) {
    return kFirstStepBuffer + 2 * static_cast<int>(pass.targets.size());
  }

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
        const int part = kFirstStepBuffer + 2 * static_cast<int>(buffers.size()) + step % 2;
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
  enum { kCopies, kTerms, kFirstStepBuffer };  // NOLINT(readability-identifier-naming)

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

  Parts start_reading(const Box<3>& cells) {
    Box<3> interior = cells;
    for (const RowReader& reader : readers_) interior = overlap(interior, reader.interior());
    const Parts parts = divided(cells, interior);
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
  // input is not streamed, because its lines have just been read. Returns whether any is buffered.
  bool start_writing(const std::vector<Untyped>& targets, bool streams) {
    bool is_any_buffered = false;
    for (std::size_t j = 0; j < targets.size(); ++j) {
      const auto is_target = [&](const Untyped& source) { return source.data == targets[j].data; };
      if (targets[j].strides[2] == 1 &&
          (!streams || std::any_of(pass_.sources.begin(), pass_.sources.end(), is_target))) {
        continue;
      }
      writers_[j] = std::make_unique<RowWriter>(targets[j].cell_bytes, buffered_cells(pass_));
      is_any_buffered = true;
    }
    return is_any_buffered;
  }

  void sweep(const Box<3>& cells, const std::vector<Untyped>& targets, int step, bool streams) {
    const Parts parts = start_reading(cells);
    const Box<3>& inner = parts[middle];
    const bool is_buffered = start_writing(targets, streams);
    const std::int64_t length =
        is_buffered || call_.code.reduces ? buffered_cells(pass_) : cells.shape()[2];
    std::byte* terms = call_.code.reduces ? take(length * call_.identity.size, kTerms) : nullptr;
    RowSegment segment{call_.rule.data, pass_.fault, inputs_.data(),          outputs_.data(),
                       nullptr,         {},          pass_.first_step + step, 0};

    // Rows are split at these positions, so that each segment is in one part and none wraps around.
    const std::int64_t cuts[] = {0, pass_.domain.shape[2], inner.begin[2], inner.end[2]};
    for (std::int64_t z = cells.begin[0]; z < cells.end[0]; ++z) {
      for (std::int64_t y = cells.begin[1]; y < cells.end[1]; ++y) {
        const Part between = z < inner.begin[0]   ? front
                             : z >= inner.end[0]  ? back
                             : y < inner.begin[1] ? top
                             : y >= inner.end[1]  ? bottom
                                                  : middle;
        for (std::int64_t first = cells.begin[2]; first < cells.end[2]; first += length) {
          const std::int64_t end = min(first + length, cells.end[2]);
          for (std::size_t j = 0; j < targets.size(); ++j) {
            void* cell = targets[j].at({z, y, first});
            outputs_[j] =
                writers_[j] ? writers_[j]->start(cell, targets[j].strides[2], streams) : cell;
          }
          for (std::int64_t x = first; x < end; x += segment.count) {
            segment.count = end - x;
            for (const std::int64_t cut : cuts) {
              if (cut > x) segment.count = min(segment.count, cut - x);
            }
            if (terms != nullptr) segment.terms = terms + (x - first) * call_.identity.size;
            compute(segment, x < inner.begin[2] ? left : x >= inner.end[2] ? right : between,
                    {z, y, x});
          }
          if (is_buffered) {
            finish(end - first, end < cells.end[2] ? Index<3>(z, y, end)
                                                   : Index<3>(z, y + 1, cells.begin[2]));
          }
          if (terms != nullptr) call_.code.fold_terms(call_.fold.data, terms, end - first, total_);
        }
      }
    }
  }

  // Runs the rule on a segment, and moves the outputs' cursors past it.
  void compute(RowSegment& segment, Part part, const Index<3>& first) {
    for (std::size_t k = 0; k < readers_.size(); ++k) inputs_[k] = readers_[k].read(part, first);
    segment.first = first;
    for (int axis = 0; axis < 3 && pass_.steps > 1; ++axis)
      segment.first[axis] = pass_.domain.unwrapped(axis, first[axis]);
    call_.code.sweep_row(segment);
    for (std::size_t j = 0; j < outputs_.size(); ++j) {
      outputs_[j] =
          static_cast<std::byte*>(outputs_[j]) + segment.count * pass_.targets[j].cell_bytes;
    }
  }

  // Writes the buffered results, and meanwhile prefetches the inputs of the segment at `next`.
  void finish(std::int64_t count, const Index<3>& next) {
    for (std::size_t k = 0; k < readers_.size(); ++k) ahead_[k] = readers_[k].ahead(next);
    std::span<const Ahead> ahead = ahead_;
    for (const auto& writer : writers_) {
      if (writer) writer->finish(count, std::exchange(ahead, {}));
    }
  }

  const StencilPass& pass_;
  const StencilCall& call_;
  ThreadScratch& scratch_;
  int thread_;
  void* total_;
  std::vector<RowReader> readers_;
  std::vector<RowInput> inputs_;
  std::vector<void*> outputs_;
  std::vector<Ahead> ahead_;
  std::vector<std::unique_ptr<RowWriter>> writers_;  // Null for an output that is written in place.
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
  const Tiling tiles = pass.steps == 1 ? sweep_tiles(updated, reach, windowed_bytes)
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

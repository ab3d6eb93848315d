// Connected-component labelling by lock-free union-find, whose time does not grow with the length
// of a winding pore. A node is a run of consecutive cells within one row of a block, and each
// thread handles one row.

#include "diffusion/solver/clusters.hpp"

#include "diffusion/solver/disjoint_sets.hpp"
#include "tilework/loops.hpp"

namespace tilework::detail::diffusion {
namespace {

using namespace sparse;

constexpr int kRowCells = 8;
constexpr int kRowsInBlock = Layout{3}.cells() / kRowCells;
constexpr int kMaxRuns = kRowCells / 2;

// Returns the mask of the first cell of each run.
TW_FN Word starts_of(Word cells) { return cells & ~(cells << 1); }

struct Forest : DisjointSets<std::int64_t> {
  GridView grid;

  TW_FN Word cells_in(std::int64_t row) const {
    return row < 0 ? 0 : reinterpret_cast<const std::uint8_t*>(grid.present)[row];
  }

  TW_FN std::int64_t root_of(std::int64_t row, int x) const {
    const int run = count_cells(starts_of(cells_in(row)) & bits_between(0, x + 1)) - 1;
    return root_of(row * kMaxRuns + run);
  }

  using DisjointSets::root_of;
};

// Unites each run of a row with the runs that touch it on the lower side of each axis.
struct JoinRow {
  Forest forest;

  TW_FN void operator()(std::int64_t row) const {
    const Word row_cells = forest.cells_in(row);
    if (row_cells == 0) return;
    const Index<3> at = Layout{3}.offset_of(row * kRowCells);
    for (int axis = 0; axis < 3; ++axis) {
      Index<3> before = at;
      --before[axis];
      const BlockRow blocks = forest.grid.row_beside<3>(row / kRowsInBlock, before[0] < 0 ? -1 : 0,
                                                        before[1] < 0 ? -1 : 0);
      const std::int64_t other = std::int64_t{blocks[before[2] < 0 ? -1 : 0]} * kRowsInBlock +
                                 Layout{3}.index_in_block(before) / kRowCells;
      const int apart = axis == 2 ? kRowCells - 1 : 0;
      for (Word remaining = starts_of(row_cells & forest.cells_in(other) >> apart); remaining != 0;
           remaining &= remaining - 1) {
        const int x = first_cell(remaining);
        forest.join(forest.root_of(row, x), forest.root_of(other, x + apart));
      }
    }
  }
};

struct MarkEnds {
  Forest forest;
  Ends ends;
  // Two flags for each root: whether it reaches the first end, and the last.
  std::uint8_t* reaches;

  TW_FN void operator()(std::int64_t row) const {
    const Index<3> first = forest.grid.cell_at(row * kRowCells);
    for (int end = 0; end < 2; ++end) {
      const std::int64_t ahead = (end == 0 ? ends.first : ends.last) - first[ends.axis];
      if (ahead < 0 || ahead > (ends.axis == 2 ? kRowCells - 1 : 0)) continue;
      const Word on_end = forest.cells_in(row) & (ends.axis == 2 ? bit_of(ahead) : ~Word{0});
      for (Word remaining = starts_of(on_end); remaining != 0; remaining &= remaining - 1) {
        atomic_store<std::uint8_t>(&reaches[2 * forest.root_of(row, first_cell(remaining)) + end],
                                   1);
      }
    }
  }
};

// Copies the flags of which ends are reached from each border cell's cluster to the cell if
// `is_to_cells`, and otherwise back. Returns the number of flags that clusters gained.
struct ShareReach {
  Forest forest;
  const Word* border;
  std::uint8_t* reaches;
  std::uint8_t* cells;
  bool is_to_cells;

  TW_FN std::int64_t operator()(std::int64_t word) const {
    std::int64_t gained = 0;
    for (Word remaining = border[word]; remaining != 0; remaining &= remaining - 1) {
      const std::int64_t slot = word * kWordCells + first_cell(remaining);
      std::uint8_t* flags =
          &reaches[2 * forest.root_of(slot / kRowCells, static_cast<int>(slot % kRowCells))];
      std::uint8_t& cell = cells[slot];
      if (is_to_cells) cell = flags[0] | flags[1] << 1;
      for (int end = 0; end < 2 && !is_to_cells; ++end) {
        if ((cell >> end & 1) == 0 || atomic_load(&flags[end]) != 0) continue;
        atomic_store<std::uint8_t>(&flags[end], 1);
        ++gained;
      }
    }
    return gained;
  }
};

// Marks the cells whose cluster does not reach both ends.
struct FindIdle {
  Forest forest;
  const std::uint8_t* reaches;
  Word* idle;

  TW_FN void operator()(std::int64_t row) const {
    const Word row_cells = forest.cells_in(row);
    Word gone = 0;
    for (Word remaining = starts_of(row_cells); remaining != 0; remaining &= remaining - 1) {
      const std::int64_t root = forest.root_of(row, first_cell(remaining));
      // Adding a run's first bit carries through the run, which isolates all its cells.
      if ((reaches[2 * root] & reaches[2 * root + 1]) == 0)
        gone |= row_cells & ~(row_cells + (remaining & -remaining));
    }
    reinterpret_cast<std::uint8_t*>(idle)[row] = gone;
  }
};

}  // namespace

void keep_crossing_clusters(const Ranks& ranks, SparseGrid<3>& grid, Ghosts& ghosts,
                            const Ends& ends) {
  const Device& device = grid.device();
  const std::int64_t rows = grid.block_count() * kRowsInBlock;
  Array<std::int64_t, 1> parents(device, {rows * kMaxRuns});
  Array<std::uint8_t, 1> reaches(device, {2 * parents.size()});
  auto idle = Bits::uninitialized(device, {state_of(grid).blocks().words()});
  const Forest forest{{parents.data()}, state_of(grid).view()};
  for_each(device, rows, JoinRow{forest});
  for_each(device, rows, MarkEnds{forest, ends, reaches.data()});
  if (ranks.size() > 1) {
    // Each iteration propagates the flags across one boundary between ranks.
    SparseField<std::uint8_t, 3> cells(grid);
    const Bits border = ghosts.border();
    const auto share = [&](bool is_to_cells) {
      return reduce(
          device, border.size(),
          ShareReach{forest, border.data(), reaches.data(), sparse_ref(cells).data(), is_to_cells},
          sum<std::int64_t>);
    };
    do {
      share(true);
      ghosts.exchange(cells);
    } while (ranks.reduce(share(false), sum<std::int64_t>) > 0);
  }
  for_each(device, rows, FindIdle{forest, reaches.data(), idle.data()});
  remove_bits(state_of(grid), idle);
}

}  // namespace tilework::detail::diffusion

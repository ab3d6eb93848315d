// Load balancing and halo exchange for distributed sparse grids. A range of blocks in C order is at
// most five boxes, so all cells move by packing boxes.

#include "tilework/distributed/grid.hpp"

#include <algorithm>

#include "sparse/cell_set.hpp"
#include "tilework/loops.hpp"

namespace tilework::detail::sparse {
namespace {

using Buffers = std::vector<Array<std::byte, 1>>;

// Sends buffer k to rank `to[k]`, and receives and unpacks one buffer from each entry of `from`.
void deliver(const Ranks& ranks, Buffers buffers, const std::vector<int>& to,
             const std::vector<int>& from, Unpacker& unpacker, FieldList fields) {
  const Device& device = unpacker.grid().device();
  std::vector<std::int64_t> sizes(to.size() + from.size());
  std::vector<Message> sends;
  std::vector<Message> receives;
  for (std::size_t k = 0; k < sizes.size(); ++k) {
    const View<std::int64_t, 1> size(Device::cpu(), &sizes[k], {1});
    if (k < to.size()) sizes[k] = buffers[k].size();
    if (k < to.size()) sends.push_back(message_of(to[k], size));
    if (k >= to.size()) receives.push_back(message_of(from[k - to.size()], size));
  }
  exchange(ranks, sends, receives);
  Buffers arrived;
  for (std::size_t k = 0; k < to.size(); ++k) sends[k].bytes = buffers[k];
  for (std::size_t k = 0; k < from.size(); ++k) {
    receives[k].bytes =
        arrived.emplace_back(Array<std::byte, 1>::uninitialized(device, {sizes[to.size() + k]}));
  }
  exchange(ranks, sends, receives);
  buffers.clear();
  if (arrived.empty()) return;
  for (const auto& delivery :
       unpacker.receive(std::vector<Bytes>(arrived.begin(), arrived.end()), fields)) {
    for (std::size_t j = 0; j < fields.size(); ++j) {
      const Untyped values{device,
                           delivery.values[j],
                           {1, 1, delivery.scatter_map->codes.size()},
                           {0, 0, 1},
                           fields[j]->type().bytes};
      scatter_bytes(*fields[j], *delivery.scatter_map, values, true);
    }
  }
}

Box<3> joined(Box<3> a, const Box<3>& b) {
  if (is_nothing(a) || is_nothing(b)) return is_nothing(a) ? b : a;
  for (int axis = 0; axis < 3; ++axis) {
    a.begin[axis] = min(a.begin[axis], b.begin[axis]);
    a.end[axis] = max(a.end[axis], b.end[axis]);
  }
  return a;
}

// Returns the first key of each rank's range, followed by a key beyond all others. The keys are
// found by a binary search over all ranks, one bit at a time.
std::vector<Key> splitters(const Ranks& ranks, const Grid& grid) {
  const std::vector<Key> keys = to_vector(grid.blocks().keys());
  const std::int64_t total = ranks.reduce(std::ssize(keys), sum<std::int64_t>);
  std::vector<Key> firsts(ranks.size());
  std::vector<std::int64_t> below(ranks.size());
  for (Key bit = Key{1} << (3 * kKeyBits - 1); bit != 0; bit >>= 1) {
    for (int peer = 0; peer < ranks.size(); ++peer) {
      below[peer] = std::ranges::lower_bound(keys, firsts[peer] | bit) - keys.begin();
    }
    ranks.add_up(View<std::int64_t, 1>(Device::cpu(), below.data(), {below.size()}));
    for (int peer = 0; peer < ranks.size(); ++peer) {
      if (below[peer] <= ranks.share_of(total, peer).begin[0]) firsts[peer] |= bit;
    }
  }
  firsts.push_back((Key{1} << 3 * kKeyBits) - 1);
  return firsts;
}

// Appends boxes that cover the blocks within `range`, in C order from the block at `from` up to the
// block at `to`. A null pointer means no limit.
void add_run(Layout layout, Box<3> range, int axis, const Index<3>* from, const Index<3>* to,
             std::vector<Box<3>>& boxes) {
  const auto between = [&](std::int64_t begin, std::int64_t end) {
    Box<3> part = range;
    part.begin[axis] = max(begin, range.begin[axis]);
    part.end[axis] = min(end, range.end[axis]);
    return part;
  };
  const std::int64_t side = axis == 2 ? 0 : layout.side(axis);
  const std::int64_t first = from != nullptr ? (*from)[axis] : range.begin[axis] - side;
  const std::int64_t last = to != nullptr ? (*to)[axis] : range.end[axis];
  if (is_nothing(range)) return;
  if (axis < 2 && first == last) {
    return add_run(layout, between(first, first + side), axis + 1, from, to, boxes);
  }
  if (axis < 2) add_run(layout, between(first, first + side), axis + 1, from, nullptr, boxes);
  if (!is_nothing(between(first + side, last))) boxes.push_back(between(first + side, last));
  if (axis < 2) add_run(layout, between(last, last + side), axis + 1, nullptr, to, boxes);
}

Regions move_to_owners(const Ranks& ranks, const std::shared_ptr<Grid>& grid, FieldList fields) {
  const Layout layout = grid->layout();
  const std::vector<Box<3>> held = ranks.gather(bounds(grid->cells()));
  Box<3> all{};
  for (const Box<3>& rank_bounds : held) all = joined(all, rank_bounds);
  const std::vector<Key> firsts = splitters(ranks, *grid);
  Regions regions(ranks.size());
  std::vector<Box<3>> leaving;
  std::vector<int> to;
  std::vector<int> from;
  for (int peer = 0; peer < ranks.size(); ++peer) {
    const Index<3> begin = layout.corner(firsts[peer]);
    const Index<3> end = layout.corner(firsts[peer + 1]);
    add_run(layout, all, 0, &begin, &end, regions[peer]);
  }
  for (int peer = 0; peer < ranks.size(); ++peer) {
    if (peer == ranks.rank()) continue;
    for (const Box<3>& box : regions[peer]) {
      if (is_nothing(overlap(box, held[ranks.rank()]))) continue;
      leaving.push_back(box);
      to.push_back(peer);
    }
    for (const Box<3>& box : regions[ranks.rank()]) {
      if (!is_nothing(overlap(box, held[peer]))) from.push_back(peer);
    }
  }
  Buffers buffers = Packer(grid, leaving).pack(fields);
  remove_boxes(*grid, leaving);
  Unpacker unpacker(grid, std::vector<Index<3>>(from.size()), {});
  deliver(ranks, std::move(buffers), to, from, unpacker, fields);
  return regions;
}

struct TagOrBoxes {
  GridView grid;
  View<const Box<3>, 1> boxes;
  Word inverted;
  Word* bits;

  TW_FN void operator()(std::int64_t word) const {
    Word inside = 0;
    for (std::int64_t k = 0; k < boxes.size(); ++k) {
      inside |= grid.layout.within(grid.cell_at(word * kWordCells), boxes(k));
    }
    bits[word] =
        (grid.present[word] & (inside ^ inverted)) | word_of_kind(grid, Cells::padding, word);
  }
};

// Returns the mask of the padding, plus the cells inside the boxes if `are_inside`, or else those
// outside them all.
Bits padding_and(const Grid& grid, const std::vector<Box<3>>& boxes, bool are_inside) {
  const auto on_device = to_device(grid.device(), boxes);
  auto bits = Bits::uninitialized(grid.device(), {grid.blocks().words()});
  for_each(grid.device(), bits.size(),
           TagOrBoxes{grid.view(), on_device, are_inside ? 0 : ~Word{0}, bits.data()});
  return bits;
}

}  // namespace

Regions balance(const Ranks& ranks, const std::shared_ptr<Grid>& grid, FieldList fields) {
  if (ranks.size() == 1) return {{bounds(grid->cells())}};
  Regions regions = move_to_owners(ranks, grid, fields);
  // A block that several ranks held was counted several times, which may have unbalanced the split.
  // Each block has one owner after the first move, so a second move evens it out.
  const auto [min_blocks, max_blocks] = std::ranges::minmax(ranks.gather(grid->blocks().count()));
  return max_blocks - min_blocks <= 1 ? regions : move_to_owners(ranks, grid, fields);
}

// Lists the parts of the sender's boxes that lie within the receiver's halo. Both ranks compute the
// same list.
Ghosts::Boxes::Boxes(const Regions& regions, int rank, std::int64_t width, const Index<3>& period,
                     bool is_leaving) {
  const auto add = [&](int peer, const Index<3>& shift) {
    const Index<3> halo{width, width, width};
    for (const Box<3>& source : regions[is_leaving ? rank : peer]) {
      std::vector<Box<3>> parts;
      for (const Box<3>& target : regions[is_leaving ? peer : rank]) {
        const Box<3> part = overlap({plus(source.begin, shift), plus(source.end, shift)},
                                    {plus(target.begin, times(halo, -1)), plus(target.end, halo)});
        const auto holds_it = [&](const Box<3>& other) { return overlap(other, part) == part; };
        if (is_nothing(target) || is_nothing(part) || std::ranges::any_of(parts, holds_it))
          continue;
        std::erase_if(parts, [&](const Box<3>& other) { return overlap(other, part) == other; });
        parts.push_back(part);
      }
      const Index<3> back = times(shift, is_leaving ? -1 : 0);
      for (const Box<3>& part : parts)
        boxes.push_back({plus(part.begin, back), plus(part.end, back)});
    }
    peers.resize(boxes.size(), peer);
    shifts.resize(boxes.size(), shift);
  };
  for (int peer = 0; peer < std::ssize(regions); ++peer) {
    if (peer != rank) add(peer, {});
    for (int face = 0; face < 6; ++face) {
      Index<3> shift;
      shift[face / 2] = face % 2 == 0 ? -period[face / 2] : period[face / 2];
      if (period[face / 2] > 0) add(peer, shift);
    }
  }
}

Ghosts::Ghosts(const Ranks& ranks, const std::shared_ptr<Grid>& grid, const Regions& regions,
               std::int64_t width, const Index<3>& period)
    : ranks_(ranks),
      leaving_(regions, ranks.rank(), width, period, true),
      arriving_(regions, ranks.rank(), width, period, false),
      packer_(grid, leaving_.boxes),
      unpacker_(grid, arriving_.shifts, {.keep_tags = true}) {
  exchange(FieldList{});
  if (!arriving_.boxes.empty()) grid->set_padding(padding_and(*grid, regions[ranks.rank()], false));
}

Bits Ghosts::border() const { return padding_and(packer_.grid(), leaving_.boxes, true); }

void Ghosts::exchange(FieldList fields) {
  if (ranks_.size() == 1 && leaving_.boxes.empty()) return;
  deliver(ranks_, packer_.pack(fields), leaving_.peers, arriving_.peers, unpacker_, fields);
}

}  // namespace tilework::detail::sparse

// A list of nodes for each node, in the sliced ELLPACK layout. The lists of eight consecutive nodes
// form a slice, in which they are interleaved and padded to one length. A CPU then works on the
// eight in the lanes of one vector, and a GPU's threads read adjacent memory.
#pragma once

#include "diffusion/solver/graph.hpp"
#include "loops/sort.hpp"
#include "tilework/loops.hpp"

namespace tilework::detail::diffusion {

inline constexpr int kSlice = 8;

struct SlicedView {
  const std::int64_t* starts;
  const Node* nodes;
  const float* weights;

  /// Calls `visit(k)` with the place of each entry in a node's list, padding included. The entries
  /// of the slice's later nodes follow at k + 1 and so on.
  template <class Visit>
  TW_FN void each(std::int64_t node, const Visit& visit) const {
    const auto slice = static_cast<std::uint64_t>(node) / kSlice;
    const std::int64_t end = starts[slice + 1];
    for (std::int64_t k = starts[slice] + (node & (kSlice - 1)); k < end; k += kSlice) visit(k);
  }
};

struct SlicedLists {
  Array<std::int64_t, 1> starts;
  Nodes nodes;
  Floats weights;

  SlicedView view() const { return {starts.data(), nodes.data(), weights.data()}; }
};

template <class Start>
struct MeasureSlice {
  const Start* list_starts;
  std::int64_t count;
  std::int64_t* sizes;

  TW_FN void operator()(std::int64_t slice) const {
    std::int64_t longest = 0;
    for (std::int64_t node = slice * kSlice; node < min((slice + 1) * kSlice, count); ++node)
      longest = max<std::int64_t>(longest, list_starts[node + 1] - list_starts[node]);
    sizes[slice] = longest * kSlice;
  }
};

/// A list of edges is padded with edges to the node itself, and a list of nodes with kNoParent.
template <class Start, class Entry>
struct FillList {
  const Start* list_starts;
  const Entry* entries;
  SlicedView slices;
  Node* nodes;
  float* weights;

  TW_FN void operator()(std::int64_t node) const {
    std::int64_t next = list_starts[node];
    const std::int64_t end = list_starts[node + 1];
    slices.each(node, [&](std::int64_t k) {
      if constexpr (std::is_same_v<Entry, Edge>) {
        const Edge edge = next < end ? entries[next] : Edge{static_cast<Node>(node), 0};
        nodes[k] = edge.to;
        weights[k] = edge.conductance;
      } else {
        nodes[k] = next < end ? entries[next] : kNoParent;
      }
      ++next;
    });
  }
};

/// Slices lists that lie one after another. `starts` ends with the total of their lengths.
template <class Start, class Entry>
SlicedLists sliced(const Device& all_threads, const Array<Start, 1>& starts,
                   const Array<Entry, 1>& entries) {
  const std::int64_t count = starts.size() - 1;
  const std::int64_t slices = ceil_div(count, kSlice);
  const Device device = for_nodes(all_threads, count);
  SlicedLists lists{{device, {slices + 1}}, {}, {}};
  for_each(device, slices, MeasureSlice<Start>{starts.data(), count, lists.starts.data()});
  exclusive_sums(lists.starts);
  lists.nodes = Nodes::uninitialized(device, {last_of(lists.starts)});
  if (std::is_same_v<Entry, Edge>)
    lists.weights = Floats::uninitialized(device, lists.nodes.shape());
  for_each(device, count,
           FillList<Start, Entry>{starts.data(), entries.data(), lists.view(), lists.nodes.data(),
                                  lists.weights.data()});
  return lists;
}

/// Calls `body(lane)` for consecutive nodes, none of which reads what another writes. The loop
/// compiles to vector instructions.
template <int Lanes, class Body>
TW_FN void each_lane(const Body& body) {
  TW_DETAIL_VECTOR_ROW
  for (int lane = 0; lane < Lanes; ++lane) body(lane);
}

template <class Body, int Lanes>
struct InLanes {
  Body body;
  TW_FN void operator()(std::int64_t k) const { body.template run<Lanes>(k * Lanes); }
};

/// Calls `body.run<Lanes>(first)` so as to cover `count` nodes: whole slices at a time on a CPU,
/// and otherwise one node at a time.
template <class Body>
void for_each_in_lanes(const Device& all_threads, std::int64_t count, const Body& body) {
  const Device device = for_nodes(all_threads, count);
  const std::int64_t slices = device.is_cpu() ? count / kSlice : 0;
  if (slices > 0) cpu::for_each(device, Box<1>{{0}, {slices}}, InLanes<Body, kSlice>{body});
  for_each(device, Box<1>{{slices * kSlice}, {count}}, InLanes<Body, 1>{body});
}

}  // namespace tilework::detail::diffusion

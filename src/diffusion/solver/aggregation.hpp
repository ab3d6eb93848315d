// Makes a coarser level by merging nodes into aggregates, and summing the conductances between
// them. This gives the Galerkin matrix for piecewise-constant prolongation.
//
// Nodes merge if they share a box of two places a side and are strongly connected, so a uniform
// medium is coarsened 2x2x2, but pores with a wall between them and grains of very different
// conductivity stay apart. A node that is left alone joins its strongest neighbour, which at least
// halves their number. No aggregate spans two ranks.
//
// A node that conducts more to the ground than to its neighbours joins nothing. Smoothing alone
// solves for it, and it would tie to the ground any well-conducting grain that it merged with.
#pragma once

#include <bit>

#include "diffusion/solver/disjoint_sets.hpp"
#include "diffusion/solver/graph.hpp"
#include "loops/sort.hpp"
#include "tilework/loops.hpp"

namespace tilework::detail::diffusion {

/// An edge is strong for a node if it has this fraction of the node's largest conductance.
inline constexpr float kStrong = 0.25F;

struct ChildrenView {
  const Node* starts;
  const Node* nodes;

  template <class Visit>
  TW_FN void each(std::int64_t aggregate, const Visit& visit) const {
    for (Node k = starts[aggregate]; k < starts[aggregate + 1]; ++k) visit(nodes[k]);
  }
};

/// The relation between a level and this rank's part of the next.
struct Aggregates {
  Nodes parents;
  Nodes starts;    // Where each aggregate's children start, followed by their total.
  Nodes children;  // Those of one aggregate are in increasing order.

  std::int64_t count() const { return starts.size() - 1; }
  ChildrenView view() const { return {starts.data(), children.data()}; }
};

template <class Finer>
struct FindStrongest {
  Finer graph;
  float* strongest;

  TW_FN void operator()(std::int64_t k) const {
    const auto node = static_cast<Node>(k);
    float most = 0;
    float total = 0;
    if (graph.is_own(node)) {
      graph.each_edge(node, [&](Node /*to*/, float conductance) {
        most = max(most, conductance);
        total += conductance;
      });
    }
    strongest[node] = most > 0 && graph.ground(node) <= 2 * total ? most : 0;
  }
};

template <class Finer>
struct JoinStrong {
  Finer graph;
  Halving halved;
  const float* strongest;  // It is zero for a ghost node, and for one that joins nothing.
  DisjointSets<Node> sets;

  TW_FN void operator()(std::int64_t k) const {
    const auto node = static_cast<Node>(k);
    if (strongest[node] == 0) return;
    bool is_alone = true;
    Node best = node;
    float best_score = 0;
    graph.each_edge(node, [&](Node to, float conductance) {
      if (strongest[to] == 0 || conductance < kStrong * strongest[node]) return;
      const bool shares_box = graph.share_box(node, to, halved);
      if (shares_box && conductance >= kStrong * strongest[to]) {
        is_alone = false;
        if (to < node) sets.join(sets.root_of(node), sets.root_of(to));
      }
      if (const float score = shares_box ? conductance : kStrong * conductance;
          score > best_score) {
        best = to;
        best_score = score;
      }
    });
    if (is_alone) sets.join(sets.root_of(node), sets.root_of(best));
  }
};

struct MarkRoots {
  const float* strongest;
  const Node* links;
  std::int64_t* marks;

  TW_FN void operator()(std::int64_t k) const {
    marks[k] = strongest[k] > 0 && links[k] == 0 ? 1 : 0;
  }
};

template <class Finer>
struct NumberParents {
  Finer graph;
  const float* strongest;
  DisjointSets<Node> sets;
  const std::int64_t* numbers;  // For each root, the number of roots before it.
  Node count;
  Node* parents;
  Node* keys;
  Node* nodes;

  TW_FN void operator()(std::int64_t k) const {
    const auto node = static_cast<Node>(k);
    const bool has_edges = strongest[node] > 0;
    keys[node] = has_edges ? static_cast<Node>(numbers[sets.root_of(node)]) : count;
    nodes[node] = node;
    parents[node] = has_edges                                       ? keys[node]
                    : graph.is_own(node) && graph.ground(node) == 0 ? kFloats
                                                                    : kNoParent;
  }
};

struct FindStarts {
  const Node* sorted_keys;
  std::int64_t size;
  Node count;
  Node* starts;

  TW_FN void operator()(std::int64_t k) const {
    const Node key = k < size ? sorted_keys[k] : count;
    if (k == 0 || sorted_keys[k - 1] != key) starts[key] = static_cast<Node>(k);
  }
};

/// `size` counts the finer level's ghost nodes too, and their parents are left to the caller.
template <class Finer>
Aggregates aggregate(const Device& all_threads, const Finer& graph, std::int64_t size,
                     const Halving& halved) {
  const Device device = for_nodes(all_threads, size);
  Aggregates made{Nodes::uninitialized(device, {size}), {}, Nodes::uninitialized(device, {size})};
  auto keys = Nodes::uninitialized(device, {size});
  Node count = 0;
  {
    auto strongest = Floats::uninitialized(device, {size});
    Nodes links(device, {size});
    Array<std::int64_t, 1> numbers(device, {size + 1});
    for_each(device, size, FindStrongest<Finer>{graph, strongest.data()});
    for_each(device, size, JoinStrong<Finer>{graph, halved, strongest.data(), {links.data()}});
    for_each(device, size, MarkRoots{strongest.data(), links.data(), numbers.data()});
    exclusive_sums(numbers);
    count = static_cast<Node>(last_of(numbers));
    for_each(device, size,
             NumberParents<Finer>{graph,
                                  strongest.data(),
                                  {links.data()},
                                  numbers.data(),
                                  count,
                                  made.parents.data(),
                                  keys.data(),
                                  made.children.data()});
  }
  if (count > 0) sort_pairs(keys, made.children, static_cast<int>(std::bit_width(count)));
  made.starts = Nodes::uninitialized(device, {std::int64_t{count} + 1});
  for_each(device, size + 1, FindStarts{keys.data(), size, count, made.starts.data()});
  const Box<1> with_parents{{0}, {last_of(made.starts)}};
  if (with_parents.size() < size - size / 8)
    made.children = to_device(device, made.children.view().subview(with_parents));
  return made;
}

/// Counts an aggregate's edges if `edges` is null, and otherwise writes its part of the graph.
template <class Finer>
struct SumEdges {
  Finer graph;
  Halving halved;
  const Node* parents;
  ChildrenView children;
  std::int64_t* starts;
  Edge* edges;
  float* grounds;
  Place* places;

  TW_FN void operator()(std::int64_t aggregate) const {
    // An aggregate with more neighbours than this may get several edges to one, which is harmless.
    constexpr int kMaxHeld = 24;
    Uninitialized<Edge, kMaxHeld> held;
    int count = 0;
    std::int64_t next = edges != nullptr ? starts[aggregate] : 0;
    const auto flush = [&] {
      for (int k = 0; k < count && edges != nullptr; ++k) edges[next + k] = held[k];
      next += count;
      count = 0;
    };
    float ground = 0;
    children.each(aggregate, [&](Node child) {
      ground += graph.ground(child);
      graph.each_edge(child, [&](Node neighbour, float conductance) {
        const Node to = parents[neighbour];
        if (to == kNoParent) ground += conductance;
        if (to == kNoParent || to == parents[child]) return;
        for (int k = 0; k < count; ++k) {
          if (held[k].to != to) continue;
          held[k].conductance += conductance;
          return;
        }
        if (count == kMaxHeld) flush();
        held[count++] = {to, conductance};
      });
    });
    flush();
    if (edges == nullptr) {
      starts[aggregate] = next;
    } else {
      grounds[aggregate] = ground;
      places[aggregate] = halved(graph.place(children.nodes[children.starts[aggregate]]));
    }
  }
};

/// Returns this rank's part of the coarser graph. The ghost nodes must have their parents by now.
template <class Finer>
Graph coarser_graph(const Device& all_threads, const Finer& finer, const Aggregates& aggregates,
                    const Halving& halved) {
  const std::int64_t count = aggregates.count();
  const Device device = for_nodes(all_threads, 8 * count);
  Graph graph{{device, {count + 1}},
              {},
              Floats::uninitialized(device, {count}),
              Array<Place, 1>::uninitialized(device, {count})};
  SumEdges<Finer> sum{finer,
                      halved,
                      aggregates.parents.data(),
                      aggregates.view(),
                      graph.starts.data(),
                      nullptr,
                      graph.grounds.data(),
                      graph.places.data()};
  for_each(device, count, sum);
  exclusive_sums(graph.starts);
  // The spare edge keeps the address from being null.
  graph.edges = Array<Edge, 1>::uninitialized(device, {last_of(graph.starts) + 1});
  sum.edges = graph.edges.data();
  for_each(device, count, sum);
  return graph;
}

}  // namespace tilework::detail::diffusion

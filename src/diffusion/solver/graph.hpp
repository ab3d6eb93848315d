// The matrix of a multigrid level, as a graph. Each edge is a conductance between two nodes, and a
// node may also conduct to the ground, which stands for the fixed faces and the absorption.
//
// A node's outflow is summed from differences, which avoids cancellation where the solution is
// nearly uniform.
#pragma once

#include <cstdint>

#include "core/bits.hpp"
#include "tilework/core.hpp"

namespace tilework::detail::diffusion {

using Node = std::uint32_t;
using Nodes = Array<Node, 1>;
using Floats = Array<float, 1>;

/// A node that joins no aggregate gets one of these as its parent. It floats if it has neither
/// edges nor a ground: it is then a whole region in which the solution has a free constant.
inline constexpr Node kFloats = 0xfffffffe;
inline constexpr Node kNoParent = 0xffffffff;

/// Returns `value` or 0. It has no branch, so that it vectorises.
TW_FN inline float masked(float value, bool keeps) {
  return from_bits<float>(bits_of(value) & -static_cast<BitsOf<float>>(keeps));
}

/// The position of a node, in units that double whenever an axis is coarsened.
struct Place {
  int along[3];
};

/// For each axis, 1 if a level's boxes are two places wide, and 0 if they are one.
struct Halving {
  int along[3];

  TW_FN Place operator()(const Place& place) const {
    return {{place.along[0] >> along[0], place.along[1] >> along[1], place.along[2] >> along[2]}};
  }
};

struct Edge {
  Node to;
  float conductance;
};

/// A coarse level's graph, as a kernel sees it. This rank's nodes come before the ghost nodes.
struct GraphView {
  std::int64_t own;
  const std::int64_t* starts;
  const Edge* edges;
  const float* grounds;
  const Place* places;

  TW_FN bool is_own(Node node) const { return node < own; }
  TW_FN float ground(Node node) const { return grounds[node]; }
  TW_FN Place place(Node node) const { return places[node]; }

  /// Calls `visit(neighbour, conductance)` for each edge.
  template <class Visit>
  TW_FN void each_edge(Node node, const Visit& visit) const {
    for (std::int64_t k = starts[node]; k < starts[node + 1]; ++k)
      visit(edges[k].to, edges[k].conductance);
  }

  TW_FN bool share_box(Node a, Node b, const Halving& halved) const {
    const Place first = halved(places[a]);
    const Place second = halved(places[b]);
    return first.along[0] == second.along[0] && first.along[1] == second.along[1] &&
           first.along[2] == second.along[2];
  }
};

struct Graph {
  Array<std::int64_t, 1> starts;
  Array<Edge, 1> edges;
  Floats grounds;
  Array<Place, 1> places;

  std::int64_t own() const { return grounds.size(); }
  GraphView view() const {
    return {own(), starts.data(), edges.data(), grounds.data(), places.data()};
  }
};

/// The device on which to loop over `count` nodes. A few are not worth waking a CPU's threads for.
inline Device for_nodes(const Device& device, std::int64_t count) {
  return device.is_cpu() && count < 8192 ? Device::cpu(1) : device;
}

}  // namespace tilework::detail::diffusion

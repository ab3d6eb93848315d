// Lock-free union-find. A set's root is its lowest member, whatever the order of the joins.
#pragma once

#include "core/atomics.hpp"
#include "tilework/detail/core/arithmetic.hpp"

namespace tilework::detail::diffusion {

template <class Node>
struct DisjointSets {
  // Each node's parent plus 1, or 0 for a root. A parent's number is less than its child's.
  Node* parents;

  TW_FN Node root_of(Node node) const {
    for (Node child = node;;) {
      const Node parent = atomic_load(&parents[node]);
      if (parent == 0) return node;
      if (child != node) atomic_store(&parents[child], parent);
      child = node;
      node = parent - 1;
    }
  }

  /// Unites the sets of two nodes that were roots a moment ago.
  TW_FN void join(Node a, Node b) const {
    while (a != b && atomic_replace<Node>(&parents[max(a, b)], 0, min(a, b) + 1) != 0) {
      a = root_of(a);
      b = root_of(b);
    }
  }
};

}  // namespace tilework::detail::diffusion

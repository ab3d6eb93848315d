// The halo exchange of a multigrid level, by lists of nodes.
#pragma once

#include <vector>

#include "diffusion/solver/graph.hpp"
#include "tilework/distributed/grid.hpp"

namespace tilework::detail::diffusion {

class Halo {
 public:
  Halo() = default;

  /// The exchange for the slots of a grid whose ghost cells these are.
  Halo(const Ranks& ranks, const sparse::Grid& grid, const sparse::Ghosts& ghosts);

  /// Sets each ghost node's value to its owner's. T is float, double or Node.
  template <class T>
  void exchange(T* values) const;

  /// Returns the exchange for the next level, which has `own` nodes. `parents` must have just been
  /// exchanged, and each ghost node's is changed from its owner's numbering to this rank's.
  Halo coarsened(Node* parents, std::int64_t own) const;

  /// The number of values that arrive.
  std::int64_t ghosts() const { return arriving_.size(); }

 private:
  // What goes to one rank and what comes from it.
  struct Route {
    int peer;
    std::vector<Node> leaving;
    std::vector<Node> arriving;
  };

  Halo(const Ranks& ranks, const Device& device, std::vector<Route> routes);

  Ranks ranks_;
  std::vector<Route> routes_;
  Nodes leaving_;  // The lists of all the routes, one after another.
  Nodes arriving_;
};

/// Fills in the other ranks' parts of `all`. Rank `k` has the part from `starts[k]` on.
void share_parts(const Ranks& ranks, const std::vector<std::int64_t>& starts,
                 const View<std::byte, 1>& all, std::int64_t element_bytes);

template <class T>
void share_parts(const Ranks& ranks, const std::vector<std::int64_t>& starts, Array<T, 1>& all) {
  share_parts(ranks, starts, message_of(0, all.view()).bytes, sizeof(T));
}

/// Returns where each rank's part starts if each has `count` elements, followed by the total.
std::vector<std::int64_t> starts_of_parts(const Ranks& ranks, std::int64_t count);

}  // namespace tilework::detail::diffusion

// Removes the pore clusters that do not percolate from one end of a scan to the other.
#pragma once

#include "tilework/distributed/grid.hpp"

namespace tilework::detail::diffusion {

/// The first and last planes of a scan, normal to the axis of the flow.
struct Ends {
  int axis;
  std::int64_t first;
  std::int64_t last;
};

/// Removes the cells that are not connected to both ends through shared faces.
void keep_crossing_clusters(const Ranks& ranks, SparseGrid<3>& grid, sparse::Ghosts& ghosts,
                            const Ends& ends);

}  // namespace tilework::detail::diffusion

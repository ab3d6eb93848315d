#include <nanovdb/util/GridBuilder.h>

#include "nanovdb_stencil.hpp"

namespace tilework::bench {

Array<std::byte, 1> nanovdb_grid(const SparseGrid<3>& grid, const SparseField<float, 3>& field) {
  nanovdb::GridBuilder<float> builder(field.background());
  auto accessor = builder.getAccessor();
  const Box<3> bounds = grid.bounds();
  for (Box<3> slab = bounds; slab.begin[0] < bounds.end[0]; slab.begin[0] = slab.end[0]) {
    slab.end[0] = slab.begin[0] + 32;
    const auto cells = to_vector(grid.coordinates(Cells::present, slab));
    const auto values = to_vector(field.values(Cells::present, slab));
    for (std::size_t k = 0; k < cells.size(); ++k) {
      accessor.setValue({static_cast<int>(cells[k][0]), static_cast<int>(cells[k][1]),
                         static_cast<int>(cells[k][2])},
                        values[k]);
    }
  }
  builder.setStats(nanovdb::StatsMode::Disable);
  builder.setChecksum(nanovdb::ChecksumMode::Disable);
  const auto handle = builder.getHandle();
  return to_device(grid.device(),
                   View<const std::byte, 1>({}, reinterpret_cast<const std::byte*>(handle.data()),
                                            {static_cast<std::int64_t>(handle.size())}));
}

}  // namespace tilework::bench

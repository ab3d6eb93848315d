// Launches a stencil's passes on a GPU.

#include <cstdint>
#include <limits>

#include "core/cuda_runtime.hpp"
#include "core/struct_builder.hpp"
#include "loops/march_depth.hpp"
#include "loops/stencil_pass.hpp"
#include "tilework/detail/core/limits.hpp"
#include "tilework/detail/loops/plane_layout.hpp"

namespace tilework::detail::cuda {
namespace {

// Covers the updated box with the kernel's tiles. If all rows of the first input have the same
// alignment, the tiles start at an aligned address, so that they load 16 bytes at a time.
BlockGrid tiles_over(const StencilPass& pass, const KernelShape& shape) {
  const Untyped& memory = pass.sources[0];
  const std::int64_t wide = wide_cells(static_cast<int>(memory.cell_bytes));
  const Box<3>& updated = pass.domain.updated;
  Index<3> origin = updated.begin;
  if (memory.strides[2] == 1 && memory.strides[1] % wide == 0 && memory.strides[0] % wide == 0) {
    const auto address = reinterpret_cast<std::uintptr_t>(memory.at(origin));
    origin[2] -= static_cast<std::int64_t>(address / memory.cell_bytes % (2 * wide));
  }
  const std::int64_t rows = ceil_div(updated.end[1] - origin[1], shape.height);
  const std::int64_t columns = ceil_div(updated.end[2] - origin[2], shape.width);
  require(rows * columns <= std::numeric_limits<int>::max(), "the stencil needs ", rows * columns,
          " tiles; expected fewer than 2^31");
  return {origin, static_cast<unsigned>(rows), static_cast<unsigned>(columns), shape.depth};
}

// Covers each layer of planes for the direct method.
BlockGrid layers_over(const StencilPass& pass, const KernelShape& shape) {
  const Reach& reach = pass.call.code.reach;
  const Box<3>& updated = pass.domain.updated;
  Box<3> inner = overlap(updated, grown({{}, pass.domain.shape}, reach.times(-1)));
  const std::int64_t max_stride =
      std::numeric_limits<int>::max() / (reach.z + reach.y + shape.depth);
  for (const Untyped& source : pass.sources) {
    const Index<3>& strides = source.strides;
    if (strides[2] != 1 || max(magnitude(strides[0]), magnitude(strides[1])) > max_stride)
      inner = {};
  }
  if (inner.empty()) inner = {updated.begin, updated.begin};
  const auto cells = [](const Box<3>& box) { return box.shape()[1] * box.shape()[2]; };
  const std::int64_t blocks = ceil_div(cells(updated), shape.threads);
  require(blocks * (shape.depth + 1) <= std::numeric_limits<int>::max(), "a plane has ",
          cells(updated), " cells, which is too many for a stencil of so many fields");
  return {updated.begin,
          static_cast<unsigned>(ceil_div(cells(updated) - cells(inner), shape.threads)),
          static_cast<unsigned>(inner.empty() ? 0 : blocks), shape.depth, inner};
}

// Lays out the members of Pass, in their order.
Bytes build_pass(const StencilPass& pass, StructBuilder& members) {
  const StencilCall& call = pass.call;
  members.add(pass.domain).add(pass.fault).add(pass.first_step).add(pass.steps);
  int widest = alignof(void*);
  for (const StencilInput& input : call.inputs) widest = max(widest, input.outside.alignment);
  members.align(widest);
  for (std::size_t k = 0; k < call.inputs.size(); ++k) {
    const StencilInput& input = call.inputs[k];
    const int alignment = max<int>(alignof(void*), input.outside.alignment);
    members.align(alignment).add(pass.sources[k].data).add(pass.sources[k].strides);
    members.add(input.boundary).add(input.outside).align(alignment);
  }
  members.align(widest);
  for (const Untyped& target : pass.targets) members.add(target.data).add(target.strides);
  if (pass.targets.empty()) members.add(std::byte{});
  return members.add(call.fold).add(call.rule).finish();
}

}  // namespace

int max_fused_steps(const StencilPass& pass) {
  const KernelShape& shape = pass.call.code.fused.shape;
  if (shape.levels == 0 || shape.shared_bytes > max_tile_bytes(pass.device)) return 1;
  // The fused kernels have one boundary condition for each axis. They resolve a cell beyond it with
  // at most one reflection or one wrap.
  for (int axis = 0; axis < 3; ++axis) {
    const int radius = pass.call.code.reach[axis];
    const Faces& faces = pass.domain.boundary[axis];
    for (const StencilInput& input : pass.call.inputs) {
      if (!input.field.is_pointwise && !(is_plain(faces) && input.boundary[axis] == faces))
        return 1;
    }
    const int min_length = faces == wrap ? shape.levels * radius : radius + 1;
    if (faces != constant && pass.domain.shape[axis] < min_length) return 1;
  }
  return shape.levels;
}

void run_pass(const StencilPass& pass, void* total) {
  const StencilCall& call = pass.call;
  const auto& [function, shape] = pass.steps > 1 ? call.code.fused : call.code.single;
  require_tile_fits(pass.device, static_cast<double>(shape.shared_bytes), call.code.reach,
                    call.rank);
  const bool is_direct = shape.method == Method::direct;
  BlockGrid grid = is_direct ? layers_over(pass, shape) : tiles_over(pass, shape);
  const std::int64_t rows = grid.rows;
  if (shape.method == Method::march) {
    grid.depth = march_depth(pass.domain.updated.shape()[0], rows * grid.columns,
                             std::int64_t{multiprocessors(pass.device)} * shape.blocks,
                             2 * shape.levels * call.code.reach.z + 2, shape.depth);
  }
  const std::int64_t count = ceil_div(pass.domain.updated.shape()[0], grid.depth) *
                             (is_direct ? grid.columns + rows * grid.depth : rows * grid.columns);
  const Buffer partials(pass.device, call.code.reduces ? count * call.identity.size : 0);
  const void* partial = partials.data();
  StructBuilder members;
  const Bytes built = build_pass(pass, members);
  require(built.size == shape.pass_bytes, "a stencil's kernel was compiled with another layout");
  launch_untyped(pass.device, function,
                 {count, shape.threads, static_cast<int>(shape.shared_bytes)},
                 {built.data, &grid, Bytes::of(partial).data});
  if (call.code.reduces && total != nullptr)
    call.code.fold_on_gpu(pass.device, call.fold.data, partial, count, total);
}

}  // namespace tilework::detail::cuda

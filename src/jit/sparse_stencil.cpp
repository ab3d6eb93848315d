// Steps a sparse stencil whose rule was compiled at run time.

#include <cstring>

#include "core/cuda_runtime.hpp"
#include "core/struct_builder.hpp"
#include "tilework/jit.hpp"

namespace tilework::detail::jit {

SparseStencil::SparseStencil(const Unit& unit, const std::optional<NamedFold>& fold)
    : unit_(unit), fold_(fold) {
  if (unit.is_for_gpu()) shape_ = unit.description<Shape>();
}

void SparseStencil::run(const Call& call) const {
  const Device& device = call.grid.device();
  const sparse::Steps steps(call.grid, call.inputs, call.outputs, call.steps, call.first_step);
  const Box<3> range = call.box.value_or(sparse::kEverywhere);
  if (call.steps == 0 || call.grid.blocks().count() == 0) {
    steps.copy_through(range);
    if (!fold_) return;
    if (device.is_cuda())
      return fold_->fold_on_gpu(device, fold_->fold.data, nullptr, 0, call.total);
    std::memcpy(call.total, fold_->identity.data, fold_->identity.size);
    return;
  }
  const sparse::GridView grid = call.grid.view();
  const NoReduction none{};
  for (std::int64_t step = 0; step < call.steps; ++step) {
    // These are the members of sparse::Sweep, in their order.
    StructBuilder members;
    members.add(call.rule);
    for (int k = 0; k < std::ssize(call.inputs); ++k) {
      const sparse::Field* field = steps.input(k, step);
      members.add<const void*>(field != nullptr ? static_cast<const void*>(field->data())
                                                : grid.present);
    }
    for (int j = 0; j < std::ssize(call.outputs); ++j) members.add(steps.output(j, step)->data());
    if (call.outputs.empty()) members.add(std::byte{});
    members.add(grid).add(range).add(call.box.has_value());
    members.add(fold_ ? fold_->fold : Bytes::of(none));
    members.add<Fault*>(nullptr).add(call.first_step + step);
    sweep(device, members.finish(), grid.blocks, call.total);
    call.progress(static_cast<double>(step + 1) / static_cast<double>(call.steps));
  }
}

void SparseStencil::sweep(const Device& device, const Bytes& arguments, std::int64_t blocks,
                          void* total) const {
  if (device.is_cpu())
    return unit_.function<void(const Device&, const void*, void*)>()(device, arguments.data, total);
  require(arguments.size == shape_.sweep_bytes, "a rule's kernel was compiled with another layout");
  const std::int64_t count = ceil_div(blocks * shape_.threads_per_grid_block, shape_.threads);
  const int total_bytes = fold_ ? fold_->identity.size : 0;
  const Buffer partials(device, count * total_bytes);
  const void* partial = partials.data();
  cuda::launch_untyped(device, unit_.entry(0),
                       {count, shape_.threads, shape_.threads * total_bytes},
                       {arguments.data, Bytes::of(partial).data});
  if (fold_) fold_->fold_on_gpu(device, fold_->fold.data, partial, count, total);
}

}  // namespace tilework::detail::jit

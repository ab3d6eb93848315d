// Runs a general histogram whose functions were compiled at run time.

#include <algorithm>

#include "core/struct_builder.hpp"
#include "tilework/detail/histogram/fold.hpp"
#include "tilework/jit.hpp"

namespace tilework::detail::jit {
namespace {

using namespace binning;

Buffer filled(const Device& device, const Bytes& value, std::int64_t count) {
  require(0 <= count && count <= kMaxIndex / value.size, "bins is ", count,
          "; expected no negative number, and fewer than 2^61 bytes");
  Buffer buffer(device, count * value.size);
  const View<const std::byte, 1> bytes({}, static_cast<const std::byte*>(value.data), {value.size});
  if (std::all_of(bytes.data(), bytes.data() + value.size,
                  [](auto b) { return b == std::byte{}; })) {
    buffer.set_zero();
  } else {
    Array<std::byte, 1> one = to_device(device, bytes);
    copy_elements({device, one.data(), {}, false},
                  {device, static_cast<std::byte*>(buffer.data()), {0, 0, 0, value.size}, false},
                  {1, 1, 1, count}, value.size);
  }
  return buffer;
}

}  // namespace

ReduceByBin::ReduceByBin(const Unit& unit) : unit_(unit) {
  if (!unit.is_for_gpu()) return;
  const auto workload = unit.description<Workload>();
  kernels_ = {workload,      unit.entry(0), workload.merges_atomically ? nullptr : unit.entry(1),
              unit.entry(2), unit.entry(3), unit.entry(4)};
}

Buffer ReduceByBin::run(std::span<const Untyped> arrays, int rank, const Bytes& rule,
                        const Bytes& identity, std::int64_t bins) const {
  const Device& device = arrays[0].device;
  const Box<3> range{{}, arrays[0].shape};
  Buffer result = filled(device, identity, bins);
  if (range.empty() || bins == 0) return result;

  // These are the members of FunctionPairs, and then of the generated function.
  StructBuilder members;
  for (const Index<3>& index : {range.begin, range.end, index_at(range, kLaneStep)}) {
    for (int axis = 3 - rank; axis < 3; ++axis) members.add(index[axis]);
  }
  for (const Untyped& array : arrays) members.add(array.data).add(array.strides);
  const Bytes source = members.add(rule).finish();

  // A fold, and a tally that holds one, is its identity followed by an empty operator.
  StructBuilder fold_members;
  const Bytes fold = fold_members.add(identity).add(std::int64_t{}).finish();
  if (device.is_cpu()) {
    unit_.function<void(const Device&, const void*, const void*, void*, std::int64_t)>()(
        device, source.data, fold.data, result.data(), bins);
    return result;
  }
#if TILEWORK_CUDA
  Workload workload = kernels_.workload;
  workload.indices = range.size();
  workload.bins = bins;
  const Plan plan = make_plan(device, workload);
  const Scratch scratch(device, plan.scratch.end, {});
  const View<std::byte, 1> all(device, static_cast<std::byte*>(result.data()), {bins},
                               {identity.size});
  split_segment(Segment<std::byte>{0, range.size(), 0, all}, plan.segment_indices, plan.slice_bins,
                [&](const Segment<std::byte>& part) {
                  fold_on_gpu(device, kernels_, source, fold, {part, identity.size}, plan, scratch);
                });
#endif
  return result;
}

}  // namespace tilework::detail::jit

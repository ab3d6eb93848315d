// Checks a call of stencil, and runs its steps as a sequence of passes over memory.

#include <algorithm>
#include <cstring>
#include <list>

#include "loops/ping_pong.hpp"
#include "loops/points.hpp"
#include "loops/stencil_pass.hpp"
#include "tilework/detail/loops/build_mode.hpp"

namespace tilework::detail {
namespace {

// Returns the call's domain, with the boundary conditions of the first windowed input.
Domain checked_domain(const StencilCall& call) {
  Domain domain = call.domain;
  for (auto k = std::ssize(call.inputs) - 1; k >= 0; --k) {
    const StencilInput& input = call.inputs[k];
    if (input.field.is_pointwise) continue;
    for (int axis = 3 - call.rank; axis < 3; ++axis) {
      const Faces& faces = input.boundary[axis];
      require((faces == wrap) == (call.domain.boundary[axis] == wrap), "input ", k,
              faces == wrap ? " wraps" : " does not wrap", " on axis ", axis - 3 + call.rank,
              "; expected an axis to wrap for the whole stencil or not at all");
      require(!(is_odd(faces.low) || is_odd(faces.high)) ||
                  input.type.value_or(NumberType::boolean) != NumberType::boolean,
              "input ", k, " has an odd boundary; expected integers or floats for that");
    }
    domain.boundary = input.boundary;
  }
  return domain;
}

// `in_place` says that an output is also an input, so the first step cannot be fused with others.
void run_steps(StencilPass pass, bool in_place) {
  const StencilCall& call = pass.call;
  const bool is_cpu = pass.device.is_cpu();
  int max_steps = 1;
  if (call.steps > 1 && call.inject.empty() && call.sample.empty())
    max_steps = is_cpu ? cpu::max_fused_steps(pass) : cuda::max_fused_steps(pass);

  // The last step runs alone if it has results that the other steps do not need.
  const auto evolving = std::count_if(call.inputs.begin(), call.inputs.end(),
                                      [](const auto& input) { return input.field.feeder >= 0; });
  Schedule schedule(call.steps, max_steps, in_place,
                    call.code.reduces || std::ssize(call.outputs) > evolving);

  std::list<std::pair<std::size_t, PingPong>> buffers;
  for (std::size_t k = 0; k < call.inputs.size() && call.steps > 1; ++k) {
    const CheckedInput& field = call.inputs[k].field;
    if (field.feeder < 0) continue;
    const Reach halo = call.code.reach.times(field.is_pointwise ? max_steps - 1 : max_steps);
    buffers.emplace_back(std::piecewise_construct, std::tuple(k),
                         std::forward_as_tuple(pass.sources[k], pass.targets[field.feeder],
                                               pass.domain, halo, schedule.passes()));
  }
  while (schedule.passes() > 0) {
    pass.steps = schedule.take();
    for (auto& [k, buffer] : buffers)
      buffer.next(pass.sources[k], pass.targets[call.inputs[k].field.feeder]);
    void* total = schedule.passes() == 0 ? call.total : nullptr;
    is_cpu ? cpu::run_pass(pass, total) : cuda::run_pass(pass, total);
    inject_and_sample(call, pass.first_step - call.first_step, pass.targets);
    pass.first_step += pass.steps;
    if (call.progress) {
      call.progress(static_cast<double>(pass.first_step - call.first_step) /
                    static_cast<double>(call.steps));
    }
  }
}

}  // namespace

void run_call(const StencilCall& call) {
  const Device& device = call.inputs[0].field.memory.device;
  require_can_step(call.code.can_step, call.steps);
  StencilPass pass{call, device, checked_domain(call), nullptr, {}, {}, call.first_step};
  std::vector<CheckedInput> read;
  for (const StencilInput& input : call.inputs) {
    read.push_back(input.field);
    pass.sources.push_back(input.field.memory);
  }
  for (const StencilOutput& output : call.outputs) pass.targets.push_back(output.memory);
  const bool in_place = check_fields(call.rank, read, pass.targets, call.steps);
  check_points(call);

  const Box<3>& updated = call.domain.updated;
  if (call.steps == 0 || updated.empty()) {
    for (const CheckedInput& input : read) {
      if (input.feeder >= 0 && !updated.empty())
        copy_cells(input.memory, pass.targets[input.feeder], updated);
    }
    if (!call.code.reduces) return;
    if (device.is_cuda())
      return call.code.fold_on_gpu(device, call.fold.data, nullptr, 0, call.total);
    std::memcpy(call.total, call.identity.data, call.identity.size);
    return;
  }
  // The stride of a row of one cell must not make it look strided.
  for (std::vector<Untyped>* fields : {&pass.sources, &pass.targets}) {
    for (Untyped& field : *fields) field.strides[2] = field.shape[2] == 1 ? 1 : field.strides[2];
  }
  FaultLog faults(device, call.code.checks_windows);
  pass.fault = faults.data();
  run_steps(std::move(pass), in_place);
  faults.raise(call.code.reach, call.rank);
}

}  // namespace tilework::detail

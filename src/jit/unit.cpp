// Loads compiled rules, and finds their entry points.

#include <dlfcn.h>

#include "core/cuda_runtime.hpp"
#include "tilework/jit.hpp"

namespace tilework::detail::jit {

int capability(const Device& device) { return cuda::capability(device); }

Unit::Unit(const Device& device, const std::string& code, const std::vector<std::string>& entries)
    : device_(device),
      library_(device.is_cuda() ? cuda::load_library(device, code.c_str())
                                : dlopen(code.c_str(), RTLD_NOW | RTLD_LOCAL)) {
  if (library_ == nullptr) fail_because(Error::Cause::file, "cannot load a rule: ", dlerror());
  for (const std::string& name : entries) {
    entries_.push_back(device.is_cuda() ? cuda::library_kernel(library_, name)
                                        : dlsym(library_, name.c_str()));
    require(entries_.back() != nullptr, "a compiled rule lacks ", name);
  }
}

void Unit::read_description(void* value, std::size_t bytes) const {
  cuda::read_variable(device_, library_, "description", value, bytes);
}

StencilCode stencil_code(const std::vector<Unit>& units, const Reach& reach,
                         const std::optional<NamedFold>& fold) {
  StencilCode code;
  code.reach = reach;
  code.can_step = true;  // The front end gives each evolving input an output of its type.
  if (fold) {
    code.reduces = true;
    code.fold_terms = fold->fold_terms;
    code.fold_on_gpu = fold->fold_on_gpu;
  }
  const auto kernel_of = [](const Unit& unit) {
    return StencilKernel{unit.entry(0), unit.description<cuda::KernelShape>()};
  };
  if (!units.at(0).is_for_gpu()) {
    code.sweep_row = units[0].function<void(const cpu::RowSegment&)>();
    return code;
  }
  code.single = kernel_of(units[0]);
  if (units.size() > 1) code.fused = kernel_of(units[1]);
  return code;
}

}  // namespace tilework::detail::jit

// Runs rules that were compiled at run time. This is for front ends, such as the Python package,
// which generate a rule's source and compile it. It is not a stable interface.
//
// The generated source defines `Rule`, whose members are the call's numbers, and instantiates the
// same templates as a C++ rule does. python/tilework/_sources.py has the entry points of each unit.
#pragma once

#include <cstdint>
#include <functional>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "tilework/detail/histogram/gpu_launch.hpp"
#include "tilework/detail/loops/stencil_call.hpp"
#include "tilework/detail/sparse/stencil.hpp"

namespace tilework::detail::jit {

/// The compute capability of a GPU, as 90 for 9.0.
int capability(const Device& device);

/// Compiled code, which stays loaded until the process ends.
class Unit {
 public:
  /// On the CPU, `code` is the path of a shared library, and `entries` names its functions. On a
  /// GPU, `code` is a cubin or PTX, and `entries` names its kernels.
  Unit(const Device& device, const std::string& code, const std::vector<std::string>& entries);

  bool is_for_gpu() const { return device_.is_cuda(); }
  const void* entry(std::size_t k) const { return entries_.at(k); }

  template <class Function>
  Function* function() const {
    return reinterpret_cast<Function*>(const_cast<void*>(entry(0)));
  }

  /// Returns the constant `description`, in which a GPU's unit describes its kernels.
  template <class T>
  T description() const {
    T value{};
    read_description(&value, sizeof(T));
    return value;
  }

 private:
  void read_description(void* value, std::size_t bytes) const;

  Device device_;
  void* library_;
  std::vector<const void*> entries_;
};

/// A built-in reduction that is chosen at run time.
struct NamedFold {
  Bytes fold;
  Bytes identity;
  decltype(StencilCode::fold_terms) fold_terms;
  decltype(StencilCode::fold_on_gpu) fold_on_gpu;
};

/// `name` is "sum", "min" or "max", and `type` is float64, int64 or uint64.
NamedFold named_fold(const std::string& name, NumberType type);

/// Returns the code of a dense stencil. A GPU has a second unit if it is to fuse steps.
StencilCode stencil_code(const std::vector<Unit>& units, const Reach& reach,
                         const std::optional<NamedFold>& fold);

class SparseStencil {
 public:
  SparseStencil(const Unit& unit, const std::optional<NamedFold>& fold);

  struct Call {
    const sparse::Grid& grid;
    std::span<const sparse::StencilInput> inputs;  // One without a field is the grid's presence.
    std::span<const sparse::Field* const> outputs;
    Bytes rule;
    std::optional<Box<3>> box;
    std::int64_t steps;
    std::int64_t first_step;
    void* total;
    std::function<void(double)> progress;
  };

  void run(const Call& call) const;

 private:
  // A GPU's unit describes its kernel so.
  struct Shape {
    int sweep_bytes;
    int threads;
    int threads_per_grid_block;
  };

  void sweep(const Device& device, const Bytes& arguments, std::int64_t blocks, void* total) const;

  Unit unit_;
  std::optional<NamedFold> fold_;
  Shape shape_ = {};
};

class ReduceByBin {
 public:
  explicit ReduceByBin(const Unit& unit);

  /// Returns `bins` values of the identity's size. The arrays all have the same shape, of `rank`
  /// axes.
  Buffer run(std::span<const Untyped> arrays, int rank, const Bytes& rule, const Bytes& identity,
             std::int64_t bins) const;

 private:
  Unit unit_;
  binning::GpuKernels kernels_ = {};
};

}  // namespace tilework::detail::jit

// Binds the calls that run compiled rules. python/tilework has checked that the arrays have the
// types and ranks for which the rule was compiled.

#include <nanobind/stl/tuple.h>

#include <cstring>

#include "arrays.hpp"
#include "tilework/jit.hpp"

namespace tilework::python {
namespace {

namespace jit = detail::jit;
using detail::Bytes;
using detail::Untyped;

// The name of a built-in reduction and the NumberType of its result.
using FoldName = std::optional<std::tuple<std::string, int>>;

std::optional<jit::NamedFold> fold_of(const FoldName& name) {
  if (!name) return std::nullopt;
  return jit::named_fold(std::get<0>(*name), static_cast<NumberType>(std::get<1>(*name)));
}

Result total_for(const Target& target, const FoldName& name) {
  if (!name) return {};
  return {target.device, dtype_of(static_cast<NumberType>(std::get<1>(*name))), {}};
}

Bytes as_struct(const nb::bytes& bytes) {
  return {bytes.data(), static_cast<int>(bytes.size()), alignof(std::int64_t)};
}

// Extends a box, given as its begin and then its end, to three axes.
Box<3> lifted_box(const Integers& corners) {
  Box<3> box{{}, {1, 1, 1}};
  const auto rank = static_cast<int>(corners.size() / 2);
  for (int axis = 0; axis < rank; ++axis) {
    box.begin[3 - rank + axis] = corners[axis];
    box.end[3 - rank + axis] = corners[rank + axis];
  }
  return box;
}

List<nb::object> to_list(const Target& target, std::vector<Result>& results) {
  nb::list arrays;
  for (Result& result : results) arrays.append(to_python(target, std::move(result)));
  return arrays;
}

// The boundary conditions of one input, as python/tilework/_boundaries.py packs them.
struct Edge {
  Boundaries<3> boundary;
  std::int64_t outside;  // Its first bytes are a value of the input's type.
};

detail::Reach reach_of_all(const std::vector<std::vector<int>>& input_radii, bool is_star) {
  std::array<int, 3> widest{};
  for (const std::vector<int>& radii : input_radii) {
    for (int axis = 0; axis < 3; ++axis) widest[axis] = std::max(widest[axis], radii.at(axis));
  }
  return {widest[0], widest[1], widest[2], is_star};
}

class Stencil {
 public:
  Stencil(const std::vector<jit::Unit>& units, bool is_star,
          std::vector<std::vector<int>> input_radii, std::vector<int> feeders,
          std::vector<int> output_types, FoldName fold)
      : fold_name_(std::move(fold)),
        fold_(fold_of(fold_name_)),
        code_(jit::stencil_code(units, reach_of_all(input_radii, is_star), fold_)),
        input_radii_(std::move(input_radii)),
        feeders_(std::move(feeders)),
        output_types_(std::move(output_types)) {}

  // Returns an array for each output, which is None if that was given, then the reduction or None,
  // and then a record for each sampling.
  List<nb::object> run(const Target& target, const std::vector<InputArray>& arrays,
                       const std::vector<std::optional<OutputArray>>& given, const nb::bytes& rule,
                       const nb::bytes& packed_edges, std::int64_t steps, std::int64_t first_step,
                       const std::optional<Integers>& box,
                       const std::vector<std::tuple<Points, InputArray, int>>& inject,
                       const std::vector<std::tuple<Points, int>>& sample) const {
    std::vector<Edge> edges(arrays.size() + 1);  // The last is the domain's.
    detail::require(packed_edges.size() == edges.size() * sizeof(Edge), "bad boundary conditions");
    std::memcpy(static_cast<void*>(edges.data()), packed_edges.data(), packed_edges.size());
    const Bytes numbers = as_struct(rule);
    std::vector<Result> results(output_types_.size());
    without_gil([&] {
      detail::require_steps(steps, first_step);
      std::vector<detail::StencilInput> inputs;
      for (std::size_t k = 0; k < arrays.size(); ++k) {
        const AnyView view = any_view(target, "an input", arrays[k]);
        const int bytes = size_of(view.type());
        const std::vector<int>& radii = input_radii_.at(k);
        const detail::Reach reach{radii.at(0), radii.at(1), radii.at(2), code_.reach.is_star};
        inputs.push_back({{untyped_of(view), reach.widest() == 0, feeders_.at(k)},
                          view.type(),
                          {&edges[k].outside, bytes, bytes},
                          edges[k].boundary,
                          reach});
      }
      const Integers shape = shape_of(arrays.at(0));
      const Index<3> lifted = inputs[0].field.memory.shape;
      const Box<3> updated = box ? lifted_box(*box) : Box<3>{{}, lifted};
      std::vector<detail::StencilOutput> outputs;
      for (std::size_t j = 0; j < results.size(); ++j) {
        const auto type = static_cast<NumberType>(output_types_[j]);
        if (!given.at(j)) results[j] = Result(target.device, dtype_of(type), shape);
        outputs.push_back(
            {untyped_of(given[j] ? any_view(target, "out", InputArray(*given[j]))
                                 : AnyView(target.device, type, results[j].data, shape)),
             type});
        if (!given[j] && (box || steps == 0)) start_from_input(inputs, j, outputs[j].memory);
      }
      void* total = results.emplace_back(total_for(target, fold_name_)).data;

      std::vector<Injection> injections;
      for (const auto& [points, amplitudes, output] : inject) {
        in_precision(holds<double>(amplitudes),
                     [&, at = points, &values = amplitudes, j = output]<class T>(T /*type*/) {
                       injections.emplace_back(at, view_of<T, 2>(target, "amplitudes", values), j);
                     });
      }
      std::vector<Sampling> samplings;
      for (const auto& [points, output] : sample) {
        const bool is_double = outputs.at(output).type == NumberType::float64;
        in_precision(is_double, [&, at = points, j = output]<class T>(T /*type*/) {
          auto record = Array<T, 2>::uninitialized(target.device, {steps, at.size()});
          samplings.emplace_back(at, record, j);
          results.emplace_back(std::move(record));
        });
      }

      const detail::NoReduction none{};
      detail::run_call({code_,
                        static_cast<int>(shape.size()),
                        numbers,
                        fold_ ? fold_->fold : Bytes::of(none),
                        fold_ ? fold_->identity : Bytes::of(none),
                        inputs,
                        outputs,
                        {lifted, updated, edges.back().boundary},
                        steps,
                        first_step,
                        injections,
                        samplings,
                        total,
                        signal_checker()});
    });
    return to_list(target, results);
  }

 private:
  // Sets the cells of a new output that no step writes, to those of the input that evolves into it
  // or else to zero.
  static void start_from_input(const std::vector<detail::StencilInput>& inputs, std::size_t output,
                               const Untyped& memory) {
    const Box<3> all{{}, memory.shape};
    for (const detail::StencilInput& input : inputs) {
      if (std::cmp_equal(input.field.feeder, output) && input.field.memory.shape == memory.shape)
        return detail::copy_cells(input.field.memory, memory, all);
    }
    const detail::Buffer zero(memory.device, memory.cell_bytes);
    zero.set_zero();
    detail::copy_cells({memory.device, zero.data(), memory.shape, {}, memory.cell_bytes}, memory,
                       all);
  }

  FoldName fold_name_;
  std::optional<jit::NamedFold> fold_;
  detail::StencilCode code_;
  std::vector<std::vector<int>> input_radii_;
  std::vector<int> feeders_;
  std::vector<int> output_types_;
};

struct SparseStencil {
  jit::SparseStencil code;
  std::vector<bool> is_pointwise;
  std::vector<int> feeders;
  FoldName fold_name;
};

// Returns the reduction, or None.
nb::object run_sparse(const SparseStencil& stencil, const Target& target,
                      const detail::sparse::Grid* grid,
                      const std::vector<const detail::sparse::Field*>& fields,
                      const std::vector<const detail::sparse::Field*>& outputs,
                      const nb::bytes& rule, std::int64_t steps, std::int64_t first_step,
                      const std::optional<Integers>& box) {
  const Bytes numbers = as_struct(rule);
  return compute_array(target, [&] {
    std::vector<detail::sparse::StencilInput> inputs;
    inputs.reserve(fields.size());
    for (std::size_t k = 0; k < fields.size(); ++k) {
      inputs.push_back({fields[k] != nullptr ? &fields[k]->grid() : grid, fields[k],
                        stencil.is_pointwise.at(k), stencil.feeders.at(k)});
    }
    Result total = total_for(target, stencil.fold_name);
    stencil.code.run({*grid, inputs, outputs, numbers,
                      box ? std::optional(lifted_box(*box)) : std::nullopt, steps, first_step,
                      total.data, signal_checker()});
    return total;
  });
}

// A bin's value is a struct. Returns an array for each of its `members`, which have a NumberType
// and an offset.
List<nb::object> run_bins(const jit::ReduceByBin& code, const Target& target,
                          const std::vector<InputArray>& arrays, int rank, const nb::bytes& rule,
                          const nb::bytes& identity,
                          const std::vector<std::tuple<int, int>>& members, std::int64_t bins) {
  const Bytes numbers = as_struct(rule);
  const Bytes first = as_struct(identity);
  std::vector<Result> results;
  without_gil([&] {
    std::vector<Untyped> inputs;
    inputs.reserve(arrays.size());
    for (const InputArray& array : arrays)
      inputs.push_back(untyped_of(any_view(target, "an input", array)));
    const auto values =
        std::make_shared<detail::Buffer>(code.run(inputs, rank, numbers, first, bins));
    for (const auto& [number, offset] : members) {
      const auto type = static_cast<NumberType>(number);
      if (members.size() == 1) {
        Result& whole = results.emplace_back(target.device, dtype_of(type), Integers{0});
        whole.shape[0] = bins;
        whole.data = values->data();
        whole.owner = values;
        continue;
      }
      const Result& member = results.emplace_back(target.device, dtype_of(type), Integers{bins});
      detail::copy_elements(
          {target.device,
           static_cast<std::byte*>(values->data()) + offset,
           {0, 0, 0, first.size},
           false},
          {target.device, static_cast<std::byte*>(member.data), {0, 0, 0, size_of(type)}, false},
          {1, 1, 1, bins}, size_of(type));
    }
  });
  return to_list(target, results);
}

Points make_points(const Target& target, const Integers& shape, const InputArray& positions) {
  const auto rows = view_of<double, 2>({}, "positions", positions);
  if (shape.size() == 1) return {target.device, index_of<1>("shape", shape), rows};
  if (shape.size() == 2) return {target.device, index_of<2>("shape", shape), rows};
  return {target.device, index_of<3>("shape", shape), rows};
}

}  // namespace

void bind_rules(nb::module_& module) {
  module.attr("cuda_major") = TILEWORK_CUDA_MAJOR;
  module.def(
      "capability", [](const Target& target) { return jit::capability(target.device); },
      "target"_a);
  nb::class_<jit::Unit>(module, "Unit")
      .def(nb::new_([](const Target& target, const nb::bytes& code,
                       const std::vector<std::string>& entries) {
             return jit::Unit(target.device, {code.c_str(), code.size()}, entries);
           }),
           "target"_a, "code"_a, "entries"_a);
  nb::class_<Points>(module, "Points")
      .def(nb::new_(&make_points), "target"_a, "shape"_a, "positions"_a);
  nb::class_<Stencil>(module, "Stencil")
      .def(nb::init<const std::vector<jit::Unit>&, bool, std::vector<std::vector<int>>,
                    std::vector<int>, std::vector<int>, FoldName>(),
           "units"_a, "is_star"_a, "input_radii"_a, "feeders"_a, "output_types"_a, "fold"_a.none())
      .def("run", &Stencil::run, "target"_a, "arrays"_a, "out"_a.noconvert(), "rule"_a, "edges"_a,
           "steps"_a, "first_step"_a, "box"_a.none(), "inject"_a, "sample"_a);
  nb::class_<SparseStencil>(module, "SparseStencil")
      .def(nb::new_([](const jit::Unit& unit, const std::vector<bool>& is_pointwise,
                       const std::vector<int>& feeders, const FoldName& fold) {
             return SparseStencil{{unit, fold_of(fold)}, is_pointwise, feeders, fold};
           }),
           "unit"_a, "is_pointwise"_a, "feeders"_a, "fold"_a.none())
      .def("run", run_sparse, "target"_a, "grid"_a, "fields"_a.none(), "out"_a, "rule"_a, "steps"_a,
           "first_step"_a, "box"_a.none());
  nb::class_<jit::ReduceByBin>(module, "ReduceByBin")
      .def(nb::init<const jit::Unit&>(), "unit"_a)
      .def("run", run_bins, "target"_a, "arrays"_a, "rank"_a, "rule"_a, "identity"_a, "members"_a,
           "bins"_a);
}

}  // namespace tilework::python

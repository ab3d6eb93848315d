#include <nanobind/stl/pair.h>
#include <nanobind/stl/tuple.h>
#include <nanobind/stl/variant.h>

#include "arrays.hpp"
#include "masks.hpp"
#include "tilework/porous.hpp"

namespace tilework::python {
namespace {

// A field of a sparse grid, an array of float32 or float64, or one number.
using Given = std::variant<const detail::sparse::Field*, InputArray, double>;

// The kind of each face, in the order of FaceCondition::Kind, and its value.
using FaceList = std::vector<std::pair<int, double>>;

CellValues values_of(const Target& target, const char* name, const Given& given) {
  if (const auto* number = std::get_if<double>(&given)) return *number;
  CellValues values;
  if (const auto* array = std::get_if<InputArray>(&given)) {
    const AnyView view = any_view(target, name, *array);
    if (!detail::is_floating(view.type())) wrong_type(name, *array, "float32 or float64");
    values.dense = untyped_of(view);
    values.rank = static_cast<int>(array->ndim());
    values.is_double = holds<double>(*array);
  } else {
    values.sparse = std::get<const detail::sparse::Field*>(given);
    values.rank = values.sparse->grid().layout().rank;
    values.is_double = values.sparse->type().bytes == sizeof(double);
  }
  return values;
}

template <int N>
DiffusionSolver make_solver(const Target& target, const SparseGrid<N>* grid, const Integers& begin,
                            const Integers& end, const Given& conductivity, const Given& absorption,
                            const std::vector<double>& spacing, const FaceList& faces) {
  DiffusionProblem<N> problem{values_of(target, "conductivity", conductivity),
                              values_of(target, "absorption", absorption)};
  problem.spacing.emplace();
  for (int axis = 0; axis < N; ++axis) problem.spacing->at(axis) = spacing.at(axis);
  for (int face = 0; face < 2 * N; ++face) {
    problem.faces.at(face) = {static_cast<FaceCondition::Kind>(faces.at(face).first),
                              faces.at(face).second};
  }
  const Box<N> domain{index_of<N>("the box", begin), index_of<N>("the box", end)};
  if (grid != nullptr) return {*grid, domain, problem};
  return {target.device, domain.end, problem};
}

template <int N>
void bind_constructor(nb::module_& module, const char* name) {
  module.def(name, make_solver<N>, "target"_a, "grid"_a.none(), "begin"_a, "end"_a,
             "conductivity"_a, "absorption"_a, "spacing"_a, "faces"_a, ReleaseGil());
}

// Returns a new array of float32 or float64, which is a copy of `start` if that is given.
nb::object real_array(const Target& target, const Integers& shape, bool is_double,
                      const std::optional<InputArray>& start) {
  return compute_array(target, [&] {
    return in_precision(is_double, [&]<class T>(T /*type*/) {
      Result result(target.device, nb::dtype<T>(), shape);
      if (!start) return result;
      detail::require(shape_of(*start) == shape, "guess has shape ",
                      detail::format_shape(shape_of(*start)), "; expected ",
                      detail::format_shape(shape));
      convert(any_view(target, "guess", *start), static_cast<T*>(result.data));
      return result;
    });
  });
}

// Returns the porosity, diffusivity, tortuosity and number of iterations. With `has_fields` there
// follows one array of the concentration and the flux's three components.
Tuple<double, double, double, std::int64_t, nb::any> solve_tortuosity(
    const Target& target, const InputArray& mask, const std::optional<InputArray>& diffusivities,
    int axis, double tolerance, const std::vector<double>& spacing, bool has_fields) {
  Result fields;
  const TortuosityResult result = without_gil([&] {
    SparseGrid<3> grid(target.device);
    insert_mask(target, grid, mask, {0, 0, 0});
    const Box<3> scan{{}, index_of<3>("mask", shape_of(mask))};
    TortuosityResult solved =
        tortuosity(grid, diffusivities ? values_of(target, "phases", *diffusivities) : 1.0, scan,
                   {.axis = axis,
                    .tolerance = tolerance,
                    .spacing = {spacing.at(0), spacing.at(1), spacing.at(2)},
                    .finds_flux = has_fields},
                   signal_checker());
    if (!has_fields) return solved;
    auto dense =
        Array<double, 4>::uninitialized(target.device, {4, scan.end[0], scan.end[1], scan.end[2]});
    for (int k = 0; k < 4; ++k)
      copy((k == 0 ? solved.concentration : solved.flux[k - 1]).to_dense(scan),
           dense.view().slice(0, k));
    fields = std::move(dense);
    return solved;
  });
  return nb::make_tuple(result.porosity, result.diffusivity, result.tortuosity, result.iterations,
                        to_python(target, std::move(fields)));
}

}  // namespace

void bind_diffusion(nb::module_& module) {
  nb::class_<DiffusionSolver>(module, "DiffusionSolver")
      .def(
          "solve",
          [](DiffusionSolver& solver, const Target& target, const Given& source,
             const Given& solution, double tolerance, std::int64_t max_iterations, bool has_guess) {
            const SolveReport report = solver.solve(
                values_of(target, "source", source), CellTarget(values_of(target, "out", solution)),
                {tolerance, max_iterations, has_guess, signal_checker()});
            return std::pair(report.iterations, report.residual);
          },
          "target"_a, "source"_a, "solution"_a, "tolerance"_a, "max_iterations"_a, "has_guess"_a,
          ReleaseGil())
      .def(
          "flux",
          [](const DiffusionSolver& solver, const Target& target, int axis, const Given& flux) {
            solver.flux(axis, CellTarget(values_of(target, "out", flux)));
          },
          "target"_a, "axis"_a, "flux"_a, ReleaseGil());
  module.def("real_array", real_array, "target"_a, "shape"_a, "is_double"_a, "start"_a.none());
  bind_constructor<2>(module, "diffusion_solver2");
  bind_constructor<3>(module, "diffusion_solver3");
  module.def("tortuosity", solve_tortuosity, "target"_a, "mask"_a, "diffusivities"_a.none(),
             "axis"_a, "tolerance"_a, "spacing"_a, "has_fields"_a);
}

}  // namespace tilework::python

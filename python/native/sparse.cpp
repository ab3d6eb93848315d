#include "tilework/sparse.hpp"

#include "arrays.hpp"
#include "masks.hpp"

namespace tilework::python {
namespace {

// A half-open box, as its `begin` and `end` corners.
using Corners = std::vector<Integers>;

template <int N>
Box<N> box_of(const Corners& corners) {
  return {index_of<N>("the box", corners.at(0)), index_of<N>("the box", corners.at(1))};
}

template <int N>
std::optional<Box<N>> box_of(const std::optional<Corners>& corners) {
  return corners ? std::optional(box_of<N>(*corners)) : std::nullopt;
}

template <int N>
Integers integers_of(const Index<N>& index) {
  Integers numbers(N);
  for (int axis = 0; axis < N; ++axis) numbers[axis] = index[axis];
  return numbers;
}

// Views an integer array of shape (cells, N) as a list of cells. It makes a copy unless the array
// is contiguous int64.
template <int N>
class CellList {
 public:
  CellList(const Target& target, const InputArray& rows) {
    const AnyView numbers = any_view(target, "coordinates", rows);
    if (rows.size() > 0 && detail::is_floating(numbers.type()))
      wrong_type("coordinates", rows, "integers");
    detail::require(rows.ndim() == 2 && rows.shape(1) == N, "coordinates has shape ",
                    detail::format_shape(numbers.shape()), "; expected rows of ", N);
    const void* data = rows.data();
    if (!holds<std::int64_t>(rows) || rows.stride(1) != 1 || rows.stride(0) != N) {
      copy_ = Array<std::int64_t, 1>::uninitialized(target.device, {numbers.size()});
      convert(numbers, copy_.data());
      data = copy_.data();
    }
    view_ = {target.device, static_cast<const Index<N>*>(data), {rows.shape(0)}};
  }

  const View<const Index<N>, 1>& view() const { return view_; }

 private:
  Array<std::int64_t, 1> copy_;
  View<const Index<N>, 1> view_;
};

// Builds a neighbourhood from a run-time radius, whereas the public star<R> needs a compile-time
// one.
template <int N>
detail::Reach reach_of(const Integers& radius, bool is_star) {
  detail::Reach reach = detail::as_reach<N>(index_of<N>("radius", radius));
  reach.is_star = is_star;
  return reach;
}

// Returns every cell of the grid in the format of pack(), with its values in the chosen fields.
template <int N, class Fields>
nb::bytes packed(const SparseGrid<N>& grid, const Fields& chosen) {
  const Array<std::byte, 1> bytes = without_gil(
      [&] { return to_device(Device::cpu(), pack(grid, {grid.bounds()}, chosen).front()); });
  return nb::bytes(bytes.data(), bytes.size());
}

template <int N, class Fields>
void unpack_bytes(SparseGrid<N>& grid, const nb::bytes& bytes, Fields&& chosen) {
  const View<const std::byte, 1> on_host({}, static_cast<const std::byte*>(bytes.data()),
                                         {bytes.size()});
  without_gil([&] { unpack(grid, to_device(grid.device(), on_host), {}, chosen); });
}

template <class T, int N>
void bind_field(nb::module_& module, const char* name) {
  using Field = SparseField<T, N>;
  using Grid = SparseGrid<N>;
  nb::class_<Field>(module, name)
      .def(nb::init<const Grid&, T>(), "grid"_a, "background"_a, ReleaseGil())
      .def("clone", &Field::clone, ReleaseGil())
      .def(
          "state", [](const Field& field) { return sparse_ref(field).field; },
          nb::rv_policy::reference_internal)
      .def(
          "pack", [](const Field& field, const Grid& grid) { return packed(grid, field); },
          "grid"_a)
      .def(
          "unpack",
          [](Field& field, Grid& grid, const nb::bytes& bytes) {
            unpack_bytes(grid, bytes, field);
          },
          "grid"_a, "packed"_a)
      .def(
          "values",
          [](const Field& field, const Target& target, int which,
             const std::optional<Corners>& box) {
            return compute_array(
                target, [&] { return field.values(static_cast<Cells>(which), box_of<N>(box)); });
          },
          "target"_a, "which"_a, "box"_a.none())
      .def(
          "at",
          [](const Field& field, const Target& target, const InputArray& cells) {
            return compute_array(target,
                                 [&] { return field.at(CellList<N>(target, cells).view()); });
          },
          "target"_a, "coordinates"_a)
      .def(
          "to_dense",
          [](const Field& field, const Target& target, const Corners& box) {
            return compute_array(target, [&] { return field.to_dense(box_of<N>(box)); });
          },
          "target"_a, "box"_a)
      .def(
          "assign",
          [](Field& field, const Target& target, const InputArray& dense, const Integers& origin) {
            field.assign(Reals<T, N>(target, "array", dense).view(), index_of<N>("origin", origin));
          },
          "target"_a, "array"_a, "origin"_a, ReleaseGil())
      .def(
          "insert",
          [](Field& field, const Target& target, const InputArray& rows, const InputArray& given,
             Grid& grid, const std::string& combine) {
            const CellList<N> cells(target, rows);
            const Reals<T, 1> values(target, "values", given);
            if (combine == "sum") return insert_sums(grid, cells.view(), field, values.view());
            if (combine == "keep") return insert(grid, cells.view(), field, values.view(), keep);
            insert(grid, cells.view(), field, values.view(), replace);
          },
          "target"_a, "coordinates"_a, "values"_a, "grid"_a, "combine"_a, ReleaseGil())
      .def(
          "correlate",
          [](const Field& field, const Grid& grid, Field& out, const InputArray& weights,
             std::int64_t steps, const std::optional<Corners>& box) {
            correlate(grid, field, out, view_of<double, N>({}, "weights", weights),
                      {.steps = steps, .box = box_of<N>(box)}, signal_checker());
          },
          "grid"_a, "out"_a, "weights"_a, "steps"_a, "box"_a.none(), ReleaseGil());
}

template <int N>
void bind_grid(nb::module_& module, const char* name) {
  using Grid = SparseGrid<N>;
  nb::class_<Grid>(module, name)
      .def(nb::new_([](const Target& target) { return Grid(target.device); }), "target"_a)
      .def(
          "clone", [](const Grid& grid) { return grid.clone(); }, ReleaseGil())
      .def(
          "insert",
          [](Grid& grid, const Target& target, const InputArray& cells) {
            grid.insert(CellList<N>(target, cells).view());
          },
          "target"_a, "coordinates"_a, ReleaseGil())
      .def(
          "insert_box", [](Grid& grid, const Corners& box) { grid.insert(box_of<N>(box)); },
          "box"_a, ReleaseGil())
      .def(
          "insert_mask",
          [](Grid& grid, const Target& target, const InputArray& mask, const Integers& origin) {
            insert_mask(target, grid, mask, origin);
          },
          "target"_a, "mask"_a, "origin"_a, ReleaseGil())
      .def("pack", [](const Grid& grid) { return packed(grid, fields()); })
      .def(
          "unpack", [](Grid& grid, const nb::bytes& bytes) { unpack_bytes(grid, bytes, fields()); },
          "packed"_a)
      .def("merge", &Grid::merge, "other"_a, ReleaseGil())
      .def(
          "remove",
          [](Grid& grid, const std::vector<Corners>& given) {
            std::vector<Box<N>> boxes(given.size());
            for (std::size_t k = 0; k < given.size(); ++k) boxes[k] = box_of<N>(given[k]);
            grid.remove(boxes);
          },
          "boxes"_a, ReleaseGil())
      .def(
          "dilate",
          [](Grid& grid, const Integers& radius, bool is_star) {
            detail::sparse::dilate(state_of(grid), reach_of<N>(radius, is_star));
          },
          "radius"_a, "is_star"_a, ReleaseGil())
      .def(
          "erode",
          [](Grid& grid, const Integers& radius, bool is_star) {
            detail::sparse::erode(state_of(grid), reach_of<N>(radius, is_star));
          },
          "radius"_a, "is_star"_a, ReleaseGil())
      .def(
          "tag_boundaries",
          [](Grid& grid, const Integers& radius, bool is_star) {
            detail::sparse::tag_boundaries(state_of(grid), reach_of<N>(radius, is_star), nullptr);
          },
          "radius"_a, "is_star"_a, ReleaseGil())
      .def("clear_tags", &Grid::clear_tags, ReleaseGil())
      .def(
          "level",
          [](const Grid& grid, const Integers& given, bool is_finer) {
            const Index<N> offset = index_of<N>("offset", given);
            return is_finer ? grid.refined(offset) : grid.coarsened(offset);
          },
          "offset"_a, "is_finer"_a, ReleaseGil())
      .def(
          "count",
          [](const Grid& grid, int which, const std::optional<Corners>& box) {
            return grid.count(static_cast<Cells>(which), box_of<N>(box));
          },
          "which"_a, "box"_a.none(), ReleaseGil())
      .def(
          "coordinates",
          [](const Grid& grid, const Target& target, int which, const std::optional<Corners>& box) {
            return compute_array(target, [&] {
              return grid.coordinates(static_cast<Cells>(which), box_of<N>(box));
            });
          },
          "target"_a, "which"_a, "box"_a.none())
      .def(
          "contains",
          [](const Grid& grid, const Target& target, const InputArray& cells, int which) {
            return compute_array(target, [&] {
              return grid.contains(CellList<N>(target, cells).view(), static_cast<Cells>(which));
            });
          },
          "target"_a, "coordinates"_a, "which"_a)
      .def(
          "to_dense",
          [](const Grid& grid, const Target& target, const Corners& box, int which) {
            return compute_array(
                target, [&] { return grid.to_dense(box_of<N>(box), static_cast<Cells>(which)); });
          },
          "target"_a, "box"_a, "which"_a)
      .def(
          "bounds",
          [](const Grid& grid) {
            const Box<N> box = grid.bounds();
            return Corners{integers_of(box.begin), integers_of(box.end)};
          },
          ReleaseGil())
      .def(
          "state", [](const Grid& grid) { return &state_of(grid); },
          nb::rv_policy::reference_internal)
      .def("block_count", &Grid::block_count);
}

}  // namespace

void bind_sparse(nb::module_& module) {
  // Rules take a grid and its fields without their types.
  const nb::class_<detail::sparse::Grid> grid_state(module, "GridState");
  const nb::class_<detail::sparse::Field> field_state(module, "FieldState");
  bind_grid<2>(module, "Grid2");
  bind_grid<3>(module, "Grid3");
  bind_field<float, 2>(module, "Field2float32");
  bind_field<float, 3>(module, "Field3float32");
  bind_field<double, 2>(module, "Field2float64");
  bind_field<double, 3>(module, "Field3float64");
}

}  // namespace tilework::python

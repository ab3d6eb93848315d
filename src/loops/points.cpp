// Interpolation between points and cells is a sparse matrix. It is stored by point for sampling and
// by cell for injection, so that neither needs atomics and both are reproducible.

#include "loops/points.hpp"

#include <algorithm>
#include <cmath>
#include <tuple>
#include <vector>

#include "tilework/loops.hpp"

namespace tilework {
namespace detail {

struct PointWeight {
  Index<3> cell;
  std::int64_t point;
  double weight;
};

/// Weights in groups. Group `k` is from `starts(k)` up to `starts(k + 1)`.
struct WeightGroups {
  Array<PointWeight, 1> weights;
  Array<std::int64_t, 1> starts;
};

struct PointTables {
  Device device;
  int rank;
  Index<3> shape;
  Box<3> extent;  // It holds every cell that has a weight.
  WeightGroups by_point;
  WeightGroups by_cell;
};

namespace {

template <class Same>
WeightGroups grouped(const Device& device, const std::vector<PointWeight>& weights,
                     const Same& same) {
  std::vector<std::int64_t> starts{0};
  for (std::int64_t k = 1; k <= std::ssize(weights); ++k) {
    if (k == std::ssize(weights) || !same(weights[k - 1], weights[k])) starts.push_back(k);
  }
  return {to_device(device, weights), to_device(device, starts)};
}

template <class T, bool Injects>
struct Interpolate {
  const PointWeight* weights;
  const std::int64_t* starts;
  Strided<T> field;
  T* values;
  std::int64_t stride;

  TW_FN void operator()(std::int64_t group) const {
    double sum = 0;
    for (std::int64_t k = starts[group]; k < starts[group + 1]; ++k) {
      const PointWeight& term = weights[k];
      sum += term.weight * (Injects ? values[term.point * stride] : *field.at(term.cell));
    }
    if constexpr (Injects) {
      *field.at(weights[starts[group]].cell) += static_cast<T>(sum);
    } else {
      values[group * stride] = static_cast<T>(sum);
    }
  }
};

template <bool Injects>
void interpolate(const PointSeries& series, std::int64_t step, const Untyped& field) {
  const PointTables& tables = series.points.tables();
  const WeightGroups& groups = Injects ? tables.by_cell : tables.by_point;
  const auto run = [&]<class T>(T /*type*/) {
    T* values = static_cast<T*>(const_cast<void*>(series.values.data));
    for_each(
        field.device, groups.starts.size() - 1,
        Interpolate<T, Injects>{groups.weights.data(),
                                groups.starts.data(),
                                {static_cast<T*>(const_cast<void*>(field.data)), field.strides},
                                values + step * series.values.strides[1],
                                series.values.strides[2]});
  };
  series.type == NumberType::float32 ? run(float{}) : run(double{});
}

void check_series(const StencilCall& call, const PointSeries& series, const char* name) {
  require(0 <= series.output && series.output < std::ssize(call.outputs), name, " is for output ",
          series.output, "; expected one of the ", call.outputs.size(), " outputs");
  const auto& [field, type] = call.outputs[series.output];
  require(type && is_floating(*type) && type == series.type, name, " holds ", series.type,
          "; expected the type of output ", series.output, ", which must be float32 or float64");
  const Index<2> wanted(call.steps, series.points.size());
  require(lower<2>(series.values.shape) == wanted, name, " has shape ",
          lower<2>(series.values.shape), "; expected ", wanted, ", the steps by the points");
  const PointTables& tables = series.points.tables();
  require(tables.rank == call.rank && tables.shape == field.shape, "the points of ", name,
          " are for a grid of another shape");
  if (Box<2>{{}, wanted}.empty()) return;
  require(series.values.device.compatible_with(field.device) &&
              tables.device.compatible_with(field.device),
          name, " or its points are on another device; expected them on ", field.device);
  require(overlap(tables.extent, call.domain.updated) == tables.extent, "a point of ", name,
          " is outside the box of updated cells");
  for (const StencilOutput& output : call.outputs) {
    require(!overlaps(series.values, output.memory), name,
            " overlaps an output; expected separate memory");
  }
}

}  // namespace

void check_points(const StencilCall& call) {
  for (const Injection& injection : call.inject) check_series(call, injection, "an injection");
  for (const Sampling& sampling : call.sample) {
    check_series(call, sampling, "a record");
    require_distinct_cells("a record", sampling.values);
    for (const StencilInput& input : call.inputs) {
      require(!overlaps(sampling.values, input.field.memory),
              "a record overlaps an input; expected separate memory");
    }
  }
}

void inject_and_sample(const StencilCall& call, std::int64_t step,
                       std::span<const Untyped> targets) {
  for (const Injection& each : call.inject) interpolate<true>(each, step, targets[each.output]);
  for (const Sampling& each : call.sample) interpolate<false>(each, step, targets[each.output]);
}

}  // namespace detail

Points::Points(const Device& device, int rank, const Index<3>& shape,
               const View<const double, 2>& positions) {
  using namespace detail;
  require_argument("positions", positions, Device::cpu(), {positions.shape(0), rank});
  std::vector<PointWeight> weights;
  Box<3> extent{shape, {}};
  for (std::int64_t point = 0; point < positions.shape(0); ++point) {
    double at[3] = {};
    Box<3> around{{}, {1, 1, 1}};
    for (int axis = 3 - rank; axis < 3; ++axis) {
      at[axis] = positions(point, axis - 3 + rank);
      require(0 <= at[axis] && at[axis] <= static_cast<double>(shape[axis] - 1), "point ", point,
              " is at ", at[axis], " on axis ", axis - 3 + rank, "; expected 0 to ",
              shape[axis] - 1, ", in cells");
      around.begin[axis] = static_cast<std::int64_t>(at[axis]);
      around.end[axis] = static_cast<std::int64_t>(std::ceil(at[axis])) + 1;
    }
    for (int axis = 0; axis < 3; ++axis) {
      extent.begin[axis] = min(extent.begin[axis], around.begin[axis]);
      extent.end[axis] = max(extent.end[axis], around.end[axis]);
    }
    for (std::int64_t k = 0; k < around.size(); ++k) {
      PointWeight term{index_at(around, k), point, 1};
      for (int axis = 0; axis < 3; ++axis)
        term.weight *= 1 - std::abs(at[axis] - static_cast<double>(term.cell[axis]));
      weights.push_back(term);
    }
  }
  WeightGroups by_point =
      grouped(device, weights, [](const auto& a, const auto& b) { return a.point == b.point; });
  const auto order = [](const PointWeight& term) {
    return std::tuple(term.cell[0], term.cell[1], term.cell[2], term.point);
  };
  std::sort(weights.begin(), weights.end(),
            [&](const auto& a, const auto& b) { return order(a) < order(b); });
  WeightGroups by_cell =
      grouped(device, weights, [](const auto& a, const auto& b) { return a.cell == b.cell; });
  tables_ = std::make_shared<PointTables>(
      PointTables{device, rank, shape, extent, std::move(by_point), std::move(by_cell)});
}

std::int64_t Points::size() const { return tables_->by_point.starts.size() - 1; }

}  // namespace tilework

// Compares for_each, tiled_for and correlate with a copy, and reduce with CUB.

#include <vector>

#include "cub_sum.hpp"
#include "fields.hpp"
#include "rules.hpp"

namespace tilework::bench {
namespace {

template <class T, int N>
struct Double {
  View<const T, N> in;
  View<T, N> out;
  TW_FN void operator()(const Index<N>& i) const { out(i) = 2 * in(i); }
};

struct Twice {
  TW_FN float operator()(float value) const { return 2 * value; }
};

template <class T>
struct IsNotDoubled {
  const T* in;
  const T* out;
  TW_FN int operator()(std::int64_t i) const { return out[i] == 2 * in[i] ? 0 : 1; }
};

template <class T, int N, class Call>
void add_doubling(const std::string& name, const Device& device, const Index<N>& shape,
                  const Call& call) {
  add_copy<T>(name, device, shape);
  add_case(name, device, "tilework", [=](benchmark::State& state) {
    const auto in = random_field<T>(device, shape);
    Array<T, N> out(device, shape);
    call(in, out);
    const int wrong = reduce(device, in.size(), IsNotDoubled<T>{in.data(), out.data()}, sum<int>);
    detail::require(wrong == 0, wrong, " cells are wrong");
    time_calls(state, device, [&] { call(in, out); });
  });
}

template <class T, int N>
void add_for_each(const std::string& name, const Device& device, const Index<N>& shape) {
  add_doubling<T>("for_each/" + name, device, shape, [=](const Array<T, N>& in, Array<T, N>& out) {
    for_each(device, shape, Double<T, N>{in, out});
  });
}

template <int N>
struct Read {
  View<const float, N> values;
  TW_FN float operator()(const Index<N>& i) const { return values(i); }
};

// Registers a reduction. `call(values, totals)` must write `count` partial sums that add up to the
// sum of all the values.
template <int N, class Call>
void add_sum(const std::string& name, const Device& device, const std::string& contender,
             const Index<N>& shape, std::int64_t count, const Call& call) {
  add_case("reduce/" + name, device, contender, [=](benchmark::State& state) {
    const auto values = random_field<float>(device, shape);
    Array<float, 1> totals(device, {count});
    call(values, totals);
    const double total = reduce(device, count, Read<1>{totals}, sum<double>);
    const double exact = reduce(device, values.size(),
                                Read<1>{{device, values.data(), {values.size()}}}, sum<double>);
    const double mean = exact / static_cast<double>(values.size());
    detail::require(std::abs(total / exact - 1) < 1e-5 && std::abs(mean - 0.5) < 1e-3,
                    "the sum is ", total);
    time_calls(state, device, [&] { call(values, totals); });
  });
}

template <int N>
void add_sum_baseline(const std::string& name, const Device& device, const Index<N>& shape) {
  if (device.is_cpu()) return add_copy<float>("reduce/" + name, device, shape);
#if TILEWORK_CUDA
  add_sum(name, device, "cub", shape, 1,
          [=](const Array<float, N>& values, Array<float, 1>& total) {
            cub_sum({device, values.data(), {values.size()}}, total);
          });
#endif
}

template <int N>
void add_reduce(const std::string& name, const Device& device) {
  const Index<N> shape = shape_for<N>(device);
  add_sum_baseline(name, device, shape);
  add_sum(name, device, "tilework", shape, 1,
          [=](const Array<float, N>& values, Array<float, 1>& total) {
            reduce(device, shape, Read<N>{values}, sum<float>, total);
          });
}

void add_reduce_axis(const std::string& name, const Device& device, int axis) {
  const Index<2> shape = shape_for<2>(device);
  add_sum_baseline(name, device, shape);
  add_sum(name, device, "tilework", shape, shape[1 - axis],
          [=](const Array<float, 2>& values, Array<float, 1>& totals) {
            reduce_axis(device, shape, axis, Read<2>{values}, sum<float>, totals);
          });
}

// Registers a sweep that does not use `stencil`. `call(in, out, rule, weights)` applies the rule
// once.
template <int N, class Rule, class Call>
void add_sweep(const std::string& name, const Device& device, const Call& call,
               const std::vector<double>& listed = {}) {
  const Index<N> shape = shape_for<N>(device);
  add_copy<float>(name, device, shape);
  add_case(name, device, "tilework", [=](benchmark::State& state) {
    const Rule rule = weighted<Rule>();
    const auto weights = to_device(device, listed);
    const auto in = random_field<float>(device, shape);
    Array<float, N> out(device, shape);
    Array<float, N> expected(device, shape);
    naive_sweep(in, expected, rule);
    call(in, out, rule, weights.data());
    require_close(out, expected);
    time_calls(state, device, [&] { call(in, out, rule, weights.data()); });
  });
}

template <int N, class Rule>
struct Apply {
  View<float, N> out;
  Rule rule;
  TW_FN void operator()(Window<float, N> u, const Index<N>& i) const { out(i) = rule(u); }
};

template <int N>
void add_tiled_for(const std::string& name, const Device& device) {
  using Rule = Star<float, N, 1>;
  add_sweep<N, Rule>("tiled_for/" + name, device,
                     [](const auto& in, auto& out, const Rule& rule, const double*) {
                       tiled_for(in, star<1>, Apply<N, Rule>{out, rule});
                     });
}

template <int N, class Rule>
void add_correlate(const std::string& name, const Device& device, const std::vector<double>& cube) {
  const auto call = [=](const auto& in, auto& out, const Rule&, const double* weights) {
    constexpr int kSide = 2 * Rule::kRadius + 1;
    correlate(in, out, {device, weights, detail::lower<N>({kSide, kSide, kSide})},
              {.boundary = constant});
  };
  add_sweep<N, Rule>("correlate/" + name, device, call, cube);
}

template <int N, int R>
void add_correlate_box(const std::string& name, const Device& device) {
  const auto rule = weighted<Cube<float, N, R>>();
  add_correlate<N, Cube<float, N, R>>(name, device,
                                      {std::begin(rule.weights), std::end(rule.weights)});
}

// The star is given as a cube of weights, which are zero off its axes.
template <int R>
void add_correlate_star(const std::string& name, const Device& device) {
  constexpr int kSide = 2 * R + 1;
  constexpr int kCentre = kSide * kSide * kSide / 2;
  const auto rule = weighted<Star<float, 3, R>>();
  std::vector<double> cube(2 * kCentre + 1);
  const float* next = rule.weights;
  cube[kCentre] = *next++;
  for (int d = 1; d <= R; ++d) {
    for (const int stride : {kSide * kSide, kSide, 1}) {
      cube[kCentre - d * stride] = *next++;
      cube[kCentre + d * stride] = *next++;
    }
  }
  add_correlate<3, Star<float, 3, R>>(name, device, cube);
}

}  // namespace

void add_loop_cases(const Device& device) {
  const std::int64_t side = side_for(device, 2, false);
  add_for_each<float>("1d", device, shape_for<1>(device));
  add_for_each<double>("1d-double", device, shape_for<1>(device));
  add_for_each<float>("3d", device, shape_for<3>(device));
  add_for_each<float>("3d-short", device, Index{side, side / 3, 3});
  add_doubling<float>(
      "stencil/1d-pointwise", device, shape_for<1>(device),
      [](const auto& in, auto& out) { stencil(pointwise(in), out, star<0>, Twice{}); });
  add_reduce<1>("1d", device);
  add_reduce<3>("3d", device);
  add_reduce_axis("columns", device, 0);
  add_reduce_axis("rows", device, 1);
  add_tiled_for<2>("2d-star1", device);
  add_tiled_for<3>("3d-star1", device);
  add_correlate_box<2, 1>("2d-box1", device);
  add_correlate_box<2, 4>("2d-box4", device);
  add_correlate_box<3, 1>("3d-box1", device);
  add_correlate_star<1>("3d-star1", device);
  add_correlate_star<4>("3d-star4", device);
}

}  // namespace tilework::bench

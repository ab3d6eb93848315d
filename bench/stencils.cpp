// Compares `stencil` with a copy, and with a naive kernel that has one thread per cell.

#include <utility>

#include "fields.hpp"
#include "rules.hpp"

namespace tilework::bench {
namespace {

template <class T, int N, class Rule>
void add_rule(const Device& device, const std::string& base,
              std::initializer_list<int> step_counts = {1}) {
  for (const int steps : step_counts) {
    for (const bool is_odd : {false, true}) {
      const std::string name = "stencil/" + base +
                               (steps > 1 ? "-steps" + std::to_string(steps) : "") +
                               (sizeof(T) == 8 ? "-double" : "") + (is_odd ? "-odd" : "");
      const Index<N> shape = shape_for<N>(device, is_odd);
      const Rule rule = weighted<Rule>();
      add_copy<T>(name, device, shape, steps);
      if (steps == 1 && !is_odd) {
        add_case(name, device, "naive", [=](benchmark::State& state) {
          const auto in = random_field<T>(device, shape);
          Array<T, N> out(device, shape);
          time_calls(state, device, [&] { naive_sweep(in, out, rule); });
        });
      }
      add_case(name, device, "tilework", [=](benchmark::State& state) {
        auto in = random_field<T>(device, shape);
        Array<T, N> out(device, shape);
        const auto call = [&] { stencil(in, out, Rule::kShape, rule, {.steps = steps}); };
        call();
        time_calls(state, device, call);
        Array<T, N> next(device, shape);
        for (int step = 0; step < steps; ++step) {
          naive_sweep(in, next, rule);
          std::swap(in, next);
        }
        require_close(out, in);
      });
    }
  }
}

struct Leapfrog {
  Star<float, 3, 4> laplacian;

  TW_FN float operator()(auto now, float before, float speed) const {
    return 2 * now(0, 0, 0) - before + speed * laplacian(now);
  }
};

struct FinishLeapfrog {
  const float* now;
  const float* before;
  const float* speed;
  float* laplacian;

  TW_FN void operator()(std::int64_t i) const {
    laplacian[i] = 2 * now[i] - before[i] + speed[i] * laplacian[i];
  }
};

// The wave equation reads three arrays and writes one, so its bandwidth bound is two copies.
void add_wave(const Device& device) {
  const Index<3> shape = shape_for<3>(device);
  add_copy<float>("stencil/3d-wave", device, shape, 2);
  add_case("stencil/3d-wave", device, "tilework", [=](benchmark::State& state) {
    const Leapfrog rule{weighted<Star<float, 3, 4>>()};
    const auto now = random_field<float>(device, shape, 0);
    auto before = random_field<float>(device, shape, 1);
    const auto speed = random_field<float>(device, shape, 2);
    Array<float, 3> expected(device, shape);
    naive_sweep(now, expected, rule.laplacian);
    for_each(device, now.size(),
             FinishLeapfrog{now.data(), before.data(), speed.data(), expected.data()});
    const auto call = [&] {
      stencil(inputs(now, pointwise(before), fixed(pointwise(speed))), before, star<4>, rule);
    };
    call();
    require_close(before, expected);
    time_calls(state, device, call);
  });
}

// Updates the six stresses of a staggered grid, as `elastic` in peer_rules.py does.
struct Stresses {
  TW_FN static float slope(auto v, int axis, int shift) {
    const auto at = [&](int d) {
      return v(axis == 0 ? d : 0, axis == 1 ? d : 0, axis == 2 ? d : 0);
    };
    return 9.F / 8 * (at(shift) - at(shift - 1)) - (at(shift + 1) - at(shift - 2)) * (1.F / 24);
  }

  TW_FN auto operator()(auto vz, auto vy, auto vx, float zz, float yy, float xx, float zy, float zx,
                        float yx, float modulus) const {
    const float normal[] = {slope(vz, 0, 0), slope(vy, 1, 0), slope(vx, 2, 0)};
    const float trace = normal[0] + normal[1] + normal[2];
    return Values{zz + modulus * (trace + 2 * normal[0]),
                  yy + modulus * (trace + 2 * normal[1]),
                  xx + modulus * (trace + 2 * normal[2]),
                  zy + modulus * (slope(vz, 1, 1) + slope(vy, 0, 1)),
                  zx + modulus * (slope(vz, 2, 1) + slope(vx, 0, 1)),
                  yx + modulus * (slope(vy, 2, 1) + slope(vx, 1, 1))};
  }
};

// Ten arrays are read and six are written, so the bandwidth bound is eight copies.
void add_elastic(const Device& device) {
  const std::int64_t side = device.is_cuda() ? 400 : 160;
  const Index<3> shape{side, side, side};
  add_copy<float>("stencil/3d-elastic", device, shape, 8);
  add_case("stencil/3d-elastic", device, "tilework", [=](benchmark::State& state) {
    std::vector<Array<float, 3>> f;
    f.reserve(10);
    for (int k = 0; k < 10; ++k) f.push_back(random_field<float>(device, shape, k));
    time_calls(state, device, [&] {
      stencil(inputs(f[0], f[1], f[2], pointwise(f[3]), pointwise(f[4]), pointwise(f[5]),
                     pointwise(f[6]), pointwise(f[7]), pointwise(f[8]), pointwise(f[9])),
              outputs(f[3], f[4], f[5], f[6], f[7], f[8]), star<2>, Stresses{});
    });
  });
}

}  // namespace

void add_stencil_cases(const Device& device) {
  add_rule<float, 1, Star<float, 1, 1>>(device, "1d-star1", {1, 16});
  add_rule<float, 2, Star<float, 2, 1>>(device, "2d-star1", {1, 16});
  add_rule<float, 2, Cube<float, 2, 1>>(device, "2d-box1");
  add_rule<float, 2, Cube<float, 2, 4>>(device, "2d-box4");
  add_rule<float, 2, UnrolledSquare<float, 4>>(device, "2d-box4-unrolled");
  add_rule<float, 3, Star<float, 3, 1>>(device, "3d-star1", {1, 16});
  add_rule<float, 3, Cube<float, 3, 1>>(device, "3d-box1");
  add_rule<float, 3, Cube<float, 3, 2>>(device, "3d-box2");
  add_rule<float, 3, Star<float, 3, 4>>(device, "3d-star4");
  add_rule<double, 2, Star<double, 2, 1>>(device, "2d-star1", {1, 16});
  add_rule<double, 2, Cube<double, 2, 4>>(device, "2d-box4");
  add_rule<double, 3, Star<double, 3, 1>>(device, "3d-star1", {1, 16});
  add_rule<double, 3, Cube<double, 3, 1>>(device, "3d-box1");
  add_rule<double, 3, Star<double, 3, 4>>(device, "3d-star4");
  add_wave(device);
  add_elastic(device);
}

}  // namespace tilework::bench

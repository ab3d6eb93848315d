// Compares a stencil on one field with a reference loop, over many shapes, options and layouts.
#pragma once

#include <optional>

#include "loops/plain.hpp"
#include "support/properties.hpp"

namespace tilework::testing {

template <int N>
struct StencilCase {
  Index<N> shape;
  StencilOptions<N> options = {};
  Layout in = Layout::contiguous;
  Layout out = Layout::contiguous;
  bool smallest_device = false;

  friend std::ostream& operator<<(std::ostream& text, const StencilCase& c) {
    text << "; shape " << c.shape << ", " << c.options.steps << " steps, boundaries";
    for (int axis = 0; axis < N; ++axis) {
      const Faces& faces = c.options.boundary[axis];
      text << ' ' << static_cast<int>(faces.low) << '/' << static_cast<int>(faces.high);
    }
    if (c.options.box) text << ", box " << *c.options.box;
    return text << ", layouts " << static_cast<int>(c.in) << ' ' << static_cast<int>(c.out)
                << (c.smallest_device ? ", smallest device" : "");
  }
};

/// Gives each end of each axis that does not wrap a random condition.
template <int N>
Boundaries<N> with_any_faces(Boundaries<N> boundary, bool has_sign = true) {
  const auto any = [&] { return kFaceBoundaries[any_between(0, has_sign ? 5 : 3)]; };
  for (int axis = 0; axis < N; ++axis) {
    if (boundary[axis] != wrap) boundary[axis] = {any(), any()};
  }
  return boundary;
}

/// Generates a random shape of up to about `cells` cells, with random options.
template <int N>
StencilCase<N> any_case(int cells, bool has_sign = true) {
  StencilCase<N> c;
  const int first = any_between(0, N - 1);
  for (int k = 0; k < N; ++k) {
    const int axis = (first + k) % N;
    const int max_size = k == N - 1 ? cells : *rc::gen::element(3, 40, 90, N == 2 ? 600 : 160);
    c.shape[axis] = any_between(1, std::clamp(max_size, 1, std::max(cells, 1)));
    cells /= static_cast<int>(c.shape[axis]);
    c.options.boundary[axis] = *rc::gen::elementOf(kBoundaries);
  }
  if (any_between(0, 2) == 0) c.options.boundary = with_any_faces(c.options.boundary, has_sign);
  c.options.steps = any_between(0, *rc::gen::element(2, 7, 20));
  c.options.first_step = any_between(-5, 5);
  if (any_between(0, 2) == 0) {
    Box<N>& updated = c.options.box.emplace();
    for (int axis = 0; axis < N; ++axis) {
      const auto size = static_cast<int>(c.shape[axis]);
      const int max_inset = std::min(*rc::gen::element(0, 2, size), size / 2);
      updated.begin[axis] = any_between(0, max_inset);
      updated.end[axis] = size - any_between(0, max_inset);
    }
  }
  c.in = *rc::gen::elementOf(kLayouts);
  c.out = any_between(0, 1) == 0 ? c.in : *rc::gen::elementOf(kLayouts);
  c.smallest_device = any_between(0, 2) == 0;
  return c;
}

template <class Rule, int N = Rule::kRank>
::testing::AssertionResult matches_plain_stencil(const Device& device, const StencilCase<N>& c) {
  using T = typename Rule::Cells;
  const auto outside = static_cast<T>(77U);
  const auto start = Plain<T, N>::random(c.shape, 1);
  const Box<N> updated = c.options.box.value_or(start.all());
  const Rule rule{};
  auto now = start;
  for (std::int64_t step = 0; step < c.options.steps; ++step) {
    auto next = now;
    each_index(updated, [&](const Index<N>& index) {
      next[index] = rule(PlainWindow<T, N>{&now, index, c.options.boundary, outside},
                         Cell<N>{index, c.options.first_step + step});
    });
    now = std::move(next);
  }
  auto expected = Plain<T, N>::random(c.shape, 2);
  Placed in(device, start, c.in);
  Placed out(device, expected, c.out);
  each_index(updated, [&](const Index<N>& index) { expected[index] = now[index]; });

  std::optional<detail::SmallestDevices> smallest;
  if (c.smallest_device) smallest.emplace();
  stencil(padded(in.view(), outside), out.view(), Rule::shape(), rule, c.options);
  if (auto result = out.holds(expected); !result) return result << c;
  return in.holds(start) << " in the input" << c;
}

/// Tests each shape with each boundary on each axis, for one step and for several, while cycling
/// through the layouts.
template <class Rule, int N = Rule::kRank>
void expect_plain_on(const Device& device, const std::vector<Index<N>>& shapes,
                     std::int64_t steps) {
  std::size_t case_number = 0;
  for (const Index<N>& shape : shapes) {
    for (std::size_t mode = 0; mode < kBoundaries.size(); ++mode, ++case_number) {
      StencilCase<N> c{shape};
      for (int axis = 0; axis < N; ++axis)
        c.options.boundary[axis] = kBoundaries[(mode + axis * (case_number / 5 % 3)) % 5];
      ASSERT_TRUE(matches_plain_stencil<Rule>(device, c));
      c.options.steps = steps;
      c.in = kLayouts[case_number % 6];
      c.out = kLayouts[case_number / 2 % 6];
      c.smallest_device = device.is_cpu() && case_number % 2 == 0;
      ASSERT_TRUE(matches_plain_stencil<Rule>(device, c));
    }
  }
}

/// Tests random cases, each with one of the rules at random. Larger windows get fewer cells.
template <class... Rules>
void expect_plain_on_any(const Device& device, int cells) {
  EXPECT_TRUE(rc::check([&] {
    const int chosen = any_between(0, sizeof...(Rules) - 1);
    int k = 0;
    ((k++ == chosen
          ? require_success(matches_plain_stencil<Rules>(
                device, any_case<Rules::kRank>(cells * 9 / std::max(Rules::kTaps, 9),
                                               std::is_arithmetic_v<typename Rules::Cells>)))
          : void()),
     ...);
  }));
}

}  // namespace tilework::testing

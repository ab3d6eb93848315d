// Tests of stencils with several fields, in-place updates and reductions, and of their scratch
// memory and errors.

#include <cmath>

#include "loops/stencil_cases.hpp"

namespace tilework::testing {
namespace {

using Word = std::uint32_t;
using Half = std::uint16_t;

class StencilFields : public DeviceTest {};
TW_ON_EVERY_DEVICE(StencilFields);

// This rule uses every kind of field at once. A fixed field comes first, so that the positions of
// inputs and outputs differ.
template <int N>
struct Coupled {
  TW_FN auto operator()(auto model, auto now, Word before, Half speed, Cell<N> cell) const {
    const auto near =
        static_cast<Word>(StarTaps<N, 1>::sum(now) + 3 * StarTaps<N, 1, Half>::sum(model));
    const Word next =
        near * (2 * speed + 1) - before + scramble(cell.index) * static_cast<Word>(cell.step);
    return Values{next, now(Index<N>{}), near % 1000 * 0.5, next};
  }
};

template <int N>
::testing::AssertionResult coupled_fields_match(const Device& device, const StencilCase<N>& c,
                                                bool in_place,
                                                const std::optional<Boundaries<N>>& own = {}) {
  const Boundaries<N> of_model = own.value_or(c.options.boundary);
  const auto model = Plain<Half, N>::random(c.shape, 1);
  const auto speed = Plain<Half, N>::random(c.shape, 2);
  auto now = Plain<Word, N>::random(c.shape, 3);
  auto before = Plain<Word, N>::random(c.shape, 4);
  auto new_now = Plain<Word, N>::random(c.shape, 5);
  auto new_before = in_place ? before : Plain<Word, N>::random(c.shape, 6);
  auto extra = Plain<float, N>::random(c.shape, 7);
  Placed model_in(device, model, c.out);
  Placed speed_in(device, speed, c.in);
  Placed now_in(device, now, c.in);
  Placed before_in(device, before, c.out);
  Placed now_out(device, new_now, c.out);
  Placed before_out(device, new_before, c.in);
  Placed extra_out(device, extra, c.out);

  std::optional<detail::SmallestDevices> smallest;
  if (c.smallest_device) smallest.emplace();
  Placed<Word, N>& before_result = in_place ? before_in : before_out;
  const std::uint64_t total = stencil_reduce(
      inputs(fixed(bounded(padded(model_in.view(), 5), of_model)), padded(now_in.view(), 9),
             pointwise(before_in.view()), fixed(pointwise(speed_in.view()))),
      outputs(now_out.view(), before_result.view(), extra_out.view()), star<1>, Coupled<N>{},
      sum<std::uint64_t>, c.options);

  const Box<N> updated = c.options.box.value_or(now.all());
  std::uint64_t expected_total = 0;
  for (std::int64_t step = 0; step < c.options.steps; ++step) {
    auto next = now;
    expected_total = 0;
    each_index(updated, [&](const Index<N>& i) {
      const auto results =
          Coupled<N>{}(PlainWindow<Half, N>{&model, i, of_model, 5},
                       PlainWindow<Word, N>{&now, i, c.options.boundary, 9}, before[i], speed[i],
                       Cell<N>{i, c.options.first_step + step});
      next[i] = detail::get<0>(results);
      before[i] = detail::get<1>(results);
      extra[i] = static_cast<float>(detail::get<2>(results));
      expected_total += detail::get<3>(results);
    });
    now = std::move(next);
  }
  each_index(updated, [&](const Index<N>& i) {
    new_now[i] = now[i];
    new_before[i] = before[i];
  });
  if (auto result = now_out.holds(new_now); !result) return result << " in now" << c;
  if (auto result = before_result.holds(new_before); !result) return result << " in before" << c;
  if (auto result = extra_out.holds(extra); !result) return result << " in extra" << c;
  return ::testing::AssertionResult(total == expected_total) << "the total is " << total << c;
}

template <int N>
void expect_any_coupled_case(const Device& device) {
  EXPECT_TRUE(rc::check([&] {
    const StencilCase<N> c = any_case<N>(25000);
    std::optional<Boundaries<N>> own;
    if (any_between(0, 3) == 0) own = with_any_faces(c.options.boundary);
    require_success(coupled_fields_match(device, c, any_between(0, 1) == 0, own));
  }));
}

TEST_P(StencilFields, AnyCoupledCaseMatchesThePlainLoopIn1d) {
  expect_any_coupled_case<1>(device());
}
TEST_P(StencilFields, AnyCoupledCaseMatchesThePlainLoopIn2d) {
  expect_any_coupled_case<2>(device());
}
TEST_P(StencilFields, AnyCoupledCaseMatchesThePlainLoopIn3d) {
  expect_any_coupled_case<3>(device());
}

struct Leapfrog {
  TW_FN double operator()(Window<double, 1> now, double before) const {
    return now(-1) + now(1) - before;
  }
};

// At a Courant number of 1, the scheme moves a pulse by exactly one cell a step.
TEST_P(StencilFields, ALeapfrogStepIsInPlaceAndNeedsNoScratch) {
  std::vector<double> pulse(300);
  pulse[10] = 1;
  auto before = to_device(device(), pulse);
  std::rotate(pulse.begin(), pulse.end() - 1, pulse.end());
  auto now = to_device(device(), pulse);
  for (int step = 0; step < 310; ++step) {
    stencil(inputs(now, pointwise(before)), before, star<1>, Leapfrog{}, {.boundary = wrap});
    std::swap(now, before);
  }
  std::rotate(pulse.begin(), pulse.end() - 10, pulse.end());
  EXPECT_EQ(to_vector(now), pulse);
}

// A pulse from a source reaches a receiver after as many steps as there are cells between them, and
// its echo from an odd boundary has the opposite sign.
TEST_P(StencilFields, AReceiverHearsASourceAndItsEcho) {
  constexpr std::int64_t kSteps = 60;
  Array<double, 1> now(device(), {100});
  Array<double, 1> before(device(), {100});
  const double positions[] = {10, 20.25};
  const Points source(device(), now.shape(), {{}, positions, {1, 1}});
  const Points receiver(device(), now.shape(), {{}, positions + 1, {1, 1}});
  std::vector<double> heard(kSteps);
  for (int step = 0; step < kSteps; ++step) {
    const std::vector<double> amplitude{step == 0 ? 1. : step == 2 ? -1. : 0.};
    const auto emitted = to_device(device(), amplitude);
    Array<double, 2> record(device(), {1, 1});
    stencil(inputs(now, pointwise(before)), before, star<1>, Leapfrog{},
            {.boundary = Faces{odd_mirror, constant},
             .inject = {{source, View<const double, 2>(device(), emitted.data(), {1, 1})}},
             .sample = {{receiver, record}}});
    heard[step] = to_vector(record)[0];
    std::swap(now, before);
  }
  std::vector<double> expected(kSteps);
  expected[10] = 0.75;
  expected[11] = 0.25;
  expected[30] = -0.75;
  expected[31] = -0.25;
  EXPECT_EQ(heard, expected);
}

struct Blur {
  TW_FN float operator()(Window<float, 2> u) const {
    return (u(-1, 0) + u(1, 0) + u(0, -1) + u(0, 1)) / 4;
  }
};

TEST_P(StencilFields, ScratchIsOneArrayForEachEvolvingFieldAtMost) {
  const Device one_thread = device().is_cpu() ? Device::cpu(1) : device();
  const Array<float, 2> in(one_thread, {3000, 3000});
  Array<float, 2> out(one_thread, in.shape());
  const auto arrays_taken = [&](const StencilOptions<2>& options) {
    const detail::PeakMemory peak;
    stencil(in, out, star<1>, Blur{}, options);
    return static_cast<double>(peak.bytes()) / static_cast<double>(in.size() * sizeof(float));
  };
  // On the CPU, each thread also has a few rows, and two tiles if it fuses steps.
  EXPECT_LE(arrays_taken({}), device().is_cpu() ? 0.002 : 0);
  EXPECT_LE(arrays_taken({.steps = 4}), device().is_cpu() ? 0.06 : 0);
  EXPECT_LE(arrays_taken({.steps = 25}), device().is_cpu() ? 1.06 : 1);
  EXPECT_LE(arrays_taken({.steps = 25, .box = Box<2>{{1, 1}, {2999, 2999}}}), 1.07);
}

TEST_P(StencilFields, ScratchIsNotTakenAfreshForEachTile) {
  const Device one_thread = device().is_cpu() ? Device::cpu(1) : device();
  const Array<float, 2> in(one_thread, {3000, 3000});
  Array<float, 2> out(one_thread, in.shape());
  const detail::PeakMemory memory;
  stencil(in, out, star<1>, Blur{}, {.steps = 4});
  correlate(in, out, to_device(one_thread, Plain<double, 2>::random({3, 3}, 1).view()));
  EXPECT_LE(memory.bytes_taken(), in.size() * std::int64_t{sizeof(float)} / 4);
}

// The fused kernels and the single sweep must round floats alike.
TEST_P(StencilFields, ManyStepsGiveTheBitsOfAsManySweeps) {
  auto a = to_device(device(), Plain<float, 2>::random({333, 517}, 1).view());
  Array<float, 2> b(device(), a.shape());
  Array<float, 2> fused(device(), a.shape());
  stencil(a, fused, star<1>, Blur{}, {.boundary = reflect, .steps = 21});
  for (int step = 0; step < 21; ++step, std::swap(a, b))
    stencil(a, b, star<1>, Blur{}, {.boundary = reflect});
  EXPECT_EQ(to_vector(fused), to_vector(a));
}

// This rule uses values and indices as addresses. Under a memory checker, it shows that a rule is
// never given a value that the field did not hold, or an index outside the array.
template <int N>
struct Automaton {
  View<const Word, 1> table;
  View<const Word, N> bias;

  TW_FN Word operator()(auto u, Cell<N> cell) const {
    Word sum = bias(cell.index);
    for (int axis = 0; axis < N; ++axis) {
      for (int d = -1; d <= 1; d += 2) {
        Index<N> offset;
        offset[axis] = d;
        sum += u(offset) - kLive;
      }
    }
    return table(sum);
  }

  static constexpr Word kLive = 1U << 30;
};

template <int N>
void expect_real_values(const Device& device, const Index<N>& shape, const Box<N>& updated) {
  constexpr Word kLive = Automaton<N>::kLive;
  const auto table = to_device(device, std::vector<Word>(2 * N + 1, kLive + 1));
  const Array<Word, N> bias(device, shape);
  const Plain<Word, N> start{shape, std::vector<Word>(bias.size(), kLive)};
  auto expected = Plain<Word, N>::random(shape, 1);
  Placed in(device, start);
  Placed out(device, expected);
  stencil(in.view(), out.view(), star<1>, Automaton<N>{table, bias},
          {.boundary = wrap, .steps = 25, .box = updated});
  each_index(updated, [&](const Index<N>& index) { expected[index] = kLive + 1; });
  EXPECT_TRUE(out.holds(expected));
}

TEST_P(StencilFields, ARuleSeesOnlyRealValuesAndIndices) {
  expect_real_values<2>(device(), {90, 280}, {{0, 21}, {70, 253}});
  expect_real_values<3>(device(), {12, 40, 100}, {{0, 9, 21}, {12, 31, 82}});
}

struct Slope {
  TW_FN double operator()(auto u) const { return std::fabs(u(1, 0) - u(0, 0)); }
};

TEST_P(StencilFields, AReductionNeedsNoOutputAndNoWait) {
  const auto u = matrix_on<float>(device(), {1, 2, 3, 5, 2, -9}, {3, 2});
  EXPECT_EQ(
      stencil_reduce(u, outputs(), star<1, 0>, Slope{}, maximum<double>, {.boundary = nearest}),
      14);
  Array<double, 1> result(device(), {1});
  stencil_reduce(u, outputs(), star<1, 0>, Slope{}, maximum<double>,
                 {.box = Box<2>{{0, 0}, {1, 2}}}, result);
  EXPECT_EQ(to_vector(result)[0], 3);
  stencil_reduce(u, outputs(), star<1, 0>, Slope{}, maximum<double>, {.box = Box<2>{}}, result);
  EXPECT_EQ(to_vector(result)[0], -HUGE_VAL);
}

TEST_P(StencilFields, OverlapIsRefusedOnlyWhereItIsReal) {
  Array<float, 2> a(device(), {8, 10});
  const auto part = [&](std::int64_t left) { return a.view().subview({{0, left}, {8, left + 5}}); };
  const auto blur = [&](View<const float, 2> in, View<float, 2> out) {
    return error_of([&] { stencil(in, out, star<1>, Blur{}); });
  };
  const View<float, 2> even(device(), a.data(), {8, 5}, {10, 2});
  const View<float, 2> odd(device(), a.data() + 1, {8, 5}, {10, 2});
  EXPECT_EQ(blur(part(0), part(5)), "nothing was thrown");
  EXPECT_EQ(blur(even, odd), "nothing was thrown");
  EXPECT_THAT(blur(a, a), HasSubstr("output 0 overlaps input 0"));
  EXPECT_THAT(blur(part(0), part(4)), HasSubstr("output 0 overlaps input 0"));
  EXPECT_THAT(blur(part(5), odd), HasSubstr("output 0 overlaps input 0"));
  EXPECT_THAT(blur(part(0), {device(), a.data() + 5, {8, 5}, {0, 1}}),
              HasSubstr("several indices for one cell"));

  Array<double, 1> line(device(), {9});
  const Array<double, 1> now(device(), {8});
  EXPECT_THAT(
      error_of([&] {
        stencil(inputs(now, pointwise(line.view().subview({{0}, {8}}))),
                line.view().subview({{1}, {9}}), star<1>, Leapfrog{});
      }),
      HasSubstr("output 0 overlaps input 1; expected separate memory, or the very same cells"));
}

TEST_P(StencilFields, RefusesBadArguments) {
  const Array<float, 2> in(device(), {8, 10});
  Array<float, 2> out(device(), {8, 10});
  Array<float, 2> other(device(), {10, 8});
  const auto blur = [&](View<float, 2> into, const StencilOptions<2>& options) {
    return error_of([&] { stencil(in, into, star<1>, Blur{}, options); });
  };
  EXPECT_THAT(blur(other, {}), HasSubstr("output 0 has shape (10, 8); expected (8, 10)"));
  EXPECT_THAT(blur(out, {.steps = -1}), HasSubstr("steps is -1"));
  EXPECT_THAT(blur(out, {.box = Box<2>{{0, 0}, {8, 11}}}), HasSubstr("box is (0, 0) to (8, 11)"));
  EXPECT_THAT(blur(out, {.boundary = {wrap, std::bit_cast<Boundary>(9)}}),
              HasSubstr("boundary is 9 on axis 1"));
  EXPECT_THAT(blur(out, {.boundary = {Faces{wrap, mirror}, wrap}}),
              HasSubstr("only one end of axis 0 wraps"));
  EXPECT_THAT(error_of([&] { stencil(bounded(in, {constant, wrap}), out, star<1>, Blur{}); }),
              HasSubstr("input 0 wraps on axis 1"));
  const double position[] = {1, 1};
  const Points point(device(), in.shape(), {{}, position, {1, 2}});
  EXPECT_THAT(blur(out, {.steps = 3, .inject = {{point, in}}}),
              HasSubstr("an injection has shape (8, 10); expected (3, 1)"));
  if (device().is_cuda()) {
    Array<float, 2> host(Device::cpu(), {8, 10});
    EXPECT_THAT(blur(host, {}), HasSubstr("output 0 is on cpu; expected it on cuda:"));
  }
  const Array<double, 1> now(device(), {8});
  Array<double, 1> before(device(), {8});
  EXPECT_THAT(error_of([&] {
                stencil(inputs(now, pointwise(before)), before, star<1>, Leapfrog{}, {.steps = 2});
              }),
              HasSubstr("Mark the inputs that do not evolve with fixed()"));
  EXPECT_THAT(error_of([&] {
                stencil(inputs(now, fixed(pointwise(before))), before, star<1>, Leapfrog{},
                        {.steps = 2});
              }),
              HasSubstr("output 0 is also input 1 and steps is 2"));
}

}  // namespace
}  // namespace tilework::testing

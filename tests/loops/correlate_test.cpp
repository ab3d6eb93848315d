// Tests of correlate against SciPy's conventions and a reference loop.

#include <cmath>

#include "loops/plain.hpp"
#include "support/properties.hpp"

namespace tilework::testing {
namespace {

class Correlate : public DeviceTest {
 protected:
  template <class T>
  static std::vector<T> line(const std::vector<T>& cells, const std::vector<double>& weights,
                             const CorrelateOptions<1>& options = {}) {
    const auto in = to_device(device(), cells);
    Array<T, 1> out(device(), in.shape());
    correlate(in, out, to_device(device(), weights), options);
    return to_vector(out);
  }
};
TW_ON_EVERY_DEVICE(Correlate);

TEST_P(Correlate, FoldsAWindowThatIsLongerThanTheAxis) {
  const std::vector<double> nine(9, 1);
  EXPECT_EQ(line<int>({5}, {1, 1, 1}, {mirror}), std::vector{15});
  EXPECT_EQ(line<int>({1, 2, 3}, nine, {wrap}), (std::vector{18, 18, 18}));
  EXPECT_EQ(line<int>({1, 2, 3}, nine, {reflect}), (std::vector{20, 18, 16}));
  EXPECT_EQ(line<int>({1, 2, 3}, nine, {mirror}), (std::vector{17, 18, 19}));
}

// The expected values are scipy.ndimage.correlate's.
TEST_P(Correlate, FollowsSciPysConventions) {
  EXPECT_EQ(line<double>({1, 2, 4, 8}, {1, 10}), (std::vector<double>{11, 21, 42, 84}));
  EXPECT_EQ(line<double>({1, 2, 4, 8}, {1, 10}, {.origin = {-1}}),
            (std::vector<double>{21, 42, 84, 88}));
  EXPECT_EQ(line<float>({1, 2, 4, 8}, {1, 10, 100}, {constant, 0.5, {1}}),
            (std::vector<float>{105.5, 210.5, 421, 842}));
  EXPECT_EQ(line<std::uint8_t>({200, 3, 250}, {0.5, 1, -0.25}, {constant}),
            (std::vector<std::uint8_t>{199, 40, 251}));
  EXPECT_EQ(line<std::uint8_t>({200, 3}, {-1, 2}, {constant}),
            (std::vector<std::uint8_t>{144, 62}));
  EXPECT_EQ(line<std::int16_t>({-7, 7}, {0.5}), (std::vector<std::int16_t>{-3, 3}));
  EXPECT_THAT(line<float>({1, NAN, 3}, {1, 0, 1}, {constant}),
              ::testing::ElementsAre(::testing::IsNan(), 4, ::testing::IsNan()));
}

// Compares correlate with a reference loop. The data are small integers, so that the sum is exact
// in any order. With `star`, the weights are zero off the axes through the middle, and only there.
template <class T, int N>
::testing::AssertionResult matches_plain_sum(const Device& device, const Index<N>& shape,
                                             const Index<N>& size,
                                             const CorrelateOptions<N>& options, Layout layout,
                                             bool star = false) {
  Plain<T, N> field{shape, {}};
  for (const int cell : Plain<std::uint8_t, N>::random(shape, 1).cells)
    field.cells.push_back(static_cast<T>(cell % 16));
  auto weights = Plain<double, N>::random(size, 2);
  for (double& weight : weights.cells) weight = std::fmod(weight, 7) - 3;
  std::vector<Index<N>> taps;
  each_index(weights.all(), [&](const Index<N>& k) {
    int offsets = 0;
    for (int axis = 0; axis < N; ++axis) offsets += k[axis] == size[axis] / 2 ? 0 : 1;
    if (star) weights[k] = offsets > 1 ? 0 : weights[k] == 0 ? 4 : weights[k];
    if (weights[k] != 0) taps.push_back(k);
  });
  auto expected = field;
  each_index(field.all(), [&](const Index<N>& index) {
    double total = 0;
    for (const Index<N>& k : taps) {
      Index<N> at;
      for (int axis = 0; axis < N; ++axis)
        at[axis] = index[axis] + k[axis] - size[axis] / 2 - options.origin[axis];
      total += weights[k] * static_cast<double>(field.beyond(at, options.boundary,
                                                             static_cast<T>(options.outside)));
    }
    expected[index] = static_cast<T>(static_cast<std::int64_t>(total));
  });
  Placed out(device, field, layout);
  correlate(Placed(device, field, layout).view(), out.view(),
            Placed(device, weights, layout).view(), options);
  return out.holds(expected) << " with weights of shape " << size << " and origin "
                             << options.origin;
}

TEST_P(Correlate, MatchesThePlainSumAtEverySizeAndRadius) {
  std::size_t case_number = 0;
  for (const int radius : {0, 1, 2, 3, 10, 15}) {
    const int side = 2 * radius + 1;
    for (const std::int64_t size : kSizes) {
      const Boundary mode = kBoundaries[++case_number % 5];
      const Layout layout = kLayouts[case_number / 2 % 6];
      EXPECT_TRUE((matches_plain_sum<float, 1>(device(), {size}, {side}, {mode, 3}, layout)));
      EXPECT_TRUE(
          (matches_plain_sum<double, 2>(device(), {size, 15}, {side, side}, {mode, 3}, layout)));
    }
    EXPECT_TRUE((matches_plain_sum<float, 3>(device(), {4, 9, 15}, {side, side, side}, {},
                                             Layout::contiguous)));
  }
  EXPECT_TRUE((matches_plain_sum<float, 1>(device(), {1 << 20}, {7}, {}, Layout::unaligned)));
  EXPECT_TRUE(
      (matches_plain_sum<float, 2>(device(), {1100, 1030}, {4, 3}, {}, Layout::contiguous)));
  EXPECT_TRUE(
      (matches_plain_sum<float, 3>(device(), {70, 100, 200}, {2, 5, 2}, {}, Layout::contiguous)));
  // A GPU lists the taps of weights this large.
  for (const Boundary mode : {constant, mirror}) {
    EXPECT_TRUE(
        (matches_plain_sum<float, 3>(device(), {11, 12, 300}, {9, 8, 9}, {mode, 3, {1, 0, -2}},
                                     mode == constant ? Layout::contiguous : Layout::strided)));
  }
}

// A GPU marches through these. One weight in seven is zero, which cuts runs of every length.
TEST_P(Correlate, MatchesThePlainSumOverWidePlanes) {
  std::size_t case_number = 0;
  for (const Index<3>& size : {Index<3>{9, 9, 9}, {2, 1, 1}, {3, 3, 3}, {4, 8, 2}, {13, 2, 1}}) {
    for (const Index<3>& shape : {Index<3>{1, 33, 24}, {21, 24, 65}}) {
      const CorrelateOptions<3> options{kBoundaries[++case_number % 5], 3, {-1, 0, size[2] / 3}};
      const Layout layout = kLayouts[case_number % 6];
      EXPECT_TRUE((matches_plain_sum<float>(device(), shape, size, options, layout)));
      if (size[2] > 3 && shape[0] > 1) continue;
      EXPECT_TRUE((matches_plain_sum<double>(device(), shape, size, options, layout)));
      EXPECT_TRUE((matches_plain_sum<std::int16_t>(device(), shape, size, options, layout)));
    }
  }
}

// A GPU has a kernel for these, unless they are shifted or the cells are integers.
TEST_P(Correlate, MatchesThePlainSumForStars) {
  std::size_t case_number = 0;
  for (const std::int64_t side : {3, 5, 7, 9}) {
    const Index<3> size{side, side, side};
    for (const Index<3>& shape : {Index<3>{1, 33, 48}, {3, 24, 129}, {37, 65, 64}}) {
      CorrelateOptions<3> options{kBoundaries[++case_number % 5], 3};
      options.boundary[1] = kBoundaries[case_number / 2 % 5];
      const Layout layout = kLayouts[case_number % 6];
      EXPECT_TRUE((matches_plain_sum<float>(device(), shape, size, options, layout, true)));
      EXPECT_TRUE((matches_plain_sum<double>(device(), shape, size, options, layout, true)));
    }
    const Index<3> shape{3, 24, 50};
    const Layout layout = Layout::contiguous;
    EXPECT_TRUE((matches_plain_sum<float>(device(), shape, size, {}, layout)));
    EXPECT_TRUE(
        (matches_plain_sum<float>(device(), shape, size, {wrap, 0, {0, 1, 0}}, layout, true)));
    EXPECT_TRUE((matches_plain_sum<std::int16_t>(device(), shape, size, {}, layout, true)));
  }
}

TEST_P(Correlate, AZeroInAStarSkipsANan) {
  auto field = Plain<float, 3>::random({3, 32, 64}, 1);
  field[{1, 16, 32}] = NAN;
  Plain<double, 3> weights{{3, 3, 3}, std::vector<double>(27)};
  for (const int tap : {4, 10, 12, 14, 16, 22}) weights.cells[tap] = 1;
  Array<float, 3> out(device(), field.shape);
  correlate(Placed(device(), field, Layout::contiguous).view(), out,
            Placed(device(), weights, Layout::contiguous).view());
  EXPECT_EQ(std::ranges::count_if(to_vector(out), [](float sum) { return std::isnan(sum); }), 6);
}

TEST_P(Correlate, FiltersPicturesWhoseLastAxisIsShort) {
  for (const Boundary mode : kBoundaries) {
    for (const Layout layout : kLayouts) {
      EXPECT_TRUE((matches_plain_sum<float, 3>(device(), {21, 70, 3}, {3, 4, 1},
                                               {mode, 3, {1, -2, 0}}, layout)));
      CorrelateOptions<2> options{wrap, 3};
      options.boundary[0] = mode;
      EXPECT_TRUE((matches_plain_sum<double, 2>(device(), {300, 2}, {5, 1}, options, layout)));
    }
  }
}

TEST_P(Correlate, TakesWeightsTooLargeForAnyTile) {
  for (const Boundary mode : kBoundaries) {
    EXPECT_TRUE((matches_plain_sum<double, 1>(device(), {3}, {100001}, {mode, 1, {-40000}},
                                              Layout::contiguous)));
  }
  EXPECT_TRUE(
      (matches_plain_sum<double, 2>(device(), {1, 2}, {2100, 2100}, {wrap}, Layout::contiguous)));
}

template <class T, int N>
void any_correlation_matches(const Device& device) {
  Index<N> shape;
  Index<N> size;
  CorrelateOptions<N> options{.outside = static_cast<double>(any_between(0, 9))};
  for (int axis = 0; axis < N; ++axis) {
    shape[axis] = any_between(1, *rc::gen::element(3, N == 3 ? 30 : 200));
    const int side = any_between(1, N == 3 ? 5 : 9);
    size[axis] = side;
    options.origin[axis] = any_between(-(side / 2), (side - 1) / 2);
    options.boundary[axis] = *rc::gen::elementOf(kBoundaries);
  }
  require_success(
      matches_plain_sum<T>(device, shape, size, options, *rc::gen::elementOf(kLayouts)));
}

TEST_P(Correlate, AnyCaseMatchesThePlainSum) {
  EXPECT_TRUE(rc::check([] {
    const std::array cases{
        any_correlation_matches<float, 2>,         any_correlation_matches<float, 3>,
        any_correlation_matches<double, 1>,        any_correlation_matches<double, 3>,
        any_correlation_matches<std::uint8_t, 2>,  any_correlation_matches<std::int16_t, 3>,
        any_correlation_matches<std::uint32_t, 1>, any_correlation_matches<std::int64_t, 2>};
    cases.at(any_between(0, cases.size() - 1))(device());
  }));
}

TEST_P(Correlate, RefusesBadArguments) {
  EXPECT_THAT(error_of([] { line<float>({1, 2}, {}); }),
              HasSubstr("weights has no element on axis 0"));
  EXPECT_THAT(error_of([] { line<float>({1, 2}, {1, 1}, {.origin = {1}}); }),
              HasSubstr("origin is 1 on axis 0; expected -1 to 0 for 2 weights"));
  Array<double, 1> a(device(), {3});
  Array<double, 1> b(device(), {3});
  Array<double, 1> longer(device(), {4});
  EXPECT_THAT(error_of([&] { correlate(a, a, b); }), HasSubstr("output 0 overlaps input 0"));
  EXPECT_THAT(error_of([&] { correlate(a, b, b); }), HasSubstr("the output overlaps the weights"));
  EXPECT_THAT(error_of([&] { correlate(a, longer, b); }), HasSubstr("has shape (4); expected (3)"));
  if (device().is_cuda()) {
    const std::vector<double> on_host{1};
    EXPECT_THAT(error_of([&] { correlate(a, b, host_view(on_host)); }),
                HasSubstr("weights is on cpu"));
  }
}

}  // namespace
}  // namespace tilework::testing

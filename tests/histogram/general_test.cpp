// Tests reduce_by_bin against a serial loop.

#include <algorithm>
#include <cstring>
#include <numeric>

#include "histogram/cases.hpp"
#include "support/properties.hpp"

namespace tilework::testing {
namespace {

using detail::binning::Method;

// An arg-max: the greatest value, and the first index at which it occurs.
template <class T>
struct Best {
  T value;
  int index;
  bool operator==(const Best&) const = default;
};

struct Better {
  template <class T>
  TW_FN Best<T> operator()(const Best<T>& a, const Best<T>& b) const {
    return b.value > a.value || (b.value == a.value && b.index < a.index) ? b : a;
  }
};

// A large value with no default constructor. Its operator, MixWords, has state.
template <int Words>
struct Wide {
  TW_FN explicit Wide(unsigned seed) {
    for (int k = 0; k < Words; ++k) words[k] = seed * (2 * k + 1);
  }
  bool operator==(const Wide&) const = default;
  unsigned words[Words];
};

struct MixWords {
  int summed;  // Number of leading words that are summed. The others keep their maximum.

  template <int Words>
  TW_FN Wide<Words> operator()(Wide<Words> a, const Wide<Words>& b) const {
    for (int k = 0; k < Words; ++k) {
      a.words[k] = k < summed ? a.words[k] + b.words[k] : detail::max(a.words[k], b.words[k]);
    }
    return a;
  }
};

// Yields values that add exactly in any order, so results can be compared with ==.
template <class T>
struct PairAt {
  View<const std::int64_t, 1> keys;

  TW_FN auto operator()(std::int64_t i) const {
    const auto noise = static_cast<unsigned>(i * 2654435761 >> 7);
    if constexpr (std::is_void_v<T>) {
      return keys(i);
    } else if constexpr (std::is_aggregate_v<T>) {
      return Binned{keys(i), T{static_cast<float>(noise % 50), static_cast<int>(i)}};
    } else if constexpr (std::is_arithmetic_v<T>) {
      return Binned{keys(i), static_cast<T>(static_cast<int>(noise % 8) - 3)};
    } else {
      return Binned{keys(i), T(noise)};
    }
  }
};

template <class Value, class Fold>
struct Operator {
  using T = typename Fold::value_type;
  const char* name;
  Fold fold;

  // Makes two calls, so that the second accumulates into the result of the first.
  ::testing::AssertionResult matches(const Device& device, const std::vector<std::int64_t>& keys,
                                     std::int64_t bins) const {
    const auto count = static_cast<std::int64_t>(keys.size());
    std::vector<T> expected(bins, fold.identity);
    for (std::int64_t i = 0; i < count; ++i) {
      if (keys[i] < 0 || keys[i] >= bins) continue;
      if constexpr (std::is_void_v<Value>) {
        ++expected[keys[i]];
      } else {
        const T value = PairAt<Value>{host_view(keys)}(i).value;
        expected[keys[i]] = fold.combine(expected[keys[i]], value);
      }
    }
    const auto on_device = to_device(device, keys);
    const PairAt<Value> function{on_device};
    const std::int64_t split = count - count / 16;
    auto result = reduce_by_bin(device, split, function, fold, bins);
    reduce_by_bin(device, Box<1>{{split}, {count}}, function, fold, result);

    std::vector<T> found(bins, fold.identity);
    copy(result, host_view(found));
    const auto wrong = std::ranges::mismatch(found, expected).in1;
    if (wrong == found.end()) return ::testing::AssertionSuccess();
    return ::testing::AssertionFailure() << name << " of " << count << " pairs is wrong in bin "
                                         << wrong - found.begin() << " of " << bins;
  }

  // Returns the properties of the plan that determine which code path runs.
  auto method(const Device& device, std::int64_t count, std::int64_t bins) const {
    using namespace detail::binning;
    std::array<std::int64_t, 5> choice{};
    const FunctionPairs source(Box<1>{{0}, {count}}, PairAt<Value>{});
    with_planned_fold(device, source, fold, bins, [&](const auto& planned) {
      const Plan& plan = planned.plan();
      const bool in_parts = plan.method == Method::tables;
      choice = {static_cast<int>(plan.method), plan.tables.copy_shift > 0,
                in_parts ? detail::ceil_div<std::int64_t>(bins, plan.tables.bins) : 0,
                plan.scatter_threads, bins > plan.slice_bins};
    });
    return choice;
  }

  void expect_right_around_switches(const Device& device, std::int64_t count,
                                    std::int64_t max_bins) const {
    const auto method_at = [&](std::int64_t bins) {
      return method(device, count - count / 16, bins);
    };
    int switches = 0;
    for (std::int64_t low = 1; low < max_bins;) {
      std::int64_t high = std::min(2 * low, max_bins);
      if (method_at(high) != method_at(low)) {
        while (high - low > 1) {
          const std::int64_t middle = std::midpoint(low, high);
          (method_at(middle) == method_at(low) ? low : high) = middle;
        }
        for (const std::int64_t bins : {low, high}) {
          EXPECT_TRUE(matches(device, make_keys(Keys::mixed, count, bins, bins), bins));
        }
        ++switches;
      }
      low = high;
    }
    EXPECT_GE(switches, 2) << name;
  }
};

template <class Value, class Fold>
Operator<Value, Fold> with(const char* name, const Fold& fold) {
  return {name, fold};
}

// Visits one operator for each way in which a slot can be updated or merged.
template <class Visit>
void each_operator(const Visit& visit) {
  visit(with<void>("count", sum<std::uint32_t>));
  visit(with<int>("int sum", sum<int>));
  visit(with<float>("float sum", sum<float>));
  visit(with<float>("float sum in double", sum<double>));
  visit(with<Best<float>>("arg-max", Reduction{Best<float>{-1, 0}, Better{}}));
  visit(with<Best<double>>("padded arg-max", Reduction{Best<double>{-1, 0}, Better{}}));
  visit(with<Wide<10>>("40 bytes", Reduction{Wide<10>(0), MixWords{6}}));
}

class ReduceByBin : public DeviceTest {};
TW_ON_EVERY_DEVICE(ReduceByBin);

TEST_P(ReduceByBin, TakesEveryKindOfKeys) {
  for (const Keys kind : kAllKeys) {
    for (const std::int64_t bins : {1, 37, 5000, 400'000}) {
      const auto keys = make_keys(kind, 150'001, bins, 1);
      each_operator([&](const auto& op) { EXPECT_TRUE(op.matches(device(), keys, bins)); });
    }
  }
}

TEST_P(ReduceByBin, IsRightEitherSideOfEverySwitchOfMethod) {
  each_operator(
      [&](const auto& op) { op.expect_right_around_switches(device(), 300'000, 1 << 23); });
}

TEST_P(ReduceByBin, IsRightEitherSideOfEverySwitchOnASmallDevice) {
  const detail::SmallestDevices small;
  const std::int64_t max_bins = device().is_cpu() ? 1 << 20 : 5 << 22;
  each_operator([&](const auto& op) {
    op.expect_right_around_switches(device(), 300'000,
                                    sizeof(op.fold.identity) > 16 ? max_bins / 4 : max_bins);
  });
}

TEST_P(ReduceByBin, MatchesThePlainLoopOnAnyInput) {
  EXPECT_TRUE(rc::check([&] {
    const int bins = any_between(1, 1 << any_between(0, 19));
    const int count = any_between(0, 1 << any_between(0, 17));
    const auto keys =
        make_keys(*rc::gen::elementOf(kAllKeys), count, bins, any_between(0, 1 << 20));
    int chosen = any_between(0, 6);
    each_operator([&](const auto& op) {
      if (chosen-- == 0) require_success(op.matches(device(), keys, bins));
    });
  }));
}

TEST_P(ReduceByBin, TakesValuesOfOddSizes) {
  for (const std::int64_t bins : {5, 300'000}) {
    const auto keys = make_keys(Keys::mixed, 70'000, bins, 2);
    EXPECT_TRUE(with<std::int8_t>("int8", maximum<std::int8_t>).matches(device(), keys, bins));
    EXPECT_TRUE(with<Wide<3>>("12 bytes", Reduction{Wide<3>(0), MixWords{2}})
                    .matches(device(), keys, bins));
  }
  for (const std::int64_t bins : {5, 9000}) {
    const auto keys = make_keys(Keys::mixed, 40'000, bins, 2);
    EXPECT_TRUE(with<Wide<75>>("300 bytes", Reduction{Wide<75>(0), MixWords{40}})
                    .matches(device(), keys, bins));
  }
}

// Yields P pairs for each cell. It is used on boxes that do not start at 0.
template <int P>
struct Spray {
  std::int64_t bins;

  TW_FN static std::int64_t bin(std::int64_t z, std::int64_t y, std::int64_t x, int p) {
    return (z + 9) * 7919 + y * 131 + x * 17 + p * p;
  }

  TW_FN std::array<Binned<int>, P> operator()(std::int64_t z, std::int64_t y,
                                              std::int64_t x) const {
    std::array<Binned<int>, P> pairs;
    for (int p = 0; p < P; ++p)
      pairs[p] = {bin(z, y, x, p) % (bins + 2) - 1, static_cast<int>(x) + p};
    return pairs;
  }
};

template <int P>
void expect_sprayed(const Device& device, const Box<3>& box, std::int64_t bins) {
  std::vector<int> expected(bins);
  for (std::int64_t z = box.begin[0]; z < box.end[0]; ++z) {
    for (std::int64_t y = box.begin[1]; y < box.end[1]; ++y) {
      for (std::int64_t x = box.begin[2]; x < box.end[2]; ++x) {
        for (const auto& [bin, value] : Spray<P>{bins}(z, y, x)) {
          if (bin >= 0 && bin < bins) expected[bin] += value;
        }
      }
    }
  }
  EXPECT_EQ(to_vector(reduce_by_bin(device, box, Spray<P>{bins}, sum<int>, bins)), expected) << box;
}

TEST_P(ReduceByBin, TakesSeveralPairsForEachCellOfABox) {
  for (const Box<3>& box : {Box<3>{{-2, 3, -5}, {9, 40, 65}}, Box<3>{{0, 0, 7}, {2000, 3, 9}},
                            Box<3>{{1, 1, 1}, {2, 3, 4}}}) {
    for (const std::int64_t bins : {100, 250'000}) {
      expect_sprayed<3>(device(), box, bins);
      expect_sprayed<27>(device(), box, bins);
    }
  }
}

TEST_P(ReduceByBin, LeavesTheGapsOfStridedBins) {
  for (const std::int64_t bins : {20, 200'000}) {
    const auto keys = to_device(device(), make_keys(Keys::mixed, 100'000, bins, 3));
    const PairAt<float> function{keys};
    Array<float, 2> table(device(), {bins, 2});
    reduce_by_bin(device(), keys.size(), function, sum<float>, table.view().slice(1, 1));
    EXPECT_EQ(to_vector(table.view().slice(1, 1)),
              to_vector(reduce_by_bin(device(), keys.size(), function, sum<float>, bins)));
    EXPECT_THAT(to_vector(table.view().slice(1, 0)), ::testing::Each(0));
  }
}

TEST_P(ReduceByBin, WorksInTheCallersScratchAlone) {
  for (const std::int64_t bins : {20, 500'000}) {
    const auto keys = to_device(device(), make_keys(Keys::mixed, 100'000, bins, 4));
    const PairAt<float> function{keys};
    const std::int64_t bytes =
        reduce_by_bin_scratch(device(), keys.size(), function, sum<float>, bins);
    auto memory = to_device(device(), std::vector(bytes + 1, std::byte{0xa5}));
    Array<float, 1> sums(device(), {bins});
    const auto call = [&](std::int64_t first, std::int64_t last) {
      reduce_by_bin(device(), keys.size(), function, sum<float>, sums,
                    {.scratch = memory.view().subview({{first}, {last}})});
    };
    const detail::PeakMemory allocated;
    call(1, bytes + 1);
    EXPECT_EQ(allocated.bytes(), 0);
    EXPECT_EQ(to_vector(sums),
              to_vector(reduce_by_bin(device(), keys.size(), function, sum<float>, bins)));
    EXPECT_THAT(
        error_of([&] { call(0, bytes - 1); }),
        HasSubstr(detail::concat("scratch has ", bytes - 1, " bytes; expected at least ", bytes)));
  }
}

TEST_P(ReduceByBin, NeedsUnderAGigabyteOfScratchHoweverLongTheInput) {
  const Device many = device().is_cpu() ? Device::cpu(256) : device();
  for (std::int64_t bins = 1; bins < std::int64_t{1} << 34; bins = bins * 3 / 2 + 1) {
    const std::int64_t count = std::int64_t{1} << 45;
    EXPECT_LT(reduce_by_bin_scratch(many, count, PairAt<void>{}, sum<std::uint32_t>, bins), 1e9);
    EXPECT_LT(reduce_by_bin_scratch(many, count, PairAt<float>{}, deterministic_sum<float>, bins),
              1e9);
    EXPECT_LT(reduce_by_bin_scratch(many, count, PairAt<Wide<10>>{},
                                    Reduction{Wide<10>(0), MixWords{6}}, bins),
              1e9);
  }
}

// Simulates a function that rounds differently in two kernels: some bins change at each call.
struct Wavering {
  static constexpr int kBins = 500'000;
  View<int, 1> calls;

  TW_FN static std::int64_t bin(std::int64_t i, int call) {
    return (i * 7919 + (i % 500 == 0 ? call * i : 0)) % (kBins + 9000);
  }
  TW_FN Binned<float> operator()(std::int64_t i) const { return {bin(i, ++calls(i)), 1.0F}; }
};

TEST_P(ReduceByBin, LosesNoPairWhoseBinChangesBetweenCalls) {
  Array<int, 1> calls(device(), {200'000});
  const auto sums =
      reduce_by_bin(device(), calls.size(), Wavering{calls}, sum<float>, Wavering::kBins);
  const std::vector<int> last = to_vector(calls);
  std::vector<float> expected(Wavering::kBins);
  for (std::int64_t i = 0; i < calls.size(); ++i) {
    if (const std::int64_t bin = Wavering::bin(i, last[i]); bin < Wavering::kBins) ++expected[bin];
  }
  EXPECT_TRUE(to_vector(sums) == expected);
}

struct MostlyOne {
  std::int64_t last;
  TW_FN std::int64_t operator()(std::int64_t i) const { return i < 3 ? last : 1; }
};

TEST_P(ReduceByBin, CountsPastTwoToThe32InOneBin) {
  const std::int64_t count = (std::int64_t{1} << 32) + 10;
  for (const std::int64_t bins : {3, 1 << 20}) {
    if (device().is_cpu() && bins > 3) continue;  // The CPU would take the same path again.
    const auto counts =
        to_vector(reduce_by_bin(device(), count, MostlyOne{bins - 1}, sum<std::int64_t>, bins));
    EXPECT_EQ(counts[1], count - 3);
    EXPECT_EQ(counts.back(), 3);
  }
}

TEST_P(ReduceByBin, TakesNoIndicesAndNoBins) {
  const auto count = [&](int indices, int bins) {
    return to_vector(reduce_by_bin(device(), indices, MostlyOne{0}, sum<std::int64_t>, bins));
  };
  EXPECT_THAT(count(0, 2), ::testing::ElementsAre(0, 0));
  EXPECT_THAT(count(5, 0), ::testing::IsEmpty());
}

TEST_P(ReduceByBin, RefusesBadArguments) {
  const PairAt<void> function;
  Array<std::uint32_t, 1> bins(device(), {400});
  const auto call = [&](View<std::uint32_t, 1> into, View<std::byte, 1> scratch) {
    return error_of(
        [&] { reduce_by_bin(device(), 0, function, sum<std::uint32_t>, into, {scratch}); });
  };
  EXPECT_THAT(call({device(), bins.data(), {4}, {0}}, {}), HasSubstr("bins"));
  EXPECT_THAT(call(bins, {device(), reinterpret_cast<std::byte*>(bins.data()), {64}}),
              HasSubstr("scratch overlaps the bins"));
  EXPECT_THAT(error_of([&] { reduce_by_bin(device(), 1, function, sum<std::uint32_t>, -1); }),
              HasSubstr("bins is -1"));
  EXPECT_THAT(error_of([&] { reduce_by_bin(device(), -1, function, sum<std::uint32_t>, 1); }),
              HasSubstr("the range is (-1)"));
}

}  // namespace
}  // namespace tilework::testing

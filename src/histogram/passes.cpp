// The passes over samples: finding their range, counting them, and reducing their values by bin.

#include "histogram/passes.hpp"

#include <algorithm>

#include "tilework/core/number_types.hpp"
#include "tilework/detail/histogram/fold.hpp"
#include "tilework/loops.hpp"

namespace tilework::detail::binning {
namespace {

constexpr int kGpuRun = 16;
constexpr int kCpuRun = 2048;

#ifndef __CUDA_ARCH__
// AVX2 can neither convert 64-bit integers to double nor take their minimum. So this compares their
// lower halves, and returns false if those are not the whole of them.
bool find_small_extent(const std::int64_t* values, int count, Extent& extent) {
  std::uint64_t all_bits = 0;
  cpu::vectorised([&] {
    std::uint64_t bits = 0;
    std::uint32_t low = ~0U;
    std::uint32_t high = 0;
    for (int k = 0; k < count; ++k) {
      bits |= values[k];
      low = std::min(low, static_cast<std::uint32_t>(values[k]));
      high = std::max(high, static_cast<std::uint32_t>(values[k]));
    }
    all_bits = bits;
    extent = {static_cast<double>(low), static_cast<double>(high)};
  });
  return all_bits >> 32 == 0;
}
#endif

struct ExtentOfRun {
  Column column;
  Column mask;
  std::int64_t size;
  Reduction<double, Extreme<false>> lowest = minimum<double>;
  Reduction<double, Extreme<true>> highest = maximum<double>;

  TW_FN Extent operator()(std::int64_t number) const {
#ifdef __CUDA_ARCH__
    constexpr int kLength = kGpuRun;
#else
    constexpr int kLength = kCpuRun;
#endif
    constexpr int kStep = Run<kLength>::kStep;
    const auto run = Run<kLength>::between(number / kStep * kStep * kLength + number % kStep, size);
#ifndef __CUDA_ARCH__
    if (Extent found; column.type == NumberType::int64 && column.stride == 1 &&
                      mask.data == nullptr &&
                      find_small_extent(static_cast<const std::int64_t*>(column.data) + run.first,
                                        run.count, found)) {
      return found;
    }
#endif
    double x[kLength];
    std::uint32_t kept[kLength];
    column.load(run, x);
    run.each([&](int k) { kept[k] = run.has(k) ? 1 : 0; });
    if (mask.data != nullptr) mask.load_as<std::uint8_t>(run, kept);

    const auto fold = [&](const auto& reduction) {
      const auto term = [&](std::int64_t k) {
        const double value = x[k];
        return kept[k] != 0 ? value : reduction.identity;
      };
#ifdef __CUDA_ARCH__
      double total = reduction.identity;
      run.each([&](int k) { total = reduction.combine(total, term(k)); });
      return total;
#else
      cpu::Lanes lanes(reduction);
      lanes.add(run.count, term);
      return lanes.total();
#endif
    };
    return {fold(lowest), fold(highest)};
  }
};

template <class Input, class Fold, class T>
void fold_samples(const Samples& samples, const Binning& binning, const Fold& fold,
                  const View<T, 1>& totals) {
  each_chunk(samples, [&](const SampleChunk& chunk) {
    fold_pairs(totals.device(), SamplePairs<Input>{chunk, binning}, fold, totals);
  });
}

}  // namespace

Extent find_extent(const Samples& samples, int axis) {
  const Device device = samples.device();
  Extent extent;
  each_chunk({{samples.coordinates[axis]}, {}, samples.options}, [&](const SampleChunk& chunk) {
    const std::int64_t runs = device.is_cpu()
                                  ? ceil_div(chunk.size, kCpuRun)
                                  : ceil_div(chunk.size, kGpuRun * kLaneStep) * kLaneStep;
    const ExtentOfRun term{chunk.coordinates[0], chunk.mask, chunk.size};
    extent = JoinExtents{}(
        extent, tilework::reduce(device, runs, term, Reduction{Extent{}, JoinExtents{}}));
  });
  if (!is_wide_integer(samples.coordinates[axis].type()) || extent.low > extent.high) return extent;
  // Large integers were rounded to double, perhaps inwards, so the range is widened to cover them.
  const auto outward = [](double end, double away) {
    return std::abs(end) < kExactInDouble ? end : std::nextafter(end, away);
  };
  return {outward(extent.low, -HUGE_VAL), outward(extent.high, HUGE_VAL)};
}

void add_counts(const Samples& samples, const Binning& binning, View<std::int64_t, 1> totals) {
  fold_samples<Nothing>({samples.coordinates, {}, samples.options, samples.by_rows}, binning,
                        sum<std::int64_t>, totals);
}

void add_values(const Samples& samples, const Binning& binning, View<std::int64_t, 1> totals) {
  fold_samples<std::int64_t>(samples, binning, sum<std::int64_t>, totals);
}

void add_values(const Samples& samples, const Binning& binning, View<double, 1> totals) {
  if (samples.options.deterministic) {
    return fold_samples<double>(samples, binning, deterministic_sum<double>, totals);
  }
  fold_samples<double>(samples, binning, sum<double>, totals);
}

void keep_minimum(const Samples& samples, const Binning& binning, View<double, 1> totals) {
  fold_samples<double>(samples, binning, minimum<double>, totals);
}

}  // namespace tilework::detail::binning

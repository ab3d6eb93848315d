// Implements field.hpp.

#include "radio/imaging/field.hpp"

#include <numeric>

#include "radio/imaging/round_angle.hpp"
#include "tilework/histogram.hpp"

namespace tilework::detail {
namespace {

constexpr int kBinsInOctave = 32;
constexpr int kLowestOctave = -8;
constexpr int kBins = 64 * kBinsInOctave;

// The field is this many times the primary beam's FWHM, which is 1.2 wavelengths over the diameter.
constexpr double kPrimaryBeams = 1.5;

// Without a primary beam that an image can hold, it is this many of the widest fringes.
constexpr double kWidestFringes = 4;

// The side is at most this times the root of the number of samples. In a wider field, too many of
// the PSF's far sidelobes are high enough to pass for sources.
constexpr double kSideOverRootOfSamples = 32;

constexpr std::int64_t kMinSize = 128;
constexpr std::int64_t kMaxSizeWithoutDish = 2048;

struct BinOfBaseline {
  Samples samples;

  TW_FN int operator()(std::int64_t i) const {
    const Visibility sample = samples[i];
    const auto length = static_cast<float>(std::sqrt(sample.u * sample.u + sample.v * sample.v));
    if (sample.is_flagged() || length == 0) return -1;
    return static_cast<int>(
        clamp((std::log2(length) - kLowestOctave) * kBinsInOctave, 0, kBins - 1));
  }
};

// Walks out from the median, and returns the last bin before an empty gap of `gap` bins that has
// less than the share `beyond_gap` behind it, or before the share `tail` is left.
int last_bin(const std::vector<std::int64_t>& counts, int direction, int gap, double beyond_gap,
             double tail) {
  const auto total =
      static_cast<double>(std::accumulate(counts.begin(), counts.end(), std::int64_t{0}));
  double left = total;
  int last = 0;
  for (int bin = direction > 0 ? 0 : kBins - 1; left > tail * total; bin += direction) {
    if (counts[bin] == 0) continue;
    if (left < beyond_gap * total && std::abs(bin - last) > gap) break;
    left -= static_cast<double>(counts[bin]);
    last = bin;
  }
  return last;
}

}  // namespace

BaselineCounts::BaselineCounts() : counts_(kBins) {}

void BaselineCounts::add(const Samples& samples) {
  const auto found = to_vector(reduce_by_bin(samples.device, samples.size(), BinOfBaseline{samples},
                                             sum<std::int64_t>, kBins));
  for (int bin = 0; bin < kBins; ++bin) counts_[bin] += found[bin];
}

// Long baselines are wild if they are thrice the next, as one antenna in the wrong place makes
// them. Short ones are left out if they are a tenth of the next, as are those within a site of a
// VLBI array.
BaselineRange BaselineCounts::robust_range(const Ranks& ranks) const {
  std::vector<std::int64_t> counts = counts_;
  ranks.add_up(host_view(counts));
  if (std::ranges::count(counts, 0) == kBins) return {};
  const auto edge = [](int bin) {
    return std::exp2(static_cast<double>(bin) / kBinsInOctave + kLowestOctave);
  };
  const int longest =
      min(last_bin(counts, 1, 50, 0.1, 0), last_bin(counts, 1, 50, 0.1, 1e-3) + kBinsInOctave);
  return {edge(last_bin(counts, -1, 106, 0.3, 0.01)), edge(longest + 1)};
}

std::int64_t BaselineCounts::total(const Ranks& ranks) const {
  return ranks.reduce(std::accumulate(counts_.begin(), counts_.end(), std::int64_t{0}),
                      sum<std::int64_t>);
}

Geometry choose_field(const BaselineRange& baselines, std::int64_t samples, double dish,
                      Geometry wanted, std::int64_t max_size) {
  Geometry chosen = choose_geometry(baselines, {1, wanted.cell});
  if (wanted.size > 0) return {wanted.size, chosen.cell};
  constexpr double kWholeSky = 2;
  const double beam =
      dish > 0 ? min(kPrimaryBeams * 1.2 / dish, kWholeSky) / chosen.cell : HUGE_VAL;
  const double fringes = min(kWidestFringes / baselines.shortest, kWholeSky) / chosen.cell;
  const double pixels =
      min(beam < 4 * static_cast<double>(max_size) ? beam : min(fringes, kMaxSizeWithoutDish),
          kSideOverRootOfSamples * std::sqrt(static_cast<double>(samples)));
  chosen.size = min(round_up<std::int64_t>(std::llround(max(pixels, kMinSize)), 32), max_size);
  if (static_cast<double>(chosen.size) * chosen.cell <= kWholeSky) return chosen;
  if (wanted.cell > 0)
    return {max<std::int64_t>(std::llround(kWholeSky / wanted.cell), 1), wanted.cell};
  return {chosen.size, round_angle_down(kWholeSky / static_cast<double>(chosen.size))};
}

}  // namespace tilework::detail

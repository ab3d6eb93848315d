// Implements SiteRanking. The scores of all the scales are in one array, which is divided into
// runs. A score is stored negated if its site has a component. A prefix sum of the runs' counts
// puts the list in the same order on every device.

#include "radio/deconvolution/site_ranking.hpp"

#include "loops/sort.hpp"
#include "tilework/loops.hpp"

namespace tilework::detail {
namespace {

constexpr int kRun = 32;

// A listed site is cleaned to this fraction of a limit that the noise sets. Otherwise neighbours
// would keep pushing each other back above it.
constexpr float kOvershoot = 0.8f;

struct IsListed {
  float floor;
  bool takes_components;

  TW_FN bool operator()(float stored) const {
    return std::fabs(stored) > floor || (takes_components && stored < 0);
  }
};

// The sites of one scale.
struct Sites {
  int scale;
  Lattice lattice;
  PeakMeasure measure;
  StopLevels stop;
  float noise_ratio;
  float bias;
  const std::uint8_t* allowed;
  const float* residuals;
  const float* fluxes;  // It is null if no site has a component.

  Sites(const ScaleSet& scales, int number, const Channels& level, const Channels& taken,
        const StopLevels& levels)
      : scale(number),
        lattice(scales.pyramid[number].lattice),
        measure{scales.layout, scales.whitening.empty() ? nullptr : scales.whitening.data(),
                levels.is_positive},
        stop(levels),
        noise_ratio(static_cast<float>(scales.noise_ratios[number])),
        bias(static_cast<float>(scales.biases[number])),
        allowed(scales.allowed[number].data()),
        residuals(level.data()),
        fluxes(taken.empty() ? nullptr : taken.data()) {}

  // The position is left at zero. A limit that the noise sets is multiplied by `overshoot`.
  TW_FN Candidate unplaced(std::int64_t site, float overshoot) const {
    const float noise = stop.local_noise.sums.data() == nullptr
                            ? stop.noise
                            : stop.local_noise(lattice.pixel(site));
    const float flux = fluxes == nullptr ? 0 : fluxes[site];
    const float masked = noise_ratio * max(stop.threshold, overshoot * stop.masked * noise);
    const float unmasked = max(masked, noise_ratio * (stop.unmasked * noise + stop.psf_errors));
    return {0, 0, scale, bias, flux != 0 ? masked : unmasked, masked, flux};
  }
};

struct ScoreSite {
  Sites sites;
  float* scores;

  TW_FN float operator()(std::int64_t site) const {
    scores[site] = 0;
    if (site >= sites.lattice.size() || sites.allowed[site] == 0) return 0;
    const ChannelLayout& layout = sites.measure.layout;
    const Candidate candidate = sites.unplaced(site, 1);
    const float score =
        sites.measure.score(candidate, sites.residuals + site * layout.channels(), layout.terms);
    scores[site] = candidate.flux == 0 ? score : -max(score, 1e-30f);
    return score;
  }
};

// Returns the numbers of scores that are above each of several floors.
struct CountAbove {
  static constexpr int kFloors = 8;
  struct Counts {
    std::int64_t above[kFloors] = {};
    std::int64_t with_components = 0;

    TW_FN Counts operator+(Counts other) const {
      for (int k = 0; k < kFloors; ++k) other.above[k] += above[k];
      other.with_components += with_components;
      return other;
    }
  };

  const float* scores;
  float floors[kFloors];

  TW_FN Counts operator()(std::int64_t run) const {
    Counts counts;
    for (int site = 0; site < kRun; ++site) {
      counts.with_components += scores[run * kRun + site] < 0 ? 1 : 0;
      const float score = std::fabs(scores[run * kRun + site]);
      if (!(score > floors[0])) continue;
      for (int k = 0; k < kFloors; ++k) counts.above[k] += score > floors[k] ? 1 : 0;
    }
    return counts;
  }
};

struct CountRun {
  const float* scores;
  IsListed is_listed;
  std::int64_t* counts;

  TW_FN void operator()(std::int64_t run) const {
    int count = 0;
    for (int site = 0; site < kRun; ++site) count += is_listed(scores[run * kRun + site]) ? 1 : 0;
    counts[run] = count;
  }
};

struct ListRun {
  Sites sites;
  const float* scores;
  IsListed is_listed;
  const std::int64_t* starts;
  std::int64_t size;
  Candidate* candidates;
  float* residuals;

  TW_FN void operator()(std::int64_t run) const {
    const int channels = sites.measure.layout.channels();
    const std::int64_t end = min(starts[run + 1], size);
    for (std::int64_t site = run * kRun, next = starts[run]; next < end; ++site) {
      if (!is_listed(scores[site])) continue;
      Candidate candidate = sites.unplaced(site, kOvershoot);
      const Index<2> pixel = sites.lattice.pixel(site);
      candidate.y = static_cast<int>(pixel[0]);
      candidate.x = static_cast<int>(pixel[1]);
      candidates[next] = candidate;
      for (int c = 0; c < channels; ++c) {
        residuals[next * channels + c] = sites.residuals[site * channels + c];
      }
      ++next;
    }
  }
};

}  // namespace

SiteRanking::SiteRanking(const ScaleSet& scales, const std::vector<Channels>& levels,
                         const std::vector<Channels>& fluxes, const StopLevels& stop)
    : scales_(scales), levels_(levels), fluxes_(fluxes), stop_(stop) {
  const Device& device = levels[0].device();
  for (int scale = 0; scale < scales.pyramid.size(); ++scale) {
    starts_.push_back(starts_.back() + ceil_div(scales.pyramid[scale].lattice.size(), kRun));
  }
  scores_ = Array<float, 1>::uninitialized(device, {starts_.back() * kRun});
  for (int scale = 0; scale < scales.pyramid.size(); ++scale) {
    const ScoreSite score{{scales, scale, levels[scale], fluxes[scale], stop},
                          scores_.data() + starts_[scale] * kRun};
    peak_ = max(
        peak_, reduce(device, (starts_[scale + 1] - starts_[scale]) * kRun, score, maximum<float>));
  }
}

CandidateList SiteRanking::list(float floor, std::int64_t max_size) const {
  constexpr int kFloors = CountAbove::kFloors;
  const Device& device = scores_.device();
  const std::int64_t runs = starts_.back();
  // Each search narrows the range in which the list is just short enough. If even the top of it has
  // too many sites, the list is cut off.
  float top = 0.995f * peak_;
  IsListed is_listed{floor, false};
  for (int search = 0; search < 2 && floor < top; ++search) {
    CountAbove count{scores_.data(), {}};
    for (int k = 0; k < kFloors; ++k)
      count.floors[k] = floor * std::pow(top / floor, static_cast<float>(k) / (kFloors - 1));
    const auto counts = reduce(device, runs, count, sum<CountAbove::Counts>);
    int fitting = 0;
    while (fitting + 1 < kFloors && counts.above[fitting] > max_size) ++fitting;
    is_listed = {count.floors[fitting], counts.with_components <= max_size};
    top = count.floors[fitting];
    floor = count.floors[max(fitting - 1, 0)];
  }

  Array<std::int64_t, 1> starts(device, {runs + 1});
  for_each(device, runs, CountRun{scores_.data(), is_listed, starts.data()});
  exclusive_sums(starts);
  const std::int64_t size = min(last_of(starts), 4 * max_size);
  CandidateList found{Array<Candidate, 1>::uninitialized(device, {size}),
                      Array<float, 2>::uninitialized(device, {size, scales_.layout.channels()}),
                      is_listed.floor};
  for (int scale = 0; scale < scales_.pyramid.size(); ++scale) {
    for_each(device, starts_[scale + 1] - starts_[scale],
             ListRun{{scales_, scale, levels_[scale], fluxes_[scale], stop_},
                     scores_.data() + starts_[scale] * kRun,
                     is_listed,
                     starts.data() + starts_[scale],
                     size,
                     found.candidates.data(),
                     found.residuals.data()});
  }
  return found;
}

}  // namespace tilework::detail

// Implements noise.hpp.

#include "radio/deconvolution/noise.hpp"

#include <algorithm>
#include <span>

#include "tilework/loops.hpp"

namespace tilework::detail {
namespace {

// The median of this many pixels is good to half a percent.
constexpr std::int64_t kMaxSampled = 1 << 16;

template <class Read>
struct SamplePixel {
  Read read;
  std::int64_t pixels;
  std::int64_t count;
  double* sample;

  TW_FN void operator()(std::int64_t k) const {
    const std::int64_t first = k * pixels / count;
    const auto length = static_cast<std::uint64_t>((k + 1) * pixels / count - first);
    sample[k] = read(first + static_cast<std::int64_t>(mix(k) % length));
  }
};

struct ReadDouble {
  const double* pixels;
  TW_FN double operator()(std::int64_t k) const { return pixels[k]; }
};

struct ReadMean {
  const float* residuals;
  ChannelLayout layout;
  int parameter;

  TW_FN double operator()(std::int64_t k) const {
    const float mean = layout.mean(residuals + k * layout.channels(), parameter);
    return mean == 0 ? NAN : mean;
  }
};

double value_of_rank(std::span<double> values, std::int64_t rank) {
  std::nth_element(values.begin(), values.begin() + rank, values.end());
  return values[rank];
}

// This is Floyd and Rivest's selection. Two of a few values nearly always bracket the median, and
// the rest are then compared with those two without a branch.
double median_of(std::span<double> values) {
  constexpr std::int64_t kFew = 1024;
  constexpr std::int64_t kMargin = 64;  // It is four standard deviations of the median's rank.
  const std::int64_t count = std::ssize(values);
  if (count < 4 * kFew) return value_of_rank(values, count / 2);
  std::vector<double> few(kFew);
  for (std::int64_t k = 0; k < kFew; ++k) few[k] = values[mix(k) % count];
  const double low = value_of_rank(few, kFew / 2 - kMargin);
  const double high = value_of_rank(few, kFew / 2 + kMargin);
  std::int64_t rank = count / 2;
  std::int64_t inside = 0;
  for (double& value : values) {
    const int is_below = static_cast<int>(value < low);
    const int is_inside = static_cast<int>(value <= high) - is_below;
    std::swap(value, values[inside]);
    rank -= is_below;
    inside += is_inside;
  }
  if (rank < 0 || rank >= inside) return value_of_rank(values, count / 2);
  return value_of_rank(values.first(inside), rank);
}

template <class Read>
double sampled_noise(const Device& device, std::int64_t pixels, const Read& read) {
  auto sample = Array<double, 1>::uninitialized(device, {min(pixels, kMaxSampled)});
  for_each(device, sample.size(), SamplePixel<Read>{read, pixels, sample.size(), sample.data()});
  std::vector<double> values = to_vector(sample);
  std::erase_if(values, [](double value) { return std::isnan(value); });
  if (values.empty()) return 0;
  const double median = median_of(values);
  for (double& value : values) value = std::abs(value - median);
  return 1.4826 * median_of(values);
}

struct SquareResidual {
  const float* residuals;
  ChannelLayout layout;
  float* sums;

  TW_FN void operator()(std::int64_t k) const {
    const float square = layout.squared_height(residuals + k * layout.channels());
    sums[2 * k] = square / static_cast<float>(layout.searched_count());
    sums[2 * k + 1] = square == 0 ? 0 : 1;
  }
};

// Finds the lowest residual among the pixels that are nearest to each site.
struct LowestInBlock {
  View<const float, 3> residuals;
  ChannelLayout layout;
  Lattice lattice;
  float* lowest;

  TW_FN void operator()(std::int64_t site) const {
    const Index<2> centre = lattice.pixel(site);
    const std::int64_t step = std::int64_t{1} << lattice.shift;
    Box<2> block;
    for (int axis = 0; axis < 2; ++axis) {
      const std::int64_t first = centre[axis] - step / 2;
      block.begin[axis] = centre[axis] < step ? 0 : first;
      block.end[axis] =
          centre[axis] + step < residuals.shape(axis) ? first + step : residuals.shape(axis);
    }
    float least = 0;
    for (std::int64_t y = block.begin[0]; y < block.end[0]; ++y) {
      for (std::int64_t x = block.begin[1]; x < block.end[1]; ++x) {
        least = min(least, layout.mean(&residuals(y, x, 0)));
      }
    }
    lowest[site] = least;
  }
};

struct RaiseToHoles {
  View<const float, 2> lowest;
  std::int64_t reach;
  View<float, 3> sums;

  TW_FN void operator()(std::int64_t y, std::int64_t x) const {
    float least = 0;
    for (std::int64_t j = max<std::int64_t>(y - reach, 0); j <= min(y + reach, lowest.shape(0) - 1);
         ++j) {
      for (std::int64_t i = max<std::int64_t>(x - reach, 0);
           i <= min(x + reach, lowest.shape(1) - 1); ++i) {
        least = min(least, lowest(j, i));
      }
    }
    constexpr float kShareOfHole = 0.3f;
    sums(y, x, 0) = max(sums(y, x, 0), kShareOfHole * least * kShareOfHole * least * sums(y, x, 1));
  }
};

// A site whose window is nearly all beyond the horizon does not count.
struct SiteVariance {
  const float* sums;

  TW_FN float operator()(std::int64_t k) const {
    return sums[2 * k + 1] > 0.01f ? sums[2 * k] / sums[2 * k + 1] : HUGE_VALF;
  }
};

struct WeakenSite {
  float* sums;
  float least;
  float strength;

  TW_FN void operator()(std::int64_t k) const {
    const float area = sums[2 * k + 1];
    if (area > 0) sums[2 * k] = area * least * std::pow(sums[2 * k] / area / least, strength);
  }
};

}  // namespace

double noise_of(const View<const double, 2>& image) {
  return sampled_noise(image.device(), image.size(), ReadDouble{image.data()});
}

double noise_of(const View<const float, 3>& residuals, const ChannelLayout& layout) {
  double squares = 0;
  for (int parameter = 0; parameter < layout.stokes; ++parameter) {
    if (!layout.searches(parameter)) continue;
    squares += std::pow(sampled_noise(residuals.device(), residuals.shape(0) * residuals.shape(1),
                                      ReadMean{residuals.data(), layout, parameter}),
                        2);
  }
  return std::sqrt(squares / layout.searched_count());
}

LocalNoise::LocalNoise(const View<const float, 3>& residuals, const ChannelLayout& layout,
                       double fwhm, const CleanOptions& options) {
  const Device& device = residuals.device();
  const Index<2> shape{residuals.shape(0), residuals.shape(1)};
  const double sigma = min(fwhm / kFwhmInSigmas, static_cast<double>(max(shape[0], shape[1])));
  lattice_ = Lattice::over(shape, max(std::ilogb(sigma / 3), 0));
  auto squares = Channels::uninitialized(device, {shape[0], shape[1], 2});
  for_each(device, shape[0] * shape[1], SquareResidual{residuals.data(), layout, squares.data()});
  sums_ = smoothed(squares, {sigma, 1 << lattice_.shift, lattice_.origin, lattice_.shape});
  if (options.local_noise_sees_holes) {
    auto lowest = Array<float, 2>::uninitialized(device, lattice_.shape);
    for_each(device, lattice_.size(), LowestInBlock{residuals, layout, lattice_, lowest.data()});
    const std::int64_t reach = std::llround(sigma * kFwhmInSigmas / 2) >> lattice_.shift;
    for_each(device, lattice_.shape, RaiseToHoles{lowest, reach, sums_});
  }
  if (options.local_noise_strength == 1) return;
  const float least = reduce(device, lattice_.size(), SiteVariance{sums_.data()}, minimum<float>);
  if (least == 0 || std::isinf(least)) return;
  for_each(device, lattice_.size(),
           WeakenSite{sums_.data(), least, static_cast<float>(options.local_noise_strength)});
}

}  // namespace tilework::detail

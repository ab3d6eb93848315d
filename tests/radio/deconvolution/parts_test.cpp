// Tests the convolutions and the noise map of the minor cycle against their definitions.

#include <algorithm>
#include <numeric>

#include "radio/deconvolution/convolver.hpp"
#include "radio/deconvolution/noise.hpp"
#include "support/direct_sum.hpp"
#include "support/properties.hpp"

namespace tilework::testing {
namespace {

using detail::Channels;

class MinorCycle : public DeviceTest {};
TW_ON_EVERY_DEVICE(MinorCycle);

Channels random_channels(const Index<3>& shape, std::uint64_t seed) {
  Channels channels(Device::cpu(), shape);
  for (std::int64_t k = 0; k < channels.size(); ++k) {
    channels.data()[k] = static_cast<float>(detail::mix(seed << 32 | k) % 2001) / 1000 - 1;
  }
  return channels;
}

double dot(const View<const float, 3>& a, const View<const float, 3>& b) {
  const std::vector<float> first = to_vector(a);
  return std::inner_product(first.begin(), first.end(), to_vector(b).begin(), 0.0);
}

TEST_P(MinorCycle, SubtractsEachTermWithItsMoments) {
  EXPECT_TRUE(rc::check([] {
    const int height = any_between(1, 7);
    const int width = any_between(1, 7);
    const detail::ChannelLayout layout{any_between(1, 2), any_between(1, 2), any_between(1, 6)};
    Channels psf = random_channels({height, 2 * width - 1, layout.bands * layout.moments()}, 1);
    for (int k = 0; k < width * psf.shape(2); ++k) {
      psf(0, k % width, k / width) = psf(0, 2 * width - 2 - k % width, k / width);
    }
    const Channels model = random_channels({height, width, layout.channels()}, 2);
    Channels residual(device(), model.shape());
    detail::Convolver(to_device(device(), psf), layout)
        .subtract(to_device(device(), model), residual);
    const Channels found = to_device(Device::cpu(), residual);
    for (int k = 0; k < model.size(); ++k) {
      const int c = k % layout.channels();
      const int to = k / layout.channels();
      const int t = c % layout.terms;
      double expected = 0;
      for (int from = 0; from < height * width; ++from) {
        const int y = to / width - from / width;
        const int x = width - 1 + (y < 0 ? -1 : 1) * (to % width - from % width);
        for (int j = 0; j < layout.terms; ++j) {
          expected -=
              model(from / width, from % width, c - t + j) *
              psf(std::abs(y), x, c / layout.terms % layout.bands * layout.moments() + t + j);
        }
      }
      RC_ASSERT(std::abs(found.data()[k] - expected) < 1e-4);
    }
  }));
}

TEST_P(MinorCycle, SynthesisIsTheAdjointOfAnalysis) {
  EXPECT_TRUE(rc::check([] {
    const Index<3> shape{any_between(1, 50), any_between(1, 150), any_between(1, 3)};
    detail::Pyramid pyramid({shape[0], shape[1]}, any_between(0, 2));
    for (int k = any_between(0, 3), sigma = 0; k > 0; --k) pyramid.add(sigma += any_between(1, 6));
    const Channels image = to_device(device(), random_channels(shape, 3));
    std::vector<Channels> fluxes;
    double expected = 0;
    for (const Channels& level : pyramid.analyse(to_device(device(), image))) {
      fluxes.push_back(to_device(device(), random_channels(level.shape(), fluxes.size())));
      expected += dot(level, fluxes.back());
    }
    const Channels drawn =
        pyramid.synthesise(std::move(fluxes), device(), static_cast<int>(shape[2]));
    RC_ASSERT(std::abs(dot(drawn, image) - expected) < 1e-3);
  }));
}

TEST_P(MinorCycle, LocalNoiseIsTheRootOfTheSmoothedSquare) {
  constexpr int kSide = 90;
  constexpr double kSigma = 13;
  Channels residual = random_channels({kSide, kSide, 1}, 4);
  for (int k = 0; k < kSide * kSide; ++k) residual.data()[k] *= static_cast<float>(10 + k % kSide);
  const detail::LocalNoise noise(to_device(device(), residual), {}, kSigma * detail::kFwhmInSigmas,
                                 {});
  const Channels sums = to_device(Device::cpu(), noise.map().sums);
  for (const Index<2>& pixel : {Index<2>(45, 45), Index<2>(2, 70), Index<2>(80, 3)}) {
    double squares = 0;
    double area = 0;
    for (int k = 0; k < kSide * kSide; ++k) {
      const int y = k / kSide;
      const double weight =
          std::exp(-std::pow(std::hypot(y - pixel[0], k % kSide - pixel[1]) / kSigma, 2) / 2);
      squares += weight * std::pow(residual.data()[k], 2);
      area += weight;
    }
    EXPECT_NEAR((detail::NoiseMap{sums, noise.map().lattice}(pixel)) / std::sqrt(squares / area), 1,
                0.01);
  }
}

TEST_P(MinorCycle, LocalNoiseCanBeWeakenedAndCanSeeHoles) {
  Channels residual(Device::cpu(), {120, 120, 1});
  for (int k = 0; k < 120 * 120; ++k) residual.data()[k] = k % 120 < 60 ? 1 : 9;
  const auto noise_at = [&](const CleanOptions& options, const Index<2>& pixel) {
    const detail::LocalNoise noise(to_device(device(), residual), {}, 16, options);
    const Channels sums = to_device(Device::cpu(), noise.map().sums);
    return detail::NoiseMap{sums, noise.map().lattice}(pixel);
  };
  EXPECT_NEAR(noise_at({}, {60, 110}), 9, 1e-3);
  EXPECT_NEAR(noise_at({.local_noise_strength = 0.5}, {60, 110}), 3, 1e-3);
  EXPECT_NEAR(noise_at({.local_noise_strength = 0}, {60, 110}), 1, 1e-3);
  residual(60, 15, 0) = -20;
  EXPECT_LT(noise_at({}, {65, 20}), 2);
  EXPECT_NEAR(noise_at({.local_noise_sees_holes = true}, {65, 20}), 6, 1e-3);
  EXPECT_LT(noise_at({.local_noise_sees_holes = true}, {75, 20}), 2);
}

TEST_P(MinorCycle, TakesTheNoiseFromExactMedians) {
  const auto median = [](std::vector<double> values) {
    std::ranges::sort(values);
    return values[values.size() / 2];
  };
  EXPECT_TRUE(rc::check([&] {
    const std::uint64_t seed = any_between(0, 1000);
    const std::uint64_t levels = std::uint64_t{1} << any_between(0, 20);  // A few make many ties.
    std::vector<double> pixels(any_between(1, 10000));
    for (std::size_t k = 0; k < pixels.size(); ++k) {
      pixels[k] = static_cast<double>(detail::mix(seed << 32 | k) % levels);
    }
    const auto image = to_device(device(), pixels);
    const double centre = median(pixels);
    for (double& pixel : pixels) pixel = std::abs(pixel - centre);
    RC_ASSERT(detail::noise_of(View<const double, 2>(device(), image.data(), {1, image.size()})) ==
              1.4826 * median(pixels));
  }));
}

}  // namespace
}  // namespace tilework::testing

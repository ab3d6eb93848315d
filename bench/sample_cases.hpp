// What the familiar histograms' cases share with their baseline.
#pragma once

#include <array>
#include <cmath>
#include <vector>

#include "cases.hpp"

namespace tilework::bench {

using Floats = View<const float, 1>;

/// Two columns of floats in [0, 1).
std::array<Array<float, 1>, 2> random_samples(const Device& device);

/// Unevenly spaced, from 0 to 1.
inline std::vector<double> squares(int bins) {
  std::vector<double> edges;
  for (int k = 0; k <= bins; ++k) edges.push_back(std::pow(1.0 * k / bins, 2));
  return edges;
}

/// `call(x, y)` returns bins that `total` adds up, to `share` for each sample.
template <class Call, class Total>
void add_sample_case(const std::string& name, const Device& device, const std::string& contender,
                     double share, const Call& call, const Total& total) {
  add_case("histogram/" + name, device, contender, [=](benchmark::State& state) {
    const auto samples = random_samples(device);
    const Floats x = samples[0];
    const Floats y = samples[1];
    const double mean = total(call(x, y)) / static_cast<double>(x.size());
    detail::require(std::abs(mean / share - 1) <= (share == 1 ? 0 : 1e-3), "the bins hold ", mean,
                    " for each sample; expected ", share);
    time_calls(state, device, [&] { benchmark::DoNotOptimize(call(x, y)); });
  });
}

void add_boost_histogram_cases(const Device& device);

}  // namespace tilework::bench

// Gaussian elimination on a graph only ever adds conductances, so it suffers no cancellation, and
// the last pivot of a floating region is exactly zero.

#include "diffusion/solver/coarsest.hpp"

#include <numeric>
#include <vector>

namespace tilework::detail::diffusion {

Array<double, 1> inverse_of(const Graph& graph) {
  const std::int64_t n = graph.own();
  const std::vector<std::int64_t> starts = to_vector(graph.starts);
  const std::vector<Edge> edges = to_vector(graph.edges);
  const std::vector<float> given_grounds = to_vector(graph.grounds);
  std::vector<double> grounds(given_grounds.begin(), given_grounds.end());
  std::vector<double> weights(n * n);  // Only the part above the diagonal is used.
  for (std::int64_t i = 0; i < n; ++i) {
    for (std::int64_t k = starts[i]; k < starts[i + 1]; ++k)
      weights[i * n + edges[k].to] += edges[k].conductance;
  }

  // Each row is divided by its pivot. Eliminating a node also applies it to the identity.
  std::vector<double> inverse(n * n);
  for (std::int64_t k = 0; k < n; ++k) inverse[k * n + k] = 1;
  for (std::int64_t k = 0; k < n; ++k) {
    double* row = &weights[k * n];
    const double pivot = std::accumulate(row + k + 1, row + n, grounds[k]);
    for (std::int64_t i = k + 1; i < n; ++i) {
      if (row[i] == 0) continue;
      const double share = row[i] / pivot;
      grounds[i] += share * grounds[k];
      for (std::int64_t j = i + 1; j < n; ++j) weights[i * n + j] += share * row[j];
      for (std::int64_t j = 0; j <= k; ++j) inverse[i * n + j] += share * inverse[k * n + j];
    }
    const double scale = pivot > 0 ? 1 / pivot : 0;
    for (std::int64_t j = 0; j < n; ++j) {
      row[j] *= scale;
      inverse[k * n + j] *= scale;
    }
  }
  for (std::int64_t k = n - 1; k >= 0; --k) {
    for (std::int64_t i = k + 1; i < n; ++i) {
      const double share = weights[k * n + i];
      for (std::int64_t j = 0; j < n && share != 0; ++j)
        inverse[k * n + j] += share * inverse[i * n + j];
    }
  }
  return to_device(graph.grounds.device(), inverse);
}

}  // namespace tilework::detail::diffusion

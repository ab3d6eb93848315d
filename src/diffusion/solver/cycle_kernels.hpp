// What the multigrid cycle does for each node of a coarse level.
#pragma once

#include "diffusion/solver/sliced_lists.hpp"

namespace tilework::detail::diffusion {

struct InvertDiagonal {
  GraphView graph;
  float* inverses;

  TW_FN void operator()(std::int64_t node) const {
    float total = graph.grounds[node];
    graph.each_edge(static_cast<Node>(node), [&](Node /*to*/, float each) { total += each; });
    inverses[node] = total > 0 ? 1 / total : 0;
  }
};

/// The first Jacobi step, from a zero guess.
struct Guess {
  const float* inverse_diagonal;
  const float* residual;
  float* to;
  float weight;

  TW_FN void operator()(std::int64_t node) const {
    to[node] = weight * inverse_diagonal[node] * residual[node];
  }
};

/// A weighted Jacobi step. Without a diagonal, it writes what is left of the residual instead.
struct Relax {
  SlicedView edges;
  const float* grounds;
  const float* inverse_diagonal;
  const float* residual;
  const float* from;
  float* to;
  float weight;

  template <int Lanes>
  TW_FN void run(std::int64_t first) const {
    const float* const here = from + first;
    float rest[Lanes];
    each_lane<Lanes>([&](int lane) {
      rest[lane] = residual[first + lane] - grounds[first + lane] * here[lane];
    });
    edges.each(first, [&](std::int64_t k) {
      each_lane<Lanes>([&](int lane) {
        rest[lane] -= edges.weights[k + lane] * (here[lane] - from[edges.nodes[k + lane]]);
      });
    });
    if (inverse_diagonal == nullptr)
      return each_lane<Lanes>([&](int lane) { to[first + lane] = rest[lane]; });
    each_lane<Lanes>([&](int lane) {
      to[first + lane] = here[lane] + weight * inverse_diagonal[first + lane] * rest[lane];
    });
  }
};

/// Sums a residual over each aggregate.
struct Restrict {
  SlicedView children;
  const float* residual;
  Node last;  // This is the finer level's last node, which padding reads in vain.
  float* coarse;
  float boost;

  template <int Lanes>
  TW_FN void run(std::int64_t first) const {
    float sums[Lanes] = {};
    children.each(first, [&](std::int64_t k) {
      each_lane<Lanes>([&](int lane) {
        const Node child = children.nodes[k + lane];
        sums[lane] += masked(residual[min(child, last)], child != kNoParent);
      });
    });
    each_lane<Lanes>([&](int lane) { coarse[first + lane] = boost * sums[lane]; });
  }
};

/// The coarse level's last value is a spare zero, for the nodes that have no parent.
struct Prolong {
  const Node* parents;
  const float* coarse;
  Node spare;
  float* finer;

  template <int Lanes>
  TW_FN void run(std::int64_t first) const {
    each_lane<Lanes>(
        [&](int lane) { finer[first + lane] += coarse[min(parents[first + lane], spare)]; });
  }
};

struct ApplyInverse {
  const double* inverse;
  const float* residual;
  std::int64_t size;
  float* solution;

  TW_FN void operator()(std::int64_t node) const {
    double sum = 0;
    for (std::int64_t k = 0; k < size; ++k) sum += inverse[k * size + node] * residual[k];
    solution[node] = static_cast<float>(sum);
  }
};

}  // namespace tilework::detail::diffusion

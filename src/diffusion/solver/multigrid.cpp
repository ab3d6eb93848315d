// Aggregation multigrid, with two Jacobi steps each of pre-smoothing and post-smoothing. Every
// second level is visited twice, which keeps the number of iterations from growing with the size.
//
// Coarsening goes on until no edge is left, so that each floating region ends as one node. The
// cycle stops earlier, at the first level that is small enough to invert. Once a level is small,
// every rank holds all of it.

#include "diffusion/solver/multigrid.hpp"

#include <algorithm>
#include <cmath>

#include "diffusion/solver/aggregation.hpp"
#include "diffusion/solver/coarsest.hpp"

namespace tilework::detail::diffusion {
namespace {

// Piecewise-constant prolongation makes a coarse level about twice too stiff, so its correction is
// scaled up. Below a level that is visited twice, the cycle stays positive definite only while the
// product of two successive factors is below 2. Above the first such level, any factor will do.
constexpr float boost_of(std::size_t level) { return level < 2 ? 1.8F : 1.4F; }

constexpr std::int64_t kMaxInverted = 128;
constexpr std::int64_t kMaxReplicated = 4096;

struct InvertDiagonal {
  GraphView graph;
  float* inverses;

  TW_FN void operator()(std::int64_t node) const {
    float total = graph.grounds[node];
    graph.each_edge(static_cast<Node>(node), [&](Node /*to*/, float each) { total += each; });
    inverses[node] = total > 0 ? 1 / total : 0;
  }
};

// A weighted Jacobi step.
struct Relax {
  GraphView graph;
  const float* inverse_diagonal;
  const float* residual;
  const float* from;
  float* to;
  float weight;

  TW_FN void operator()(std::int64_t node) const {
    const float rest = residual[node] - graph.outflow(static_cast<Node>(node), from);
    to[node] = from[node] + weight * inverse_diagonal[node] * rest;
  }
};

// The first Jacobi step, from a zero guess.
struct Guess {
  const float* inverse_diagonal;
  const float* residual;
  float* to;

  TW_FN void operator()(std::int64_t node) const {
    to[node] = kFirstWeight * inverse_diagonal[node] * residual[node];
  }
};

// Sums over each aggregate what is left of `residual` after `solution`, or all of it if that is
// null.
struct Restrict {
  ChildrenView children;
  GraphView finer;
  const float* residual;
  const float* solution;
  float* coarse;
  float boost;

  TW_FN void operator()(std::int64_t aggregate) const {
    float sum = 0;
    children.each(aggregate, [&](Node child) {
      sum += residual[child] - (solution != nullptr ? finer.outflow(child, solution) : 0);
    });
    coarse[aggregate] = boost * sum;
  }
};

// The coarse level's last value is a spare zero, for the nodes that have no parent.
struct Prolong {
  const Node* parents;
  const float* coarse;
  Node spare;
  float* finer;

  TW_FN void operator()(std::int64_t node) const {
    finer[node] += coarse[min(parents[node], spare)];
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

struct OffsetParents {
  Node* parents;
  Node offset;

  TW_FN void operator()(std::int64_t node) const {
    if (parents[node] < kFloats) parents[node] += offset;
  }
};

struct CountFloating {
  const Node* parents;
  TW_FN std::int64_t operator()(std::int64_t node) const {
    return parents[node] == kFloats ? 1 : 0;
  }
};

// The sum of some cells' values and their number. On the way back, `sum` becomes their mean.
struct Tally {
  double sum;
  double cells;
};

// A level's tallies, or the values of the finest level.
struct Tallies {
  Tally* tallies;
  double* values;

  TW_FN Tally operator[](std::int64_t node) const {
    return tallies != nullptr ? tallies[node] : Tally{values[node], 1};
  }
};

struct SumTallies {
  ChildrenView children;
  Tallies finer;
  Tally* coarse;

  TW_FN void operator()(std::int64_t aggregate) const {
    Tally total{0, 0};
    children.each(aggregate, [&](Node child) {
      total = {total.sum + finer[child].sum, total.cells + finer[child].cells};
    });
    coarse[aggregate] = total;
  }
};

// Passes each region's mean down a level. On the finest it subtracts the mean, and returns its
// square.
struct SpreadMeans {
  const Node* parents;
  const Tally* coarse;
  Tallies finer;
  const Contacts* contacts;

  TW_FN double operator()(std::int64_t node) const {
    if (finer.tallies == nullptr && !contacts[node].is_own()) return 0;
    const Node parent = parents[node];
    const double mean = parent == kFloats     ? finer[node].sum / finer[node].cells
                        : parent == kNoParent ? 0
                                              : coarse[parent].sum;
    if (finer.tallies != nullptr) {
      finer.tallies[node].sum = mean;
    } else {
      finer.values[node] -= mean;
    }
    return mean * mean;
  }
};

// Halves the axes whose cells are not much longer than the shortest, since the others conduct
// weakly.
Halving halve(std::array<double, 3>& spacing) {
  double shortest = HUGE_VAL;
  for (const double side : spacing) shortest = side > 0 ? min(shortest, side) : shortest;
  Halving halved{};
  for (int axis = 0; axis < 3; ++axis) {
    halved.along[axis] = spacing.at(axis) < 1.9 * shortest ? 1 : 0;
    spacing.at(axis) *= 1 + halved.along[axis];
  }
  return halved;
}

template <class T>
Array<T, 1> replicated(const Ranks& ranks, const Array<T, 1>& part, std::int64_t count) {
  const std::vector<std::int64_t> starts = starts_of_parts(ranks, count);
  auto all = Array<T, 1>::uninitialized(part.device(), {starts.back()});
  copy(part.view().subview({{0}, {count}}),
       all.view().subview({{starts[ranks.rank()]}, {starts[ranks.rank() + 1]}}));
  share_parts(ranks, starts, all);
  return all;
}

Graph replicated(const Ranks& ranks, const Graph& part) {
  std::vector<std::int64_t> starts = to_vector(part.starts);
  const std::int64_t edges = starts.back();
  const std::vector<std::int64_t> first_edges = starts_of_parts(ranks, edges);
  for (std::int64_t& start : starts) start += first_edges[ranks.rank()];
  starts = to_vector(replicated(ranks, to_device(Device::cpu(), starts), part.own()));
  starts.push_back(first_edges.back());
  return {to_device(part.starts.device(), starts), replicated(ranks, part.edges, edges),
          replicated(ranks, part.grounds, part.own()), replicated(ranks, part.places, part.own())};
}

}  // namespace

struct Multigrid::Level {
  Aggregates from_finer;
  Graph graph;
  Halo halo;
  bool is_whole;  // Whether this rank holds the whole level.

  // On the first level that several ranks hold whole, where each rank's aggregates start.
  std::vector<std::int64_t> parts;

  Floats inverse_diagonal;
  Floats residual;
  Floats solution;
  Floats scratch;
  Array<double, 1> inverse;

  std::int64_t size() const { return graph.own() + halo.ghosts(); }
  std::int64_t first_aggregate(const Ranks& ranks) const {
    return parts.empty() ? 0 : parts[ranks.rank()];
  }
};

Multigrid::Multigrid(const Ranks& ranks, const Device& device, const CellGraph& cells,
                     std::int64_t slots, const Halo& halo, const std::array<double, 3>& spacing)
    : ranks_(ranks), device_(device), contacts_(cells.contacts) {
  std::array<double, 3> sides = spacing;
  add_level(cells, slots, halo, halve(sides));
  while (!levels_.back().is_whole || levels_.back().graph.own() > 0) {
    const Level& last = levels_.back();
    add_level(last.graph.view(), last.size(), last.halo, halve(sides));
  }
  has_floating_ = ranks.reduce(has_floating_ ? 1 : 0, maximum<int>) == 1;
  for (Level& level : levels_) {
    level.graph.places = {};
    level.residual = Floats(device, {level.graph.own()});
    level.solution = Floats(device, {level.size() + 1});
    if (level.is_whole && level.graph.own() <= kMaxInverted) {
      level.inverse = inverse_of(level.graph);
      break;
    }
    level.scratch = Floats(device, {level.size()});
    level.inverse_diagonal = Floats(device, {level.graph.own()});
    for_each(device, level.graph.own(),
             InvertDiagonal{level.graph.view(), level.inverse_diagonal.data()});
  }
}

Multigrid::~Multigrid() = default;

template <class Finer>
void Multigrid::add_level(const Finer& finer, std::int64_t size, const Halo& halo,
                          const Halving& halved) {
  Level level{};
  level.from_finer = aggregate(device_, finer, size, halved);
  Node* parents = level.from_finer.parents.data();
  const Device device = for_nodes(device_, size);
  has_floating_ =
      has_floating_ || reduce(device, size, CountFloating{parents}, sum<std::int64_t>) > 0;
  level.is_whole = levels_.empty() ? ranks_.size() == 1 : levels_.back().is_whole;
  if (!level.is_whole) {
    // Coarsening stalls once most edges cross between ranks.
    std::vector<std::int64_t> parts = starts_of_parts(ranks_, level.from_finer.count());
    const std::int64_t before =
        levels_.empty() ? kMaxIndex : ranks_.reduce(levels_.back().graph.own(), sum<std::int64_t>);
    level.is_whole = parts.back() <= kMaxReplicated || parts.back() > before - before / 4;
    if (level.is_whole) {
      level.parts = std::move(parts);
      for_each(device, size,
               OffsetParents{parents, static_cast<Node>(level.first_aggregate(ranks_))});
    }
  }
  halo.exchange(parents);
  if (!level.is_whole) level.halo = halo.coarsened(parents, level.from_finer.count());
  level.graph = coarser_graph(device_, finer, level.from_finer, halved);
  if (!level.parts.empty()) level.graph = replicated(ranks_, level.graph);
  levels_.push_back(std::move(level));
}

void Multigrid::correct(const float* residual, float* solution) {
  Level& first = levels_[0];
  const std::int64_t count = first.from_finer.count();
  for_each(for_nodes(device_, count), count,
           Restrict{first.from_finer.view(),
                    {},
                    residual,
                    nullptr,
                    first.residual.data() + first.first_aggregate(ranks_),
                    boost_of(0)});
  correct_from(0, solution);
}

// Solves on a level whose residual this rank has restricted, and adds the result to the finer one.
void Multigrid::correct_from(std::size_t index, float* finer_solution) {
  Level& level = levels_[index];
  if (level.is_whole && level.graph.own() == 0) return;
  if (!level.parts.empty()) share_parts(ranks_, level.parts, level.residual);
  if (level.inverse.empty()) {
    cycle(index, false);
    if (index % 2 == 1) cycle(index, true);
  } else {
    const std::int64_t size = level.size();
    for_each(
        for_nodes(device_, size), size,
        ApplyInverse{level.inverse.data(), level.residual.data(), size, level.solution.data()});
  }
  const Nodes& parents = level.from_finer.parents;
  for_each(for_nodes(device_, parents.size()), parents.size(),
           Prolong{parents.data(), level.solution.data(), static_cast<Node>(level.size()),
                   finer_solution});
}

void Multigrid::cycle(std::size_t index, bool has_guess) {
  Level& level = levels_[index];
  Level& coarse = levels_[index + 1];
  const GraphView graph = level.graph.view();
  const Device device = for_nodes(device_, graph.own);
  float* const solution = level.solution.data();
  float* const scratch = level.scratch.data();
  const auto relax = [&](float* from, float* to, float weight) {
    level.halo.exchange(from);
    for_each(device, graph.own,
             Relax{graph, level.inverse_diagonal.data(), level.residual.data(), from, to, weight});
  };
  if (has_guess) {
    relax(solution, scratch, kFirstWeight);
  } else {
    for_each(device, graph.own,
             Guess{level.inverse_diagonal.data(), level.residual.data(), scratch});
  }
  relax(scratch, solution, kSecondWeight);
  level.halo.exchange(solution);
  for_each(device, coarse.from_finer.count(),
           Restrict{coarse.from_finer.view(), graph, level.residual.data(), solution,
                    coarse.residual.data() + coarse.first_aggregate(ranks_), boost_of(index + 1)});
  correct_from(index + 1, solution);
  relax(solution, scratch, kSecondWeight);
  relax(scratch, solution, kFirstWeight);
}

double Multigrid::remove_means(double* values) const {
  std::vector<Array<Tally, 1>> tallies;
  const auto finer_than = [&](std::size_t index) {
    return Tallies{index == 0 ? nullptr : tallies[index - 1].data(), values};
  };
  for (std::size_t index = 0; index < levels_.size(); ++index) {
    const Level& level = levels_[index];
    tallies.push_back(Array<Tally, 1>::uninitialized(device_, {level.graph.own() + 1}));
    const std::int64_t count = level.from_finer.count();
    for_each(for_nodes(device_, count), count,
             SumTallies{level.from_finer.view(), finer_than(index),
                        tallies[index].data() + level.first_aggregate(ranks_)});
    if (!level.parts.empty()) share_parts(ranks_, level.parts, tallies[index]);
  }
  const auto spread = [&](std::size_t index) {
    return SpreadMeans{levels_[index].from_finer.parents.data(), tallies[index].data(),
                       finer_than(index), contacts_};
  };
  for (std::size_t index = levels_.size() - 1; index > 0; --index) {
    const std::int64_t count = levels_[index - 1].graph.own();
    for_each(for_nodes(device_, count), count, spread(index));
  }
  return ranks_.reduce(
      reduce(device_, levels_[0].from_finer.parents.size(), spread(0), sum<double>), sum<double>);
}

}  // namespace tilework::detail::diffusion

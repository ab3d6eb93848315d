// Aggregation multigrid, with two Jacobi steps each of pre-smoothing and post-smoothing. Levels are
// visited twice, which keeps the number of iterations from growing with the size.
//
// Coarsening goes on until no edge is left, so that each floating region ends as one node. The
// cycle stops earlier, at the first level that is small enough to invert. Once a level is small,
// every rank holds all of it.

#include "diffusion/solver/multigrid.hpp"

#include <algorithm>
#include <cmath>

#include "diffusion/solver/aggregation.hpp"
#include "diffusion/solver/coarsest.hpp"
#include "diffusion/solver/cycle_kernels.hpp"

namespace tilework::detail::diffusion {
namespace {

// Piecewise-constant prolongation makes a coarse level about twice too stiff, so its correction is
// scaled up. The cycle stays positive definite only while the product of the factors between two
// levels that are visited twice is below 2. Above the first such level, any factor will do.
constexpr float kBoost = 1.8F;
constexpr float kSharedBoost = 1.4F;

// A visit to a level costs a GPU at least as much as this many nodes would, in launches alone.
constexpr std::int64_t kNodesPerLaunch = 1 << 19;

constexpr std::int64_t kMaxInverted = 128;
constexpr std::int64_t kMaxReplicated = 4096;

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
  SlicedView children;
  Tallies finer;
  Tally* coarse;

  TW_FN void operator()(std::int64_t aggregate) const {
    Tally total{0, 0};
    children.each(aggregate, [&](std::int64_t k) {
      const Node child = children.nodes[k];
      if (child == kNoParent) return;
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
  Nodes parents;  // These belong to the nodes of the finer level.
  SlicedLists children;
  std::int64_t aggregates;  // This many nodes have their children on this rank.
  Graph graph;              // Only its grounds are kept once its edges have been sliced.
  SlicedLists edges;
  int visits;
  float boost;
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
    prepare(levels_[levels_.size() - 2]);
  }
  prepare(levels_.back());
  has_floating_ = ranks.reduce(has_floating_ ? 1 : 0, maximum<int>) == 1;
  plan_visits(slots);
}

// Gives a level what the cycle needs, and frees what only coarsening did.
void Multigrid::prepare(Level& level) {
  const std::int64_t own = level.graph.own();
  if (!has_inverse_) {
    level.residual = Floats(device_, {own});
    level.solution = Floats(device_, {level.size() + 1});
    has_inverse_ = level.is_whole && own <= kMaxInverted;
    if (has_inverse_) {
      level.inverse = inverse_of(level.graph);
    } else {
      level.scratch = Floats(device_, {level.size()});
      level.inverse_diagonal = Floats::uninitialized(device_, {own});
      for_each(for_nodes(device_, own), own,
               InvertDiagonal{level.graph.view(), level.inverse_diagonal.data()});
      level.edges = sliced(device_, level.graph.starts, level.graph.edges);
    }
  }
  level.graph = {{}, {}, std::move(level.graph.grounds), {}};
}

// A level is visited twice if all its visits then cost less than the finest level, and in any case
// if the level before it is not. Every rank must choose alike.
void Multigrid::plan_visits(std::int64_t slots) {
  const auto largest = [&](std::int64_t nodes) {
    return ranks_.reduce(nodes, maximum<std::int64_t>);
  };
  const std::int64_t budget = largest(slots) * 2 / 3;
  std::int64_t visits = 1;
  for (std::size_t index = 0; index < levels_.size(); ++index) {
    Level& level = levels_[index];
    const std::int64_t cost =
        largest(level.graph.own() + (device_.is_cuda() ? kNodesPerLaunch : 0));
    const bool follows_single = index > 0 && levels_[index - 1].visits == 1;
    level.visits = follows_single || 2 * visits * cost <= budget ? 2 : 1;
    level.boost = visits > 1 && (level.visits == 1 || follows_single) ? kSharedBoost : kBoost;
    visits *= level.visits;
  }
}

Multigrid::~Multigrid() = default;

template <class Finer>
void Multigrid::add_level(const Finer& finer, std::int64_t size, const Halo& halo,
                          const Halving& halved) {
  Level level{};
  Aggregates made = aggregate(device_, finer, size, halved);
  level.aggregates = made.count();
  Node* parents = made.parents.data();
  const Device device = for_nodes(device_, size);
  has_floating_ =
      has_floating_ || reduce(device, size, CountFloating{parents}, sum<std::int64_t>) > 0;
  level.is_whole = levels_.empty() ? ranks_.size() == 1 : levels_.back().is_whole;
  if (!level.is_whole) {
    // Coarsening stalls once most edges cross between ranks.
    std::vector<std::int64_t> parts = starts_of_parts(ranks_, level.aggregates);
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
  if (!level.is_whole) level.halo = halo.coarsened(parents, level.aggregates);
  level.graph = coarser_graph(device_, finer, made, halved);
  level.children = sliced(device_, made.starts, made.children);
  level.parents = std::move(made.parents);
  if (!level.parts.empty()) level.graph = replicated(ranks_, level.graph);
  levels_.push_back(std::move(level));
}

// Restricts a residual of the finer level, solves on this one, and adds the result to the finer.
void Multigrid::correct(std::size_t index, const float* finer_residual, float* finer_solution) {
  Level& level = levels_[index];
  if (level.is_whole && level.graph.own() == 0) return;
  const std::int64_t finer_size = level.parents.size();
  for_each_in_lanes(
      device_, level.aggregates,
      Restrict{level.children.view(), finer_residual, static_cast<Node>(finer_size - 1),
               level.residual.data() + level.first_aggregate(ranks_), level.boost});
  if (!level.parts.empty()) share_parts(ranks_, level.parts, level.residual);
  if (level.inverse.empty()) {
    for (int visit = 0; visit < level.visits; ++visit) cycle(index, visit > 0);
  } else {
    const std::int64_t size = level.size();
    for_each(
        for_nodes(device_, size), size,
        ApplyInverse{level.inverse.data(), level.residual.data(), size, level.solution.data()});
  }
  for_each_in_lanes(device_, finer_size,
                    Prolong{level.parents.data(), level.solution.data(),
                            static_cast<Node>(level.size()), finer_solution});
}

void Multigrid::cycle(std::size_t index, bool has_guess) {
  Level& level = levels_[index];
  const std::int64_t own = level.graph.own();
  float* const solution = level.solution.data();
  float* const scratch = level.scratch.data();
  const float* const inverses = level.inverse_diagonal.data();
  const auto relax = [&](float* from, float* to, const float* inverse_diagonal, float weight) {
    level.halo.exchange(from);
    for_each_in_lanes(device_, own,
                      Relax{level.edges.view(), level.graph.grounds.data(), inverse_diagonal,
                            level.residual.data(), from, to, weight});
  };
  if (has_guess) {
    relax(solution, scratch, inverses, kFirstWeight);
  } else {
    for_each(for_nodes(device_, own), own,
             Guess{inverses, level.residual.data(), scratch, kFirstWeight});
  }
  relax(scratch, solution, inverses, kSecondWeight);
  relax(solution, scratch, nullptr, 0);
  correct(index + 1, scratch, solution);
  relax(solution, scratch, inverses, kSecondWeight);
  relax(scratch, solution, inverses, kFirstWeight);
}

double Multigrid::remove_means(double* values) const {
  std::vector<Array<Tally, 1>> tallies;
  const auto finer_than = [&](std::size_t index) {
    return Tallies{index == 0 ? nullptr : tallies[index - 1].data(), values};
  };
  for (std::size_t index = 0; index < levels_.size(); ++index) {
    const Level& level = levels_[index];
    tallies.push_back(Array<Tally, 1>::uninitialized(device_, {level.graph.own() + 1}));
    const std::int64_t count = level.aggregates;
    for_each(for_nodes(device_, count), count,
             SumTallies{level.children.view(), finer_than(index),
                        tallies[index].data() + level.first_aggregate(ranks_)});
    if (!level.parts.empty()) share_parts(ranks_, level.parts, tallies[index]);
  }
  const auto spread = [&](std::size_t index) {
    return SpreadMeans{levels_[index].parents.data(), tallies[index].data(), finer_than(index),
                       contacts_};
  };
  for (std::size_t index = levels_.size() - 1; index > 0; --index) {
    const std::int64_t count = levels_[index - 1].graph.own();
    for_each(for_nodes(device_, count), count, spread(index));
  }
  return ranks_.reduce(reduce(device_, levels_[0].parents.size(), spread(0), sum<double>),
                       sum<double>);
}

}  // namespace tilework::detail::diffusion

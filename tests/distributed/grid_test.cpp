// Tests distributed sparse stencils, diffusion and tortuosity against a single process.

#include <numeric>

#include "distributed/world.hpp"
#include "tilework/porous.hpp"

namespace tilework::testing {
namespace {

using Word = std::uint32_t;

class OverGrids : public DeviceTest {};
TW_ON_EVERY_DEVICE(OverGrids);

// Assigns cells pseudo-randomly to all ranks but the last. A `rank` of -1 selects every cell.
struct Dealt {
  Word percent;
  int rank;
  int holders;

  template <int N>
  TW_FN bool operator()(const Index<N>& index) const {
    const Word hash = scramble(index);
    return hash % 100 < percent && (rank < 0 || static_cast<int>(hash >> 8) % holders == rank);
  }
};

template <int N>
SparseGrid<N> dealt(const Device& device, const Box<N>& range, Word percent, int rank) {
  SparseGrid<N> grid(device);
  insert_if(grid, range, Dealt{percent, rank, std::max(world().size() - 1, 1)});
  return grid;
}

struct Seed {
  template <int N>
  TW_FN void operator()(const Index<N>& index, Word& value) const {
    value = scramble(index) >> 3;
  }
};

struct IsHeld {
  template <int N>
  TW_FN bool operator()(const Index<N>& /*index*/, Word value) const {
    return value % 9 == 0;
  }
};

template <int N>
struct Step {
  TW_FN auto operator()(const Window<Word, N>& u, const Window<bool, N>& is_in,
                        Cell<N> cell) const {
    const auto next = static_cast<Word>(BoxTaps<N, 1>{}(u, cell) + BoxTaps<N, 1>::sum(is_in));
    return Values{next, next};
  }
};

template <int N>
void check_stencils(const Device& device) {
  Choices choose;
  for (int trial = 0; trial < 12; ++trial) {
    Box<N> range;
    for (int axis = 0; axis < N; ++axis) {
      range.begin[axis] = choose.between(-20, 0);
      range.end[axis] = range.begin[axis] + choose.between(1, N == 3 ? 30 : 90);
    }
    const Word percent = choose.among(std::array{0, 1, 60, 100});
    const SparseStencilOptions<N> options{choose.between(0, 4)};
    SparseGrid<N> whole = dealt(device, range, percent, -1);
    SparseGrid<N> part = dealt(device, range, percent, world().rank());
    SparseField<Word, N> all_in(whole, 7);
    SparseField<Word, N> all_out(whole);
    SparseField<Word, N> in(part, 7);
    SparseField<Word, N> out(part);
    for (const auto& [grid, field] : {std::pair{&whole, &all_in}, {&part, &in}}) {
      for_each(*grid, *field, Seed{});
      tag_if(*grid, *field, IsHeld{});
    }
    const DistributedGrid<N> grid(world(), std::move(part), 1, in);
    EXPECT_EQ(grid.count(), whole.count());
    EXPECT_EQ(grid.count(Cells::padding), whole.count(Cells::padding));
    EXPECT_EQ(stencil_reduce(grid, inputs(in, grid.local().presence()), out, box<1>, Step<N>{},
                             sum<Word>, options),
              stencil_reduce(whole, inputs(all_in, whole.presence()), all_out, box<1>, Step<N>{},
                             sum<Word>, options));
    grid.exchange(out);
    EXPECT_TRUE(to_vector(out.values()) == to_vector(all_out.at(grid.local().coordinates())))
        << trial;

    SparseGrid<N> owned(device);
    for (const Box<N>& box : grid.own())
      owned.insert(grid.local().coordinates(Cells::present, box));
    EXPECT_LT(std::abs(owned.block_count() * world().size() - whole.block_count()), world().size());
  }
}

TEST_P(OverGrids, StencilsInTwoDimensions) { check_stencils<2>(device()); }
TEST_P(OverGrids, StencilsInThreeDimensions) { check_stencils<3>(device()); }

TEST_P(OverGrids, Tortuosity) {
  // The last case has fewer blocks than ranks, and the case before it does not conduct.
  for (const auto& [shape, percent] : {std::pair{Index{40, 21, 26}, 42},
                                       {Index{9, 50, 30}, 70},
                                       {Index{30, 9, 9}, 20},
                                       {Index{3, 4, 5}, 90}}) {
    const Box<3> scan{{-3, 0, 5}, {shape[0] - 3, shape[1], shape[2] + 5}};
    const TortuosityResult one = tortuosity(dealt(device(), scan, percent, -1), scan);
    const TortuosityResult all =
        tortuosity(dealt(device(), scan, percent, world().rank()), scan, {.ranks = world()});
    EXPECT_EQ(all.porosity, one.porosity);
    EXPECT_NEAR(all.diffusivity, one.diffusivity, 1e-6 * one.diffusivity);
    EXPECT_LE(all.iterations, one.iterations + 4);
    EXPECT_EQ(world().reduce(all.conducting.count(Cells::inner), sum<std::int64_t>),
              one.conducting.count());
  }
}

// The ranks aggregate differently from one process, and must reach the same solution.
template <int N>
void check_diffusion(const Device& device, const Index<N>& shape,
                     const DiffusionProblem<N>& given) {
  const Slabs<N> slabs(world(), shape);
  auto conductivity = Plain<double, N>::random(shape, 1);
  for (double& k : conductivity.cells) k = std::pow(1e3, k * 0x1p-32);
  auto source = Plain<double, N>::random(shape, 2);
  const double mean = std::accumulate(source.cells.begin(), source.cells.end(), 0.0) /
                      static_cast<double>(source.cells.size());
  for (double& f : source.cells) f = (f - mean) * 0x1p-32;
  const auto k = to_device(device, conductivity.view());
  const auto f = to_device(device, source.view());

  DiffusionProblem<N> problem = given;
  problem.conductivity = k;
  Array<double, N> whole(device, shape);
  DiffusionSolver(device, shape, problem).solve(f, whole, {.tolerance = 1e-11});
  const std::vector<double> expected = to_vector(whole.view().subview(slabs.own()));

  problem.conductivity = k.view().subview(slabs.own());
  DistributedArray<double, N> part(slabs, device);
  const SolveReport report =
      DiffusionSolver(device, slabs, problem)
          .solve(f.view().subview(slabs.own()), part.local(), {.tolerance = 1e-11});
  EXPECT_THAT(to_vector(part.local()), ::testing::Pointwise(::testing::DoubleNear(1e-7), expected));
  EXPECT_LT(report.iterations, 90);

  SparseGrid<N> cells(device);
  cells.insert(slabs.own());
  const DistributedGrid<N> grid(world(), std::move(cells), 1);
  SparseField<double, N> on_grid(grid.local());
  on_grid.assign(k);
  problem.conductivity = on_grid;
  DiffusionSolver solver(grid, {{}, shape}, problem);
  on_grid.assign(f);
  solver.solve(on_grid, on_grid, {.tolerance = 1e-11});
  const std::vector<double> found = to_vector(on_grid.values(Cells::inner));
  on_grid.assign(whole);
  EXPECT_THAT(found, ::testing::Pointwise(::testing::DoubleNear(1e-7),
                                          to_vector(on_grid.values(Cells::inner))));
}

TEST_P(OverGrids, Diffusion) {
  constexpr FaceCondition kPeriodic = FaceCondition::periodic();
  check_diffusion<2>(device(), {301, 250}, {.faces = {kPeriodic, kPeriodic, kPeriodic, kPeriodic}});
  check_diffusion<3>(device(), {43, 40, 37},
                     {.faces = {FaceCondition::fixed(1), {}, kPeriodic, kPeriodic}});
  check_diffusion<2>(device(), {2, 9}, {.absorption = 0.5, .faces = {kPeriodic, kPeriodic}});
}

}  // namespace
}  // namespace tilework::testing

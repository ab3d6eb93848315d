// Tests the diffusion solver by applying its definition to its solutions. tests/python compares it
// with a direct solver too.

#include <cmath>
#include <random>

#include "loops/plain.hpp"
#include "support/properties.hpp"
#include "tilework/diffusion.hpp"

namespace tilework::testing {
namespace {

class Diffusion : public DeviceTest {};
TW_ON_EVERY_DEVICE(Diffusion);

template <int N>
Plain<double, N> left_side(const Plain<double, N>& u, const Plain<double, N>& k,
                           const DiffusionProblem<N>& problem) {
  Plain<double, N> sums = u;
  each_index(u.all(), [&](const Index<N>& cell) {
    sums[cell] *= problem.absorption.constant;
    for (int face = 0; face < 2 * N; ++face) {
      const int axis = face / 2;
      const double area = std::pow(problem.spacing.value().at(axis), 2);
      const auto [kind, value] = problem.faces.at(face);
      Index<N> other = cell;
      other[axis] += face % 2 * 2 - 1;
      if (kind == FaceCondition::Kind::periodic)
        other[axis] = (other[axis] + u.shape[axis]) % u.shape[axis];
      if (u.all().contains(other)) {
        sums[cell] += 2 / (1 / k[cell] + 1 / k[other]) * (u[cell] - u[other]) / area;
      } else if (kind == FaceCondition::Kind::fixed) {
        sums[cell] += 2 * k[cell] * (u[cell] - value) / area;
      }
    }
  });
  return sums;
}

// The source is made from a random solution, so there is one even if the problem is singular.
template <int N>
void solves_any_problem(const Device& device) {
  Index<N> shape;
  DiffusionProblem<N> problem{.absorption = any_between(0, 2) == 0 ? 0.3 : 0,
                              .spacing = std::array<double, N>{}};
  for (int axis = 0; axis < N; ++axis) {
    shape[axis] = any_between(1, N == 2 ? 70 : 20);
    problem.spacing.value().at(axis) = *rc::gen::element(1.0, 1.0, 0.1, 3.0);
    const bool is_periodic = any_between(0, 2) == 0;
    for (const int face : {2 * axis, 2 * axis + 1}) {
      if (any_between(0, 3) == 0) problem.faces.at(face) = FaceCondition::fixed(face - 2);
      if (is_periodic) problem.faces.at(face) = FaceCondition::periodic();
    }
  }
  const double contrast = *rc::gen::element(1.0, 1e4);
  auto k = Plain<double, N>::random(shape, 1);
  for (double& value : k.cells) value = std::pow(contrast, value * 0x1p-32);
  auto u = Plain<double, N>::random(shape, 2);
  for (double& value : u.cells) value *= 0x1p-32;
  const Plain<double, N> source = left_side(u, k, problem);

  const Placed conductivity(device, k, *rc::gen::elementOf(kLayouts));
  const Placed solution(device, u, *rc::gen::elementOf(kLayouts));
  problem.conductivity = conductivity.view();
  DiffusionSolver(device, shape, problem)
      .solve(to_device(device, source.view()), solution.view(), {.tolerance = 1e-11});
  const Plain<double, N> found = left_side({shape, to_vector(solution.view())}, k, problem);
  for (std::size_t cell = 0; cell < found.cells.size(); ++cell)
    RC_ASSERT(std::abs(found.cells[cell] - source.cells[cell]) < 1e-6 * contrast);
}

TEST_P(Diffusion, SolvesAnyProblem) {
  EXPECT_TRUE(rc::check([] {
    any_between(2, 3) == 2 ? solves_any_problem<2>(device()) : solves_any_problem<3>(device());
  }));
}

TEST_P(Diffusion, LongCellsTakeFewIterations) {
  Array<float, 3> u(device(), {40, 50, 60});
  for (const auto& spacing : {std::array{1.0, 1.0, 30.0}, {100.0, 1.0, 100.0}, {1.0, 3.0, 9.0}}) {
    DiffusionSolver solver(
        device(), u.shape(),
        {.spacing = spacing, .faces = {{{}, {}, {}, {}, FaceCondition::fixed(0)}}});
    const auto source = to_device(device(), Plain<float, 3>::random(u.shape(), 1).view());
    EXPECT_LT(solver.solve(source, u).iterations, 35);
  }
}

// Grains that conduct well lie beside others that touch a fixed face, and must not be tied to them.
TEST_P(Diffusion, AMixtureBetweenFixedFacesTakesFewIterations) {
  auto k = Plain<double, 2>::random({300, 300}, 1);
  std::mt19937 bits(1);
  for (double& cell : k.cells) cell = bits() % 2 == 0 ? 1 : 1e4;
  const auto conductivity = to_device(device(), k.view());
  Array<double, 2> u(device(), k.shape);
  for (const double absorption : {0.0, 0.1, 100.0, 1e7}) {
    DiffusionSolver solver(device(), k.shape,
                           {.conductivity = conductivity,
                            .absorption = absorption,
                            .faces = {FaceCondition::fixed(0), FaceCondition::fixed(0)}});
    EXPECT_LT(solver.solve(1.0, u).iterations, 45) << absorption;
  }
}

TEST_P(Diffusion, AFailedSolveLeavesTheSolutionAndTheSolverAsTheyWere) {
  Array<double, 2> u(device(), {30, 30});
  DiffusionSolver solver(device(), u.shape(),
                         {.faces = {FaceCondition::fixed(0), FaceCondition::fixed(30)}});
  EXPECT_THAT(error_of([&] { solver.solve(1.0, u, {.max_iterations = 2}); }),
              HasSubstr("has not converged in 2 iterations"));
  EXPECT_THAT(to_vector(u), ::testing::Each(0));
  solver.solve(0.0, u, {.tolerance = 1e-10});
  EXPECT_NEAR(to_vector(u)[7 * 30 + 3], 7.5, 1e-8);
  solver.flux(0, u);
  EXPECT_THAT(to_vector(u), ::testing::Each(::testing::DoubleNear(-1, 1e-8)));
}

}  // namespace
}  // namespace tilework::testing

#include "diffusion/solver/cell_system.hpp"

#include <algorithm>

#include "diffusion/solver/cell_kernels.hpp"

namespace tilework::detail::diffusion {
namespace {

// Float's range must hold the ratio of a solution to its source, which is up to this times the
// square of the grid's side.
constexpr double kMaxContrast = 1e20;

using Kind = FaceCondition::Kind;

template <int N, class T>
auto read(const SlotValues<T>& values) {
  return Input<T, N, true, true, sparse::FieldRef<const T, N>>{{&values.field()}, T{}};
}

template <int N, class... Inputs>
void run_sweep(const sparse::Grid& grid, const Sweep<N>& rule, const SlotValues<float>& to,
               const Inputs&... all) {
  sparse::run_steps<Neighbourhood<true, 1>>(
      grid, inputs(all...), make_values(sparse::FieldRef<float, N>{&to.field()}), rule,
      NoReduction{}, SparseStencilOptions<N>{}, nullptr, {}, Upto<sizeof...(Inputs)>{}, Upto<1>{});
}

double largest_size(const Ranks& ranks, const Extremes& local) {
  const Extremes all = over_ranks(ranks, local);
  return max(max(all.largest, -all.smallest), 0);
}

// Refuses a bad problem, and returns the grid.
std::shared_ptr<sparse::Grid> checked(const std::shared_ptr<sparse::Grid>& grid,
                                      const Box<3>& domain, const Problem& problem) {
  const int rank = grid->layout().rank;
  const Box<3> extent = bounds(grid->cells());
  require(extent.empty() || overlap(extent, domain) == extent, "the cells reach from ", extent,
          "; expected them inside the domain, ", domain);
  const auto [shortest, longest] =
      std::minmax_element(problem.spacing.end() - rank, problem.spacing.end());
  for (int axis = 3 - rank; axis < 3; ++axis) {
    const double side = problem.spacing.at(axis);
    require(std::isfinite(side) && side > 0 && *longest <= 1e4 * *shortest, "the spacing is ", side,
            " on axis ", axis - 3 + rank,
            "; expected positive sides, of which none is over 10000 times another");
    const FaceCondition& low = problem.faces.at(2 * axis);
    const FaceCondition& high = problem.faces.at(2 * axis + 1);
    require((low.kind == Kind::periodic) == (high.kind == Kind::periodic), "only one face of axis ",
            axis - 3 + rank, " is periodic; expected both or neither");
    require(std::isfinite(low.value) && std::isfinite(high.value), "a face of axis ",
            axis - 3 + rank, " is fixed at NaN or an infinity");
  }
  return grid;
}

}  // namespace

CellSystem::CellSystem(const Ranks& ranks, const std::shared_ptr<sparse::Grid>& grid,
                       const sparse::Regions& regions, const Box<3>& domain, const Box<3>& dense,
                       const Problem& problem)
    : ranks_(ranks),
      grid_(checked(grid, domain, problem)),
      cells_{*grid, dense},
      halo_(add_ghosts(regions, domain, problem)),
      slots_(grid->blocks().slots()),
      spacing_(problem.spacing),
      contacts_(grid),
      solution_(grid) {
  describe_medium(problem);
  build_rows(domain, problem);
  std::array<double, 3> sides = spacing_;
  for (int axis = 0; axis < 3; ++axis) sides.at(axis) *= domain.shape()[axis] > 1 ? 1 : 0;
  multigrid_ = std::make_unique<Multigrid>(ranks, grid->device(), graph(), slots_, halo_, sides);
  vectors_ = std::make_unique<Vectors>(grid);
}

Halo CellSystem::add_ghosts(const sparse::Regions& regions, const Box<3>& domain,
                            const Problem& problem) const {
  // No flux passes between a cell and its own image.
  Index<3> period;
  for (int axis = 0; axis < 3; ++axis) {
    const std::int64_t length = domain.shape()[axis];
    period[axis] = problem.faces.at(2 * axis).kind == Kind::periodic && length > 1 ? length : 0;
  }
  const sparse::Ghosts ghosts(ranks_, grid_, regions, 1, period);
  require(grid_->blocks().slots() < kFloats, "the grid's blocks hold ", grid_->blocks().slots(),
          " cells; expected fewer than 2^32 on each rank");
  return {ranks_, *grid_, ghosts};
}

void CellSystem::describe_medium(const Problem& problem) {
  const auto load = [&](const char* name, const CellValues& given,
                        std::optional<SlotValues<double>>& kept) {
    Extremes found{given.constant > 0 ? given.constant : HUGE_VAL, given.constant, given.constant};
    if (!given.is_constant())
      found = over_ranks(ranks_, cells_.load(name, given, kept.emplace(grid_).data()));
    require(found.smallest >= 0 && found.largest < HUGE_VAL, name, " has the value ",
            found.smallest >= 0 ? found.largest : found.smallest,
            "; expected finite numbers, none negative");
    // Values that are all the same need not be kept, and make for faster sweeps.
    if (found.smallest >= found.largest) kept.reset();
    found.largest = max(found.largest, 0);
    return found;
  };
  const Extremes k = load("conductivity", problem.conductivity, conductivities_);
  const Extremes a = load("absorption", problem.absorption, absorptions_);
  require(k.largest <= kMaxContrast * k.smallest_positive, "conductivity ranges from ",
          k.smallest_positive, " to ", k.largest,
          "; expected a ratio within 1e20, apart from zeros");
  if (conductivities_) halo_.exchange(conductivities_->data());

  const double shortest = *std::min_element(spacing_.end() - grid_->layout().rank, spacing_.end());
  const double largest = max(k.largest / shortest / shortest, a.largest);
  medium_ = {grid_->view(),
             contacts_.data(),
             conductivities_ ? conductivities_->data() : nullptr,
             absorptions_ ? absorptions_->data() : nullptr,
             k.largest,
             a.largest,
             {},
             largest > 0 ? 1 / largest : 1,
             {}};
  for (int axis = 3 - grid_->layout().rank; axis < 3; ++axis) {
    medium_.along[axis] = medium_.scale / spacing_.at(axis) / spacing_.at(axis);
    uniform_.along[axis] = static_cast<float>(k.largest * medium_.along[axis]);
    faces_.along[axis] = 2 * uniform_.along[axis] / VariedFaces::kLargest;
  }
  uniform_.absorption = static_cast<float>(a.largest * medium_.scale);
}

void CellSystem::build_rows(const Box<3>& domain, const Problem& problem) {
  unsigned fixed_faces = 0;
  for (int face = 0; face < kFaces; ++face) {
    if (problem.faces.at(face).kind != Kind::fixed) continue;
    fixed_faces |= 1U << face;
    medium_.fixed_values[face] = problem.faces.at(face).value;
  }
  for_each(grid_->device(), slots_,
           FindContacts{medium_.grid, domain, fixed_faces, contacts_.data()});
  if (!conductivities_ && !absorptions_) return;
  varied_ = std::make_unique<Varied>(grid_);
  for_each(grid_->device(), slots_, NarrowConductivity{medium_, varied_->conductivities.data()});
  for_each(grid_->device(), slots_, FindGround{medium_, varied_->grounds.data()});
  for_each(grid_->device(), slots_, FindDiagonal{graph(), varied_->diagonal.data()});
}

CellGraph CellSystem::graph() const {
  return {grid_->view(),
          contacts_.data(),
          uniform_,
          faces_,
          varied_ ? varied_->conductivities.data() : nullptr,
          varied_ ? varied_->grounds.data() : nullptr};
}

template <class Term>
double CellSystem::total(const Term& term) const {
  return ranks_.reduce(reduce(grid_->device(), slots_, term, sum<double>), sum<double>) * unit_ *
         unit_;
}

Balance CellSystem::balance(const double* solution) {
  constexpr Reduction<Balance, AddBalances> kSum{{}, {}};
  const FindResidual term{medium_, source_ ? source_->data() : nullptr, solution, 1 / unit_,
                          vectors_->residual.data()};
  const Balance sums = ranks_.reduce(reduce(grid_->device(), slots_, term, kSum), kSum);
  return {sums.residual * unit_ * unit_, sums.rounding * unit_ * unit_,
          sums.energy * unit_ * unit_};
}

void CellSystem::set_source(const CellValues& source, double tolerance) {
  double size = 0;
  if (source.is_constant() && source.constant == 0) {
    source_.reset();
  } else {
    if (!source_) source_.emplace(grid_);
    size = largest_size(ranks_, cells_.load("the source", source, source_->data())) * medium_.scale;
  }
  for (const double value : medium_.fixed_values) size = max(size, std::abs(value));
  require(size < 1e100 && (size > 1e-100 || size == 0), "the solution would be of the order of ",
          size, "; expected other units");
  // The unit is a power of two, so that scaling rounds nothing.
  unit_ = size > 0 ? std::ldexp(1.0, std::ilogb(size)) : 1;
  is_trivial_ = size == 0;
  if (!source_ || !has_floating()) return;
  const double excess = multigrid_->remove_means(source_->data()) * medium_.scale * medium_.scale;
  require(
      excess == 0 || excess <= tolerance * tolerance * (source_norm() + excess),
      "there is no solution: the source does not sum to zero over some cells that touch no fixed "
      "face and absorb nothing. Subtract its mean over them");
}

void CellSystem::set_guess(const CellValues& guess) {
  const double size = largest_size(ranks_, cells_.load("the guess", guess, solution_.data()));
  const bool is_useless = size > (is_trivial_ ? 0 : 1e25 * unit_);
  if (is_useless) cells_.load("the guess", 0.0, solution_.data());
  is_zero_ = is_useless || size == 0;
}

void CellSystem::store_flux(int axis, const CellValues& target) const {
  const SlotValues<double> flux(grid_);
  for_each(
      grid_->device(), slots_,
      FindFlux{medium_, solution_.data(), axis, spacing_.at(axis) / medium_.scale, flux.data()});
  cells_.store("the flux", flux.data(), target);
}

Balance CellSystem::restart() {
  if (has_floating() && !is_zero_) multigrid_->remove_means(solution_.data());
  halo_.exchange(solution_.data());
  return balance(is_zero_ ? nullptr : solution_.data());
}

void CellSystem::sweep(const Vector& from, const Vector& to, float keep, float take,
                       float weight) const {
  halo_.exchange(from.data());
  const auto run = [&]<int N>() {
    const Sweep<N> rule{uniform_, faces_, keep, take, weight};
    const auto residual = pointwise(read<N>(vectors_->residual));
    if (!varied_)
      return run_sweep(*grid_, rule, to, read<N>(from), residual, pointwise(read<N>(contacts_)));
    run_sweep(*grid_, rule, to, read<N>(from), residual, read<N>(varied_->conductivities),
              pointwise(read<N>(varied_->grounds)));
  };
  grid_->layout().rank == 2 ? run.operator()<2>() : run.operator()<3>();
}

double CellSystem::precondition() {
  const auto& [residual, direction, solution, scratch] = *vectors_;
  if (varied_) {
    for_each(grid_->device(), slots_,
             GuessCell<float>{uniform_, varied_->diagonal.data(), residual.data(), scratch.data()});
  } else {
    for_each(grid_->device(), slots_,
             GuessCell<Contacts>{uniform_, contacts_.data(), residual.data(), scratch.data()});
  }
  sweep(scratch, solution, 1, 1, kSecondWeight);
  sweep(solution, scratch, 0, 1, 1);
  multigrid_->correct(scratch.data(), solution.data());
  sweep(solution, scratch, 1, 1, kSecondWeight);
  sweep(scratch, solution, 1, 1, kFirstWeight);
  return total(Dot{residual.data(), solution.data()});
}

double CellSystem::turn(double beta) {
  const auto& [residual, direction, product, scratch] = *vectors_;
  for_each(grid_->device(), slots_,
           Turn{direction.data(), product.data(), static_cast<float>(beta)});
  sweep(direction, product, 0, 0, -1);
  return total(Dot{direction.data(), product.data()});
}

double CellSystem::advance(double step) {
  const auto& [residual, direction, product, scratch] = *vectors_;
  is_zero_ = false;
  for_each(grid_->device(), slots_,
           Advance{direction.data(), product.data(), solution_.data(), residual.data(),
                   static_cast<float>(step), unit_});
  return total(Dot{residual.data(), residual.data()});
}

}  // namespace tilework::detail::diffusion

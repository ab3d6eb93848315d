// The tortuosity job: reads a scan, solves it, and optionally draws a slice of the concentration.

#include <algorithm>
#include <cmath>
#include <list>

#include "diffusion/jobs/pore_mask.hpp"
#include "io/image_writers.hpp"
#include "tilework/diffusion/jobs.hpp"
#include "tilework/distributed/reductions.hpp"
#include "tilework/porous.hpp"

namespace tilework {
namespace {

// The conducting voxels of this rank's slices. A two-dimensional scan becomes a single plane.
struct Pores {
  Pores(const Device& device, const detail::PoreMask& mask, Index<3> shape) : grid(device) {
    const int slowest = mask.fortran_order ? 2 : mask.shape.size() == 3 ? 0 : 1;
    Index<3> origin;
    origin[slowest] = mask.slices.begin[0];
    shape[slowest] = mask.slices.size();
    const Index<3> strides = mask.fortran_order ? Index{1, shape[0], shape[0] * shape[1]}
                                                : Index{shape[1] * shape[2], shape[2], 1};
    const auto volume = [&]<class T>(const detail::Uploaded<T>& values) {
      return View<const T, 3>(device, View<const T, 1>(values).data(), shape, strides);
    };
    grid.insert_mask(volume(detail::Uploaded<std::uint8_t>(device, mask.phases)), origin);
    if (std::ranges::all_of(mask.diffusivities, [](double each) { return each == 0 || each == 1; }))
      return;
    std::vector<double> dense(mask.phases.size());
    std::ranges::transform(mask.phases, dense.begin(), [&](int phase) {
      return phase == 0 ? 0 : mask.diffusivities[phase - 1];
    });
    diffusivities.emplace(grid).assign(volume(detail::Uploaded<double>(device, dense)), origin);
  }

  SparseGrid<3> grid;
  std::optional<SparseField<double, 3>> diffusivities;  // It is empty if they are all 1.
};

std::vector<double> spacing_of(const TortuosityJob& job, const detail::PoreMask& mask) {
  const std::size_t rank = mask.shape.size();
  if (!job.spacing.empty()) {
    detail::require(job.spacing.size() == rank, "has shape ", detail::format_shape(mask.shape),
                    ", and the spacing has ", job.spacing.size(),
                    " numbers; expected one for each axis");
    return job.spacing;
  }
  detail::require(
      mask.description.slice_step == 1, "has slices that are numbered in steps of ",
      mask.description.slice_step,
      ", so they may be further apart than its pixels; give the spacing with --spacing");
  auto [z, y, x] = detail::described_spacing(mask.description);
  if (z == 0 && (y == 0 || x == 0 || y == x)) return std::vector<double>(rank, 1);
  detail::require(y > 0 && x > 0 && (z > 0 || rank == 2), "gives the spacing of only some of its ",
                  "axes, and they may differ; give that of each with --spacing");
  return rank == 2 ? std::vector{y, x} : std::vector{z, y, x};
}

struct EitherNumber {
  double operator()(double a, double b) const { return std::isnan(a) ? b : a; }
};

// Draws the middle slice parallel to the flow, with its first row at the top.
void draw(const Ranks& ranks, const TortuosityResult& result, const Index<3>& shape, int axis,
          const std::filesystem::path& png, std::list<detail::StagedFile>& pictures) {
  const int first_across = axis == 0 ? 1 : 0;
  const int last_across = axis == 2 ? 1 : 2;
  const int fixed = shape[last_across] < shape[first_across] ? last_across : first_across;
  Box<3> slice{{}, shape};
  slice.begin[fixed] = shape[fixed] / 2;
  slice.end[fixed] = slice.begin[fixed] + 1;
  auto values = to_device(Device::cpu(), result.concentration.to_dense(slice));
  all_reduce(ranks, detail::flattened(values.view()), Reduction{double{NAN}, EitherNumber{}});
  if (ranks.rank() != 0) return;
  const View<const double, 2> plane = values.view().slice(fixed, 0);
  detail::write_png(pictures.emplace_back(png, detail::FileKind::other),
                    {plane.device(),
                     &plane(plane.shape(0) - 1, 0),
                     plane.shape(),
                     {-plane.stride(0), plane.stride(1)}},
                    {.scale = PngScale::linear});
}

std::filesystem::path picture_name(const std::filesystem::path& png, int axis, bool is_all_axes) {
  if (png.empty() || !is_all_axes) return png;
  return png.parent_path() /
         detail::concat(png.stem().string(), "-axis", axis, png.extension().string());
}

std::vector<TortuosityReport> solve(const Device& device, const TortuosityJob& job,
                                    bool is_all_axes, const Progress& progress) {
  const detail::JobClock clock(progress);
  for (int axis = 0; axis < (is_all_axes ? 3 : 1) && !job.png.empty() && job.ranks.rank() == 0;
       ++axis) {
    detail::check_output(picture_name(job.png, axis, is_all_axes), detail::FileKind::other,
                         {job.input});
  }
  detail::PoreMask mask = detail::read_pore_mask(job, clock);
  const int rank = static_cast<int>(mask.shape.size());
  const int first_axis = is_all_axes ? 0 : job.solver.axis;
  const int axes = is_all_axes ? rank : 1;
  if (first_axis < 0 || first_axis >= rank) {
    detail::fail_at(job.input, "has shape ", detail::format_shape(mask.shape), ", and axis is ",
                    first_axis, "; expected 0 to ", rank - 1);
  }
  const Index<3> shape{rank == 3 ? mask.shape[0] : 1, mask.shape[rank - 2], mask.shape[rank - 1]};
  const std::vector<double> spacing =
      detail::for_file(job.input, [&] { return spacing_of(job, mask); });

  double start = clock.seconds();
  const Pores pores(device, mask, shape);
  const CellValues diffusivities = pores.diffusivities ? CellValues(*pores.diffusivities) : 1.0;
  mask.phases = std::vector<std::uint8_t>();
  TortuosityOptions solver = job.solver;
  solver.ranks = job.ranks;
  solver.spacing = {spacing[0], spacing[rank - 2], spacing[rank - 1]};
  std::vector<TortuosityReport> reports;
  std::list<detail::StagedFile> pictures;
  for (int done = 0; done < axes; ++done) {
    const int axis = first_axis + done;
    solver.axis = axis + 3 - rank;
    const TortuosityResult result =
        tortuosity(pores.grid, diffusivities, {{}, shape}, solver,
                   [&](double fraction) { clock.report("solving", (done + fraction) / axes); });
    const std::int64_t conducting =
        job.ranks.reduce(result.conducting.count(Cells::inner), sum<std::int64_t>);
    reports.push_back({.shape = mask.shape,
                       .porosity = result.porosity,
                       .conducting_porosity = static_cast<double>(conducting) /
                                              static_cast<double>(Box<3>{{}, shape}.size()),
                       .diffusivity = result.diffusivity,
                       .tortuosity = result.tortuosity,
                       .iterations = result.iterations,
                       .solve_seconds = clock.seconds() - start,
                       .warnings = mask.warnings,
                       .spacing = spacing,
                       .axis = axis,
                       .png = picture_name(job.png, axis, is_all_axes),
                       .mean_diffusivity = result.mean_diffusivity});
    if (!job.png.empty()) draw(job.ranks, result, shape, solver.axis, reports.back().png, pictures);
    start = clock.seconds();
  }
  if (!pictures.empty()) clock.report("drawing", 1);
  detail::commit_all(pictures);
  for (TortuosityReport& report : reports) report.seconds = clock.seconds();
  return reports;
}

}  // namespace

TortuosityReport tortuosity_file(const Device& device, const TortuosityJob& job,
                                 const Progress& progress) {
  return job.ranks.together([&] { return solve(device, job, false, progress).front(); });
}

std::vector<TortuosityReport> tortuosity_file_all_axes(const Device& device,
                                                       const TortuosityJob& job,
                                                       const Progress& progress) {
  return job.ranks.together([&] { return solve(device, job, true, progress); });
}

}  // namespace tilework

#include <algorithm>
#include <cmath>
#include <map>
#include <optional>
#include <vector>

#include "imaging/imager_loops.hpp"
#include "imaging/memory.hpp"
#include "tilework/fft.hpp"
#include "tilework/loops.hpp"

namespace tilework {

using namespace detail;

namespace {

// Around the grid, so that a visibility at its very edge still has room for its footprint.
constexpr std::int64_t kMargin = kImagerHalfWidth + 1;

using Grid = Array<std::complex<float>, 2>;
constexpr std::int64_t kMostGrids = 16;

// The caller's piece, one slice's copy of it, and the gridder's scratch.
constexpr double kBytesPerVisibility = 48 + 36 + 40;

Geometry checked(const Device& device, const Geometry& geometry) {
  require_image_fits(device, geometry.size, 0);
  require(0 < geometry.cell && geometry.cell <= kPi, "cell is ", geometry.cell,
          " radians; expected a positive angle of at most 180 degrees");
  return geometry;
}

}  // namespace

void detail::require_image_fits(const Device& device, std::int64_t size, std::int64_t piece) {
  require(size >= 1, "size is ", size, "; expected 1 or more");
  const auto padded = size <= kMaxImageSize ? static_cast<double>(padded_size(size) + 2 * kMargin)
                                            : 2.0 * static_cast<double>(size);
  const double grids = device.is_cuda() ? 2 : 1;  // cuFFT's scratch is as large as the grid.
  const double needed = grids * padded * padded * sizeof(std::complex<float>) +
                        2 * std::pow(static_cast<double>(size), 2) * sizeof(double) +
                        static_cast<double>(piece) * kBytesPerVisibility;
  const auto available = static_cast<double>(device.available_memory());
  require(needed <= available, "an image of ", size, " x ", size, " pixels needs ",
          format_bytes(needed), " of memory, and ", device, " has ", format_bytes(available));
  require(size <= kMaxImageSize, "size is ", size, "; expected at most ", kMaxImageSize);
}

class DirtyImager::State {
 public:
  State(const Device& device, const Geometry& geometry)
      : device_(device),
        geometry_(checked(device, geometry)),
        period_(padded_size(geometry.size)),
        slices_(geometry),
        most_grids_(std::clamp<std::int64_t>(
            device.available_memory() / 4 /
                (side() * side() * std::int64_t{sizeof(Grid::element_type)}),
            1, kMostGrids)),
        sum_(device, {geometry.size, geometry.size}) {}

  void add(const Visibilities& piece, const std::function<void(double)>& progress) {
    const std::int64_t size = piece.values.size();
    require_uvw(piece.uvw, device_, size);
    require_argument("values", piece.values, device_, {size});
    require_argument("weights", piece.weights, device_, {size});
    const Samples samples{piece.uvw, as_complex("values", piece.values), piece.weights,
                          0.5 / geometry_.cell, slices_};
    const Survey survey = reduce(device_, size, SurveySample{samples}, sum<Survey>);
    if (survey.counts.used > 0) grid_slices(samples, survey, progress);
    total_ = total_ + survey;
  }

  ImagerCounts counts() const { return total_.counts; }

  Array<double, 2> image() {
    require(total_.counts.used > 0, "there is no visibility to image: ", total_.counts.flagged,
            " were flagged and ", total_.counts.skipped, " skipped");
    while (!grids_.empty()) finish_highest_slice();
    std::vector<double> correction;
    for (std::int64_t offset = 0; offset <= geometry_.size / 2; ++offset) {
      correction.push_back(w_kernel_correction(offset, period_, kImagerOversampling));
    }
    const auto on_device = to_device(device_, correction);
    auto pixels = Array<double, 2>::uninitialized(device_, sum_.shape());
    const std::int64_t overflowed =
        reduce(device_, pixels.shape(),
               CorrectPixel{sum_, on_device.data(), geometry_, norm_, pixels}, sum<std::int64_t>);
    require(overflowed == 0, "the weighted visibilities are outside the range of single precision");
    return pixels;
  }

 private:
  void grid_slices(const Samples& samples, const Survey& survey,
                   const std::function<void(double)>& progress) {
    const WKernels<float>& kernels = kernels_for(survey.w_max);
    const std::int64_t size = samples.values.size();
    auto uvw = Array<double, 2>::uninitialized(device_, {3, size});
    auto values = Array<std::complex<float>, 1>::uninitialized(device_, {size});
    auto weights = Array<float, 1>::uninitialized(device_, {size});
    const Uvw<double> selected{uvw.view().slice(0, 0), uvw.view().slice(0, 1),
                               uvw.view().slice(0, 2)};
    // The margin makes the grid larger, but must leave the size of its cells in wavelengths alone.
    const double cell = geometry_.cell * static_cast<double>(period_) / static_cast<double>(side());
    for (double slice = survey.first_slice; std::isfinite(slice);) {
      const double next =
          reduce(device_, size,
                 SelectSlice{samples, slice, uvw, as_complex("values", values.view()).data(),
                             weights.data()},
                 minimum<double>);
      norm_ += grid_wprojection(kernels, selected, cell, values, weights, grid_for(slice)).norm;
      if (progress) progress((slice + 1) / (slices_.slice_of(survey.w_max) + 1));
      slice = next;
    }
  }

  // The table grows with the w that has been seen, with room to spare so that it seldom does.
  const WKernels<float>& kernels_for(double w_max) {
    if (!kernels_ || std::min(w_max, slices_.reach()) > kernels_w_max_) {
      kernels_.reset();
      kernels_w_max_ = std::min(1.5 * w_max, slices_.reach());
      kernels_.emplace(device_,
                       make_w_kernel_table<float>(device_, slices_.table_for(kernels_w_max_)));
    }
    return *kernels_;
  }

  // Every piece of a wide field has the same slices. Keeping their grids between pieces saves an
  // FFT for each, so from the second piece on as many are kept as memory easily allows. Slices come
  // in rising order, so when there is no room it is the highest that makes way.
  Grid& grid_for(double slice) {
    const std::int64_t room = total_.counts.used == 0 ? 1 : most_grids_;
    if (!grids_.contains(slice) && std::ssize(grids_) >= room) finish_highest_slice();
    return grids_.try_emplace(slice, device_, Index<2>(side(), side())).first->second;
  }

  // Adds its grid to the sum, and frees it.
  void finish_highest_slice() {
    const auto highest = grids_.extract(std::prev(grids_.end()));
    const double slice = highest.key();
    Grid& grid = highest.mapped();
    const auto cells = as_complex("grid", grid.view());
    const View<Complex<float>, 2> transposed(device_, cells.data(), cells.shape(), {1, side()});
    for_each(device_, side(), FoldMargins{cells, kMargin});
    for_each(device_, side(), FoldMargins{transposed, kMargin});
    const Box<2> inside{{kMargin, kMargin}, {kMargin + period_, kMargin + period_}};
    fft(grid.view().subview(inside));
    for_each(device_, sum_.shape(),
             AddSlice{cells.subview(inside), geometry_, slices_.middle(slice), sum_});
  }

  std::int64_t side() const { return period_ + 2 * kMargin; }

  Device device_;
  Geometry geometry_;
  std::int64_t period_;
  WSlices slices_;
  std::int64_t most_grids_;
  std::map<double, Grid> grids_;  // By slice: what is not yet in the sum.
  Array<double, 2> sum_;
  std::optional<WKernels<float>> kernels_;
  double kernels_w_max_ = 0;
  double norm_ = 0;
  Survey total_;
};

DirtyImager::DirtyImager(const Device& device, const Geometry& geometry,
                         const ImagerOptions& options) {
  require(options.gridder == Gridder::wproject, "gridder is ", static_cast<int>(options.gridder),
          "; expected a member of Gridder");
  state_ = std::make_unique<State>(device, geometry);
}

DirtyImager::DirtyImager(DirtyImager&&) noexcept = default;
DirtyImager& DirtyImager::operator=(DirtyImager&&) noexcept = default;
DirtyImager::~DirtyImager() = default;

void DirtyImager::add(const Visibilities& piece, const std::function<void(double)>& progress) {
  state_->add(piece, progress);
}

ImagerCounts DirtyImager::counts() const { return state_->counts(); }

Array<double, 2> DirtyImager::image() { return state_->image(); }

}  // namespace tilework

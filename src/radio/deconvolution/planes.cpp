// Implements planes.hpp.

#include "radio/deconvolution/planes.hpp"

#include "tilework/loops.hpp"

namespace tilework::detail {
namespace {

struct StatisticsOf {
  const double* pixels;

  TW_FN ImageStatistics operator()(std::int64_t k) const {
    const double pixel = pixels[k];
    if (std::isnan(pixel)) return {};
    return {std::fabs(pixel), pixel, pixel * pixel, 1};
  }
};

struct AddPlane {
  const double* plane;
  double weight;
  double* total;

  TW_FN void operator()(std::int64_t k) const { total[k] += weight * plane[k]; }
};

struct AddInsideHorizon {
  View<const double, 2> image;
  View<const double, 2> horizon;
  View<double, 2> target;

  TW_FN void operator()(const Index<2>& i) const {
    if (std::isfinite(image(i)) && !std::isnan(horizon(i))) target(i) += image(i);
  }
};

struct FallInMisfit {
  const double* model_before;
  const double* residual_before;
  const double* model_after;
  const double* residual_after;
  double per_unit;

  TW_FN double operator()(std::int64_t k) const {
    const double change = (model_after[k] - model_before[k]) * per_unit;
    const double residual = (residual_before[k] + residual_after[k]) * per_unit;
    return std::isnan(residual) ? 0 : change * residual;
  }
};

struct RatioWhereBright {
  double* slope;
  const double* flux;
  double least;

  TW_FN void operator()(std::int64_t k) const {
    slope[k] = flux[k] > least ? slope[k] / flux[k] : NAN;
  }
};

struct FlatPsfError {
  View<const double, 2> psf;
  View<const double, 3> flat_psfs;
  int moments;

  TW_FN double operator()(std::int64_t row, std::int64_t column) const {
    const std::int64_t y = row - psf.shape(0) / 2;
    const std::int64_t x = column - psf.shape(1) / 2;
    double flat = 0;
    for (int plane = 0; plane < flat_psfs.shape(0); plane += moments) {
      flat += flat_psfs(plane, y < 0 ? -y : y, (y < 0 ? -x : x) + psf.shape(1) - 1);
    }
    const double error = psf(row, column) - flat;
    return std::isnan(error) ? 0 : std::fabs(error);
  }
};

}  // namespace

double flat_psf_error(const View<const double, 2>& psf, const View<const double, 3>& flat_psfs,
                      int moments) {
  return reduce(psf.device(), psf.shape(), FlatPsfError{psf, flat_psfs, moments}, maximum<double>);
}

ImageStatistics statistics_of(const Ranks& ranks, const View<const double, 2>& image) {
  return ranks.gather(
      reduce(image.device(), image.size(), StatisticsOf{image.data()}, sum<ImageStatistics>))[0];
}

Array<double, 2> weighted_sum(const View<const double, 3>& planes, std::int64_t first,
                              const std::vector<double>& weights) {
  Array<double, 2> total(planes.device(), {planes.shape(1), planes.shape(2)});
  for (std::int64_t k = 0; k < std::ssize(weights); ++k) {
    if (weights[k] == 0) continue;
    for_each(planes.device(), total.size(),
             AddPlane{planes.slice(0, first + k).data(), weights[k], total.data()});
  }
  return total;
}

void add_inside_horizon(const View<const double, 2>& image, const View<const double, 2>& horizon,
                        const View<double, 2>& target) {
  for_each(target.device(), target.shape(), AddInsideHorizon{image, horizon, target});
}

double fall_in_misfit(const View<const double, 3>& model_before,
                      const View<const double, 3>& residual_before,
                      const View<const double, 3>& model_after,
                      const View<const double, 3>& residual_after, double unit) {
  return reduce(model_before.device(), model_before.size(),
                FallInMisfit{model_before.data(), residual_before.data(), model_after.data(),
                             residual_after.data(), 1 / unit},
                sum<double>);
}

Array<double, 2> ratio_where_bright(Array<double, 2> slope, const View<const double, 2>& flux,
                                    double least) {
  for_each(slope.device(), slope.size(), RatioWhereBright{slope.data(), flux.data(), least});
  return slope;
}

}  // namespace tilework::detail

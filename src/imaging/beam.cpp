// Levenberg and Marquardt's method, on the host, over a box that holds all of the Gaussian.

#include "imaging/beam.hpp"

#include <array>
#include <cmath>

#include "core/units.hpp"
#include "tilework/core/arithmetic.hpp"

namespace tilework {
namespace detail {
namespace {

constexpr double kHalfPower = 4 * std::numbers::ln2;

// A beam under a pixel wide shows nothing of its width.
constexpr double kLeastWidth = 0.5;

using Vector = std::array<double, 3>;

// The box around the centre, on the host.
class Patch {
 public:
  Patch(const View<const double, 2>& psf, std::int64_t radius) {
    Box<2> box;
    for (int axis = 0; axis < 2; ++axis) {
      centre_[axis] = min(psf.shape(axis) / 2, radius);
      box.begin[axis] = psf.shape(axis) / 2 - centre_[axis];
      box.end[axis] = min(psf.shape(axis) / 2 + radius + 1, psf.shape(axis));
    }
    pixels_ = to_device(Device::cpu(), psf.subview(box));
  }

  /// Calls `visit(y, x, value)`. A wide box is sampled, as the beam in it is smooth.
  template <class Visit>
  void each(const Visit& visit) const {
    const std::int64_t step = max(pixels_.shape(0), pixels_.shape(1)) / 256 + 1;
    for (std::int64_t y = centre_[0] % step; y < pixels_.shape(0); y += step) {
      for (std::int64_t x = centre_[1] % step; x < pixels_.shape(1); x += step) {
        if (!std::isfinite(pixels_(y, x))) continue;
        visit(static_cast<double>(y - centre_[0]), static_cast<double>(x - centre_[1]),
              pixels_(y, x));
      }
    }
  }

  double misfit(const Ellipse& ellipse) const {
    double sum = 0;
    each([&](double y, double x, double value) { sum += std::pow(value - ellipse(y, x), 2); });
    return sum;
  }

  /// How far the nearest pixel below half the peak is; 0 if there is none.
  double half_width() const {
    double nearest = HUGE_VAL;
    each([&](double y, double x, double value) {
      if (value < 0.5) nearest = min(nearest, std::hypot(y, x));
    });
    return std::isinf(nearest) ? 0 : nearest;
  }

 private:
  Array<double, 2> pixels_;
  Index<2> centre_;
};

double determinant(const std::array<Vector, 3>& m) {
  return m[0][0] * (m[1][1] * m[2][2] - m[1][2] * m[2][1]) -
         m[0][1] * (m[1][0] * m[2][2] - m[1][2] * m[2][0]) +
         m[0][2] * (m[1][0] * m[2][1] - m[1][1] * m[2][0]);
}

Ellipse stepped(const Patch& patch, const Ellipse& from, double damping) {
  std::array<Vector, 3> normal{};
  Vector pull{};
  patch.each([&](double y, double x, double value) {
    const double own = from(y, x);
    const Vector slope{-own * x * x, -2 * own * x * y, -own * y * y};
    for (int i = 0; i < 3; ++i) {
      pull[i] += slope[i] * (value - own);
      for (int j = 0; j < 3; ++j) normal[i][j] += slope[i] * slope[j] * (i == j ? 1 + damping : 1);
    }
  });
  const auto step = [&](int i) {
    std::array<Vector, 3> with_pull = normal;
    with_pull[i] = pull;
    return determinant(with_pull) / determinant(normal);
  };
  return {from.xx + step(0), from.xy + step(1), from.yy + step(2)};
}

Ellipse fitted(const Patch& patch, Ellipse best) {
  double least = patch.misfit(best);
  double damping = 1e-3;
  for (int turn = 0; turn < 200 && damping < 1e9; ++turn) {
    const Ellipse next = stepped(patch, best, damping);
    const bool is_closed = next.xx > 0 && next.xx * next.yy > next.xy * next.xy;
    const double misfit = is_closed ? patch.misfit(next) : HUGE_VAL;
    const bool is_better = misfit < least * (1 - 1e-12);
    damping *= is_better ? 0.3 : 10;
    if (is_better) best = next, least = misfit;
  }
  return best;
}

// In pixels. x runs to the west.
Beam beam_of(const Ellipse& ellipse, double widest) {
  const double mean = (ellipse.xx + ellipse.yy) / 2;
  const double spread = std::hypot((ellipse.xx - ellipse.yy) / 2, ellipse.xy);
  const auto width = [&](double steepness) {
    return clamp(std::sqrt(kHalfPower / max(steepness, 0)), kLeastWidth, widest);
  };
  const double angle = std::atan2(2 * ellipse.xy, ellipse.xx - ellipse.yy) / 2;
  return {width(mean - spread), width(mean + spread), angle > -kPi / 2 ? angle : kPi / 2};
}

}  // namespace

Ellipse Ellipse::of(const Beam& beam, double cell) {
  const double along = kHalfPower * std::pow(cell / beam.major, 2);
  const double across = kHalfPower * std::pow(cell / beam.minor, 2);
  const double sine = std::sin(beam.angle);
  const double cosine = std::cos(beam.angle);
  return {along * sine * sine + across * cosine * cosine, (across - along) * sine * cosine,
          along * cosine * cosine + across * sine * sine};
}

}  // namespace detail

Beam fit_beam(View<const double, 2> psf, double cell) {
  using namespace detail;
  require(!psf.empty(), "psf has shape ", psf.shape(), "; expected at least one pixel");
  require(std::isfinite(cell) && cell > 0, "cell is ", cell, "; expected a positive angle");
  const std::int64_t side = max(psf.shape(0), psf.shape(1));
  const auto widest = static_cast<double>(side);
  double half_width = 0;
  for (std::int64_t radius = 16; half_width == 0; radius *= 4) {
    half_width = Patch(psf, radius).half_width();
    if (half_width == 0 && radius >= side) half_width = widest / 2;
  }
  Beam beam{2 * half_width, 2 * half_width, 0};
  for (std::int64_t radius = 0; static_cast<double>(radius) < min(2 * beam.major, widest);) {
    radius = std::llround(2.5 * beam.major) + 2;
    beam = beam_of(fitted(Patch(psf, radius), Ellipse::of(beam, 1)), widest);
  }
  return {beam.major * cell, beam.minor * cell, beam.angle};
}

}  // namespace tilework

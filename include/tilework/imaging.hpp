// From visibilities to a dirty image. Link `tilework::imaging`.
//
//     I(x, y) = sum W Re{ V exp(-2 pi i [u l + v m + w (n - 1)]) } / sum W
//     l = -(x - N/2) c      m = (y - N/2) c      n = sqrt(1 - l^2 - m^2)
//
// The image is indexed [y][x], N/2 rounds down, and there is no 1/n. The sign is the one that
// UVFITS files are stored with, opposite to most textbooks.
#pragma once

#include <complex>
#include <cstdint>
#include <functional>
#include <limits>
#include <memory>
#include <span>

#include "tilework/core.hpp"
#include "tilework/gridding.hpp"
#include "tilework/imaging/angle.hpp"
#include "tilework/wstacking.hpp"

namespace tilework {

/// Views of one length, on one device.
struct Visibilities {
  Uvw<double> uvw;
  View<const std::complex<double>, 1> values;
  View<const double, 1> weights;
};

enum class Gridder {
  wproject,  ///< W-projection, good to about one percent.
};

struct ImagerOptions {
  Gridder gridder = Gridder::wproject;
};

/// What became of the samples given to an imager.
struct ImagerCounts {
  std::int64_t used = 0;
  std::int64_t flagged = 0;  ///< A weight that is not positive, or anything that is not finite.
  std::int64_t skipped = 0;  ///< |u| or |v| above 1 / (2 c): finer than the pixels can show.
  double sum_weights = 0;    ///< Of those used.
};

/// Sums pieces of an observation into a naturally weighted image. Its memory depends on the image
/// and the largest piece, not on the number of pieces.
class DirtyImager {
 public:
  /// Throws, with the memory needed, if the image cannot fit on the device.
  DirtyImager(const Device& device, const Geometry& geometry, const ImagerOptions& options = {});
  DirtyImager(const DirtyImager&) = delete;
  DirtyImager(DirtyImager&&) noexcept;
  DirtyImager& operator=(const DirtyImager&) = delete;
  DirtyImager& operator=(DirtyImager&&) noexcept;
  ~DirtyImager();

  /// `progress` hears the fraction of the piece that is done. If it throws, the image is left with
  /// part of the piece.
  void add(const Visibilities& piece, const std::function<void(double)>& progress = {});

  ImagerCounts counts() const;

  /// The image of everything so far, on the imager's device. Pixels beyond the horizon are NaN.
  /// Throws if no visibility has been used.
  Array<double, 2> image();

 private:
  class State;
  std::unique_ptr<State> state_;
};

/// The shortest and longest projected baseline, in wavelengths, zero ones left out. `+` joins two.
struct BaselineRange {
  double shortest = std::numeric_limits<double>::infinity();
  double longest = 0;

  TW_FN friend BaselineRange operator+(const BaselineRange& a, const BaselineRange& b) {
    return {a.shortest < b.shortest ? a.shortest : b.shortest,
            a.longest > b.longest ? a.longest : b.longest};
  }
};

BaselineRange baseline_range(const Uvw<double>& uvw);

/// Fills in the members of `wanted` that are zero. The cell is a third of the finest fringe,
/// rounded down to two digits. The size is the power of two, from 128 to 2048, that spans the
/// widest fringe.
Geometry choose_geometry(const BaselineRange& baselines, const Geometry& wanted = {});

struct PointSource {
  double l = 0;  ///< The direction cosine to the east.
  double m = 0;  ///< And to the north.
  double flux = 1;
};

/// Sets `values` to the exact visibilities of the sources, which image to their fluxes.
void predict_point_sources(std::span<const PointSource> sources, const Uvw<double>& uvw,
                           View<std::complex<double>, 1> values);

struct Peak {
  double value = 0;
  std::int64_t x = 0;
  std::int64_t y = 0;
};

/// The first of the largest pixels, NaNs left out. The value is -infinity if there is none.
Peak find_peak(View<const double, 2> image);

}  // namespace tilework

// Files: UVFITS and NPY (io/npy.hpp) in, FITS and PNG out. Link `tilework::io`.
//
// Paths are taken literally, never in CFITSIO's extended syntax. An error's message starts with the
// path. A file is written under a temporary name and renamed, so a failure leaves the old one
// whole.
#pragma once

#include <complex>
#include <cstdint>
#include <filesystem>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "tilework/core.hpp"
#include "tilework/io/npy.hpp"

namespace tilework {

/// What an image's header says of its observation.
struct Observation {
  std::string object;
  std::string telescope;
  std::string date;  ///< As stored, normally ISO 8601; empty if unknown.
  double ra = 0;     ///< Of the phase centre, in radians.
  double dec = 0;
  double equinox = 2000;  ///< In years.
  std::string frame;      ///< FITS's RADESYS; empty if it follows from the equinox.
  double frequency = 0;   ///< The middle of the band, in Hz.
  double bandwidth = 0;   ///< From the lowest channel's lower edge to the highest's upper one.
};

/// Unflagged Stokes I cross-correlations on the host, with coordinates in wavelengths.
struct VisibilityBatch {
  std::vector<double> u;
  std::vector<double> v;
  std::vector<double> w;
  std::vector<std::complex<double>> values;
  std::vector<double> weights;
};

struct UvfitsOptions {
  /// A source's name or, failing that, its number. A file with several sources needs one.
  std::optional<std::string> field = std::nullopt;
};

/// A sample is one channel of one row of the chosen source.
struct ReadCounts {
  std::int64_t unflagged = 0;
  std::int64_t flagged = 0;
  std::int64_t autocorrelations = 0;
};

/// Reads a random-groups UVFITS file in pieces. docs/imaging.md has the rules for flags, Stokes I
/// and frequencies.
class UvfitsReader {
 public:
  explicit UvfitsReader(const std::filesystem::path& path, const UvfitsOptions& options = {});
  UvfitsReader(const UvfitsReader&) = delete;
  UvfitsReader(UvfitsReader&&) noexcept;
  UvfitsReader& operator=(const UvfitsReader&) = delete;
  UvfitsReader& operator=(UvfitsReader&&) noexcept;
  ~UvfitsReader();

  const Observation& observation() const;

  /// How Stokes I is formed: "I", "(RR+LL)/2", "(XX+YY)/2", or the name of a single hand.
  const std::string& stokes() const;

  /// What was assumed where the file is silent.
  const std::vector<std::string>& warnings() const;

  /// Rows times channels, of all sources.
  std::int64_t samples() const;

  /// Refills `batch` from the next rows that hold up to `samples` samples, or one row if that is
  /// more. The batch is empty if they are all flagged. Returns false once no row is left.
  bool read(VisibilityBatch& batch, std::int64_t samples);

  /// Since the last rewind.
  const ReadCounts& counts() const;
  double fraction_read() const;

  void rewind();

 private:
  class State;
  std::unique_ptr<State> state_;
};

/// Writes a CPU image, indexed [y][x] with east at x = 0, as 32-bit floats in JY/BEAM. The axes are
/// RA---SIN, DEC--SIN, FREQ and STOKES. `cell` is in radians.
void write_fits_image(const std::filesystem::path& path, View<const double, 2> image, double cell,
                      const Observation& observation);

enum class PngScale {
  faint,   ///< From the median to the peak, showing faint structure beside a bright source.
  linear,  ///< Evenly from the least value to the greatest.
};

struct PngOptions {
  PngScale scale = PngScale::faint;
};

/// Draws a CPU image with its last row at the top. NaN is grey. A small image is enlarged by a
/// whole factor.
void write_png(const std::filesystem::path& path, View<const double, 2> image,
               const PngOptions& options = {});
void write_png(const std::filesystem::path& path, View<const float, 2> image,
               const PngOptions& options = {});

}  // namespace tilework

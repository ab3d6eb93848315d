// Reading observations from UVFITS files and Measurement Sets. See docs/observations.md.
#pragma once

#include <array>
#include <complex>
#include <cstdint>
#include <filesystem>
#include <limits>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "tilework/core/ranks.hpp"
#include "tilework/imaging.hpp"

namespace tilework {

/// A Stokes parameter or a parallel hand, numbered as on a FITS STOKES axis.
enum class Stokes { i = 1, q, u, v, rr = -1, ll = -2, xx = -5, yy = -6 };

/// Returns a name such as "Q" or "XX".
std::string name_of(Stokes stokes);

/// Whether it measures a power, so that a source is never negative in it.
inline bool is_intensity(Stokes stokes) { return stokes <= Stokes::i; }

/// Parses letters such as "V" or "IQUV", in either case and with or without commas.
std::vector<Stokes> parse_stokes(std::string_view text);

/// The metadata of an observation that go into an image's header.
struct Observation {
  std::string object;
  std::string telescope;
  std::string date;  ///< The start of the observation, in ISO 8601; empty if unknown.

  /// The phase centre, in radians. It is NaN if unknown, and an image's axes are then offsets.
  double ra = std::numeric_limits<double>::quiet_NaN();
  double dec = std::numeric_limits<double>::quiet_NaN();
  double equinox = 2000;  ///< Equinox of the coordinates, in years.
  std::string frame;      ///< FITS's RADESYS; empty if it follows from the equinox.
  double frequency = 0;   ///< The middle of the band, in Hz; 0 if unknown.
  double bandwidth = 0;   ///< Span in Hz from the lowest channel edge to the highest.
  Stokes stokes = Stokes::i;
  std::string spectral_frame = {};  ///< FITS's SPECSYS; empty if unknown.
  double rest_frequency = 0;        ///< Rest frequency of the line, in Hz; 0 if unknown.
  std::string observer = {};
};

/// The centre frequency and width of a channel, in Hz.
struct Channel {
  double frequency = 0;
  double width = 0;  ///< The width is never negative.
};

/// Unflagged cross-correlations on the host, with coordinates in wavelengths.
struct VisibilityBatch {
  std::vector<double> u;
  std::vector<double> v;
  std::vector<double> w;
  std::vector<std::complex<double>> values;
  std::vector<double> weights;
  std::vector<std::int32_t> channels;  ///< Indices into VisibilityReader::channels().
  std::vector<double> times = {};      ///< In seconds since MJD 0; NaN if the file has none.
  std::vector<std::array<int, 2>> antennas = {};  ///< Numbered from 0; -1 if the file has none.
};

/// An observation in memory. All the views are on one device, and have one entry for each sample.
struct VisibilityArrays {
  Visibilities data;
  View<const std::int32_t, 1> channels = {};  ///< Optional indices into `frequencies`.
  std::vector<double> frequencies = {};       ///< In Hz.
  View<const double, 1> times = {};           ///< Optional, in seconds since MJD 0.
  Observation observation = {};
};

/// One end of a range of times.
struct TimeLimit {
  double seconds = 0;
  bool is_relative = false;  ///< Whether it counts from the first integration, and not from MJD 0.
};

/// Parses a date and time in ISO 8601, such as "2017-04-11T02:30", or a time from the first
/// integration in s, min, h or d, such as "90min".
TimeLimit parse_time(std::string_view text);

/// Parses a positive length of time in s, min, h or d, and returns it in seconds.
double parse_duration(std::string_view text);

/// The interface whose names for options an error or a warning uses.
enum class FrontEnd { command, python, wsclean };

/// Spells an option as a front end does: "uv_range" is `--uv-range` or `uv_range=`.
std::string option_name(FrontEnd front_end, std::string_view name);

struct ReadOptions {
  /// The source to read, by name or, failing that, by number. It is required if the file has
  /// several.
  std::optional<std::string> field = std::nullopt;

  /// The Measurement Set column to read. The default is CORRECTED_DATA if present, and otherwise
  /// DATA.
  std::optional<std::string> column = std::nullopt;

  Stokes stokes = Stokes::i;

  /// The half-open range of channels to read. Channels are numbered from 0, consecutively across
  /// the IFs or spectral windows.
  std::int64_t first_channel = 0;
  std::optional<std::int64_t> end_channel = std::nullopt;

  /// The range of uv distance to keep, in wavelengths. Both ends are included.
  double min_uv = 0;
  double max_uv = std::numeric_limits<double>::infinity();

  Ranks ranks = {};  ///< Only this rank's share of the rows is read, with no communication.

  /// Rows are read from the first of these times, and up to but not at the second.
  std::optional<TimeLimit> start_time = std::nullopt;
  std::optional<TimeLimit> end_time = std::nullopt;

  int threads = 0;  ///< Number of reading threads. Zero is one for each core, up to 16.
  FrontEnd front_end = FrontEnd::command;

  /// Only channels whose centres are in this closed range are read. They must be consecutive.
  double min_frequency = 0;
  double max_frequency = std::numeric_limits<double>::infinity();

  /// Whether a Stokes parameter takes twice the lesser weight of its two products, as in WSClean,
  /// and not the inverse of its variance.
  bool takes_lesser_weight = false;
};

/// Numbers of samples read. A sample is one selected channel of one row of the selected source.
struct ReadCounts {
  std::int64_t unflagged = 0;
  std::int64_t flagged = 0;
  std::int64_t autocorrelations = 0;
  /// Samples that only the uv range excludes. `unflagged` omits them.
  std::int64_t outside_uv_range = 0;

  friend ReadCounts operator+(const ReadCounts& a, const ReadCounts& b) {
    return {a.unflagged + b.unflagged, a.flagged + b.flagged,
            a.autocorrelations + b.autocorrelations, a.outside_uv_range + b.outside_uv_range};
  }
};

/// Reads a random-groups UVFITS file, or the folder of a Measurement Set, in batches.
class VisibilityReader {
 public:
  explicit VisibilityReader(const std::filesystem::path& path, const ReadOptions& options = {});
  VisibilityReader(const VisibilityReader&) = delete;
  VisibilityReader(VisibilityReader&&) noexcept;
  VisibilityReader& operator=(const VisibilityReader&) = delete;
  VisibilityReader& operator=(VisibilityReader&&) noexcept;
  ~VisibilityReader();

  /// Returns the metadata. The band covers all selected channels until narrow_band() is called.
  const Observation& observation() const;

  /// Narrows the observation's band to the spectral windows or IFs that have yielded a sample on
  /// any rank. Returns whether each selected channel is in one of them. Every rank must call it.
  std::vector<bool> narrow_band();

  /// Returns the selected channels.
  const std::vector<Channel>& channels() const;

  /// How the Stokes parameter is formed, such as "I", "(RR+LL)/2" or "LL".
  const std::string& stokes_formula() const;

  /// The column that is read; empty for UVFITS.
  const std::string& column() const;

  /// Returns warnings, such as what was assumed where the file omits something.
  const std::vector<std::string>& warnings() const;

  /// Returns the number of samples, flagged or not. It is an estimate if the rows are divided among
  /// ranks or the file has several frequency setups.
  std::int64_t samples() const;

  /// Refills `batch` from as many of the next rows as hold up to `samples` samples, and from at
  /// least one row. The batch is empty if all of them are flagged. Returns false once no row
  /// remains.
  bool read(VisibilityBatch& batch, std::int64_t samples);

  /// Returns the counts since the last rewind().
  const ReadCounts& counts() const;
  double fraction_read() const;

  void rewind();

 private:
  class State;
  std::unique_ptr<State> state_;
};

}  // namespace tilework

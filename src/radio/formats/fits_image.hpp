// The writer behind write_fits_image and the imaging job.
#pragma once

#include <array>
#include <vector>

#include "radio/formats/fits_file.hpp"
#include "tilework/radio/fits.hpp"

namespace tilework::detail {

/// Returns whether the channels are evenly spaced to a hundredth of a step, so that a linear FITS
/// axis can describe them.
bool are_evenly_spaced(const std::vector<Channel>& channels);

inline constexpr const char* kPerBeam = "Jy/beam";
inline constexpr const char* kPerPixel = "Jy/pixel";

/// Writes an image, or a cube one plane at a time.
class FitsImageWriter {
 public:
  struct Header {
    ImageGeometry geometry;
    Observation observation;
    std::vector<Channel> channels;
    std::vector<Stokes> stokes;  // They must be evenly spaced.
    std::string history;
    const char* unit = kPerBeam;
    bool is_double = false;
    std::vector<std::pair<const char*, std::string>> texts = {};  // These two are further cards.
    std::vector<std::pair<const char*, double>> numbers = {};
    bool has_signed_ra = false;  // Whether the right ascension starts at -180 degrees, and not 0.
  };

  FitsImageWriter(const StagedFile& staged, Header header);

  /// Writes a plane from host memory. Planes are numbered by Stokes parameter and then by channel,
  /// and may come in any order. The file is closed once each has been written.
  void write(std::int64_t plane, const View<const double, 2>& image,
             const std::optional<Beam>& beam);

 private:
  void write_table(const char* name, const std::vector<std::array<const char*, 3>>& columns,
                   std::vector<std::vector<double>> numbers) const;
  void finish();

  FitsFile file_;
  std::filesystem::path temporary_;
  std::int64_t unflushed_pixels_ = 0;
  Header header_;
  std::vector<std::optional<Beam>> beams_;
  std::size_t written_ = 0;
};

}  // namespace tilework::detail

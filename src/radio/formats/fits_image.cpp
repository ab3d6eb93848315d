// Writes FITS images and cubes, with their WCS, restoring beams and channel tables.

#include "radio/formats/fits_image.hpp"

#include <algorithm>
#include <cmath>

#include "core/units.hpp"
#include "io/flush.hpp"
#include "io/image_writers.hpp"
#include "radio/formats/dates.hpp"
#include "radio/formats/fits_coordinates.hpp"

namespace tilework {
namespace detail {
namespace {

constexpr std::int64_t kPixelsInFlush = 1 << 21;

// Returns the frequency step. A lone channel never gives zero, which would make the WCS singular.
double step_of(const std::vector<Channel>& channels) {
  if (channels.size() == 1) return channels[0].width > 0 ? channels[0].width : 1;
  return (channels.back().frequency - channels[0].frequency) /
         static_cast<double>(channels.size() - 1);
}

}  // namespace

bool are_evenly_spaced(const std::vector<Channel>& channels) {
  const double step = step_of(channels);
  for (std::size_t k = 0; k < channels.size(); ++k) {
    const double expected = channels[0].frequency + static_cast<double>(k) * step;
    if (!(std::abs(channels[k].frequency - expected) < std::abs(step) / 100)) return false;
  }
  return true;
}

FitsImageWriter::FitsImageWriter(const StagedFile& staged, Header header)
    : file_(staged), temporary_(staged.temporary()), header_(std::move(header)) {
  const auto& [geometry, observation, channels, stokes, history, unit, is_double, texts, numbers,
               has_signed_ra] = header_;
  const Index<2> shape = geometry.shape;
  const double cell = geometry.cell_x;
  // The projection stays about the phase centre, so a shift only moves the reference pixel.
  const std::array shift{geometry.centre_l / cell, -geometry.centre_m / cell};
  beams_.resize(channels.size() * stokes.size());
  require(std::isfinite(cell) && cell > 0, "cell is ", cell, "; expected a positive angle");
  std::array<LONGLONG, 4> lengths{shape[1], shape[0], std::ssize(channels), std::ssize(stokes)};
  file_.call("write the header", fits_create_imgll, is_double ? DOUBLE_IMG : FLOAT_IMG,
             int{lengths.size()}, lengths.data());
  const auto centre = [](std::int64_t size) {
    return std::floor(static_cast<double>(size) / 2) + 1;
  };
  const auto write_sky_axis = [&](int axis, const char* type, double radians) {
    file_.write_axis(axis, type, radians / kDegree, (axis == 1 ? -cell : cell) / kDegree,
                     centre(shape[2 - axis]) + shift.at(axis - 1), "deg");
  };
  file_.write_text("BUNIT", unit);
  if (std::isnan(observation.ra + observation.dec)) {
    write_sky_axis(1, kEastOffset, 0);
    write_sky_axis(2, kNorthOffset, 0);
  } else {
    write_sky_axis(1, "RA---SIN",
                   has_signed_ra ? std::remainder(observation.ra, 2 * kPi)
                                 : observation.ra + (observation.ra < 0 ? 2 * kPi : 0));
    write_sky_axis(2, "DEC--SIN", observation.dec);
    const std::string system = CelestialFrame{observation.frame, observation.equinox}.name();
    file_.write_text("RADESYS", system);
    if (system.starts_with("FK")) file_.write_number("EQUINOX", observation.equinox);
    file_.write_number("LONPOLE", 180);  // The default flips for an image of the north pole.
  }
  if (are_evenly_spaced(channels) && channels[0].frequency > 0) {
    file_.write_axis(3, "FREQ", channels[0].frequency, step_of(channels), 1, "Hz");
  } else {
    file_.write_axis(3, "CHANNEL", 0, 1);
  }
  file_.write_axis(
      4, "STOKES", static_cast<int>(stokes[0]),
      stokes.size() == 1 ? 1 : static_cast<int>(stokes[1]) - static_cast<int>(stokes[0]));
  if (!observation.spectral_frame.empty()) file_.write_text("SPECSYS", observation.spectral_frame);
  if (observation.rest_frequency > 0) file_.write_number("RESTFRQ", observation.rest_frequency);
  if (!observation.object.empty()) file_.write_text("OBJECT", observation.object);
  if (!observation.telescope.empty()) file_.write_text("TELESCOP", observation.telescope);
  if (!observation.observer.empty()) file_.write_text("OBSERVER", observation.observer);
  if (!observation.date.empty()) file_.write_text("DATE-OBS", observation.date);
  if (const auto mjd = mjd_of(observation.date)) file_.write_number("MJD-OBS", *mjd);
  file_.write_text("ORIGIN", concat("tilework ", version()));
  for (const auto& [key, text] : texts) file_.write_text(key, text);
  for (const auto& [key, number] : numbers) file_.write_number(key, number);
  if (!history.empty()) file_.write_history(history);
  file_.call("write the header", fits_set_hdrsize, 4);  // Reserves cards for the beam.
}

void FitsImageWriter::write(std::int64_t plane, const View<const double, 2>& image,
                            const std::optional<Beam>& beam) {
  require_host_image(image);
  std::vector<double> row(image.shape(1));
  for (std::int64_t y = 0; y < image.shape(0); ++y) {
    for (std::int64_t x = 0; x < image.shape(1); ++x) row[x] = image(y, x);
    file_.call("write the image", fits_write_img_dbl, 1,
               plane * image.size() + y * image.shape(1) + 1, image.shape(1), row.data());
    unflushed_pixels_ += image.shape(1);
    if (unflushed_pixels_ < kPixelsInFlush) continue;
    start_flush(temporary_);
    unflushed_pixels_ = 0;
  }
  if (std::string_view(header_.unit) != kPerPixel) beams_.at(plane) = beam;
  if (++written_ == beams_.size()) finish();
}

// Each of `columns` is a name, a TFORM and a unit.
void FitsImageWriter::write_table(const char* name,
                                  const std::vector<std::array<const char*, 3>>& columns,
                                  std::vector<std::vector<double>> numbers) const {
  std::array<std::vector<char*>, 3> texts;
  for (const auto& column : columns) {
    for (int k = 0; k < 3; ++k) texts.at(k).push_back(const_cast<char*>(column.at(k)));
  }
  file_.call("write a table", fits_create_tbl, BINARY_TBL, 0, static_cast<int>(columns.size()),
             texts[0].data(), texts[1].data(), texts[2].data(), name);
  for (int k = 0; k < std::ssize(numbers); ++k) {
    file_.call("write a table", fits_write_col_dbl, k + 1, 1, 1, std::ssize(numbers[k]),
               numbers[k].data());
  }
}

void FitsImageWriter::finish() {
  const auto fitted =
      std::ranges::find_if(beams_, [](const auto& beam) { return beam.has_value(); });
  const Beam first = fitted == beams_.end() ? Beam{} : fitted->value_or(Beam{});
  if (fitted != beams_.end()) {  // A cube also gets these, for readers that ignore BEAMS.
    file_.write_number("BMAJ", first.major / kDegree);
    file_.write_number("BMIN", first.minor / kDegree);
    file_.write_number("BPA", first.angle / kDegree);
  }
  if (fitted != beams_.end() && beams_.size() > 1) {
    // The per-plane beams follow CASA's format, whose readers need a beam even for a blank plane.
    file_.call("write the header", fits_write_key_log, "CASAMBM", TRUE, nullptr);
    std::vector<std::vector<double>> numbers(5);
    for (std::size_t plane = 0; plane < beams_.size(); ++plane) {
      const Beam beam = beams_[plane].value_or(first);
      const std::size_t stokes = plane / header_.channels.size();
      const std::array row{beam.major / kArcsecond, beam.minor / kArcsecond, beam.angle / kDegree,
                           static_cast<double>(plane % header_.channels.size()),
                           static_cast<double>(stokes)};
      for (std::size_t k = 0; k < row.size(); ++k) numbers[k].push_back(row.at(k));
    }
    write_table("BEAMS",
                {{"BMAJ", "1E", "arcsec"},
                 {"BMIN", "1E", "arcsec"},
                 {"BPA", "1E", "deg"},
                 {"CHAN", "1J", ""},
                 {"POL", "1J", ""}},
                std::move(numbers));
    file_.write_integer("NCHAN", std::ssize(header_.channels));
    file_.write_integer("NPOL", std::ssize(header_.stokes));
  }
  if (!are_evenly_spaced(header_.channels)) {
    std::vector<std::vector<double>> numbers(2);
    for (const auto& [frequency, width] : header_.channels) {
      numbers[0].push_back(frequency);
      numbers[1].push_back(width);
    }
    write_table("CHANNELS", {{"FREQ", "1D", "Hz"}, {"WIDTH", "1D", "Hz"}}, std::move(numbers));
  }
  file_.close();
}

}  // namespace detail

void write_fits_image(const std::filesystem::path& path, View<const double, 2> image, double cell,
                      const Observation& observation, const FitsImageOptions& options) {
  detail::require_host_image(image);
  const detail::StagedFile staged(path, detail::FileKind::fits_image);
  detail::FitsImageWriter(staged, {{image.shape(), cell, cell},
                                   observation,
                                   {{observation.frequency, observation.bandwidth}},
                                   {observation.stokes},
                                   options.history,
                                   options.is_model ? detail::kPerPixel : detail::kPerBeam,
                                   options.is_double})
      .write(0, image, options.beam);
  staged.commit();
}

}  // namespace tilework

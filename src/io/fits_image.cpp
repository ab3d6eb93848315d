#include <array>
#include <cmath>

#include "core/units.hpp"
#include "io/fits_file.hpp"
#include "io/image_writers.hpp"

namespace tilework {

void detail::write_fits_image(const StagedFile& staged, View<const double, 2> image, double cell,
                              const Observation& observation) {
  require_host_image(image);
  require(std::isfinite(cell) && cell > 0, "cell is ", cell, "; expected a positive angle");
  FitsFile file(staged);
  std::array<LONGLONG, 4> lengths{image.shape(1), image.shape(0), 1, 1};
  file.call("write the header", fits_create_imgll, FLOAT_IMG, int{lengths.size()}, lengths.data());
  const auto centre = [&](int axis) {
    return std::floor(static_cast<double>(image.shape(axis)) / 2) + 1;
  };
  const double ra = observation.ra / kDegree;
  file.write_text("BUNIT", "JY/BEAM");
  file.write_axis(1, "RA---SIN", ra < 0 ? ra + 360 : ra, -cell / kDegree, centre(1), "deg");
  file.write_axis(2, "DEC--SIN", observation.dec / kDegree, cell / kDegree, centre(0), "deg");
  // A step of zero would make the whole coordinate system singular.
  file.write_axis(3, "FREQ", observation.frequency,
                  observation.bandwidth > 0 ? observation.bandwidth : 1, 1, "Hz");
  file.write_axis(4, "STOKES", 1, 1);
  const char* usual_frame = observation.equinox < 1984 ? "FK4" : "FK5";
  file.write_text("RADESYS", observation.frame.empty() ? usual_frame : observation.frame);
  file.write_number("EQUINOX", observation.equinox);
  file.write_number("LONPOLE", 180);  // The default flips for an image of the north pole.
  if (!observation.object.empty()) file.write_text("OBJECT", observation.object);
  if (!observation.telescope.empty()) file.write_text("TELESCOP", observation.telescope);
  if (!observation.date.empty()) file.write_text("DATE-OBS", observation.date);
  file.write_text("ORIGIN", concat("tilework ", version()));

  std::vector<float> row(image.shape(1));
  for (std::int64_t y = 0; y < image.shape(0); ++y) {
    for (std::int64_t x = 0; x < image.shape(1); ++x) row[x] = static_cast<float>(image(y, x));
    file.call("write the image", fits_write_img_flt, 1, y * image.shape(1) + 1, image.shape(1),
              row.data());
  }
  file.close();
}

void write_fits_image(const std::filesystem::path& path, View<const double, 2> image, double cell,
                      const Observation& observation) {
  const detail::StagedFile staged(path);
  detail::write_fits_image(staged, image, cell, observation);
  staged.commit();
}

}  // namespace tilework

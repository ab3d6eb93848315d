#include "io/uvfits_layout.hpp"

#include <array>
#include <cctype>
#include <cstdlib>
#include <string_view>

#include "core/units.hpp"

namespace tilework::detail {
namespace {

constexpr double kMaxNumbersInRow = 1 << 26;
constexpr double kMaxFrequencies = 1 << 26;  // Over all setups.
constexpr double kMaxParameters = 999;       // PTYPEn has three digits.

// "UU---SIN", "UU--" and "uu" are all "UU".
std::string base_name(std::string name) {
  name.erase(std::min(name.find('-'), name.size()));
  for (char& c : name) c = static_cast<char>(std::toupper(static_cast<unsigned char>(c)));
  return name;
}

void require_random_groups(const FitsFile& file) {
  if (file.text("GROUPS") == "T" && file.number("NAXIS1") == 0 && file.number("NAXIS") >= 2) return;
  if (file.select_table("UV_DATA")) file.fail("is FITS-IDI; expected UVFITS (random groups)");
  if (file.select_table("AIPS UV")) {
    file.fail("holds an AIPS UV table; expected random groups, as AIPS's FITTP writes");
  }
  file.select_primary();
  file.fail(file.number("NAXIS") > 0 ? "is a FITS image" : "is a FITS file of extensions",
            ", not visibilities; expected UVFITS (random groups)");
}

void read_parameters(const FitsFile& file, UvfitsLayout& layout) {
  const double count = file.number("PCOUNT").value_or(0);
  if (count > kMaxParameters) file.fail("PCOUNT is ", count, "; expected at most ", kMaxParameters);
  layout.parameters = static_cast<std::int64_t>(count);
  const std::map<std::string, Parameter*> known{{"UU", &layout.u},
                                                {"VV", &layout.v},
                                                {"WW", &layout.w},
                                                {"BASELINE", &layout.baseline},
                                                {"ANTENNA1", &layout.antenna1},
                                                {"ANTENNA2", &layout.antenna2},
                                                {"SOURCE", &layout.source},
                                                {"FREQSEL", &layout.setup},
                                                {"WEIGHT", &layout.weight}};
  for (int i = 1; i <= layout.parameters; ++i) {
    const auto found = known.find(base_name(file.text(concat("PTYPE", i))));
    if (found == known.end()) continue;
    found->second->add_part(i - 1, file.number(concat("PSCAL", i)).value_or(1),
                            file.number(concat("PZERO", i)).value_or(0));
  }
  for (const char* name : {"UU", "VV", "WW"}) {
    if (!known.at(name)->present()) file.fail("has no random parameter ", name);
  }
}

void read_axes(const FitsFile& file, UvfitsLayout& layout) {
  const std::map<std::string, Axis*> known{{"COMPLEX", &layout.complex}, {"STOKES", &layout.stokes},
                                           {"FREQ", &layout.channel},    {"IF", &layout.band},
                                           {"BAND", &layout.band},       {"", &layout.band},
                                           {"RA", &layout.ra},           {"DEC", &layout.dec}};
  const auto axes = static_cast<int>(file.number("NAXIS").value_or(0));
  for (int number = 2; number <= axes; ++number) {
    const double length = file.number(concat("NAXIS", number)).value_or(0);
    if (length < 1) file.fail("holds no visibilities: NAXIS", number, " is ", length);
    if (length * static_cast<double>(layout.values) > kMaxNumbersInRow) {
      file.fail("has more than 2^26 numbers in a row");
    }
    const std::string type = file.text(concat("CTYPE", number));
    const auto found = known.find(base_name(type));
    Axis* axis = found == known.end() ? nullptr : found->second;
    const bool position = axis == &layout.ra || axis == &layout.dec;
    if (length > 1 && (axis == nullptr || position || axis->length > 1)) {
      file.fail("axis ", number, " ('", type, "') has length ", length,
                "; expected only one each of COMPLEX, STOKES, FREQ and IF to be longer than 1");
    }
    if (axis != nullptr && axis->length == 1) {
      *axis = {number, static_cast<std::int64_t>(length), layout.values};
    }
    layout.values *= static_cast<std::int64_t>(length);
  }
  if (layout.complex.length != 2 && layout.complex.length != 3) {
    file.fail("has no COMPLEX axis of length 2 or 3");
  }
  if (layout.stokes.number == 0) file.fail("has no STOKES axis");
  if (layout.channel.number == 0) file.fail("has no FREQ axis");
}

// An axis's first value, and its step. The step is not looked at unless it is used.
struct Ramp {
  double reference;
  double pixel;
  double step = 0;

  Ramp(const FitsFile& file, const Axis& axis)
      : reference(file.required_number(concat("CRVAL", axis.number))),
        pixel(file.number(concat("CRPIX", axis.number)).value_or(1)) {}

  void read_step(const FitsFile& file, const Axis& axis) {
    const std::string key = concat("CDELT", axis.number);
    step = axis.length > 1 || pixel != 1 ? file.required_number(key) : file.number(key).value_or(0);
  }

  double at(std::int64_t index) const {
    return reference + (static_cast<double>(index) + 1 - pixel) * step;
  }
};

std::string product_name(double code) {
  constexpr std::array<std::string_view, 13> kNames{"YX", "XY", "YY", "XX", "LR", "RL", "LL",
                                                    "RR", "0",  "I",  "Q",  "U",  "V"};
  return -8 <= code && code <= 4 ? std::string(kNames.at(static_cast<std::size_t>(code + 8)))
                                 : concat(code);
}

void read_products(const FitsFile& file, UvfitsLayout& layout) {
  constexpr std::int64_t kMaxProducts = 12;
  if (layout.stokes.length > kMaxProducts) {
    file.fail("has ", layout.stokes.length, " Stokes products; expected at most ", kMaxProducts);
  }
  Ramp codes(file, layout.stokes);
  codes.read_step(file, layout.stokes);
  for (std::int64_t i = 0; i < layout.stokes.length; ++i) {
    layout.products.push_back(product_name(std::round(codes.at(i))));
  }
}

void read_frequencies(const FitsFile& file, UvfitsLayout& layout) {
  const Ramp header(file, layout.channel);
  const auto add_band = [&](double setup, double offset, double step) {
    layout.setups.emplace(setup, layout.all_channels.size());
    Ramp ramp = header;
    ramp.reference += offset;
    ramp.step = step;
    for (std::int64_t channel = 0; channel < layout.channel.length; ++channel) {
      const double frequency = ramp.at(channel);
      if (!std::isfinite(frequency) || frequency <= 0) {
        file.fail("a channel's frequency is ", frequency, " Hz; expected a positive one");
      }
      layout.all_channels.push_back({frequency, std::abs(step)});
    }
  };

  const std::int64_t rows = file.select_table("AIPS FQ") ? file.table_rows() : 0;
  if (static_cast<double>(rows) * static_cast<double>(layout.channels()) > kMaxFrequencies) {
    file.fail("has more than 2^26 frequencies in AIPS FQ");
  }
  for (std::int64_t row = 0; row < rows; ++row) {
    const double setup = rows == 1 ? 1 : file.number_in("FRQSEL", row);
    if (!layout.setup.present() && setup != 1) continue;  // AIPS's default.
    const std::vector<double> offsets = file.numbers_in("IF FREQ", row);
    const std::vector<double> steps = file.numbers_in("CH WIDTH", row);
    if (std::min(std::ssize(offsets), std::ssize(steps)) < layout.band.length) {
      file.fail("AIPS FQ describes ", std::min(offsets.size(), steps.size()), " IFs; expected ",
                layout.band.length);
    }
    for (std::int64_t band = 0; band < layout.band.length; ++band) {
      add_band(setup, offsets[band], steps[band]);
    }
  }
  file.select_primary();
  if (rows == 0) {
    Ramp ramp = header;
    ramp.read_step(file, layout.channel);
    for (std::int64_t band = 0; band < layout.band.length; ++band) add_band(1, 0, ramp.step);
    if (layout.band.length > 1) {
      layout.warnings.push_back(concat("there is no AIPS FQ table, so all ", layout.band.length,
                                       " IFs were given the frequencies of the first"));
    }
  }
  if (layout.setups.empty()) file.fail("has no FREQSEL parameter, and no setup 1 in AIPS FQ");
  if (rows <= 1) layout.setup = {};
}

// Stored as 2000.0, 'J2000' or 'B1950', under either of two names.
double read_equinox(const FitsFile& file) {
  for (const char* key : {"EQUINOX", "EPOCH"}) {
    std::string text = file.text(key);
    if (text.starts_with('J') || text.starts_with('B')) text.erase(0, 1);
    std::ranges::replace(text, 'D', 'E');
    double year = 0;
    if (std::istringstream(text) >> year && year > 1000 && year < 10000) return year;
  }
  return Observation{}.equinox;
}

void read_observation(const FitsFile& file, UvfitsLayout& layout) {
  Observation& observation = layout.observation;
  observation.object = file.text("OBJECT");
  observation.telescope = file.text("TELESCOP");
  observation.date = file.text("DATE-OBS");
  observation.equinox = read_equinox(file);
  observation.frame = base_name(file.text("RADESYS"));
  const auto degrees = [&](const Axis& axis, const char* pointing) {
    return file.number(axis.number == 0 ? pointing : concat("CRVAL", axis.number)).value_or(0);
  };
  observation.ra = degrees(layout.ra, "OBSRA") * kDegree;
  observation.dec = degrees(layout.dec, "OBSDEC") * kDegree;
}

}  // namespace

std::int64_t UvfitsLayout::first_channel(const FitsFile& file, const double* stored) const {
  const double number = setup.present() ? std::round(setup(stored)) : 1;
  const auto found = setups.find(number);
  if (found == setups.end() || std::isnan(number)) {
    file.fail("a row has FREQSEL ", number, ", which is not in AIPS FQ");
  }
  return found->second;
}

UvfitsLayout read_layout(const FitsFile& file) {
  require_random_groups(file);
  UvfitsLayout layout;
  layout.integers = file.number("BITPIX") > 0;
  // CFITSIO ignores these if they are malformed, which would change every value.
  file.number("BSCALE");
  file.number("BZERO");
  read_parameters(file, layout);
  read_axes(file, layout);
  const double rows = file.number("GCOUNT").value_or(1);
  if (rows < 1) file.fail("holds no visibilities: GCOUNT is ", rows);
  if (rows * static_cast<double>(layout.parameters + layout.values) > 0x1p56) {
    file.fail("is truncated: its header describes ", rows, " rows");  // CFITSIO's own sum wraps.
  }
  layout.rows = static_cast<std::int64_t>(rows);
  read_products(file, layout);
  read_frequencies(file, layout);
  read_observation(file, layout);
  return layout;
}

}  // namespace tilework::detail

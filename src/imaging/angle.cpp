#include "tilework/imaging/angle.hpp"

#include <algorithm>
#include <array>
#include <cctype>
#include <charconv>
#include <cmath>

#include "core/units.hpp"
#include "imaging/round_angle.hpp"
#include "tilework/core/error.hpp"

namespace tilework {
namespace {

struct Unit {
  std::string_view name;
  double radians;
};

constexpr std::array kUnits{Unit{"deg", detail::kDegree}, Unit{"arcmin", detail::kDegree / 60},
                            Unit{"arcsec", detail::kArcsecond},
                            Unit{"mas", detail::kArcsecond / 1e3},
                            Unit{"uas", detail::kArcsecond / 1e6}};

// Forgives the rounding of a conversion, so that 60 arcsec counts as 1 arcmin.
constexpr double kSlack = 1 + 1e-12;

const Unit& unit_for(double radians) {
  return *std::find_if(kUnits.begin(), kUnits.end() - 1, [&](const Unit& unit) {
    return std::abs(radians) * kSlack >= unit.radians;
  });
}

std::string_view trimmed(std::string_view text) {
  constexpr std::string_view kSpace = " \t\r\n";
  text.remove_prefix(std::min(text.find_first_not_of(kSpace), text.size()));
  return text.substr(0, text.find_last_not_of(kSpace) + 1);
}

}  // namespace

double parse_angle(std::string_view text) {
  std::string_view rest = trimmed(text);
  if (rest.starts_with('+')) rest.remove_prefix(1);
  double number = 0;
  const auto [end, error] = std::from_chars(rest.data(), rest.data() + rest.size(), number);
  const std::string_view name = trimmed(rest.substr(end - rest.data()));
  const auto* unit = std::ranges::find_if(kUnits, [&](const Unit& candidate) {
    return std::ranges::equal(name, candidate.name,
                              [](unsigned char a, char b) { return std::tolower(a) == b; });
  });
  detail::require(error == std::errc{} && std::isfinite(number) && unit != kUnits.end(), "'", text,
                  "' is not an angle; expected a number and deg, arcmin, arcsec, mas or uas, "
                  "such as 0.3mas");
  return number * unit->radians;
}

std::string format_angle(double radians) {
  const Unit& unit = radians == 0 ? kUnits[2] : unit_for(radians);
  return detail::concat(radians / unit.radians, unit.name);
}

double detail::round_angle_down(double radians) {
  const double unit = unit_for(radians).radians;
  const double number = radians / unit * kSlack;
  const double digit = std::pow(10.0, std::floor(std::log10(number)) - 1);
  return std::floor(number / digit) * digit * unit;
}

}  // namespace tilework

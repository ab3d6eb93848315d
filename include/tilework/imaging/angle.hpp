// Angles as astronomers type them.
#pragma once

#include <string>
#include <string_view>

namespace tilework {

/// Radians from a number and a unit, such as "0.3mas": deg, arcmin, arcsec, mas or uas.
double parse_angle(std::string_view text);

/// The inverse, to six digits, in the largest unit that leaves the number at 1 or more.
std::string format_angle(double radians);

}  // namespace tilework

// The sources of an observation, and the choice of one.
#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <utility>

namespace tilework::detail {

struct SkySource {
  std::string name;
  double ra = 0;
  double dec = 0;
  double equinox = 0;
  std::int64_t rows = 0;
};

/// By number.
using Sources = std::map<double, SkySource>;

std::string list(const Sources& sources);

/// By name or, failing that, by number.
Sources matching(const Sources& sources, const std::string& field);

/// Throws, with a list of them, unless that leaves exactly one.
std::pair<double, SkySource> choose(const Sources& sources,
                                    const std::optional<std::string>& field);

}  // namespace tilework::detail

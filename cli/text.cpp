#include "text.hpp"

#include <algorithm>
#include <cstdint>
#include <string_view>

namespace tilework::cli {
namespace {

std::string trimmed(std::string_view text) {
  text.remove_prefix(std::min(text.find_first_not_of(" \t\r\n"), text.size()));
  return std::string(text.substr(0, text.find_last_not_of(" \t\r\n") + 1));
}

// Of a list as Python would take it: with or without brackets, or a comma at its end.
std::vector<std::string> items_of(const std::string& list, std::string_view separators) {
  std::string text = trimmed(list);
  if ((text.starts_with('(') && text.ends_with(')')) ||
      (text.starts_with('[') && text.ends_with(']'))) {
    text = trimmed(text.substr(1, text.size() - 2));
  }
  if (text.ends_with(',')) text.pop_back();
  std::vector<std::string> items;
  for (std::size_t begin = 0, end = 0; begin <= text.size(); begin = end + 1) {
    end = std::min(text.find_first_of(separators, begin), text.size());
    items.push_back(trimmed(text.substr(begin, end - begin)));
  }
  return items;
}

// Errors in the parts of a list would not show its form.
template <class Parse>
auto parse_list(const std::string& text, const char* separators, const char* form,
                const Parse& parse) try {
  std::vector<decltype(parse(text))> values;
  for (const std::string& item : items_of(text, separators)) values.push_back(parse(item));
  detail::require(values.size() <= 3, "too many axes");
  return values;
} catch (const Error&) {
  detail::fail("'", text, "' is not ", form);
}

// A number that is not negative, and then perhaps one of these units.
double parse_scaled(std::string text,
                    std::initializer_list<std::pair<std::string_view, double>> units) {
  for (const auto& [name, scale] : units) {
    if (!text.ends_with(name)) continue;
    text.resize(text.size() - name.size());
    return scale * parse_number(trimmed(text), 0.0, 1e100);
  }
  return parse_number(text, 0.0, 1e100);
}

}  // namespace

void parse_channels(const std::string& text, ReadOptions& read) try {
  const std::vector<std::string> ends = items_of(text, ":");
  const auto number = [](const std::string& end) {
    return parse_number<std::int64_t>(end, 0, INT32_MAX);
  };
  detail::require(ends.size() <= 2, "too many colons");
  read.first_channel = ends.size() == 2 && ends[0].empty() ? 0 : number(ends[0]);
  if (!ends.back().empty()) read.end_channel = number(ends.back()) + (ends.size() == 1 ? 1 : 0);
  detail::require(read.first_channel < read.end_channel.value_or(INT64_MAX), "none");
} catch (const Error&) {
  detail::fail("'", text,
               "' is not a channel from 0, or START:STOP with START first, such as 4:12");
}

void parse_uv_range(const std::string& text, ReadOptions& read) try {
  const std::vector<std::string> ends = items_of(text, ":");
  detail::require(ends.size() == 2, "not one colon");
  const auto distance = [](const std::string& end, double otherwise) {
    return end.empty() ? otherwise : parse_scaled(end, {{"k", 1e3}, {"M", 1e6}, {"G", 1e9}});
  };
  read.min_uv = distance(ends[0], read.min_uv);
  read.max_uv = distance(ends[1], read.max_uv);
  detail::require(read.min_uv <= read.max_uv, "none");
} catch (const Error&) {
  detail::fail("'", text,
               "' is not MIN:MAX in wavelengths with MIN first, such as 100: or 2k:1.5M");
}

double parse_flux(const std::string& text) try {
  return parse_scaled(trimmed(text), {{"mJy", 1e-3},
                                      {"mjy", 1e-3},
                                      {"uJy", 1e-6},
                                      {"ujy", 1e-6},
                                      {"\u00b5Jy", 1e-6},
                                      {"\u03bcJy", 1e-6},
                                      {"Jy", 1},
                                      {"jy", 1}});
} catch (const Error&) {
  detail::fail("'", text, "' is not a flux of 0 or more in Jy, mJy or uJy, such as 0.5mJy");
}

std::vector<std::int64_t> parse_shape(const std::string& text) {
  return parse_list(
      text, ",xX", "one to three sizes, slowest first, such as 41,128,128",
      [](const std::string& item) { return parse_number<std::int64_t>(item, 0, INT64_MAX); });
}

std::vector<Slice> parse_box(const std::string& text) {
  const auto bound = [](std::string_view part) -> std::optional<std::int64_t> {
    if (trimmed(part).empty()) return std::nullopt;
    return parse_number<std::int64_t>(trimmed(part), -INT64_MAX, INT64_MAX);
  };
  return parse_list(text, ",", "START:STOP for one to three axes, such as 0:32,10:50,:",
                    [&](const std::string& item) {
                      const std::size_t colon = item.find(':');
                      detail::require(colon != std::string::npos, "no colon");
                      return Slice{bound(item.substr(0, colon)), bound(item.substr(colon + 1))};
                    });
}

void parse_dtype(const std::string& text, RawLayout& layout) {
  std::string name = trimmed(text);
  layout.is_big_endian = name.starts_with('>');
  if (name.starts_with('<') || name.starts_with('>')) name.erase(0, 1);
  const bool is_double = name == "float64" || name == "f64" || name == "f8" || name == "double";
  // "float" is 32 bits in C and 64 in NumPy.
  detail::require(
      is_double || name == "float32" || name == "f32" || name == "f4" || name == "single", "'",
      text, "' is not float32 or float64, or '>f4' or '>f8' if big-endian");
  layout.type = is_double ? NumberType::float64 : NumberType::float32;
}

}  // namespace tilework::cli

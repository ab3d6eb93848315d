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

}  // namespace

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

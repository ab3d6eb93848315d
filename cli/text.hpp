// The values of options, as people type them.
#pragma once

#include <charconv>
#include <string>
#include <type_traits>
#include <vector>

#include "tilework/jobs.hpp"

namespace tilework::cli {

/// The whole text as a decimal number. CLI11's own conversion reads "0128" as octal.
template <class Number>
Number parse_number(const std::string& text, Number least, Number most) {
  Number number{};
  const char* last = text.data() + text.size();
  const bool has_plus = text.starts_with('+') && !text.starts_with("+-");
  const auto [end, error] = std::from_chars(text.data() + (has_plus ? 1 : 0), last, number);
  detail::require(error == std::errc{} && end == last && least <= number && number <= most, "'",
                  text, "' is not a ", std::is_integral_v<Number> ? "whole " : "", "number from ",
                  least, " to ", most);
  return number;
}

/// "41,128,128", "41x128x128" or "(41, 128, 128)".
std::vector<std::int64_t> parse_shape(const std::string& text);

/// "0:32,10:50,:" or "[:32, -10:]".
std::vector<Slice> parse_box(const std::string& text);

/// "4:12", ":8", or "5" for one channel.
void parse_channels(const std::string& text, ReadOptions& read);

/// "100:5000", "2k:" or ":1.5M".
void parse_uv_range(const std::string& text, ReadOptions& read);

/// In Jy, from "0.002", "2mJy" or "2000 uJy".
double parse_flux(const std::string& text);

/// NumPy's names for float32 and float64, in either byte order.
void parse_dtype(const std::string& text, RawLayout& layout);

}  // namespace tilework::cli

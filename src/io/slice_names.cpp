// Groups pictures into series by the text around the numbers in their names, and checks that the
// longest series is whole.

#include "io/slice_names.hpp"

#include <algorithm>
#include <charconv>
#include <cstdint>
#include <map>
#include <numeric>
#include <set>

#include "core/text.hpp"
#include "io/file_kind.hpp"
#include "tilework/core/error.hpp"

namespace tilework::detail {
namespace {

// A series of more pictures than this is another scan, such as the projections, and no preview.
constexpr std::size_t kMaxPreviews = 3;

// A longer run of digits would overflow, and is left as text.
constexpr std::size_t kMaxDigits = 18;

struct NumberedName {
  struct Number {
    std::int64_t value;
    std::size_t at;
    std::size_t digits;
  };

  explicit NumberedName(const std::string& name) : text(name) {
    constexpr const char* kDigits = "0123456789";
    const std::string stem = lower_case(name.substr(0, name.rfind('.')));
    for (std::size_t at = 0; at < stem.size();) {
      const std::size_t digits = std::min(stem.find_first_not_of(kDigits, at), stem.size()) - at;
      if (digits == 0 || digits > kMaxDigits) {
        pattern += stem.substr(at, std::max<std::size_t>(digits, 1));
      } else {
        pattern += '/';
        numbers.push_back({0, at, digits});
        std::from_chars(&stem[at], &stem[at] + digits, numbers.back().value);
      }
      at += std::max<std::size_t>(digits, 1);
    }
    pattern += extension_of(name).substr(0, 4);  // This makes ".tiff" the same as ".tif".
  }

  // Returns the name with another value for one of its numbers, padded with zeros as that one is.
  std::string with_number(std::size_t which, std::int64_t value) const {
    const Number& number = numbers[which];
    std::string digits = std::to_string(value);
    digits.insert(0, number.digits - std::min(digits.size(), number.digits), '0');
    return std::string(text).replace(number.at, number.digits, digits);
  }

  std::string text;
  std::string pattern;  // The name in lower case, with a slash for each number.
  std::vector<Number> numbers;
};

using Series = std::vector<NumberedName>;

// Hidden files include the "._" files that macOS writes beside each file on a foreign disk.
bool is_picture_name(const std::string& name) {
  static const std::set<std::string> extensions{".tif", ".tiff", ".png", ".bmp"};
  return !name.starts_with('.') && extensions.contains(extension_of(name));
}

// Returns which of the names' numbers counts the slices. It is one that never repeats and, if a
// time of day does not repeat either, the one with the narrowest range.
std::size_t counter_of(const Series& series) {
  std::map<std::int64_t, std::size_t> by_range;
  std::string clash;
  for (std::size_t which = 0; which < series[0].numbers.size(); ++which) {
    std::map<std::int64_t, const NumberedName*> by_value;
    std::string repeat;
    for (const NumberedName& name : series) {
      const auto [first, is_new] = by_value.emplace(name.numbers[which].value, &name);
      if (!is_new && repeat.empty()) repeat = first->second->text + " and " + name.text;
    }
    if (repeat.empty()) by_range.emplace(by_value.rbegin()->first - by_value.begin()->first, which);
    if (clash.empty()) clash = by_value.size() > 1 ? repeat : "";
  }
  require(!by_range.empty(), "has ",
          clash.empty() ? series[0].text + " and " + series[1].text : clash,
          ", which have one slice number; expected one volume of one channel");
  return by_range.begin()->second;
}

// Returns the step between the numbers.
std::int64_t order_by_number(Series& series) {
  const std::size_t counter = counter_of(series);
  const auto number = [&](const NumberedName& name) { return name.numbers[counter].value; };
  std::ranges::sort(series, {}, number);
  std::int64_t step = 0;
  for (const NumberedName& name : series) step = std::gcd(step, number(name) - number(series[0]));
  const auto gap = std::ranges::adjacent_find(
      series, [&](std::int64_t a, std::int64_t b) { return b - a != step; }, number);
  if (gap != series.end()) {
    fail("lacks the slice ", gap->with_number(counter, number(*gap) + step), ", between ",
         gap->text, " and ", std::next(gap)->text);
  }
  return step;
}

}  // namespace

SliceNames find_slices(std::vector<std::string> names) {
  std::erase_if(names, [](const std::string& name) { return !is_picture_name(name); });
  require(!names.empty(), "is a folder with no slices; expected TIFF, PNG or BMP files in it");
  std::ranges::sort(names);
  std::map<std::string, Series> by_pattern;
  for (const std::string& text : names) {
    const NumberedName name(text);
    by_pattern[name.pattern].push_back(name);
  }
  Series& longest = std::ranges::max_element(by_pattern, {}, [](const auto& entry) {
                      return entry.second.size();
                    })->second;
  if (names.size() == 1) return {names, {}};
  require(longest.size() > 1, "has ", names[0], " and ", names[1],
          "; expected names that differ only in the number of the slice");
  SliceNames found;
  for (const auto& [pattern, series] : by_pattern) {
    if (&series == &longest) continue;
    require(series.size() <= std::min(kMaxPreviews, longest.size() - 1), "has two series, ",
            longest[0].text, " and ", series[0].text, "; expected each scan in its own folder");
    for (const NumberedName& name : series) found.others.push_back(name.text);
  }
  found.step = order_by_number(longest);
  for (const NumberedName& name : longest) found.slices.push_back(name.text);
  return found;
}

}  // namespace tilework::detail

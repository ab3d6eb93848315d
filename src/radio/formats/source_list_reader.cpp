// Reads a sky model in the text format of DP3 and WSClean. Its first line names the columns, and
// may give each a default. A line with no name and no type only places a patch.

#include <cmath>
#include <map>
#include <regex>

#include "core/units.hpp"
#include "io/binary_file.hpp"
#include "radio/formats/source_list.hpp"
#include "radio/imaging/quantity.hpp"

namespace tilework::detail {
namespace {

constexpr std::int64_t kMaxListBytes = std::int64_t{1} << 31;

std::string_view unquoted(std::string_view text) {
  text = trimmed(text);
  const bool is_quoted =
      text.size() > 1 && (text[0] == '\'' || text[0] == '"') && text.back() == text[0];
  return is_quoted ? trimmed(text.substr(1, text.size() - 2)) : text;
}

// Splits at the commas that are outside brackets and quotes.
std::vector<std::string_view> fields_of(std::string_view line) {
  std::vector<std::string_view> fields;
  char closing = 0;
  std::size_t start = 0;
  for (std::size_t k = 0; k <= line.size(); ++k) {
    if (k == line.size() || (closing == 0 && line[k] == ',')) {
      fields.push_back(unquoted(line.substr(start, k - start)));
      start = k + 1;
    } else if (closing != 0) {
      closing = line[k] == closing ? '\0' : closing;
    } else if (line[k] == '[' || line[k] == '\'' || line[k] == '"') {
      closing = line[k] == '[' ? ']' : line[k];
    }
  }
  require(closing == 0, "has no closing ", closing);
  return fields;
}

// Returns the list of columns if the line is "Format = LIST" or "# (LIST) = format".
std::optional<std::string_view> format_in(std::string_view line) {
  if (line.starts_with('#')) line = trimmed(line.substr(1));
  const std::size_t first = line.find('=');
  const std::size_t last = line.rfind('=');
  if (first == std::string_view::npos) return std::nullopt;
  if (lower_case(trimmed(line.substr(0, first))) == "format") return line.substr(first + 1);
  if (lower_case(trimmed(line.substr(last + 1))) != "format") return std::nullopt;
  line = trimmed(line.substr(0, last));
  return line.starts_with('(') && line.ends_with(')') ? line.substr(1, line.size() - 2) : line;
}

double number_in(std::string_view text, std::string_view column) {
  const double number = parse_quantity(text, std::array{Spellings{"  ", 1}});
  require(std::isfinite(number), "has '", text, "' for ", column, "; expected a number");
  return number;
}

// As in casacore, colons and 'h' mean hours, and dots and 'd' mean degrees.
double coordinate_in(std::string_view text, std::string_view column) {
  const bool is_declination = column == "Dec";
  constexpr std::array kUnits{Spellings{" deg ", kDegree}, Spellings{" rad ", 1}};
  double angle = parse_quantity(text, kUnits);
  static const std::regex sexagesimal(R"(([+-]?)(\d+)([:.hd])(\d+)[:.m](\d+\.?\d*)s?)");
  std::match_results<std::string_view::const_iterator> parts;
  if (text.size() < 64 && std::regex_match(text.begin(), text.end(), parts, sexagesimal)) {
    const bool is_in_hours = parts[3] == ':' || parts[3] == 'h';
    require(!is_in_hours || !is_declination, "has '", text,
            "' for Dec, which DP3 would take as hours; expected dots, as in +40.01.02.5");
    const auto part = [&](int k) { return number_in(parts.str(k), column); };
    angle = (parts[1] == '-' ? -1 : 1) * (part(2) + part(4) / 60 + part(5) / 3600) * kDegree *
            (is_in_hours ? 15 : 1);
  }
  require(std::abs(angle) <= (is_declination ? kPi / 2 : 2 * kPi) * (1 + 1e-12), "has '", text,
          "' for ", column, "; expected an angle such as ",
          is_declination ? "+40.01.02.5" : "10:00:21.9", " or 40.2deg");
  return angle;
}

// Returns a column's name without its case or anything between its words.
std::string key_of(std::string_view name) {
  std::string key = lower_case(name);
  std::erase_if(key, [](char c) { return c == ' ' || c == '\t' || c == '_' || c == '-'; });
  return key;
}

// A misspelt column would otherwise change the model without a word.
constexpr std::string_view kListColumns =
    " name type patch category ra dec i q u v spectralindex logarithmicsi referencefrequency "
    "majoraxis minoraxis orientation orientationisabsolute rotationmeasure polarizedfraction "
    "polarizationangle dummy  ";

class ListColumns {
 public:
  explicit ListColumns(std::string_view format) {
    for (const std::string_view field : fields_of(format)) {
      const std::size_t equals = std::min(field.find('='), field.size());
      const std::string_view preset = unquoted(field.substr(std::min(equals + 1, field.size())));
      const std::string key = key_of(field.substr(0, equals));
      require(kListColumns.find(concat(' ', key, ' ')) != std::string_view::npos,
              "has the column '", field.substr(0, equals),
              "', which is not known; expected names between commas, such as Ra and SpectralIndex");
      columns_[key] = {count_++, std::string(preset)};
    }
    for (const char* name : {"Ra", "Dec", "I"}) {
      require(columns_.contains(key_of(name)), "names no column ", name);
    }
  }

  // Returns nothing for a line that only places a patch.
  std::optional<ListedSource> source_in(std::string_view line) {
    fields_ = fields_of(line);
    while (fields_.size() > count_ && fields_.back().empty()) fields_.pop_back();
    require(fields_.size() <= count_, "has ", fields_.size(), " fields; expected ", count_);
    if (given("Name").empty() && given("Type").empty() && !given("Patch").empty()) return {};
    ListedSource source{coordinate_in(text("Ra"), "Ra"),
                        coordinate_in(text("Dec"), "Dec"),
                        {number_in(text("I"), "I"), number("Q"), number("U"), number("V")},
                        spectrum(),
                        is_true("LogarithmicSI", true),
                        number("ReferenceFrequency")};
    require(source.spectrum.empty() || source.frequency > 0,
            "has a SpectralIndex; expected a ReferenceFrequency in Hz too");
    require(number("RotationMeasure") == 0 && number("PolarizedFraction") == 0,
            "has a RotationMeasure or a PolarizedFraction; expected only Q and U");
    const std::string type = upper_case(text("Type"));
    require(type.empty() || type == "POINT" || type == "GAUSSIAN", "has the type '", text("Type"),
            "'; expected POINT or GAUSSIAN");
    if (type == "GAUSSIAN") source.shape = shape();
    return source;
  }

 private:
  std::string_view given(const char* name) const {
    const auto column = columns_.find(key_of(name));
    const bool is_present = column != columns_.end() && column->second.first < fields_.size();
    return is_present ? fields_[column->second.first] : "";
  }

  std::string_view text(const char* name) const {
    const auto column = columns_.find(key_of(name));
    return given(name).empty() && column != columns_.end() ? column->second.second : given(name);
  }

  double number(const char* name) const {
    return text(name).empty() ? 0 : number_in(text(name), name);
  }

  bool is_true(const char* name, bool otherwise) const {
    const std::string word = lower_case(text(name));
    require(word.empty() || word == "true" || word == "false", "has '", text(name), "' for ", name,
            "; expected true or false");
    return word.empty() ? otherwise : word == "true";
  }

  std::vector<double> spectrum() const {
    std::string_view list = text("SpectralIndex");
    if (list.starts_with('[') && list.ends_with(']'))
      list = trimmed(list.substr(1, list.size() - 2));
    std::vector<double> terms;
    for (const std::string_view term : fields_of(list)) {
      if (!list.empty()) terms.push_back(number_in(term, "SpectralIndex"));
    }
    while (!terms.empty() && terms.back() == 0) terms.pop_back();
    return terms;
  }

  Beam shape() const {
    const double major = number("MajorAxis") * kArcsecond;
    const double minor = number("MinorAxis") * kArcsecond;
    require(0 <= std::min(major, minor) && std::max(major, minor) <= kPi,
            "has axes outside 0 to 180 degrees");
    require(major == minor || !is_true("OrientationIsAbsolute", false),
            "has an absolute orientation; expected one from the phase centre's north");
    const double angle = number("Orientation") * kDegree;
    return major < minor ? Beam{minor, major, angle + kPi / 2} : Beam{major, minor, angle};
  }

  std::map<std::string, std::pair<std::size_t, std::string>> columns_;  // Positions and defaults.
  std::size_t count_ = 0;
  std::vector<std::string_view> fields_;
};

}  // namespace

double ListedSource::flux_at(Stokes stokes, double hertz) const {
  const double flux = fluxes.at(static_cast<int>(stokes) - 1);
  if (spectrum.empty()) return flux;
  const double x = is_logarithmic ? std::log10(hertz / frequency) : hertz / frequency - 1;
  double sum = 0;
  for (std::size_t k = spectrum.size(); k > 0; --k) sum = (sum + spectrum[k - 1]) * x;
  if (is_logarithmic) return flux * std::pow(10, sum);
  return stokes == Stokes::i ? flux + sum : flux;
}

std::vector<ListedSource> read_source_list(const std::filesystem::path& path) {
  return for_file(path, [&] {
    InputFile file(path);
    require(file.size() <= kMaxListBytes, "is not a FITS image, and is over 2 GiB, which is the ",
            "limit for a source list");
    std::string all(file.size(), '\0');
    file.read(0, file.size(), all.data());
    // A list that was copied from a web page may have no-break spaces.
    for (std::size_t at = 0; (at = all.find("\xc2\xa0", at)) != std::string::npos;)
      all.replace(at, 2, "  ");
    std::string_view rest = all;
    if (rest.starts_with("\xef\xbb\xbf")) rest.remove_prefix(3);
    const char* const expected =
        "is neither a FITS image nor a source list in UTF-8 that starts "
        "with a line such as 'Format = Name, Type, Ra, Dec, I'";
    std::optional<ListColumns> columns;
    std::vector<ListedSource> sources;
    for (std::int64_t number = 1; !rest.empty(); ++number) {
      const std::size_t end = std::min(rest.find_first_of("\r\n"), rest.size());
      const std::string_view line = trimmed(rest.substr(0, end));
      rest.remove_prefix(
          std::min(end + (rest.substr(end).starts_with("\r\n") ? 2 : 1), rest.size()));
      const std::optional<std::string_view> format = format_in(line);
      if (!format &&
          (line.find_first_not_of(", \t") == std::string_view::npos || line.starts_with('#')))
        continue;
      require(format || columns, expected);
      try {
        if (format) {
          columns.emplace(*format);
        } else if (auto source = columns ? columns->source_in(line) : std::nullopt) {
          sources.push_back(std::move(*source));
        }
      } catch (const Error& error) {
        fail("line ", number, ' ', error.what());
      }
    }
    require(columns.has_value(), expected);
    return sources;
  });
}

}  // namespace tilework::detail

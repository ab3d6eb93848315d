// Which source of a UVFITS file is read, and where it is on the sky.

#include <iomanip>
#include <set>

#include "core/units.hpp"
#include "io/uvfits_layout.hpp"

namespace tilework::detail {
namespace {

constexpr std::size_t kMaxSources = 1 << 20;

struct Source {
  std::string name;
  double ra = 0;
  double dec = 0;
  double equinox = 0;
};

using Sources = std::map<double, Source>;

Sources read_table(const FitsFile& file) {
  Sources sources;
  const std::int64_t rows = file.select_table("AIPS SU") ? file.table_rows() : 0;
  if (rows > std::int64_t{kMaxSources}) file.fail("has more than 2^20 sources in AIPS SU");
  for (std::int64_t row = 0; row < rows; ++row) {
    sources[file.number_in("ID. NO.", row)] = {
        file.text_in("SOURCE", row), file.number_in("RAEPO", row) * kDegree,
        file.number_in("DECEPO", row) * kDegree,
        file.has_column("EPOCH") ? file.number_in("EPOCH", row) : 0};
  }
  file.select_primary();
  return sources;
}

// A table often outlives a split, and lists sources that no longer have rows.
std::set<double> numbers_in_rows(const FitsFile& file, const UvfitsLayout& layout) {
  std::set<double> numbers;
  for_each_row(file, layout, 0, layout.rows, false, [&](const double* parameters, const double*) {
    const double number = std::round(layout.source(parameters));
    if (std::isfinite(number)) numbers.insert(number);
    if (numbers.size() > kMaxSources) file.fail("has more than 2^20 sources");
  });
  return numbers;
}

std::string number_text(double number) { return concat(std::setprecision(17), number); }

std::string list(const Sources& sources) {
  std::string text;
  for (const auto& [number, source] : sources) {
    text += (text.empty() ? "" : ", ") + number_text(number);
    if (!source.name.empty()) text += " '" + source.name + "'";
  }
  return text;
}

Sources matching(const Sources& sources, const std::string& field) {
  Sources by_name;
  Sources by_number;
  for (const auto& entry : sources) {
    if (entry.second.name == field) by_name.insert(entry);
    if (number_text(entry.first) == field) by_number.insert(entry);
  }
  return by_name.empty() ? by_number : by_name;
}

// The sources that have rows.
Sources observed(const FitsFile& file, const UvfitsLayout& layout, const Sources& table) {
  const Observation& header = layout.observation;
  const Source in_header{header.object, header.ra, header.dec, header.equinox};
  if (!layout.source.present()) {
    if (header.ra != 0 || header.dec != 0 || table.empty()) return {{1, in_header}};
    const Sources named = table.size() == 1 ? table : matching(table, header.object);
    if (named.size() == 1) return named;
    file.fail("has no position in its header and no SOURCE parameter to choose from ", list(table));
  }
  const std::set<double> numbers = numbers_in_rows(file, layout);
  Sources sources;
  for (const double number : numbers) {
    const auto found = table.find(number);
    Source& source = sources[number] = found == table.end() ? in_header : found->second;
    if (found == table.end() && numbers.size() > 1) source.name.clear();
  }
  if (sources.empty()) file.fail("has no row with a SOURCE number");
  return sources;
}

}  // namespace

std::optional<double> choose_source(const FitsFile& file, UvfitsLayout& layout,
                                    const std::optional<std::string>& field) {
  const Sources table = read_table(file);
  const Sources sources = observed(file, layout, table);
  const Sources chosen = field ? matching(sources, *field) : sources;
  if (chosen.empty()) {
    file.fail("has no source '", field.value_or(""), "'; --field takes one of ", list(sources));
  }
  if (chosen.size() > 1) {
    file.fail("has ", chosen.size(),
              " sources; pick one with --field, by number or name: ", list(chosen));
  }
  const auto& [number, source] = *chosen.begin();
  if (sources.size() > 1 && !table.contains(number)) {
    layout.warnings.push_back(
        concat("source ", number, " is not in an AIPS SU table, so it has the header's position"));
  }
  layout.observation.object = source.name;
  layout.observation.ra = source.ra;
  layout.observation.dec = source.dec;
  if (source.equinox > 1000 && source.equinox < 10000) layout.observation.equinox = source.equinox;
  return layout.source.present() ? std::optional(number) : std::nullopt;
}

}  // namespace tilework::detail

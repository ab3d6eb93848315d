// Which source of a UVFITS file is read, and where it is on the sky.

#include "core/units.hpp"
#include "io/sources.hpp"
#include "io/uvfits_layout.hpp"

namespace tilework::detail {
namespace {

constexpr std::size_t kMaxSources = 1 << 20;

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
std::map<double, std::int64_t> rows_by_source(const FitsFile& file, const UvfitsLayout& layout) {
  std::map<double, std::int64_t> numbers;
  for_each_row(file, layout, 0, layout.rows, false, [&](const double* parameters, const double*) {
    const double number = std::round(layout.source(parameters));
    if (std::isfinite(number)) ++numbers[number];
    if (numbers.size() > kMaxSources) file.fail("has more than 2^20 sources");
  });
  return numbers;
}

// The sources that have rows.
Sources observed(const FitsFile& file, const UvfitsLayout& layout, const Sources& table) {
  const Observation& header = layout.observation;
  const SkySource in_header{header.object, header.ra, header.dec, header.equinox};
  if (!layout.source.present()) {
    if (header.ra != 0 || header.dec != 0 || table.empty()) return {{1, in_header}};
    const Sources named = table.size() == 1 ? table : matching(table, header.object);
    if (named.size() == 1) return named;
    file.fail("has no position in its header and no SOURCE parameter to choose from ", list(table));
  }
  const auto numbers = rows_by_source(file, layout);
  Sources sources;
  for (const auto& [number, rows] : numbers) {
    const auto found = table.find(number);
    SkySource& source = sources[number] = found == table.end() ? in_header : found->second;
    if (found == table.end() && numbers.size() > 1) source.name.clear();
    source.rows = rows;
  }
  if (sources.empty()) file.fail("has no row with a SOURCE number");
  return sources;
}

}  // namespace

ChosenRows choose_source(const FitsFile& file, UvfitsLayout& layout,
                         const std::optional<std::string>& field) {
  const Sources table = read_table(file);
  const Sources sources = observed(file, layout, table);
  const auto& [number, source] = for_file(file.path(), [&] { return choose(sources, field); });
  if (sources.size() > 1 && !table.contains(number)) {
    layout.warnings.push_back(
        concat("source ", number, " is not in an AIPS SU table, so it has the header's position"));
  }
  layout.observation.object = source.name;
  layout.observation.ra = source.ra;
  layout.observation.dec = source.dec;
  if (source.equinox > 1000 && source.equinox < 10000) layout.observation.equinox = source.equinox;
  return layout.source.present() ? ChosenRows{number, source.rows} : ChosenRows{{}, layout.rows};
}

}  // namespace tilework::detail

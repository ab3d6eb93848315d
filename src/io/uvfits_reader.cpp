// The rows of a UVFITS file.

#include <cmath>

#include "io/row_source.hpp"
#include "io/uvfits_layout.hpp"

namespace tilework::detail {
namespace {

// BASELINE is 256 a + b or, for antennas above 255, 2048 a + b + 65536. The subarray is its
// fraction, in hundredths.
bool is_autocorrelation(const UvfitsLayout& layout, const double* parameters) {
  if (layout.antenna1.present() && layout.antenna2.present()) {
    const double first = std::round(layout.antenna1(parameters));
    const double second = std::round(layout.antenna2(parameters));
    if (first != 0 || second != 0 || !layout.baseline.present()) return first == second;
  }
  if (!layout.baseline.present()) return false;
  const double stored = std::floor(std::abs(layout.baseline(parameters)) + 0.005);
  const double radix = stored >= 65536 ? 2048 : 256;
  const double code = stored >= 65536 ? stored - 65536 : stored;
  const double first = std::floor(code / radix);
  return first == code - first * radix;
}

class UvfitsRows : public RowSource {
 public:
  UvfitsRows(const std::filesystem::path& path, const ReadOptions& options)
      : file_(path),
        layout_(read_layout(file_)),
        recipe_(for_file(path, [&] { return StokesRecipe(options.stokes, layout_.products); })),
        chosen_(choose_source(file_, layout_, options.field)) {
    if (options.column) file_.fail("is UVFITS, which has no columns to choose from");
    about = {layout_.observation, layout_.all_channels, {}, layout_.rows, recipe_.formula(), "",
             layout_.warnings};
    // Counting each setup's rows would take a pass over the file, so they share them evenly.
    for (const auto& [setup, first] : layout_.setups) {
      about.bands.push_back(
          {first, layout_.channels(), ceil_div(chosen_.count, std::ssize(layout_.setups))});
    }
  }

  void read(std::int64_t begin, std::int64_t end, SampleSink& sink) override {
    for_each_row(file_, layout_, begin, end, true, [&](const double* stored, const double* values) {
      if (!chosen_.contain(layout_, stored)) return;
      const double row_weight = layout_.weight.present() ? layout_.weight(stored) : 1;
      const std::int64_t step = layout_.complex.stride;
      const Row row{{layout_.u(stored), layout_.v(stored), layout_.w(stored)},
                    is_autocorrelation(layout_, stored),
                    layout_.first_channel(file_, stored),
                    layout_.channels()};
      sink.add(row, [&](std::int64_t channel) {
        const double* first = values + layout_.offset_of(channel);
        return recipe_([&](int product) {
          const double* numbers = first + product * layout_.stokes.stride;
          return Sample{{numbers[0], numbers[step]},
                        layout_.complex.length == 3 ? numbers[2 * step] : row_weight};
        });
      });
    });
  }

 private:
  FitsFile file_;
  UvfitsLayout layout_;
  StokesRecipe recipe_;
  ChosenRows chosen_;
};

}  // namespace

std::unique_ptr<RowSource> open_uvfits(const std::filesystem::path& path,
                                       const ReadOptions& options) {
  return std::make_unique<UvfitsRows>(path, options);
}

}  // namespace tilework::detail

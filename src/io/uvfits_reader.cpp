// Turns the rows of a UVFITS file into Stokes I visibilities.

#include <cmath>

#include "io/uvfits_layout.hpp"

namespace tilework {

using namespace detail;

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

struct Sample {
  std::complex<double> value;
  double weight = 0;

  bool flagged() const {
    return !(weight > 0 && std::isfinite(weight) && std::isfinite(value.real()) &&
             std::isfinite(value.imag()));
  }
};

Sample stokes_i(const UvfitsLayout& layout, const double* channel, double row_weight) {
  const auto hand = [&](std::size_t index) {
    const double* numbers = channel + layout.hands[index];
    const std::int64_t step = layout.complex.stride;
    return Sample{{numbers[0], numbers[step]},
                  layout.complex.length == 3 ? numbers[2 * step] : row_weight};
  };
  const Sample a = hand(0);
  if (layout.hands.size() == 1) return a;
  const Sample b = hand(1);
  if (a.flagged() || b.flagged()) return {};
  return {(a.value + b.value) / 2.0, 4 / (1 / a.weight + 1 / b.weight)};
}

}  // namespace

class UvfitsReader::State {
 public:
  State(const std::filesystem::path& path, const UvfitsOptions& options)
      : file(path), layout(read_layout(file)), source(choose_source(file, layout, options.field)) {}

  void add_row(const double* parameters, const double* values, VisibilityBatch& batch) {
    if (source && std::round(layout.source(parameters)) != *source) return;
    if (is_autocorrelation(layout, parameters)) {
      counts.autocorrelations += layout.channels();
      return;
    }
    const double u = layout.u(parameters);
    const double v = layout.v(parameters);
    const double w = layout.w(parameters);
    const double row_weight = layout.weight.present() ? layout.weight(parameters) : 1;
    const double* frequency = frequencies(parameters).data();
    for (std::int64_t band = 0; band < layout.band.length; ++band) {
      for (std::int64_t channel = 0; channel < layout.channel.length; ++channel, ++frequency) {
        const Sample sample =
            stokes_i(layout, values + band * layout.band.stride + channel * layout.channel.stride,
                     row_weight);
        if (sample.flagged() || !std::isfinite((u + v + w) * *frequency)) {
          ++counts.flagged;
          continue;
        }
        ++counts.unflagged;
        batch.u.push_back(u * *frequency);
        batch.v.push_back(v * *frequency);
        batch.w.push_back(w * *frequency);
        batch.values.push_back(sample.value);
        batch.weights.push_back(sample.weight);
      }
    }
  }

  FitsFile file;
  UvfitsLayout layout;
  std::optional<double> source;
  std::int64_t next_row = 0;
  ReadCounts counts;

 private:
  const std::vector<double>& frequencies(const double* parameters) const {
    const double setup = layout.setup.present() ? std::round(layout.setup(parameters)) : 1;
    const auto found = layout.frequencies.find(setup);
    if (found == layout.frequencies.end() || std::isnan(setup)) {
      file.fail("a row has FREQSEL ", setup, ", which is not in AIPS FQ");
    }
    return found->second;
  }
};

UvfitsReader::UvfitsReader(const std::filesystem::path& path, const UvfitsOptions& options)
    : state_(std::make_unique<State>(path, options)) {}

UvfitsReader::UvfitsReader(UvfitsReader&&) noexcept = default;
UvfitsReader& UvfitsReader::operator=(UvfitsReader&&) noexcept = default;
UvfitsReader::~UvfitsReader() = default;

const Observation& UvfitsReader::observation() const { return state_->layout.observation; }
const std::string& UvfitsReader::stokes() const { return state_->layout.stokes_formula; }
const std::vector<std::string>& UvfitsReader::warnings() const { return state_->layout.warnings; }
const ReadCounts& UvfitsReader::counts() const { return state_->counts; }

std::int64_t UvfitsReader::samples() const {
  return state_->layout.rows * state_->layout.channels();
}

double UvfitsReader::fraction_read() const {
  return static_cast<double>(state_->next_row) / static_cast<double>(state_->layout.rows);
}

bool UvfitsReader::read(VisibilityBatch& batch, std::int64_t samples) {
  require(samples >= 1, "samples is ", samples, "; expected 1 or more");
  const UvfitsLayout& layout = state_->layout;
  const std::int64_t begin = state_->next_row;
  const std::int64_t rows =
      std::min(layout.rows - begin, std::max<std::int64_t>(1, samples / layout.channels()));
  const auto restart = [&](auto&... columns) {
    ((columns.clear(), columns.reserve(rows * layout.channels())), ...);
  };
  restart(batch.u, batch.v, batch.w, batch.values, batch.weights);
  for_each_row(state_->file, layout, begin, begin + rows, true,
               [&](const double* parameters, const double* values) {
                 state_->add_row(parameters, values, batch);
               });
  state_->next_row += rows;
  return rows > 0;
}

void UvfitsReader::rewind() {
  state_->next_row = 0;
  state_->counts = {};
}

}  // namespace tilework

// Implements prediction.hpp. Each image costs FFTs in each batch, so batches are large, and rows of
// different spectral windows share a plan if they have the same number of channels in its band.

#include "radio/jobs/prediction.hpp"

#include <algorithm>

#include "radio/imaging/checks.hpp"
#include "radio/imaging/components.hpp"
#include "radio/jobs/memory_plan.hpp"
#include "tilework/loops.hpp"

namespace tilework::detail {
namespace {

using Report = std::function<void(double)>;

// The predictions of a batch may take this much of the host's memory.
constexpr double kMaxBatchBytes = 0x1p31;

// A list is summed directly, this many terms at a time on the CPU.
constexpr std::int64_t kTermsAtOnce = 1 << 24;

// The rows that have the same number of channels in a part's band.
struct RowTable {
  std::vector<std::int64_t> rows;  // These are indices into the batch.
  std::vector<double> uvw;
  std::vector<std::int32_t> first_frequencies;
  std::vector<double> frequencies;    // It has the channels of one window after another.
  std::vector<std::int64_t> columns;  // It has the position in its row of each of those.
};

// How the Stokes parameters, and the values that are kept, go into a row's products.
struct Mixing {
  struct Term {
    std::size_t parameter;
    std::size_t product;
    std::complex<double> factor;
  };

  std::vector<Term> terms;
  std::vector<std::size_t> cleared;

  // The model has only the difference of these pairs, so they keep their mean.
  std::vector<std::array<std::size_t, 2>> averaged;

  Mixing(const std::vector<Stokes>& stokes, const std::vector<std::string>& products,
         Placement placement) {
    for (std::size_t p = 0; placement == Placement::replace && p < products.size(); ++p)
      cleared.push_back(p);
    const double sign = placement == Placement::subtract ? -1 : 1;
    for (std::size_t s = 0; s < stokes.size(); ++s) {
      std::vector<Term> shown;
      for (std::size_t p = 0; p < products.size(); ++p) {
        const std::complex<double> factor = sign * response(stokes[s], products[p]);
        if (factor != 0.0) shown.push_back({s, p, factor});
      }
      terms.insert(terms.end(), shown.begin(), shown.end());
      if (placement != Placement::update) continue;
      if (shown.size() == 2 && shown[0].factor != shown[1].factor) {
        averaged.push_back({shown[0].product, shown[1].product});
      } else {
        for (const Term& term : shown) cleared.push_back(term.product);
      }
    }
  }
};

template <class T>
class Predictor {
 public:
  Predictor(const Device& device, const std::vector<ModelPart>& parts,
            const std::vector<Channel>& channels, Placement placement, double accuracy)
      : device_(device),
        host_(device.is_cpu() ? device : Device::cpu()),
        parts_(parts),
        channels_(channels),
        placement_(placement),
        accuracy_(accuracy) {
    Index<2> largest{1, 1};
    for (const ModelPart& part : parts) {
      if (std::ranges::count(stokes_, part.stokes) == 0) stokes_.push_back(part.stokes);
      if (part.read && part.geometry.shape[0] * part.geometry.shape[1] > largest[0] * largest[1])
        largest = part.geometry.shape;
      whole_.min_frequency = min(whole_.min_frequency, part.min_frequency);
      whole_.end_frequency = max(whole_.end_frequency, part.end_frequency);
      whole_.start_time = min(whole_.start_time, part.start_time);
      whole_.end_time = max(whole_.end_time, part.end_time);
    }
    plan_samples_ =
        MemoryPlan(device, {.shape = largest, .imager = {.accuracy = accuracy}, .sample_bytes = 40})
            .batch_samples();
  }

  std::int64_t batch_samples() const {
    const auto parameters = static_cast<double>(stokes_.size());
    const double bytes =
        min(kMaxBatchBytes, static_cast<double>(Device::cpu().available_memory()) / 8);
    return std::llround(min(static_cast<double>(plan_samples_ * std::ssize(parts_)),
                            bytes / sizeof(std::complex<T>)) /
                        parameters);
  }

  void prepare(std::span<const Row> rows, const Report& report) {
    rows_ = rows;
    starts_.assign(1, 0);
    for (const Row& row : rows) starts_.push_back(starts_.back() + row.channels);
    values_ = {};
    values_ = Array<std::complex<T>, 1>(host_, {starts_.back() * std::ssize(stokes_)});
    for (std::size_t k = 0; k < parts_.size(); ++k) {
      const ModelPart& part = parts_[k];
      const std::map<std::int64_t, RowTable> tables = tables_for(part);
      if (tables.empty()) continue;
      const std::vector<Array<double, 2>> terms = part.read ? part.read() : decltype(part.read()){};
      double done = 0;
      for (const auto& [width, table] : tables) {
        const Report of_table = [&](double fraction) {
          report((static_cast<double>(k) + (done + fraction) / static_cast<double>(tables.size())) /
                 static_cast<double>(parts_.size()));
        };
        part.read ? add_image(part, terms, table, width, of_table)
                  : add_sources(part, table, width, of_table);
        ++done;
      }
    }
  }

  EditRow edit_for(const std::vector<std::string>& products) const {
    return [this, mixing = Mixing(stokes_, products, placement_), count = products.size()](
               std::size_t index, RowCell& cell) { edit(mixing, count, index, cell); };
  }

 private:
  void edit(const Mixing& mixing, std::size_t products, std::size_t index, RowCell& cell) const {
    const Row& row = rows_[index];
    const bool is_update = placement_ == Placement::update;
    if (is_update && !takes(whole_, row)) return;
    for (std::int64_t k = 0; k < row.channels; ++k) {
      if (is_update && !is_in_band(whole_, row.first_channel + k)) continue;
      std::complex<double>* values = cell.values + k * products;
      for (const auto& [a, b] : mixing.averaged)
        values[a] = values[b] = (values[a] + values[b]) / 2.0;
      for (const std::size_t product : mixing.cleared) values[product] = 0;
    }
    for (const auto& [parameter, product, factor] : mixing.terms) {
      const std::complex<T>* model = values_.data() + parameter * starts_.back() + starts_[index];
      // The standard product would look for NaN, at twice the cost.
      for (std::int64_t k = 0; k < row.channels; ++k) {
        cell.values[k * products + product] +=
            std::complex(factor.real() * model[k].real() - factor.imag() * model[k].imag(),
                         factor.real() * model[k].imag() + factor.imag() * model[k].real());
      }
    }
  }

  bool takes(const ModelPart& part, const Row& row) const {
    // A row that has no time is in every range.
    if (row.label.time < part.start_time || row.label.time >= part.end_time) return false;
    return !row.is_autocorrelation || placement_ != Placement::update;
  }

  bool is_in_band(const ModelPart& part, std::int64_t channel) const {
    const double frequency = channels_[channel].frequency;
    return part.min_frequency <= frequency && frequency < part.end_frequency;
  }

  // The key is the number of channels.
  std::map<std::int64_t, RowTable> tables_for(const ModelPart& part) const {
    std::map<std::int64_t, RowTable> tables;
    std::map<std::int64_t, std::pair<RowTable*, std::int32_t>> windows;
    for (std::int64_t k = 0; k < std::ssize(rows_); ++k) {
      const Row& row = rows_[k];
      if (!takes(part, row) || !std::isfinite(row.uvw[0] + row.uvw[1] + row.uvw[2])) continue;
      const auto [window, is_new] = windows.try_emplace(row.first_channel);
      auto& [table, first] = window->second;
      std::vector<std::int64_t> columns;
      for (std::int64_t column = 0; is_new && column < row.channels; ++column) {
        if (is_in_band(part, row.first_channel + column)) columns.push_back(column);
      }
      if (!columns.empty()) {
        table = &tables[std::ssize(columns)];
        first = static_cast<std::int32_t>(table->columns.size());
      }
      for (const std::int64_t column : columns) {
        table->columns.push_back(column);
        table->frequencies.push_back(channels_[row.first_channel + column].frequency);
      }
      if (table == nullptr) continue;
      table->rows.push_back(k);
      table->uvw.insert(table->uvw.end(), row.uvw.begin(), row.uvw.end());
      table->first_frequencies.push_back(first);
    }
    return tables;
  }

  // Adds values for the table's rows from `first` on, times a factor for each of its frequencies.
  template <class Value>
  void add(const ModelPart& part, const RowTable& table, std::int64_t first,
           const View<const Value, 2>& values, const std::vector<double>& factors) {
    std::complex<T>* sums =
        values_.data() +
        (std::ranges::find(stokes_, part.stokes) - stokes_.begin()) * starts_.back();
    for_each(host_, values.shape(0), [&](std::int64_t k) {
      std::complex<T>* row = sums + starts_[table.rows[first + k]];
      const std::int64_t start = table.first_frequencies[first + k];
      for (std::int64_t c = 0; c < values.shape(1); ++c) {
        row[table.columns[start + c]] +=
            static_cast<T>(factors[start + c]) * std::complex<T>(values(k, c));
      }
    });
  }

  template <class Value>
  void add_from_device(const ModelPart& part, const RowTable& table, std::int64_t first,
                       const Array<Value, 2>& values, const std::vector<double>& factors) {
    if (device_.is_cpu()) return add<Value>(part, table, first, values, factors);
    add<Value>(part, table, first, to_device(Device::cpu(), values), factors);
  }

  // Returns an image in the gridder's precision, scaled so that its range does not matter.
  Array<T, 2> narrowed(const Array<double, 2>& image, double& scale) const {
    const double* pixels = image.data();
    scale = reduce(
        host_, image.size(), [=](std::int64_t k) { return std::abs(pixels[k]); }, maximum<double>);
    if (scale == 0) return {};
    auto narrow = Array<T, 2>::uninitialized(host_, image.shape());
    for_each(host_, image.size(), [=, to = narrow.data()](std::int64_t k) {
      to[k] = static_cast<T>(pixels[k] / scale);
    });
    return to_device(device_, narrow);
  }

  void add_image(const ModelPart& part, const std::vector<Array<double, 2>>& terms,
                 const RowTable& table, std::int64_t width, const Report& report) {
    const std::int64_t count = std::ssize(table.rows);
    const std::int64_t plans = ceil_div(count, max<std::int64_t>(plan_samples_ / width, 1));
    const auto all_uvw = to_device(device_, table.uvw);
    const auto frequencies = to_device(device_, table.frequencies);
    const auto first_frequencies = to_device(device_, table.first_frequencies);
    const auto one = to_device(device_, std::vector<std::uint8_t>{1});
    for (std::int64_t k = 0; k < plans; ++k) {
      const Box<1> range{{count * k / plans}, {count * (k + 1) / plans}};
      const auto coordinate = [&](int axis) {
        return View<const double, 1>(device_, all_uvw.data() + 3 * range.begin[0] + axis,
                                     {range.size()}, {3});
      };
      WStackingOptions options{.epsilon = accuracy_, .frequencies = frequencies};
      if (frequencies.size() > width) {
        options.mask =
            View<const std::uint8_t, 2>(device_, one.data(), {range.size(), width}, {0, 0});
        options.first_frequencies = first_frequencies.view().subview(range);
      }
      const WStackingPlan<T> plan = for_file(part.path, [&] {
        return WStackingPlan<T>(Uvw<double>{coordinate(0), coordinate(1), coordinate(2)},
                                part.geometry, options);
      });
      auto values = Array<std::complex<T>, 2>::uninitialized(device_, {range.size(), width});
      for (std::int64_t t = 0; t < std::ssize(terms); ++t) {
        double scale = 0;
        const Array<T, 2> image = narrowed(terms[t], scale);
        if (image.empty()) continue;
        plan.degrid(image, {}, values, [&](double fraction) {
          report((static_cast<double>(k * std::ssize(terms) + t) + fraction) /
                 static_cast<double>(plans * std::ssize(terms)));
        });
        std::vector<double> factors = table.frequencies;
        for (double& factor : factors) factor = scale * std::pow(part.axis(factor), t);
        add_from_device(part, table, range.begin[0], values, factors);
      }
    }
  }

  void add_sources(const ModelPart& part, const RowTable& table, std::int64_t width,
                   const Report& report) {
    const std::int64_t count = std::ssize(table.rows);
    const std::int64_t sources = std::ssize(part.sources);
    const std::vector<double> ones(table.frequencies.size(), 1);
    const std::int64_t step = clamp<std::int64_t>(
        kTermsAtOnce * (device_.is_cuda() ? 64 : 1) / (width * max<std::int64_t>(sources, 1)), 1,
        max<std::int64_t>(plan_samples_ / width, 1));
    std::map<std::int32_t, Array<double, 2>> fluxes;
    for (std::int64_t first = 0, end = 0; first < count && sources > 0; first = end) {
      report(static_cast<double>(first) / static_cast<double>(count));
      const std::int32_t window = table.first_frequencies[first];
      while (end < min(count, first + step) && table.first_frequencies[end] == window) ++end;
      const std::vector frequencies(&table.frequencies[window], &table.frequencies[window] + width);
      const auto [known, is_new] = fluxes.try_emplace(window, Device::cpu(), Index<2>(0, 0));
      if (is_new) known->second = Array<double, 2>(Device::cpu(), {sources, width});
      for (std::int64_t k = 0; is_new && k < sources * width; ++k) {
        const double flux = part.sources[k / width].flux_at(part.stokes, frequencies[k % width]);
        if (!(std::abs(flux) < 1e30))
          fail_at(part.path, "has a source whose flux overflows in the band");
        known->second.data()[k] = flux;
      }
      Array<double, 2> delays(Device::cpu(), {end - first, 3});
      std::transform(&table.uvw[3 * first], &table.uvw[3 * first] + delays.size(), delays.data(),
                     [](double metres) { return metres / kSpeedOfLight; });
      auto values = Array<std::complex<double>, 2>::uninitialized(device_, {end - first, width});
      sum_components(part.components, known->second, delays, frequencies, values);
      add_from_device(part, table, first, values, ones);
    }
  }

  Device device_;
  Device host_;
  const std::vector<ModelPart>& parts_;
  const std::vector<Channel>& channels_;
  Placement placement_;
  double accuracy_;
  std::vector<Stokes> stokes_;
  ModelPart whole_{{}, Stokes::i, HUGE_VAL, 0, HUGE_VAL, -HUGE_VAL};  // It spans all the parts.
  std::int64_t plan_samples_ = 0;

  // These are of the batch. The values are indexed [Stokes parameter][row][channel].
  std::span<const Row> rows_;
  std::vector<std::int64_t> starts_;
  Array<std::complex<T>, 1> values_;
};

template <class T>
RowEditor editor_of(const Device& device, const std::shared_ptr<Predictor<T>>& shared,
                    Placement placement) {
  return {
      device, shared->batch_samples(), placement != Placement::replace,
      [shared](std::span<const Row> rows, const Report& report) { shared->prepare(rows, report); },
      [shared](const std::vector<std::string>& products) { return shared->edit_for(products); }};
}

}  // namespace

RowEditor predictor(const Device& device, const std::vector<ModelPart>& parts,
                    const RowSource::About& source, Placement placement, double accuracy) {
  require_accuracy(accuracy);
  for (const ModelPart& part : parts) {
    if (!part.read) continue;  // A list may well have polarisation that the data cannot show.
    const auto shows = [&](const std::string& product) {
      return response(part.stokes, product) != 0.0;
    };
    if (std::ranges::none_of(source.products, shows)) {
      fail_at(source.path, "has no product that shows Stokes ", name_of(part.stokes));
    }
    for_file(part.path,
             [&] { require_image_fits(device, part.geometry.shape, {.accuracy = accuracy}); });
  }
  if (accuracy < kMinAccuracyInFloat) {
    return editor_of(
        device,
        std::make_shared<Predictor<double>>(device, parts, source.channels, placement, accuracy),
        placement);
  }
  return editor_of(
      device,
      std::make_shared<Predictor<float>>(device, parts, source.channels, placement, accuracy),
      placement);
}

}  // namespace tilework::detail

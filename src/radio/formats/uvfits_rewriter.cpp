// Copies a UVFITS file's header and tables around new visibility values.

#include "radio/formats/uvfits_rewriter.hpp"

#include <array>

#include "radio/formats/uvfits_row.hpp"

namespace tilework::detail {
namespace {

// A batch's rows are held as stored, which limits them to this many numbers.
constexpr std::int64_t kMaxNumbersInBatch = 1 << 27;

class UvfitsRewriter : public RowRewriter {
 public:
  UvfitsRewriter(const FitsFile& original, const UvfitsLayout& layout, const ChosenRows& chosen,
                 const UvwReader& uvw, const RewriteTarget& target)
      : original_(original),
        layout_(layout),
        chosen_(chosen),
        uvw_(uvw),
        target_(target),
        staged_(target.output, target.kind) {}

  void write(const RowEditor& editor, const std::function<void(double)>& progress) override {
    FitsFile file(staged_);
    copy_header(file);
    const EditRow edit = editor.edit_for(layout_.products);
    const std::int64_t width = layout_.parameters + layout_.values;
    const std::int64_t batches = ceil_div(
        layout_.rows,
        max<std::int64_t>(
            min(editor.batch_samples / layout_.channels(), kMaxNumbersInBatch / width), 1));
    for (std::int64_t batch = 0; batch < batches; ++batch) {
      const std::int64_t begin = layout_.rows * batch / batches;
      const std::int64_t end = layout_.rows * (batch + 1) / batches;
      std::vector<double> stored;
      stored.reserve((end - begin) * width);
      std::vector<Row> rows;
      std::int64_t number = begin;
      for_each_row(original_, layout_, begin, end, true,
                   [&](const double* parameters, const double* values) {
                     stored.insert(stored.end(), parameters, parameters + layout_.parameters);
                     stored.insert(stored.end(), values, values + layout_.values);
                     if (chosen_.contain(layout_, parameters)) {
                       rows.push_back(row_of(original_, layout_, uvw_, number, parameters,
                                             baseline_of(layout_, parameters)));
                     }
                     ++number;
                   });
      const auto report = [&](double part) {
        progress((static_cast<double>(batch) + part) / static_cast<double>(batches));
      };
      report(0);
      editor.prepare(rows, report);
      std::size_t next = 0;
      for (number = begin; number < end; ++number) {
        double* parameters = &stored[(number - begin) * width];
        double* values = parameters + layout_.parameters;
        if (chosen_.contain(layout_, parameters)) {
          edit_row(values, [&](RowCell& cell) { edit(next++, cell); });
        } else if (target_.kind == FileKind::prediction) {
          // In a file that has no weights, only NaN can flag a row.
          std::fill_n(values, layout_.values, layout_.complex.length == 3 ? 0 : NAN);
        }
        file.call("write the visibilities", fits_write_grppar_dbl, number + 1, 1,
                  layout_.parameters, parameters);
        file.call("write the visibilities", fits_write_img_dbl, number + 1, 1, layout_.values,
                  values);
      }
    }
    copy_tables(file);
    file.close();
  }

  void commit(std::vector<std::string>& /*warnings*/) override { staged_.commit(); }

 private:
  template <class Edit>
  void edit_row(double* numbers, const Edit& edit) {
    const std::int64_t step = layout_.complex.stride;
    const auto each_value = [&](const auto& visit) {
      std::complex<double>* value = cell_.data();
      for (std::int64_t k = 0; k < layout_.channels(); ++k) {
        double* first = numbers + layout_.offset_of(k);
        for (std::int64_t product = 0; product < layout_.stokes.length; ++product) {
          visit(first + product * layout_.stokes.stride, *value++);
        }
      }
    };
    cell_.resize(layout_.channels() * layout_.stokes.length);
    each_value([&](const double* at, std::complex<double>& value) { value = {at[0], at[step]}; });
    RowCell cell{cell_.data()};
    edit(cell);
    each_value([&](double* at, const std::complex<double>& value) {
      at[0] = value.real();
      at[step] = value.imag();
      if (layout_.complex.length == 3) at[2 * step] *= cell.weight_factor;
    });
  }

  void copy_header(const FitsFile& file) const {
    std::vector<long> lengths;
    for (int axis = 1; axis <= original_.number("NAXIS"); ++axis) {
      lengths.push_back(std::lround(original_.number(concat("NAXIS", axis)).value_or(1)));
    }
    // BITPIX must be wide enough for the random parameters to keep their precision.
    const double bits = original_.number("BITPIX").value_or(0);
    file.call("write the header", fits_write_grphdr, TRUE,
              target_.is_double || bits > 16 || bits == DOUBLE_IMG ? DOUBLE_IMG : FLOAT_IMG,
              static_cast<int>(lengths.size()), lengths.data(), layout_.parameters, layout_.rows,
              TRUE);
    int cards = 0;
    original_.call("read the header", fits_get_hdrspace, &cards, nullptr);
    for (int k = 1; k <= cards; ++k) {
      std::array<char, FLEN_CARD> card{};
      original_.call("read the header", fits_read_record, k, card.data());
      const int kind = fits_get_keyclass(card.data());
      if (kind == TYP_STRUC_KEY || kind == TYP_SCAL_KEY || kind == TYP_NULL_KEY ||
          kind == TYP_RANG_KEY || kind == TYP_CKSUM_KEY || kind == TYP_UNIT_KEY) {
        continue;
      }
      file.call("write the header", fits_write_record, card.data());
    }
    const bool is_prediction = target_.kind == FileKind::prediction;
    const std::string unit = is_prediction ? "JY" : original_.text("BUNIT");
    if (!unit.empty()) file.write_text("BUNIT", unit);
    file.write_history(
        concat(is_prediction ? kPredictionHistory : kCorrectionHistory, " tilework ", version()));
  }

  void copy_tables(const FitsFile& file) const {
    int status = 0;
    while (fits_movrel_hdu(original_.handle(), 1, nullptr, &status) == 0) {
      file.call("copy a table", [&](fitsfile* to, int* copy_status) {
        fits_copy_hdu(original_.handle(), to, 0, copy_status);
      });
    }
    fits_clear_errmsg();
    original_.select_primary();
  }

  const FitsFile& original_;
  const UvfitsLayout& layout_;
  const ChosenRows& chosen_;
  const UvwReader& uvw_;
  RewriteTarget target_;
  StagedFile staged_;
  std::vector<std::complex<double>> cell_;
};

}  // namespace

std::unique_ptr<RowRewriter> uvfits_rewriter(const FitsFile& original, const UvfitsLayout& layout,
                                             const ChosenRows& chosen, const UvwReader& uvw,
                                             const RewriteTarget& target) {
  return std::make_unique<UvfitsRewriter>(original, layout, chosen, uvw, target);
}

}  // namespace tilework::detail

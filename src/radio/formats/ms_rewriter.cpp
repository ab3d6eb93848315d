// Writes a column of a Measurement Set. Rows of other fields keep what they had in it.

#include <set>

#include "radio/formats/ms_decoder.hpp"
#include "radio/formats/staged_column.hpp"
#include "tilework/detail/core/threads.hpp"

namespace tilework::detail {
namespace {

using Shape = std::vector<std::int64_t>;
using ValueColumn = CasaColumn<std::complex<float>>;

// This many values stay in cache between their editing and casacore's copy. A thread edits a few
// thousand at a time.
constexpr std::int64_t kValuesAtOnce = 1 << 18;
constexpr std::int64_t kValuesInTask = 1 << 13;

constexpr std::int64_t kMaxRowsInBatch = 1 << 22;

class MsRewriter : public RowRewriter {
 public:
  MsRewriter(const MsLayout& layout, const RewriteTarget& target)
      : layout_(layout), target_(target), trouble_("cannot write " + target.column) {
    try {
      locked([&] {
        staged_ = std::make_unique<StagedColumn>(layout.folder, target.column);
        survey();
      });
      require_room(layout.path, layout.folder, bytes_);
    } catch (...) {
      close();
      throw;
    }
  }

  ~MsRewriter() override { close(); }

  void write(const RowEditor& editor, const std::function<void(double)>& progress) override {
    std::set<Shape> distinct;
    for (const auto& [id, shape] : shapes_) distinct.insert(shape);
    locked([&] { staged_->create({distinct.begin(), distinct.end()}); });
    for (const auto& [id, setup] : layout_.setups) edits_[id] = editor.edit_for(setup.products);
    const std::int64_t all = staged_->original().rows();
    const std::int64_t widest =
        std::ranges::max(distinct, {}, [](const Shape& s) { return s[1]; })[1];
    const std::int64_t batches =
        ceil_div(all, clamp<std::int64_t>(editor.batch_samples / widest, 1, kMaxRowsInBatch));
    for (std::int64_t batch = 0; batch < batches; ++batch) {
      const auto report = [&](double part) {
        progress((static_cast<double>(batch) + part) / static_cast<double>(batches));
      };
      const std::int64_t begin = all * batch / batches;
      const std::int64_t count = all * (batch + 1) / batches - begin;
      unlocked([&] { list_rows(begin, count); });
      editor.prepare(selected_, [&](double part) { report(0.8 * part); });
      std::size_t next = 0;
      for (std::int64_t first = 0; first < count;) {
        report(0.8 + 0.2 * static_cast<double>(first) / static_cast<double>(count));
        unlocked([&] { first += write_run(editor, begin, first, next); });
      }
    }
  }

  void commit(std::vector<std::string>& warnings) override {
    locked([&] {
      if (std::string warning = staged_->commit(); !warning.empty()) warnings.push_back(warning);
    });
  }

 private:
  template <class Step>
  void locked(const Step& step) {
    with_casacore(layout_.path, step, trouble_.c_str());
  }

  template <class Step>
  void unlocked(const Step& step) {
    naming_casacore_errors(layout_.path, trouble_.c_str(), step);
  }

  void close() {
    const std::scoped_lock lock(fork_safe_mutex<CasaTable>());
    const PrivateTables scope;
    source_.reset();
    old_.reset();
    staged_.reset();
  }

  // Finds the shape of each data description's cells, and the size of the column.
  void survey() {
    const CasaTable& main = staged_->original();
    source_.emplace(main, layout_.column);
    if (main.has_column(target_.column)) old_.emplace(main, target_.column);
    for (const auto& [id, setup] : layout_.setups) shapes_[id] = setup.shape;
    CasaColumn<int> id_column(main, "DATA_DESC_ID");
    for (std::int64_t begin = 0; begin < main.rows(); begin += kValuesAtOnce) {
      const std::int64_t count = min(kValuesAtOnce, main.rows() - begin);
      const int* ids = id_column.scalars(begin, count);
      for (std::int64_t k = 0; k < count; ++k) {
        auto known = shapes_.find(ids[k]);
        if (known == shapes_.end()) {
          Shape shape = source_->shape(begin + k);
          if (shape.size() != 2) continue;
          known = shapes_.emplace(ids[k], std::move(shape)).first;
        }
        bytes_ += static_cast<double>(known->second[0] * known->second[1]) * 8;
      }
    }
  }

  void list_rows(std::int64_t begin, std::int64_t count) {
    const CasaTable& main = staged_->original();
    const auto integers = [&](const char* name) {
      CasaColumn<int> column(main, name);
      const int* first = column.scalars(begin, count);
      return std::vector(first, first + count);
    };
    ids_ = integers("DATA_DESC_ID");
    fields_ = integers("FIELD_ID");
    const std::vector<int> first = integers("ANTENNA1");
    const std::vector<int> second = integers("ANTENNA2");
    CasaColumn<double> uvw_column(main, "UVW");
    const double* uvw = uvw_column.arrays(begin, count, {3}, {0, 3});
    std::optional<CasaColumn<double>> time_column;
    if (main.has_column("TIME")) time_column.emplace(main, "TIME");
    const double* times = time_column ? time_column->scalars(begin, count) : nullptr;
    const auto& [to_u, to_v, to_w] = layout_.metres_in_uvw;
    selected_.clear();
    for (std::int64_t k = 0; k < count; ++k, uvw += 3) {
      if (fields_[k] != layout_.field) continue;
      const MsLayout::Setup& setup = layout_.setups.at(ids_[k]);
      const double time = times != nullptr ? times[k] * layout_.seconds_in_time : NAN;
      selected_.push_back({{begin + k, time, {first[k], second[k]}},
                           {uvw[0] * to_u, uvw[1] * to_v, uvw[2] * to_w},
                           first[k] == second[k],
                           setup.first_channel,
                           setup.shape[1]});
    }
  }

  // Fills `cells_` from a column. A cell that was never written is zero.
  void fetch(ValueColumn& column, std::int64_t first, std::int64_t rows, const Shape& shape) {
    const std::int64_t size = shape[0] * shape[1];
    for (std::int64_t begin = 0, end = 0; begin < rows; begin = end + 1) {
      for (end = begin; end < rows; ++end) {
        const Shape found = column.shape(first + end);
        if (found.empty()) break;
        require(found == shape, "row ", first + end, " of ", column.name(), " has shape ",
                format_shape(found), "; expected ", format_shape(shape));
      }
      if (end == begin) continue;
      std::copy_n(column.arrays(first + begin, end - begin, shape, {0, shape[1]}),
                  (end - begin) * size, &cells_[begin * size]);
    }
  }

  // Edits the rows in `cells_`, which are the selected ones from number `first` on. They start as
  // zeros unless `has_values`.
  void edit_cells(const Device& device, const EditRow& edit, std::size_t first, std::int64_t rows,
                  bool has_values) {
    const std::int64_t size = std::ssize(cells_) / rows;
    const std::int64_t step = ceil_div(kValuesInTask, max<std::int64_t>(size, 1));
    run_tasks(device.is_cpu() ? device : Device::cpu(), ceil_div(rows, step),
              [&](std::int64_t task, int /*thread*/) {
                std::vector<std::complex<double>> values(size);
                for (std::int64_t row = task * step; row < min(rows, (task + 1) * step); ++row) {
                  std::complex<float>* stored = cells_.data() + row * size;
                  if (has_values) {
                    std::copy_n(stored, size, values.begin());
                  } else {
                    std::ranges::fill(values, 0);
                  }
                  RowCell cell{values.data()};
                  edit(first + row, cell);
                  std::ranges::copy(values, stored);
                }
              });
  }

  // Writes the batch's rows from `first` on that are of one kind, and returns how many. `next`
  // counts the selected rows.
  std::int64_t write_run(const RowEditor& editor, std::int64_t begin, std::int64_t first,
                         std::size_t& next) {
    const auto known = shapes_.find(ids_[first]);
    if (known == shapes_.end()) return 1;  // No row of its data description has any values.
    const Shape& shape = known->second;
    const std::int64_t size = shape[0] * shape[1];
    const std::int64_t most =
        min(std::ssize(ids_) - first, kValuesAtOnce / max<std::int64_t>(size, 1));
    std::int64_t rows = 1;
    while (rows < most && ids_[first + rows] == ids_[first] &&
           fields_[first + rows] == fields_[first])
      ++rows;
    const bool is_selected = fields_[first] == layout_.field;
    const bool from_source = target_.starts_from_source && (is_selected || !old_) && source_;
    const bool from_old = old_ && (!is_selected || editor.needs_values);
    const bool has_values = from_source || from_old || !is_selected;
    if (has_values) cells_.clear();
    cells_.resize(rows * size);
    if (from_source || from_old) fetch(from_source ? *source_ : *old_, begin + first, rows, shape);
    if (is_selected) {
      edit_cells(editor.device, edits_.at(ids_[first]), next, rows, has_values);
      next += rows;
    }
    staged_->write(begin + first, rows, shape, cells_.data());
    return rows;
  }

  const MsLayout& layout_;
  RewriteTarget target_;
  std::string trouble_;
  std::unique_ptr<StagedColumn> staged_;
  std::optional<ValueColumn> source_;
  std::optional<ValueColumn> old_;
  std::map<int, Shape> shapes_;   // The key is the DATA_DESC_ID.
  std::map<int, EditRow> edits_;  // So is this one.
  double bytes_ = 1 << 20;        // It starts with room for the table's description.

  // These are of the batch under way.
  std::vector<int> ids_;
  std::vector<int> fields_;
  std::vector<Row> selected_;
  std::vector<std::complex<float>> cells_;
};

}  // namespace

std::unique_ptr<RowRewriter> measurement_set_rewriter(const MsLayout& layout,
                                                      const RewriteTarget& target) {
  const std::string& name = target.column;
  const auto is_allowed = [](char c) {
    return ('A' <= c && c <= 'Z') || ('a' <= c && c <= 'z') || ('0' <= c && c <= '9') || c == '_';
  };
  require(!name.empty() && std::ranges::all_of(name, is_allowed), "'", name,
          "' is not a column's name; expected letters, digits and underscores");
  return std::make_unique<MsRewriter>(layout, target);
}

}  // namespace tilework::detail

// casacore deletes a column's files before it rewrites table.dat, the table's description, so a
// kill between the two would leave a table that does not open. Every change is therefore made to a
// draft: a folder with a copy of table.dat, and links to the table's other files. One rename of
// table.dat then commits it.
//
// An old column that shares its storage manager with others cannot be removed without rewriting
// theirs. The first commit only renames it. The new values are then copied into it, and a second
// commit gives it back its name. At every moment, the column of that name is whole.

#include "radio/formats/staged_column.hpp"

#include <casacore/casa/Arrays/Array.h>
#include <casacore/casa/IO/LockFile.h>
#include <casacore/casa/IO/MemoryIO.h>
#include <casacore/tables/DataMan/TiledColumnStMan.h>
#include <casacore/tables/DataMan/TiledShapeStMan.h>
#include <casacore/tables/Tables/ArrColDesc.h>
#include <casacore/tables/Tables/ArrayColumn.h>
#include <casacore/tables/Tables/Table.h>
#include <casacore/tables/Tables/TableDesc.h>
#include <casacore/tables/Tables/TableRecord.h>
#include <unistd.h>

#include <algorithm>
#include <chrono>
#include <filesystem>
#include <future>
#include <stdexcept>
#include <tuple>

#include "io/flush.hpp"

namespace tilework::detail {
namespace {

namespace casa = casacore;
namespace fs = std::filesystem;
using Cells = casa::ArrayColumn<casa::Complex>;

// casacore tries for a lock once a second, and asks its holder to release it.
constexpr int kLockAttempts = 10;

constexpr std::int64_t kValuesInTile = 1 << 16;

// The disk is asked to start on the new column each time this many more values are written.
constexpr std::int64_t kValuesInFlush = 1 << 22;

// Returns the files whose names start with `stem`, and go on with anything but a digit. Those of
// storage manager 1 are table.f1, table.f1i, table.f1_TSM0 and so on.
std::vector<fs::path> files_of(const fs::path& folder, const std::string& stem) {
  std::vector<fs::path> files;
  for (const auto& entry : fs::directory_iterator(folder)) {
    const std::string name = entry.path().filename();
    const bool is_longer_number = std::isdigit(stem.back()) != 0 &&
                                  name.find_first_of("0123456789", stem.size()) == stem.size();
    if (name.rfind(stem, 0) == 0 && !is_longer_number) files.push_back(entry.path());
  }
  return files;
}

void flush_or_throw(const fs::path& path) {
  if (const std::error_code error = flush_to_disk(path)) throw std::system_error(error);
}

// access() alone would let root write anything.
void require_writable(const fs::path& folder) {
  std::vector<fs::path> paths = files_of(folder, "table.");
  paths.push_back(folder);
  const auto writable = fs::perms::owner_write | fs::perms::group_write | fs::perms::others_write;
  for (const fs::path& path : paths) {
    if ((fs::status(path).permissions() & writable) == fs::perms::none ||
        access(path.c_str(), W_OK) != 0) {
      throw std::runtime_error((path == folder ? "it" : "its " + path.filename().string()) +
                               " is write-protected");
    }
  }
}

// A lock does not exclude the process that holds it, which may have the table open through
// python-casacore.
bool is_open_in_this_process(const fs::path& lock_file) {
  std::error_code closed;
  const fs::directory_iterator descriptors("/proc/self/fd", closed);
  return std::any_of(begin(descriptors), end(descriptors), [&](const fs::directory_entry& entry) {
    return fs::equivalent(entry.path(), lock_file, closed);
  });
}

void require_plain(const CasaTable& main, const std::vector<std::string>& columns) {
  const casa::Table& table = main.table();
  const casa::Block<casa::String> parts = table.getPartNames();
  if (parts.size() != 1 || parts[0] != table.tableName()) {
    throw std::runtime_error("it only refers to rows of " + std::string(parts[0]) +
                             (parts.size() > 1 ? " and other tables; name those" : "; name that") +
                             ", or make a deep copy");
  }
  if (table.storageOption().option() != casa::StorageOption::SepFile || !main.has_plain_storage()) {
    throw std::runtime_error("it has virtual columns or an unusual storage manager; copy it first");
  }
  for (const std::string& column : columns) {
    if (!main.has_column(column)) continue;
    const casa::ColumnDesc& description = table.tableDesc()[column];
    if (!description.isArray() || description.dataType() != casa::TpComplex) {
      throw std::runtime_error("its column " + column + " does not hold visibilities");
    }
    // Other storage managers move or rewrite the columns beside the one that is written.
    const casa::DataManager& manager = *table.findDataManager(column, true);
    if (const std::string type = manager.dataManagerType();
        manager.ncolumn() > 1 && type != "StandardStMan" && type.rfind("Tiled", 0) != 0) {
      throw std::runtime_error("it shares its " + type +
                               " with other columns; choose a new column");
    }
  }
}

class Draft {
 public:
  // The file named `copied` is not linked. That is for the header of a tiled storage manager, which
  // casacore truncates to write it again.
  Draft(const fs::path& folder, casa::LockFile& lock, const std::string& copied = "")
      : Draft(folder) {
    fs::remove_all(draft_.parent_path());
    fs::create_directories(draft_);
    fs::copy_file(folder / "table.dat", draft_ / "table.dat");
    for (const fs::path& file : files_of(folder, "table.f")) {
      const bool is_copied = file.filename() == copied;
      fs::copy(file, draft_ / file.filename(),
               is_copied ? fs::copy_options::none : fs::copy_options::create_symlinks);
    }
    // Only the lock file may know of rows that were added.
    casa::MemoryIO counts;
    lock.getInfo(counts);
    casa::LockFile((draft_ / "table.lock").string(), 0, true).putInfo(counts);
    // On a full disk, a write to a mapped file would end the process.
    table = casa::Table(draft_.string(), casa::TableLock(casa::TableLock::NoLocking),
                        casa::Table::Update, casa::TSMOption::Cache);
    table.rwKeywordSet();  // This makes the flush write the description, with all the rows.
    table.flush();
    fs::copy_file(draft_ / "table.dat", draft_ / "unchanged.dat");
  }

  Draft(const Draft&) = delete;
  Draft& operator=(const Draft&) = delete;

  // Closing a table would write it, and casacore ends the process if that fails. A table that is
  // to be deleted is not written, and the links are gone before casacore could follow them.
  ~Draft() {
    if (!table.isNull()) table.markForDelete();
    std::error_code ignored;
    fs::remove_all(draft_.parent_path(), ignored);
  }

  // The column must have a storage manager to itself. Its links go first, because casacore would
  // follow them and delete the table's own files.
  void remove(const std::string& column) {
    removed_ = stem_of(table, column);
    for (const fs::path& link : files_of(draft_, removed_)) fs::remove(link);
    table.removeColumn(column);
  }

  // Returns the storage managers' files that the table itself does not have yet.
  std::vector<fs::path> new_files() const {
    std::vector<fs::path> files = files_of(draft_, "table.f");
    files.erase(std::remove_if(files.begin(), files.end(),
                               [](const fs::path& file) { return fs::is_symlink(file); }),
                files.end());
    return files;
  }

  // The draft must not be used after this.
  void commit() {
    table.flush();
    const std::vector<fs::path> files = new_files();
    for (const fs::path& file : files) flush_or_throw(file);
    for (const char* name : {"unchanged.dat", "table.dat"}) flush_or_throw(draft_ / name);
    for (const fs::path& file : files) fs::rename(file, folder_ / file.filename());
    // The lock file's counts of rows and columns override table.dat's, unless it is empty. Some
    // file systems cannot flush a folder, which is no reason to stop.
    fs::rename(draft_ / "unchanged.dat", folder_ / "table.dat");
    std::ignore = flush_to_disk(folder_);
    fs::resize_file(folder_ / "table.lock", 0);
    fs::rename(draft_ / "table.dat", folder_ / "table.dat");
    std::ignore = flush_to_disk(folder_);
    if (removed_.empty()) return;
    std::error_code ignored;
    for (const fs::path& file : files_of(folder_, removed_)) fs::remove(file, ignored);
  }

  static std::string stem_of(const casa::Table& table, const std::string& column) {
    return "table.f" + std::to_string(table.findDataManager(column, true)->sequenceNr());
  }

  casa::Table table;

 private:
  // The draft is two levels down, or casacore would take the subtables for its neighbours.
  explicit Draft(const fs::path& folder)
      : folder_(folder), draft_(folder / ".tilework-draft" / "table") {}

  fs::path folder_;
  fs::path draft_;
  std::string removed_;  // The start of the names of a removed column's files.
};

// Returns a name that no storage manager or hypercolumn of the table has.
std::string new_manager_name(const casa::Table& table, const std::string& column) {
  const casa::Record managers = table.dataManagerInfo();
  const auto is_taken = [&](const std::string& name) {
    for (int k = 0; k < static_cast<int>(managers.nfields()); ++k) {
      if (std::string(managers.subRecord(k).asString("NAME")) == name) return true;
    }
    return table.tableDesc().isHypercolumn(name);
  };
  std::string name = "Tiled" + column;
  while (is_taken(name)) name += '_';
  return name;
}

casa::Slicer rows_of(std::int64_t first, std::int64_t rows) {
  return {casa::IPosition(1, first), casa::IPosition(1, rows)};
}

}  // namespace

class StagedColumn::State {
 public:
  State(const std::string& folder, const std::string& name)
      : folder_(folder), name_(name), spare_(name + "_INCOMPLETE") {
    const fs::path lock_file = folder_ / "table.lock";
    if (is_open_in_this_process(lock_file)) {
      throw std::runtime_error("it is open in this program; close it first");
    }
    require_plain(CasaTable(folder), {name_, spare_});
    require_writable(folder_);
    lock_ = std::make_unique<casa::LockFile>(lock_file.string());
    if (!lock_->acquire(casa::FileLocker::Write, kLockAttempts) || lock_->isMultiUsed()) {
      throw std::runtime_error("it is open in another program; close it there first");
    }
    original = std::make_unique<CasaTable>(folder);
  }

  void create(const std::vector<std::vector<std::int64_t>>& shapes) {
    draft_ = std::make_unique<Draft>(folder_, *lock_);
    casa::Table& table = draft_->table;
    const casa::IPosition cell{shapes[0][0], shapes[0][1]};
    casa::ColumnDesc column(shapes.size() == 1 ? casa::ArrayColumnDesc<casa::Complex>(
                                                     name_, cell, casa::ColumnDesc::FixedShape)
                                               : casa::ArrayColumnDesc<casa::Complex>(name_, 2));
    if (original->has_column(name_)) {
      column.rwKeywordSet() = casa::TableColumn(table, name_).keywordSet();
      column.comment() = table.tableDesc()[name_].comment();
      if (table.findDataManager(name_, true)->ncolumn() == 1) {
        draft_->remove(name_);
      } else {
        table.renameColumn(spare_, name_);
      }
    }
    const std::int64_t rows = std::clamp<std::int64_t>(kValuesInTile / cell.product(), 1,
                                                       static_cast<std::int64_t>(table.nrow()));
    const casa::IPosition tile{cell[0], cell[1], rows};
    const std::string manager = new_manager_name(table, name_);
    if (shapes.size() == 1) {
      table.addColumn(column, casa::TiledColumnStMan(manager, tile));
    } else {
      table.addColumn(column, casa::TiledShapeStMan(manager, tile));
    }
  }

  void write(std::int64_t first, std::int64_t rows, const std::vector<std::int64_t>& shape,
             const std::complex<float>* values) {
    const casa::Array<casa::Complex> cells({shape[0], shape[1], rows},
                                           const_cast<casa::Complex*>(values), casa::SHARE);
    Cells(draft_->table, name_).putColumnRange(rows_of(first, rows), cells);
    runs_.emplace_back(first, rows);
    unflushed_values_ += rows * shape[0] * shape[1];
    const bool is_flushing = flushing_.valid() && flushing_.wait_for(std::chrono::seconds(0)) ==
                                                      std::future_status::timeout;
    if (unflushed_values_ < kValuesInFlush || is_flushing) return;
    unflushed_values_ = 0;
    // If no thread can be started, the commit's flush does it all.
    flushing_ =
        std::async(std::launch::async | std::launch::deferred, [files = draft_->new_files()] {
          for (const fs::path& file : files) start_flush(file);
        });
  }

  std::string commit() {
    const bool has_spare = draft_->table.tableDesc().isColumn(spare_);
    const std::string header = has_spare ? tiled_header_of(spare_) : "";
    draft_->commit();
    draft_.reset();
    try {
      if (has_spare) move_into_spare(header);
      return "";
    } catch (const std::exception& error) {
      draft_.reset();
      return name_ + " is written, but the old column remains as " + spare_ + ": " + error.what();
    }
  }

  std::unique_ptr<CasaTable> original;  // It is closed after the lock is released.

 private:
  std::string tiled_header_of(const std::string& column) const {
    const std::string type = draft_->table.findDataManager(column, true)->dataManagerType();
    return type.rfind("Tiled", 0) == 0 ? Draft::stem_of(draft_->table, column) : "";
  }

  void move_into_spare(const std::string& header) {
    draft_ = std::make_unique<Draft>(folder_, *lock_, header);
    casa::Table& table = draft_->table;
    for (const auto& [first, rows] : runs_) {
      Cells(table, spare_)
          .putColumnRange(rows_of(first, rows),
                          Cells(table, name_).getColumnRange(rows_of(first, rows)));
    }
    table.flush();
    for (const fs::path& file : files_of(folder_, Draft::stem_of(table, spare_))) {
      flush_or_throw(file);
    }
    draft_->remove(name_);
    table.renameColumn(name_, spare_);
    draft_->commit();
    draft_.reset();
  }

  fs::path folder_;
  std::string name_;
  std::string spare_;  // The name of an old column that has yet to take the new values.
  std::unique_ptr<casa::LockFile> lock_;
  std::unique_ptr<Draft> draft_;
  std::vector<std::pair<std::int64_t, std::int64_t>> runs_;  // Each write's first row and length.
  std::int64_t unflushed_values_ = 0;
  std::future<void> flushing_;
};

StagedColumn::StagedColumn(const std::string& folder, const std::string& name)
    : state_(std::make_unique<State>(folder, name)) {}

StagedColumn::~StagedColumn() = default;

const CasaTable& StagedColumn::original() const { return *state_->original; }

void StagedColumn::create(const std::vector<std::vector<std::int64_t>>& shapes) {
  state_->create(shapes);
}

void StagedColumn::write(std::int64_t first, std::int64_t rows,
                         const std::vector<std::int64_t>& shape,
                         const std::complex<float>* values) {
  state_->write(first, rows, shape, values);
}

std::string StagedColumn::commit() { return state_->commit(); }

}  // namespace tilework::detail

// Gives the rows of an observation new values: in a copy of a UVFITS file, or in a column of a
// Measurement Set.
#pragma once

#include <functional>

#include "io/file_kind.hpp"
#include "radio/formats/visibility_block.hpp"

namespace tilework::detail {

/// Where the new values go.
struct RewriteTarget {
  std::filesystem::path output = {};  // The copy of a UVFITS file.
  FileKind kind = FileKind::prediction;
  bool is_double = false;

  std::string column = {};  // The column of a Measurement Set.

  // Whether the values start as those of the column that the source reads. Otherwise they start as
  // those of `column`, or as zeros if it is new.
  bool starts_from_source = false;
};

/// The values of one row.
struct RowCell {
  std::complex<double>* values;  // They are indexed [channel][product].
  double weight_factor = 1;      // It scales the weights of a copy. A set's weights never change.
};

/// Edits the row that has this index in the batch. Several threads may call it at once.
using EditRow = std::function<void(std::size_t, RowCell&)>;

struct RowEditor {
  Device device;               // If it is the CPU, its threads are those that edit.
  std::int64_t batch_samples;  // About the most samples that a batch may have.
  bool needs_values;           // If it is false, an edit sets every value.

  /// It is called with each batch of the selected source's rows, and a callback for its progress.
  std::function<void(std::span<const Row>, const std::function<void(double)>&)> prepare;

  /// Returns what edits a row that has these products, in whichever batch was prepared last.
  std::function<EditRow(const std::vector<std::string>&)> edit_for;
};

/// Its constructor checks that the target can be written. Nothing has changed until commit().
class RowRewriter {
 public:
  RowRewriter() = default;
  RowRewriter(const RowRewriter&) = delete;
  RowRewriter& operator=(const RowRewriter&) = delete;
  virtual ~RowRewriter() = default;

  virtual void write(const RowEditor& editor, const std::function<void(double)>& progress) = 0;
  virtual void commit(std::vector<std::string>& warnings) = 0;
};

}  // namespace tilework::detail

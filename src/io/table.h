#pragma once

#include <string>
#include <vector>

#include "base/files.h"

namespace hfm {

/// Rows of numbers, with a label for each.
struct NumberTable {
  std::vector<std::string> columns;  ///< The names of the features.
  std::vector<double> values;        ///< Row by row.
  std::vector<std::string> labels;
  std::vector<std::string> ids;  ///< Empty if the rows have only their numbers.

  size_t rows() const { return values.size() / columns.size(); }
};

struct TableOptions {
  /// A column's name, or its number from 1. Empty takes the one named `label`, else the last.
  std::string label_column;
  std::vector<std::string> ignored_columns;  ///< Likewise by name or number.
  /// Optional: a file of labels. No column of the table is then the label, and `label_column` is one of that file's.
  Path labels;
};

/// Reads a CSV or TSV file, with or without a header. A column named `id` and an unnamed index are never features.
/// Refuses a cell that is no number, and a guessed label column that holds measurements.
NumberTable read_table(const Path& path, const TableOptions& options);

/// As CSV, with `label` as the last column. The numbers read back exactly.
std::string table_csv(const NumberTable& table);

}  // namespace hfm

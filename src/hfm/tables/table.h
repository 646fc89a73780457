#pragma once

#include <optional>
#include <string>
#include <vector>

#include "hfm/data/number_table.h"
#include "hfm/data/source.h"
#include "hfm/files/files.h"
#include "hfm/parallel/context.h"

namespace hfm {

struct TableOptions {
  /// A column's name, or its number from 1. Empty takes the one named `label`, else the last.
  std::string label_column;
  std::vector<std::string> ignored_columns;  ///< Likewise by name or number.
  /// Optional: a file of labels. No column of the table is then the label, and `label_column` is one of that file's.
  Path labels;
  /// Optional: the features that a model reads. The table may then have them in any order, and needs no labels.
  std::optional<VectorFormat> expected;
};

/// Reads a CSV or TSV file, with or without a header. A column named `id` and an unnamed index are never features.
/// Refuses a cell that is no number, and a guessed label column that holds measurements.
NumberTable read_table(const Context& context, const Path& path, const TableOptions& options);

/// As CSV, with `label` as the last column. The numbers read back exactly.
std::string table_csv(const NumberTable& table);

}  // namespace hfm

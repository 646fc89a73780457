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
  bool takes_labels = true;                  ///< False where they come from elsewhere.
  /// Optional: the features that a model reads. The table may then have them in any order, and needs no labels.
  std::optional<VectorFormat> expected;
};

/// Reads a CSV or TSV file, with or without a header. Columns that count or name the rows are never features.
/// Refuses a cell that is no number, and a guessed label column that holds measurements.
NumberTable read_table(const Context& context, const Path& path, const TableOptions& options);

/// As CSV, with `label` as the last column. The numbers read back exactly.
std::string table_csv(const NumberTable& table);

}  // namespace hfm

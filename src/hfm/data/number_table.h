#pragma once

#include <string>
#include <vector>

namespace hfm {

/// Rows of numbers, with a label for each.
struct NumberTable {
  std::vector<std::string> columns;  ///< The names of the features.
  std::vector<double> values;        ///< Row by row.
  std::vector<std::string> labels;
  std::vector<std::string> ids;     ///< Empty if the rows have only their numbers.
  std::vector<std::string> groups;  ///< Empty without a column of them.
  bool ids_are_names = false;       ///< False for an unnamed index that only counts the rows.
  bool has_header = true;           ///< Otherwise the columns are named by their numbers.

  size_t rows() const { return values.size() / columns.size(); }
};

}  // namespace hfm

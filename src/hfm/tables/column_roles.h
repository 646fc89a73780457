#pragma once

#include <optional>
#include <vector>

#include "hfm/tables/csv.h"
#include "hfm/tables/table.h"

namespace hfm {

/// What each column of a table of numbers is for.
struct ColumnRoles {
  bool headed = false;
  std::optional<size_t> label, id, group;
  bool label_is_guessed = false;
  std::vector<size_t> features;
  std::vector<size_t> counters;      ///< Left out, since they only count or name the rows.
  std::vector<size_t> label_copies;  ///< Left out, since they hold the labels in another spelling.
};

ColumnRoles column_roles(CsvReader& csv, const TableOptions& options);

}  // namespace hfm

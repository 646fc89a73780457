#pragma once

#include <optional>

#include "hfm/tables/label_files.h"
#include "hfm/tables/label_table.h"

namespace hfm {

/// The column by which the rows of a table are joined to items.
struct NameColumn {
  size_t column = 0;
  std::vector<std::string> names;
  NameJoin join;
};

/// The column that names the items best. Nothing if the rows are to be taken in order, which is never so while a column
/// could name them. Refuses a table with two readings.
std::optional<NameColumn> find_name_column(LabelTable& table, const std::string& path_column, const ItemsToLabel& items,
                                           const NameMatcher& matcher);

}  // namespace hfm

#pragma once

#include <vector>

#include "hfm/tables/csv.h"

namespace hfm {

/// A column of a table of numbers that counts or names the rows. As a feature it would give a sorted table away.
struct IdColumn {
  size_t column = 0;
  bool is_unique = true;
};

/// Those of `columns` that hold a run of whole numbers, or have a heading such as "index" or "sample_id" over texts or
/// whole numbers. Unless the heading ends in "id", those must never repeat or never fall.
std::vector<IdColumn> find_id_columns(CsvReader& csv, bool headed, const std::vector<size_t>& columns);

}  // namespace hfm

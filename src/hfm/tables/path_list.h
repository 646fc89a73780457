#pragma once

#include <optional>
#include <string>

#include "hfm/tables/csv.h"

namespace hfm {

struct PathColumn {
  size_t index = 0;
  bool has_header = true;
};

/// Where a table has the paths of images; nothing if it is no list of them. Refuses a `name` that it lacks.
std::optional<PathColumn> find_path_column(const CsvReader& csv, const std::string& name);

}  // namespace hfm

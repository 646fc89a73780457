#include "hfm/tables/path_list.h"

#include "hfm/files/paths.h"

namespace hfm {

std::optional<PathColumn> find_path_column(const CsvReader& csv, const std::string& name) {
  if (!name.empty()) return PathColumn{csv.column(name)};
  if (const auto found = csv.find_column("path")) return PathColumn{*found};
  if (csv.header().size() == 1 && kind_of_name(csv.header()[0]) == NameKind::image) return PathColumn{0, false};
  return std::nullopt;
}

}  // namespace hfm

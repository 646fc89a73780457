#include "hfm/tables/path_list.h"

#include <algorithm>

#include "hfm/base/error.h"
#include "hfm/base/text.h"
#include "hfm/data/file_names.h"
#include "hfm/tables/columns.h"

namespace hfm {
namespace {

/// The columns that could hold the paths, by the best evidence that there is.
std::vector<size_t> path_columns(const LabelTable& table) {
  const auto evidence = [&](size_t column) {
    const std::string heading = table.heading(column);
    const bool is_first_bare = !table.headed() && column == 0;
    return lower_case(heading) == "path"
               ? 4
               : 2 * int{table.holds_files(column)} + int{is_name_heading(heading) || is_first_bare};
  };
  std::vector<size_t> best;
  for (size_t column = 0; column < table.width(); ++column) {
    if (!best.empty() && evidence(column) > evidence(best[0])) best.clear();
    if (evidence(column) > 0 && (best.empty() || evidence(column) == evidence(best[0]))) best.push_back(column);
  }
  return best;
}

size_t path_column_of(LabelTable& table, const std::string& name) {
  const CsvReader& csv = table.csv();
  if (!name.empty()) return named_column(csv, table.headed(), name);
  const std::vector<size_t> found = path_columns(table);
  if (found.size() != 1) {
    refuse("{}: name the column of image files with `path_column`. The header has: {:.200}", csv.name(),
           joined(csv.header(), ", "));
  }
  return found[0];
}

}  // namespace

bool is_path_list(const Path& path) {
  CsvReader csv(path);
  if (csv.find_column("path")) return true;
  // A large table of numbers is not worth a closer look.
  const auto names_a_file = [](const std::string& cell) {
    return std::ranges::any_of(split_at(cell, ' '),
                               [](std::string_view word) { return kind_of_name(word) == NameKind::image; });
  };
  bool has_files = std::ranges::any_of(csv.header(), names_a_file);
  const bool has_row = csv.next();
  for (size_t column = 0; has_row && column < csv.header().size(); ++column)
    has_files |= names_a_file(csv.text(column));
  if (!has_files) return false;
  const LabelTable table(std::move(csv), {});
  const std::vector<size_t> labels = table.label_columns(std::nullopt).columns;
  for (size_t column = 0; column < table.width(); ++column) {
    const std::vector<std::string>& cells = table.sample(column);
    const bool is_feature = !cells.empty() && cell_number(cells[0]) && !counts_rows(cells) &&
                            !is_name_heading(table.heading(column)) && lower_case(table.heading(column)) != "group";
    if (is_feature && std::ranges::count(labels, column) == 0) return false;
  }
  return true;
}

bool read_path_list(const Context& context, const Path& path, const ListOptions& options,
                    const std::function<void(ListedPath)>& visit) {
  LabelTable table(CsvReader(path), options.columns);
  CsvReader& csv = table.csv();
  csv.note_if_not_utf8(context);
  const size_t paths = path_column_of(table, options.columns.path_column);
  LabelColumns labels = table.label_columns(paths);
  // A list needs no labels, so its only other column may as well hold groups, sizes or captions.
  const bool is_doubtful = labels.is_guessed && labels.columns.size() == 1 && table.headed();
  if (is_doubtful && (labels.columns[0] == labels.group || table.variety(labels.columns[0]) == 1))
    labels.columns.clear();
  if (!options.takes_labels) labels = {.group = labels.group};
  if (!labels.doubt.empty()) context.describe_input("labels", fmt::format("{}: {}", csv.name(), labels.doubt));
  if (!labels.columns.empty()) {
    context.describe_input("labels", fmt::format("The labels are from {}.", table.describe(labels)));
  }
  for (csv.restart(table.headed()); csv.next();) {
    if (csv.text(paths).empty()) csv.reject(paths, "the path is empty");
    visit({csv.text(paths), table.label(labels), labels.group ? csv.text(*labels.group) : ""});
  }
  return !is_doubtful;
}

}  // namespace hfm

#include "hfm/tables/table.h"

#include <fmt/format.h>

#include <algorithm>
#include <iterator>
#include <set>

#include "hfm/base/error.h"
#include "hfm/base/text.h"
#include "hfm/data/file_names.h"
#include "hfm/tables/column_roles.h"
#include "hfm/tables/columns.h"

namespace hfm {
namespace {

std::string read_label(const CsvReader& csv, const ColumnRoles& roles) {
  std::string label = csv.label(*roles.label);
  if (roles.label_is_guessed && is_fraction(label)) {
    csv.reject(*roles.label, fmt::format("'{}' is no label; name the labels with `label_column` or `labels`", label));
  }
  return label;
}

/// Text in the first row is more likely a whole column of remarks, or another kind of table, than one bad cell.
void check_first_row(const CsvReader& csv, const ColumnRoles& roles) {
  const auto is_text = [&](size_t column) { return !csv.text(column).empty() && !cell_number(csv.text(column)); };
  const auto found = std::ranges::find_if(roles.features, is_text);
  if (found == roles.features.end()) return;
  const std::string& cell = csv.text(*found);
  std::string advice = fmt::format("if the column is no feature, add `ignore_column` {}", *found + 1);
  if (roles.headed && roles.features.size() > 1 && std::ranges::all_of(roles.features, is_text)) {
    advice = "if the header has several rows, keep only the names";
  }
  if (kind_of_name(cell) == NameKind::image) {
    advice = fmt::format("`path_column` {0} reads these images, and `ignore_column` {0} the numbers beside them",
                         *found + 1);
  }
  if (cell.starts_with('[')) advice = "lists in a cell are not read, so give each number a column";
  csv.reject(*found, fmt::format("'{:.60}' is not a number; {}", cell, advice));
}

void check_guessed_labels(const CsvReader& csv, size_t column, const std::vector<std::string>& labels) {
  const std::set<std::string_view> different(labels.begin(), labels.end());
  if (different.size() > 2 && 2 * different.size() > labels.size()) {
    refuse(
        "{}: column {} has {} different values in {} rows, so it holds no labels; name them with `label_column` or "
        "`labels`",
        csv.name(), column + 1, different.size(), labels.size());
  }
}

void describe_roles(const Context& context, const CsvReader& csv, const ColumnRoles& roles) {
  const auto text = [&](size_t column) { return column_text(csv, roles.headed, column); };
  if (roles.headed && cell_number(csv.header()[roles.features[0]])) {
    context.describe_input(
        "columns",
        fmt::format("The numbers in the first row of {} are taken for the names of the columns.", csv.name()));
  }
  for (const size_t column : roles.counters) {
    context.describe_input(
        "columns", fmt::format("In {}, {} counts or names the rows, so it is no feature.", csv.name(), text(column)));
  }
  for (const size_t column : roles.label_copies) {
    context.describe_input("columns",
                           fmt::format("In {}, {} repeats the labels, so it is no feature.", csv.name(), text(column)));
  }
  if (roles.label)
    context.describe_input("labels", fmt::format("The labels are from {} of {}.", text(*roles.label), csv.name()));
  if (roles.group)
    context.describe_input("groups", fmt::format("The groups are from {} of {}.", text(*roles.group), csv.name()));
}

}  // namespace

NumberTable read_table(const Context& context, const Path& path, const TableOptions& options) {
  CsvReader csv(path);
  csv.fall_back_to_spaces();
  const ColumnRoles roles = column_roles(csv, options);
  const bool headed = roles.headed;
  NumberTable table{.has_header = headed};
  for (const size_t column : roles.features) {
    table.columns.push_back(headed ? csv.header()[column] : std::to_string(column + 1));
  }
  if (headed && options.expected && !options.expected->columns.empty()) table.columns = options.expected->columns;
  for (csv.restart(headed); csv.next();) {
    if (table.values.empty()) check_first_row(csv, roles);
    for (const size_t column : roles.features) table.values.push_back(csv.number(column));
    if (roles.label) table.labels.push_back(read_label(csv, roles));
    if (roles.group) table.groups.push_back(csv.text(*roles.group));
    if (roles.id) table.ids.push_back(csv.text(*roles.id));
  }
  if (table.rows() == 0) refuse("{}: no rows below the header", csv.name());
  table.ids_are_names = roles.id && !(is_unnamed(csv.header()[*roles.id]) && counts_rows(table.ids));
  if (roles.label_is_guessed && !options.expected) check_guessed_labels(csv, *roles.label, table.labels);
  describe_roles(context, csv, roles);
  return table;
}

std::string table_csv(const NumberTable& table) {
  std::vector<std::string> header = table.columns;
  header.emplace_back("label");
  std::string text = csv_row(header);
  const double* value = table.values.data();
  for (const std::string& label : table.labels) {
    for (size_t column = 0; column < table.columns.size(); ++column) {
      fmt::format_to(std::back_inserter(text), "{},", *value++);
    }
    text += csv_row({label});
  }
  return text;
}

}  // namespace hfm

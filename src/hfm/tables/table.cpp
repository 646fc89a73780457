#include "hfm/tables/table.h"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <iterator>
#include <optional>
#include <set>
#include <utility>

#include "hfm/base/error.h"
#include "hfm/base/text.h"
#include "hfm/data/labels.h"
#include "hfm/tables/csv.h"
#include "hfm/tables/label_files.h"

namespace hfm {
namespace {

bool names_a_column(const CsvReader& csv, const std::string& name) {
  return !cell_number(name) && !name.empty() && csv.find_column(name).has_value();
}

/// Whether a word of the first row stands again below it, as a label does and a column's name does not.
bool has_recurring_word(CsvReader& csv) {
  for (csv.restart(); csv.next();) {
    for (size_t column = 0; column < csv.header().size(); ++column) {
      const std::string& word = csv.header()[column];
      if (word == csv.text(column) && !word.empty() && !cell_number(word)) return true;
    }
  }
  return false;
}

/// Whether the first row names the columns. If it is a row of data with a fault, it must not pass for a header.
bool has_header(CsvReader& csv, const TableOptions& options) {
  const std::vector<std::string>& first = csv.header();
  const auto is_name = [&](const std::string& name) { return names_a_column(csv, name); };
  if (is_name(options.label_column) || std::ranges::any_of(options.ignored_columns, is_name) || is_name("label")) {
    return true;
  }
  csv.restart();
  if (!csv.next()) return false;
  size_t words_over_numbers = 0;
  std::vector<double> numbers;
  for (size_t column = 0; column < first.size(); ++column) {
    if (const auto number = cell_number(first[column])) {
      numbers.push_back(*number);
    } else if (!first[column].empty() && cell_number(csv.text(column))) {
      ++words_over_numbers;
    }
  }
  if (numbers.empty() || words_over_numbers >= 2) return true;
  // Numbers can be names too: pandas counts the columns of a bare array from 0, and wavelengths and years rise.
  if (std::ranges::adjacent_find(numbers, std::greater_equal()) != numbers.end()) return false;
  const auto is_whole = [](double number) { return number == std::floor(number); };
  const bool counting =
      numbers[0] == 0 && numbers.back() == double(numbers.size() - 1) && std::ranges::all_of(numbers, is_whole);
  if (numbers.size() == first.size()) return counting && numbers.size() >= 3;
  const bool ends_in_a_name = !first.back().empty() && !cell_number(first.back());
  const bool over_a_number = ends_in_a_name && cell_number(csv.text(first.size() - 1));
  const bool plausible = (counting && numbers.size() >= 2) || over_a_number || (ends_in_a_name && numbers.size() >= 8);
  return plausible && !has_recurring_word(csv);
}

size_t named_column(const CsvReader& csv, bool headed, const std::string& name) {
  if (const auto found = headed ? csv.find_column(name) : std::nullopt) return *found;
  const double number = parse_number(name).value_or(0);
  if (number >= 1 && number <= double(csv.header().size()) && number == std::floor(number)) return size_t(number) - 1;
  if (headed) return csv.column(name);
  refuse("{}: has no header, so name columns by their numbers, 1 to {}, not '{}'", csv.name(), csv.header().size(),
         name);
}

/// What each column is for.
struct ColumnRoles {
  std::optional<size_t> label, id;
  bool label_is_guessed = false;
  std::vector<size_t> features;
};

ColumnRoles column_roles(const CsvReader& csv, bool headed, const TableOptions& options) {
  ColumnRoles roles;
  std::set<size_t> dropped;
  for (const std::string& name : options.ignored_columns) dropped.insert(named_column(csv, headed, name));
  if (headed) {
    for (size_t column = 0; column < csv.header().size() && is_unnamed(csv.header()[column]); ++column) {
      dropped.insert(*(roles.id = column));
    }
    for (size_t column = 0; column < csv.header().size(); ++column) {
      if (csv.header()[column].starts_with("Unnamed: ")) dropped.insert(column);
    }
    if (const auto id = csv.find_column("id")) dropped.insert(*(roles.id = id));
  }
  const auto named_label = headed ? csv.find_column("label") : std::nullopt;
  if (!options.labels.empty()) {
    // As a feature it would give the answer away.
    if (named_label) dropped.insert(*named_label);
  } else if (!options.label_column.empty()) {
    roles.label = named_column(csv, headed, options.label_column);
  } else if (named_label && !dropped.contains(*named_label)) {
    roles.label = named_label;
  }
  for (size_t column = 0; column < csv.header().size(); ++column) {
    if (!dropped.contains(column) && column != roles.label) roles.features.push_back(column);
  }
  if (headed && options.expected && !options.expected->columns.empty()) {
    std::vector<size_t> others = std::exchange(roles.features, {});
    for (const std::string& name : options.expected->columns) {
      const auto exact = std::ranges::find(others, name, [&](size_t column) { return csv.header()[column]; });
      roles.features.push_back(exact != others.end() ? *exact : csv.column(name));
      std::erase(others, roles.features.back());
    }
    roles.label_is_guessed = !roles.label && options.labels.empty() && others.size() == 1;
    if (roles.label_is_guessed) roles.label = others[0];
    return roles;
  }
  const bool all_are_features = options.expected && options.expected->shape.cells() == roles.features.size();
  if (!roles.label && options.labels.empty() && !roles.features.empty() && !all_are_features) {
    roles.label = roles.features.back();
    roles.label_is_guessed = true;
    roles.features.pop_back();
  }
  if (roles.features.empty()) refuse("{}: no column is left for the features", csv.name());
  return roles;
}

std::string read_label(const CsvReader& csv, const ColumnRoles& roles, size_t column) {
  std::string label = typed_label(std::string(trimmed(csv.text(column))));
  const std::optional<double> number = cell_number(label);
  if (label.empty()) csv.reject(column, "the label is empty");
  if (number && std::isnan(*number)) csv.reject(column, fmt::format("'{}' is a missing value, not a label", label));
  const bool fractional = number && *number != std::floor(*number);
  if (fractional && roles.label_is_guessed) {
    csv.reject(column, fmt::format("'{}' is no label; name the labels with `label_column` or `labels`", label));
  }
  // 1.0 and 1 are one class.
  const bool has_decimals = number && !fractional && label.find_first_of(".,") != std::string::npos;
  return has_decimals ? fmt::format("{:.0f}", *number) : label;
}

/// Text in the first row is more likely a whole column of remarks than one bad cell.
void check_first_row(const CsvReader& csv, const ColumnRoles& roles) {
  for (const size_t column : roles.features) {
    if (csv.text(column).empty() || cell_number(csv.text(column))) continue;
    csv.reject(column, fmt::format("'{:.60}' is not a number; if the column is no feature, add `ignore_column` {}",
                                   csv.text(column), column + 1));
  }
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

}  // namespace

NumberTable read_table(const Context& context, const Path& path, const TableOptions& options) {
  CsvReader csv(path);
  csv.fall_back_to_spaces();
  const bool headed = has_header(csv, options);
  const ColumnRoles roles = column_roles(csv, headed, options);
  if (headed && cell_number(csv.header()[roles.features[0]])) {
    context.note(fmt::format("{}: the numbers in the first row are taken for the names of the columns", csv.name()));
  }
  NumberTable table{.has_header = headed};
  for (const size_t column : roles.features) {
    table.columns.push_back(headed ? csv.header()[column] : std::to_string(column + 1));
  }
  if (headed && options.expected && !options.expected->columns.empty()) table.columns = options.expected->columns;
  for (csv.restart(headed); csv.next();) {
    if (table.values.empty()) check_first_row(csv, roles);
    for (const size_t column : roles.features) table.values.push_back(csv.number(column));
    if (roles.label) table.labels.push_back(read_label(csv, roles, *roles.label));
    if (roles.id) table.ids.push_back(csv.text(*roles.id));
  }
  if (table.rows() == 0) refuse("{}: no rows below the header", csv.name());
  if (!options.labels.empty()) {
    const bool has_names = roles.id && !(is_unnamed(csv.header()[*roles.id]) && counts_rows(table.ids));
    table.labels = read_labels(context, options.labels, table.rows(), csv.name(), options.label_column,
                               has_names ? [&](size_t row) { return table.ids[row]; } : IdOf());
  }
  if (roles.label && roles.label_is_guessed) {
    if (!options.expected) check_guessed_labels(csv, *roles.label, table.labels);
    context.note(fmt::format("{}: the labels are taken from column {}{}", csv.name(), *roles.label + 1,
                             headed ? fmt::format(" ('{}')", csv.header()[*roles.label]) : ""));
  }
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

#include "hfm/tables/column_roles.h"

#include <algorithm>
#include <cmath>
#include <map>

#include "hfm/base/error.h"
#include "hfm/base/text.h"
#include "hfm/data/file_names.h"
#include "hfm/tables/columns.h"
#include "hfm/tables/id_columns.h"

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

bool has_fractions(CsvReader& csv, size_t column) {
  for (csv.restart(); csv.next();) {
    if (is_fraction(csv.text(column))) return true;
  }
  return false;
}

/// Takes the columns whose headings give their role out of the features.
void assign_by_headings(CsvReader& csv, const TableOptions& options, ColumnRoles& roles) {
  const std::vector<std::string>& header = csv.header();
  const auto take = [&](std::optional<size_t> column) {
    return column && std::erase(roles.features, *column) > 0 ? column : std::nullopt;
  };
  if (options.takes_labels && !options.label_column.empty()) {
    take(roles.label = named_column(csv, roles.headed, options.label_column));
  }
  if (!roles.headed) return;
  for (size_t column = 0; column < header.size() && is_unnamed(header[column]); ++column) take(roles.id = column);
  std::erase_if(roles.features, [&](size_t column) { return header[column].starts_with("Unnamed: "); });
  if (const auto id = csv.find_column("id")) take(roles.id = id);
  if (roles.label || roles.features.empty()) return;
  // "class" or "target" may be a feature too, so a last column of words beats them, and they hold no fractions.
  csv.restart();
  const bool ends_in_words = csv.next() && !cell_number(csv.text(roles.features.back()));
  const std::optional<size_t> likely = find_label_heading(csv);
  const bool is_doubtful = ends_in_words || (likely && !options.expected && has_fractions(csv, *likely));
  const std::optional<size_t> label = take(is_doubtful ? csv.find_column("label") : likely);
  // Where the labels come from elsewhere, this column would still give the answer away.
  if (options.takes_labels) roles.label = label;
}

/// A few numbers beside file names may be the images' sizes as well as features, and the user must say which.
bool may_list_images(CsvReader& csv, bool headed, size_t column) {
  constexpr size_t kMostListColumns = 32;
  csv.restart(headed);
  return csv.header().size() <= kMostListColumns && csv.next() && kind_of_name(csv.text(column)) == NameKind::image;
}

void leave_out_ids(CsvReader& csv, bool last_may_be_label, bool has_other_features, ColumnRoles& roles) {
  const size_t last = roles.features.back();
  for (const auto [column, is_unique] : find_id_columns(csv, roles.headed, roles.features)) {
    const bool is_label = last_may_be_label && column == last && !is_unique;
    const bool is_only_feature = !has_other_features && roles.features.size() <= 1 + size_t{last_may_be_label};
    if (is_label || is_only_feature || may_list_images(csv, roles.headed, column)) continue;
    std::erase(roles.features, column);
    roles.counters.push_back(column);
    if (is_unique && roles.headed && (!roles.id || is_unnamed(csv.header()[*roles.id]))) roles.id = column;
  }
}

/// Whether two columns divide the labelled rows into the same classes, of which there are several.
bool spell_same_classes(CsvReader& csv, size_t labels, size_t other) {
  std::map<std::string, std::string> forth, back;
  size_t rows = 0;
  for (csv.restart(); csv.next();) {
    const std::string label = csv.label(labels), &cell = csv.text(other);
    if (label.empty()) continue;
    ++rows;
    if (forth.try_emplace(label, cell).first->second != cell) return false;
    if (back.try_emplace(cell, label).first->second != label) return false;
  }
  return forth.size() > 1 && forth.size() < rows;
}

/// As a feature, "target" beside "target_name", or "species_code" beside "species", would give the answer away.
void leave_out_label_copies(CsvReader& csv, size_t labels, ColumnRoles& roles) {
  const std::string own = lower_case(csv.header()[labels]);
  std::erase_if(roles.features, [&](size_t column) {
    const std::string heading = lower_case(csv.header()[column]);
    const auto has = [&](std::string_view word) { return heading.find(word) != std::string::npos; };
    const bool is_headed_so = has("label") || has("class") || has("target") || has("categor") ||
                              (own.size() > 2 && has(own)) || (heading.size() > 2 && own.starts_with(heading));
    if (column == labels || !is_headed_so || !spell_same_classes(csv, labels, column)) return false;
    roles.label_copies.push_back(column);
    return true;
  });
}

/// Takes a model's features out of the table's, in the model's order.
std::vector<size_t> take_expected(const CsvReader& csv, const std::vector<std::string>& names,
                                  std::vector<size_t>& others) {
  std::vector<size_t> features;
  for (const std::string& name : names) {
    const auto exact = std::ranges::find(others, name, [&](size_t column) { return csv.header()[column]; });
    features.push_back(exact != others.end() ? *exact : csv.column(name));
    std::erase(others, features.back());
  }
  return features;
}

}  // namespace

ColumnRoles column_roles(CsvReader& csv, const TableOptions& options) {
  ColumnRoles roles{.headed = has_header(csv, options)};
  std::vector<size_t>& others = roles.features;
  for (size_t column = 0; column < csv.header().size(); ++column) others.push_back(column);
  for (const std::string& name : options.ignored_columns) std::erase(others, named_column(csv, roles.headed, name));
  const bool by_name = roles.headed && options.expected && !options.expected->columns.empty();
  const std::vector<size_t> expected =
      by_name ? take_expected(csv, options.expected->columns, others) : std::vector<size_t>();
  assign_by_headings(csv, options, roles);
  const bool needs_label = options.takes_labels && !roles.label;
  if (const auto group = roles.headed ? csv.find_column("group") : std::nullopt; group && !others.empty()) {
    if (!(needs_label && group == others.back()) && std::erase(others, *group) > 0) roles.group = group;
  }
  if (roles.headed && options.takes_labels && !others.empty()) {
    leave_out_label_copies(csv, roles.label.value_or(others.back()), roles);
  }
  if (!others.empty()) leave_out_ids(csv, needs_label, by_name, roles);
  const bool all_are_features = options.expected && options.expected->shape.cells() == others.size();
  roles.label_is_guessed = needs_label && (by_name ? others.size() == 1 : !others.empty() && !all_are_features);
  if (roles.label_is_guessed) {
    roles.label = others.back();
    others.pop_back();
  }
  if (by_name) roles.features = expected;
  if (roles.features.empty())
    refuse("{}: no column is left for the features; if it lists images, name their folder with `root`", csv.name());
  return roles;
}

}  // namespace hfm

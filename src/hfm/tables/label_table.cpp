#include "hfm/tables/label_table.h"

#include <algorithm>
#include <set>

#include "hfm/base/text.h"
#include "hfm/data/file_names.h"
#include "hfm/data/labels.h"
#include "hfm/tables/columns.h"
#include "hfm/tables/spaced_lines.h"

namespace hfm {
namespace {

constexpr size_t kSampleRows = 200;

/// Whether a one-hot cell is set; nothing if it is no such cell.
std::optional<bool> flag_of(const std::string& cell) {
  const double number = cell_number(cell).value_or(-1);
  if (number == 1 || lower_case(cell) == "true") return true;
  if (number == 0 || cell.empty() || lower_case(cell) == "false") return false;
  return std::nullopt;
}

}  // namespace

LabelTable::LabelTable(CsvReader csv, const ColumnChoice& choice, const NameMatcher* known)
    : csv_(split_spaced_lines(std::move(csv))),
      sample_(csv_.header().size()),
      has_chosen_labels_(!choice.label_column.empty()) {
  for (csv_.restart(); sample_[0].size() < kSampleRows && csv_.next();) {
    for (size_t column = 0; column < width(); ++column) sample_[column].push_back(csv_.text(column));
  }
  headed_ = has_header(choice, known);
  for (size_t column = 0; column < width() && !headed_; ++column) {
    sample_[column].insert(sample_[column].begin(), csv_.header()[column]);
  }
  if (has_chosen_labels_) stated_labels_ = named_column(csv_, headed_, choice.label_column);
  if (!has_chosen_labels_ && headed_) stated_labels_ = find_label_heading(csv_);
}

bool LabelTable::has_header(const ColumnChoice& choice, const NameMatcher* known) const {
  const std::vector<std::string>& first = csv_.header();
  for (const std::string& name : {choice.path_column, choice.label_column}) {
    if (!name.empty() && !cell_number(name) && csv_.find_column(name)) return true;
  }
  bool has_usual_heading = false, has_word = false, looks_like_data = false;
  for (size_t column = 0; column < width(); ++column) {
    const std::string& cell = first[column];
    if (kind_of_name(cell) == NameKind::image) return false;
    const bool is_word = !cell.empty() && !cell_number(cell);
    // A label stands again further down, where a heading does not.
    const bool recurs = !cell.empty() && std::ranges::count(sample_[column], cell) > 0;
    const bool heads_names = width() > 1 ? is_name_heading(cell) : holds_files(column);
    has_usual_heading |= !recurs && (heads_names || column == find_label_heading(csv_));
    has_word |= is_word;
    looks_like_data |= is_word && recurs;
  }
  if (has_usual_heading || (width() > 1 && is_unnamed(first[0]))) return true;
  const auto has_digit = [](const std::string& cell) { return cell.find_first_of("0123456789") != std::string::npos; };
  looks_like_data |= has_digit(first[0]) && std::ranges::all_of(sample_[0], has_digit);
  if (width() == 1 || !has_word || looks_like_data) return false;
  return known == nullptr || known->join(std::span(first).first(1)).items_named == 0;
}

std::string LabelTable::describe(size_t column) const { return column_text(csv_, headed_, column); }

std::string LabelTable::describe(const LabelColumns& labels) const {
  if (labels.columns.size() > 1) return fmt::format("the {} one-hot columns of {}", labels.columns.size(), csv_.name());
  return width() == 1 ? "the lines of " + csv_.name()
                      : fmt::format("{} of {}", describe(labels.columns[0]), csv_.name());
}

std::vector<std::string> LabelTable::cells(size_t column) {
  std::vector<std::string> all;
  for (csv_.restart(headed_); csv_.next();) all.push_back(csv_.text(column));
  return all;
}

bool LabelTable::holds_files(size_t column) const {
  const auto is_image = [](const std::string& cell) { return kind_of_name(cell) == NameKind::image; };
  return 2 * size_t(std::ranges::count_if(sample_[column], is_image)) > sample_[column].size();
}

double LabelTable::variety(size_t column) const {
  const std::set<std::string_view> different(sample_[column].begin(), sample_[column].end());
  return double(different.size()) / double(std::max<size_t>(sample_[column].size(), 1));
}

std::string LabelTable::why_not_one_hot(const std::vector<size_t>& columns, bool strictly) const {
  std::set<size_t> classes;
  for (size_t row = 0; row < sample_[0].size(); ++row) {
    size_t set = 0;
    for (const size_t column : columns) {
      const std::optional<bool> flag = flag_of(sample_[column][row]);
      if (!flag) return fmt::format("{} has '{:.40}'", describe(column), sample_[column][row]);
      if ((set += size_t{*flag}) > 1) return fmt::format("row {} has several classes", row + 1);
      if (*flag) classes.insert(column);
    }
    if (strictly && set == 0) return "a row has no class";
  }
  return !strictly || classes.size() > 1 ? "" : "all rows have one class";
}

LabelColumns LabelTable::label_columns(std::optional<size_t> names) const {
  LabelColumns labels{.group = headed_ ? csv_.find_column("group") : std::nullopt, .is_guessed = !stated_labels_};
  std::vector<size_t>& columns = labels.columns;
  for (size_t column = 0; column < width(); ++column) {
    if (column != names && !holds_files(column)) columns.push_back(column);
  }
  const auto drop_while_others_remain = [&](const auto& is_no_label) {
    if (!std::ranges::all_of(columns, is_no_label)) std::erase_if(columns, is_no_label);
  };
  drop_while_others_remain([&](size_t column) { return headed_ && is_unnamed(heading(column)); });
  drop_while_others_remain([&](size_t column) { return is_name_heading(heading(column)) && variety(column) == 1; });
  drop_while_others_remain([&](size_t column) { return sample_[column].size() > 2 && counts_rows(sample_[column]); });
  drop_while_others_remain([&](size_t column) { return column == labels.group; });
  // Among one-hot columns, "target" is a class like the others.
  if (has_chosen_labels_ || (stated_labels_ && !why_not_one_hot(columns, true).empty())) columns = {*stated_labels_};
  if (const std::string cause = why_not_one_hot(columns, false); columns.size() > 1 && !cause.empty()) {
    std::vector<std::string> rivals;
    for (const size_t column : columns) rivals.push_back(headed_ ? heading(column) : std::to_string(column + 1));
    labels.doubt = fmt::format(
        "the columns {:.200} are not one-hot ({}), and any could hold the labels; name one with `label_column`",
        joined(rivals, ", "), cause);
    columns.clear();
  }
  if (columns.size() == 1 && !has_chosen_labels_ && width() > 1 && lower_case(heading(columns[0])) != "label" &&
      std::ranges::any_of(sample_[columns[0]], is_fraction)) {
    labels.doubt = describe(columns[0]) + " holds fractions; if they are labels, name it with `label_column`";
    columns.clear();
  }
  return labels;
}

std::string LabelTable::label(const LabelColumns& labels) const {
  if (labels.columns.size() == 1) return csv_.label(labels.columns[0]);
  std::optional<size_t> hot;
  for (size_t place = 0; place < labels.columns.size(); ++place) {
    const size_t column = labels.columns[place];
    const std::optional<bool> flag = flag_of(csv_.text(column));
    if (!flag || (*flag && hot)) {
      csv_.reject(column, "the row is not one-hot; give each image one class, or name one column with `label_column`");
    }
    if (*flag) hot = place;
  }
  if (!hot) return "";
  return headed_ ? typed_label(heading(labels.columns[*hot])) : std::to_string(*hot);
}

}  // namespace hfm

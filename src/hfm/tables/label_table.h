#pragma once

#include <optional>
#include <string>
#include <vector>

#include "hfm/data/name_matcher.h"
#include "hfm/tables/csv.h"

namespace hfm {

/// The columns that the user names, by heading or by number from 1. Empty ones are found by their headings and cells.
struct ColumnChoice {
  std::string path_column, label_column;
};

/// Where the labels of a table stand.
struct LabelColumns {
  std::vector<size_t> columns;  ///< One, or several that are one-hot, or none.
  std::optional<size_t> group;
  bool is_guessed = false;  ///< No heading and no option calls them labels.
  std::string doubt;        ///< Why there are none, though some columns could be.
};

/// A list or a label file as data sets ship them: with or without a header, and with separators or only spaces.
class LabelTable {
 public:
  /// A first row that names one of the `known` items is no header.
  LabelTable(CsvReader csv, const ColumnChoice& choice, const NameMatcher* known = nullptr);

  CsvReader& csv() { return csv_; }
  bool headed() const { return headed_; }
  size_t width() const { return sample_.size(); }
  /// Empty without a header.
  std::string heading(size_t column) const { return headed_ ? csv_.header()[column] : ""; }
  std::string describe(size_t column) const;
  std::string describe(const LabelColumns& labels) const;
  /// The first cells below any header.
  const std::vector<std::string>& sample(size_t column) const { return sample_[column]; }
  std::vector<std::string> cells(size_t column);

  bool holds_files(size_t column) const;
  /// The share of the sample's cells that differ from all before them.
  double variety(size_t column) const;
  /// The column of labels that the user or a heading names.
  std::optional<size_t> stated_labels() const { return stated_labels_; }
  /// Chooses among the columns beside `names`.
  LabelColumns label_columns(std::optional<size_t> names) const;
  /// Of the current row; empty if it has none.
  std::string label(const LabelColumns& labels) const;

 private:
  bool has_header(const ColumnChoice& choice, const NameMatcher* known) const;
  /// Empty if they are. `strictly`, each row has a class, and not all have the same.
  std::string why_not_one_hot(const std::vector<size_t>& columns, bool strictly) const;

  CsvReader csv_;
  std::vector<std::vector<std::string>> sample_;
  bool headed_ = false, has_chosen_labels_;
  std::optional<size_t> stated_labels_;
};

}  // namespace hfm

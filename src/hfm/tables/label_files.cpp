#include "hfm/tables/label_files.h"

#include <utf8proc.h>

#include <algorithm>
#include <array>
#include <cmath>
#include <map>
#include <optional>
#include <utility>

#include "hfm/base/text.h"
#include "hfm/data/file_names.h"
#include "hfm/data/labels.h"
#include "hfm/files/array_file.h"
#include "hfm/image/read_limits.h"
#include "hfm/tables/label_join.h"

namespace hfm {
namespace {

std::string label_of_number(double value) {
  if (std::isnan(value)) return "";
  if (value != std::floor(value) || std::abs(value) > 0x1p53) refuse("the label {} is not a whole number", value);
  return std::to_string(int64_t(value));
}

/// NumPy's text is padded with zeros, and its 'U' kind has four bytes for each character.
std::string label_of_text(std::string_view item, char kind) {
  std::string text;
  if (kind == 'S') text = item;
  for (size_t at = 0; kind == 'U' && at < item.size(); at += 4) {
    const uint64_t code = number_at(item, at, 4);
    if (code > 0x10ffff) refuse("a label is not Unicode text");
    std::array<utf8proc_uint8_t, 4> letter{};
    text += as_bytes(letter.data(), size_t(utf8proc_encode_char(int32_t(code), letter.data())));
  }
  text = typed_label(text.substr(0, text.find('\0')));
  if (text.size() > kMostNameBytes) refuse("a label is past the limit of {} bytes", kMostNameBytes);
  return text == "nan" ? "" : text;  // What astype(str) makes of a missing value.
}

std::string label_of_one_hot(const std::vector<double>& row) {
  if (std::ranges::count(row, 1) != 1 || size_t(std::ranges::count(row, 0)) != row.size() - 1) {
    refuse("has {} values in each row, and they are not one-hot", row.size());
  }
  return std::to_string(std::ranges::find(row, 1) - row.begin());
}

std::vector<std::string> labels_in_array(const ArrayReader& file) {
  const ArrayLayout& layout = file.layout();
  const size_t width = file.row_values();
  if (layout.shape.size() > 2 || width == 0 || (layout.is_text() && width > 1)) {
    refuse("has {} values in each row, where labels have one", width);
  }
  std::vector<std::string> labels;
  const size_t step = 1 + (size_t{1} << 20) / layout.row_bytes();
  for (size_t begin = 0; begin < file.rows(); begin += step) {
    const Range rows{begin, std::min(begin + step, file.rows())};
    if (layout.is_text() || (width == 1 && layout.kind != 'f' && layout.item_bytes == 8)) {
      std::string items(rows.size() * layout.item_bytes, '\0');
      file.read_raw(rows, items.data());
      for (size_t at = 0; at < items.size(); at += layout.item_bytes) {
        // A double does not hold every 64-bit number, and hashes make good labels.
        labels.push_back(layout.is_text()     ? label_of_text({&items[at], layout.item_bytes}, layout.kind)
                         : layout.kind == 'i' ? std::to_string(int64_t(number_at(items, at, 8)))
                                              : std::to_string(number_at(items, at, 8)));
      }
      continue;
    }
    std::vector<double> values(rows.size() * width);
    file.read(rows, values.data());
    for (const double* row = values.data(); row != values.data() + values.size(); row += width) {
      labels.push_back(width == 1 ? label_of_number(*row) : label_of_one_hot({row, row + width}));
    }
  }
  return labels;
}

void require_count(size_t count, const ItemsToLabel& items) {
  if (count != items.count) refuse("has {} labels, but {} has {} rows", count, items.source, items.count);
}

/// The rows of a table, in its own order.
ItemLabels rows_of_table(LabelTable& table, const LabelColumns& columns, size_t expected) {
  ItemLabels rows;
  std::vector<size_t> lines;
  CsvReader& csv = table.csv();
  for (csv.restart(table.headed()); csv.next();) {
    rows.labels.push_back(table.label(columns));
    if (columns.group) rows.groups.push_back(csv.text(*columns.group));
    lines.push_back(csv.line());
  }
  // Empty lines are unlabelled rows if that alone makes the number right.
  if (table.headed() || table.width() > 1 || lines.size() == expected || lines.back() != expected) return rows;
  std::vector<std::string> by_line(expected);
  for (size_t row = 0; row < lines.size(); ++row) by_line[lines[row] - 1] = std::move(rows.labels[row]);
  return {std::move(by_line)};
}

/// Whether the first line is one too many, and a word that stands once where every other label recurs.
bool begins_with_heading(const std::vector<std::string>& labels, size_t expected) {
  if (labels.size() != expected + 1 || labels[0].empty() || parse_number(labels[0])) return false;
  std::map<std::string_view, size_t> counts;
  for (const std::string& label : labels) ++counts[label];
  return std::ranges::all_of(counts, [&](const auto& each) { return (each.second == 1) == (each.first == labels[0]); });
}

ItemLabels joined_rows(ItemLabels rows, const NameColumn& found, size_t items) {
  ItemLabels joined{std::vector<std::string>(items), std::vector<std::string>(rows.groups.empty() ? 0 : items), false};
  for (size_t row = 0; row < found.names.size(); ++row) {
    const size_t item = found.join.item_of_name[row];
    if (item == kNoItem) continue;
    if (!rows.groups.empty()) joined.groups[item] = std::move(rows.groups[row]);
    std::string& label = joined.labels[item];
    if (label.empty()) {
      label = std::move(rows.labels[row]);
    } else if (!rows.labels[row].empty() && label != rows.labels[row]) {
      refuse("'{}' is labelled both '{}' and '{}'; give it one class", found.names[row], label, rows.labels[row]);
    }
  }
  return joined;
}

std::string join_text(const LabelTable& table, const NameColumn& found) {
  std::string text = "joined by its " + table.describe(found.column);
  if (!found.join.loosest.empty()) text += fmt::format(" ({})", found.join.loosest);
  const std::vector<size_t>& items = found.join.item_of_name;
  if (const auto first = std::ranges::find(items, kNoItem); first != items.end()) {
    text += fmt::format("; the source has nothing for {}, such as '{}'",
                        counted(size_t(std::ranges::count(items, kNoItem)), "row"),
                        found.names[size_t(first - items.begin())]);
  }
  return text;
}

ItemLabels labels_in_text(const Context& context, const Path& path, const ItemsToLabel& items,
                          const ColumnChoice& choice) {
  const NameMatcher matcher(
      items.count, [&](size_t item) { return items.id(item); }, items.source);
  LabelTable table(CsvReader(path), choice, &matcher);
  table.csv().note_if_not_utf8(context);
  const std::optional<NameColumn> names = find_name_column(table, choice.path_column, items, matcher);
  const LabelColumns columns = table.label_columns(names ? std::optional(names->column) : std::nullopt);
  if (!columns.doubt.empty()) refuse("{}", columns.doubt);
  if (columns.columns.empty()) refuse("holds names but no labels; to read just those images, give it as the source");
  ItemLabels rows = rows_of_table(table, columns, items.count);
  if (names) rows = joined_rows(std::move(rows), *names, items.count);
  if (table.width() == 1 && !table.headed() && begins_with_heading(rows.labels, items.count)) {
    context.describe_input("labels",
                           fmt::format("'{:.60}' is taken for the heading of {}.", rows.labels[0], path.string()));
    rows.labels.erase(rows.labels.begin());
  }
  require_count(rows.labels.size(), items);
  context.describe_input("labels", fmt::format("The labels are from {}, {}.", table.describe(columns),
                                               names ? join_text(table, *names) : "in the source's order"));
  return rows;
}

}  // namespace

ItemLabels read_labels(const Context& context, const Path& path, const ItemsToLabel& items,
                       const ColumnChoice& choice) {
  return naming(path, [&]() -> ItemLabels {
    if (extension_of(path.native()).starts_with("json")) refuse("labels are not read from JSON; save them as CSV");
    if (!is_array_file(path)) return labels_in_text(context, path, items, choice);
    if (!choice.label_column.empty() || !choice.path_column.empty()) {
      refuse("an array has no columns for `label_column` or `path_column` to name");
    }
    const ArrayReader file = open_array(path, ArrayUse::labels);
    require_count(file.rows(), items);
    context.describe_input("labels", fmt::format("The labels are from {}, in the source's order.", file.name()));
    return {labels_in_array(file)};
  });
}

}  // namespace hfm

#include "io/labels.h"

#include <algorithm>
#include <cmath>
#include <optional>
#include <unordered_map>

#include "base/text.h"
#include "io/array_file.h"
#include "io/csv.h"
#include "io/paths.h"
#include "io/read_limits.h"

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
    const size_t more = code < 0x80 ? 0 : code < 0x800 ? 1 : code < 0x10000 ? 2 : 3;
    text += char(uint8_t("\x00\xc0\xe0\xf0"[more]) | code >> (6 * more));
    for (size_t i = more; i-- > 0;) text += char(0x80 | (code >> (6 * i) & 0x3f));
  }
  return std::string(trimmed(text.substr(0, text.find('\0'))));
}

std::string label_of_one_hot(const std::vector<double>& row) {
  if (std::ranges::count(row, 1) != 1 || size_t(std::ranges::count(row, 0)) != row.size() - 1) {
    refuse("has {} values in each row, and they are not one-hot", row.size());
  }
  return std::to_string(std::ranges::find(row, 1) - row.begin());
}

std::vector<std::string> labels_in_array(const ArrayFile& file) {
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

std::optional<size_t> named_label_column(const CsvReader& csv, const std::string& column) {
  if (!column.empty()) return csv.column(column);
  for (const char* name : {"label", "labels", "class", "target", "category", "# label"}) {
    if (const auto found = csv.find_column(name)) return found;
  }
  const bool has_pandas_index = csv.header().size() == 2 && csv.header()[0].empty();
  if (has_pandas_index) return 1;
  if (csv.header().size() > 1) return csv.column("label");
  return std::nullopt;
}

using PathOf = std::function<std::string(size_t)>;

/// The labels of the rows that `names` gives by path, by file name or by that without its extension.
/// Nothing unless it names each row once.
std::vector<std::string> joined_labels(CsvReader& csv, size_t names, size_t column, size_t rows,
                                       const PathOf& path_of) {
  std::unordered_map<std::string, std::string> by_name;
  for (csv.restart(); csv.next();) {
    const auto [known, is_new] = by_name.emplace(with_accents(csv.text(names)), csv.text(column));
    if (!is_new && known->second != csv.text(column)) return {};
  }
  std::vector<std::string> labels;
  for (size_t row = 0; row < rows; ++row) {
    const Path path = with_accents(path_of(row));
    auto named = by_name.extract(path);
    if (!named) named = by_name.extract(path.filename());
    if (!named) named = by_name.extract(path.stem());
    if (!named) return {};
    labels.push_back(std::move(named.mapped()));
  }
  return labels;
}

/// Tries each column but the labels' own, and but an unnamed index.
std::vector<std::string> labels_by_name(CsvReader& csv, size_t column, size_t rows, const PathOf& path_of) {
  std::optional<size_t> file_names;
  for (size_t names = 0; names < csv.header().size(); ++names) {
    if (names == column || csv.header()[names].empty()) continue;
    std::vector<std::string> labels = joined_labels(csv, names, column, rows, path_of);
    if (!labels.empty()) return labels;
    csv.restart();
    if (csv.next() && kind_of_name(csv.text(names)) == NameKind::image) file_names = names;
  }
  if (file_names) {
    refuse(
        "the column '{}' does not name each image once; to read just the files that it names, give this table as "
        "the source, with --path-column and --root",
        csv.header()[*file_names]);
  }
  return {};
}

std::vector<std::string> labels_in_text(const Path& path, size_t rows, const std::string& column_name,
                                        const PathOf& path_of) {
  CsvReader csv(path);
  const std::optional<size_t> column = named_label_column(csv, column_name);
  std::vector<std::string> labels;
  if (column && path_of) labels = labels_by_name(csv, *column, rows, path_of);
  if (!labels.empty()) return labels;
  csv.restart(column.has_value());
  std::vector<size_t> lines;
  while (csv.next()) {
    const std::string& text = csv.text(column.value_or(0));
    // numpy.savetxt writes 3 as 3.000000000000000000e+00.
    const auto number = text.find("000e+") != std::string::npos ? parse_number(text) : std::nullopt;
    labels.push_back(number ? label_of_number(*number) : text);
    lines.push_back(csv.line());
  }
  // Empty lines are unlabelled rows if that alone makes the number right.
  if (column || labels.empty() || labels.size() == rows || lines.back() != rows) return labels;
  std::vector<std::string> by_line(rows);
  for (size_t i = 0; i < labels.size(); ++i) by_line[lines[i] - 1] = labels[i];
  return by_line;
}

}  // namespace

std::vector<std::string> read_labels(const Path& path, size_t rows, const std::string& source,
                                     const std::string& column, const PathOf& path_of) {
  const auto check_count = [&](size_t count) {
    if (count != rows) refuse("has {} labels, but {} has {} rows", count, source, rows);
  };
  return naming(path, [&] {
    std::vector<std::string> labels;
    if (is_array_file(path)) {
      const ArrayFile file(path);
      check_count(file.rows());
      labels = labels_in_array(file);
    } else {
      labels = labels_in_text(path, rows, column, path_of);
      check_count(labels.size());
    }
    for (std::string& label : labels) {
      if (label.size() > kMostNameBytes) refuse("a label is past the limit of {} bytes", kMostNameBytes);
      label = with_accents(std::move(label));
    }
    return labels;
  });
}

}  // namespace hfm

#include "hfm/tables/label_files.h"

#include <algorithm>
#include <cmath>
#include <optional>
#include <unordered_map>
#include <utility>

#include "hfm/base/text.h"
#include "hfm/data/labels.h"
#include "hfm/files/array_file.h"
#include "hfm/files/paths.h"
#include "hfm/image/read_limits.h"
#include "hfm/tables/csv.h"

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

std::vector<std::string> cells_of_column(CsvReader& csv, size_t column) {
  std::vector<std::string> cells;
  for (csv.restart(); csv.next();) cells.push_back(with_accents(csv.text(column)));
  return cells;
}

/// How a column of names fits the rows.
struct LabelJoin {
  std::vector<std::string> labels;
  size_t named = 0;                 ///< The rows that it names at all.
  std::optional<std::string> miss;  ///< The first id that gets no label of its own.
};

/// A name is a row's id, its file name, or that without its extension.
LabelJoin joined_labels(const std::vector<std::string>& names, const std::vector<std::string>& labels, size_t rows,
                        const IdOf& id_of) {
  // Ids may repeat where both files have them in one order.
  size_t in_step = 0;
  while (names.size() == rows && in_step < rows && names[in_step] == with_accents(id_of(in_step))) ++in_step;
  if (in_step == rows) return {labels, rows, std::nullopt};

  // Null once it is taken, and for a name with two labels.
  std::unordered_map<std::string_view, const std::string*> by_name;
  for (size_t i = 0; i < names.size(); ++i) {
    const std::string*& known = by_name.emplace(names[i], &labels[i]).first->second;
    if (known != nullptr && *known != labels[i]) known = nullptr;
  }
  LabelJoin join;
  for (size_t row = 0; row < rows; ++row) {
    const Path path = with_accents(id_of(row));
    auto found = by_name.find(path.native());
    if (found == by_name.end()) found = by_name.find(path.filename().native());
    if (found == by_name.end()) found = by_name.find(path.stem().native());
    const std::string* label = found == by_name.end() ? nullptr : std::exchange(found->second, nullptr);
    if (found != by_name.end()) ++join.named;
    if (label != nullptr) join.labels.push_back(*label);
    if (label == nullptr && !join.miss) join.miss = path.string();
  }
  return join;
}

/// Tries each column but the labels' own, and but an index that counts the rows. Nothing if none holds names.
std::vector<std::string> labels_by_name(CsvReader& csv, size_t column, size_t rows, const IdOf& id_of) {
  const std::vector<std::string>& header = csv.header();
  std::vector<size_t> others;
  for (size_t other = 0; other < header.size(); ++other) {
    if (other != column) others.push_back(other);
  }
  if (others.empty() || rows == 0) return {};
  std::stable_partition(others.begin(), others.end(), [&](size_t other) { return !is_unnamed(header[other]); });
  const std::vector<std::string> labels = cells_of_column(csv, column);
  const bool are_images = kind_of_name(id_of(0)) == NameKind::image;
  std::string fault;
  size_t most_named = 0;
  for (const size_t other : others) {
    const std::vector<std::string> names = cells_of_column(csv, other);
    if (names.empty() || (is_unnamed(header[other]) && counts_rows(names))) continue;
    LabelJoin join = joined_labels(names, labels, rows, id_of);
    if (!join.miss) return std::move(join.labels);
    const bool has_files = kind_of_name(names[0]) == NameKind::image && !parse_number(id_of(0));
    if ((2 * join.named > rows || has_files) && join.named >= most_named) {
      most_named = join.named;
      fault = fmt::format("the column '{}' does not name each {} once, and first fails for '{}'", header[other],
                          are_images ? "image" : "row", *join.miss);
    }
  }
  if (fault.empty()) return {};
  refuse("{}; {}", fault,
         are_images
             ? "to read just the files that it names, give this table as the source, with `path_column` and `root`"
             : "correct it, or remove that column to take the labels in order");
}

std::vector<std::string> labels_in_text(const Context& context, const Path& path, size_t rows,
                                        const std::string& column_name, const IdOf& id_of) {
  CsvReader csv(path);
  csv.note_if_not_utf8(context);
  const std::optional<size_t> column = named_label_column(csv, column_name);
  std::vector<std::string> labels;
  if (column && id_of) labels = labels_by_name(csv, *column, rows, id_of);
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

std::vector<std::string> read_labels(const Context& context, const Path& path, size_t rows, const std::string& source,
                                     const std::string& column, const IdOf& id_of) {
  const auto check_count = [&](size_t count) {
    if (count != rows) refuse("has {} labels, but {} has {} rows", count, source, rows);
  };
  return naming(path, [&] {
    std::vector<std::string> labels;
    if (is_array_file(path)) {
      const ArrayReader file = open_array(path);
      check_count(file.rows());
      labels = labels_in_array(file);
    } else {
      labels = labels_in_text(context, path, rows, column, id_of);
      check_count(labels.size());
    }
    for (std::string& label : labels) {
      if (label.size() > kMostNameBytes) refuse("a label is past the limit of {} bytes", kMostNameBytes);
      label = typed_label(std::move(label));
    }
    return labels;
  });
}

bool counts_rows(const std::vector<std::string>& ids) {
  size_t number = !ids.empty() && ids[0] == "1" ? 1 : 0;
  for (const std::string& id : ids) {
    if (id != std::to_string(number++)) return false;
  }
  return true;
}

bool is_unnamed(const std::string& column) { return column.empty() || column.starts_with("Unnamed: "); }

}  // namespace hfm

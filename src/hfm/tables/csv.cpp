#include "hfm/tables/csv.h"

#include <algorithm>
#include <array>
#include <cmath>
#include <map>
#include <utility>

#include "hfm/base/error.h"
#include "hfm/base/text.h"
#include "hfm/data/file_names.h"
#include "hfm/data/labels.h"
#include "hfm/files/byte_file.h"
#include "hfm/files/encodings.h"
#include "hfm/image/read_limits.h"
#include "hfm/parallel/threads.h"

namespace hfm {
namespace {

constexpr std::string_view kCsvSeparators = "\t;,|";

std::string unpacked_text(const Path& path) {
  const ByteFile file(path);
  if (!file.compressed()) return read_file(path);
  constexpr size_t kBlock = 1 << 20;
  std::string text;
  for (size_t size = 0; size == text.size();) {
    require_memory(4.0 * double(size), "reading " + path.string(), "save large tables as .npy");
    text.resize(size + kBlock);
    text.resize(size + file.read_some(size, &text[size], kBlock));
    size += kBlock;
  }
  return text;
}

/// Whether the text begins like a formula, after any apostrophes.
bool looks_like_formula(std::string_view text) {
  const size_t first = text.find_first_not_of('\'');
  return first != std::string_view::npos && std::string_view("=+-@\t\r").find(text[first]) != std::string_view::npos;
}

/// As R, pandas, spreadsheets and databases write it. "None" is too often a class.
bool marks_missing_value(std::string_view text) {
  constexpr std::array<std::string_view, 9> kMarks{"NA", "N/A", "n/a", "#N/A", "<NA>", "NaN", "nan", "NULL", "\\N"};
  return std::ranges::find(kMarks, text) != kMarks.end();
}

std::string csv_cell(std::string_view text) {
  const bool is_number = text.find_first_not_of("0123456789+-.eE") == std::string_view::npos && parse_number(text);
  std::string cell = looks_like_formula(text) && !is_number ? "'" : "";
  const bool is_plain = text.find_first_of(",;|\t\"\r\n") == std::string_view::npos && trimmed(text) == text;
  if (is_plain && (!marks_missing_value(text) || parse_number(text))) return cell.append(text);
  cell.insert(0, 1, '"');
  for (const char letter : text) cell.append(letter == '"' ? 2 : 1, letter);
  return cell + '"';
}

/// Whether the mark in a number such as 1,234 or 1.234 could separate thousands.
bool may_group_thousands(std::string_view number) {
  if (number.starts_with('-')) number.remove_prefix(1);
  const size_t mark = number.find_first_of(".,");
  return mark >= 1 && mark <= 3 && number.size() == mark + 4 && number[0] != '0';
}

/// The most frequent value (the larger of equals), and how often it occurs.
template <class Items, class Field>
std::pair<size_t, size_t> most_frequent(const Items& items, Field field) {
  std::map<size_t, size_t> counts;
  for (const auto& item : items) ++counts[item.*field];
  std::pair<size_t, size_t> best;
  for (const auto& [value, count] : counts) {
    if (count >= best.second) best = {value, count};
  }
  return best;
}

}  // namespace

CsvReader::CsvReader(const Path& path) : CsvReader(path.string(), unpacked_text(path)) {}

CsvReader::CsvReader(std::string name, std::string bytes) : name_(std::move(name)), bytes_(std::move(bytes)) {
  if (bytes_.starts_with("\xff\xfe") || bytes_.starts_with("\xfe\xff")) {
    std::optional<std::string> text = to_utf8("UTF-16", std::move(bytes_));
    if (!text) refuse("{}: damaged UTF-16 text; save it as UTF-8", name_);
    bytes_ = std::move(*text);
  }
  if (bytes_.find('\0') != std::string::npos) refuse("{}: not a text file; save it as CSV in UTF-8", name_);
  if (bytes_.starts_with("\xef\xbb\xbf")) top_.offset = 3;
  choose_separator();
  find_header();
  restart();
}

bool CsvReader::read_quoted(Place& place, std::string& cell) const {
  for (size_t& at = ++place.offset; at < bytes_.size(); ++at) {
    if (bytes_[at] == '"' && bytes_[++at] != '"') return true;
    if (bytes_[at] == '\n') ++place.line;
    cell += bytes_[at];
  }
  return false;
}

bool CsvReader::read_row(Place& place, char separator, Row& row) const {
  size_t& at = place.offset;
  row.used = 0;
  while (row.used == 0 && at < bytes_.size()) {
    row.count = 0;
    row.quoted.clear();
    row.line = place.line;
    // The string's closing zero ends the last row.
    for (char end = separator; end == separator; ++at) {
      if (row.count == row.cells.size()) row.cells.emplace_back();
      std::string& cell = row.cells[row.count++];
      cell.clear();
      while (bytes_[at] == ' ') ++at;
      const bool quoted = bytes_[at] == '"';
      row.quoted.push_back(quoted);
      if (quoted && !read_quoted(place, cell)) row.open_quote = true;
      const size_t start = at;
      while ((end = bytes_[at]) != separator && end != '\n' && end != '\r' && end != 0) ++at;
      const std::string_view bare = trimmed(std::string_view(bytes_).substr(start, at - start));
      if (quoted && !bare.empty() && bytes_[start] == ' ') cell += ' ';
      cell += bare;
      row.stray_quote |= !bare.empty() && (quoted || bare.back() == '"');
      if (cell.starts_with('\'') && looks_like_formula(cell)) cell.erase(0, 1);
      if (!cell.empty()) row.used = row.count;
      if (end == '\r' && bytes_[at + 1] == '\n') ++at;
    }
    ++place.line;
  }
  return row.used > 0;
}

std::vector<CsvReader::Row> CsvReader::first_rows(char separator) const {
  std::vector<Row> rows;
  Place place = top_;
  for (Row row; rows.size() < 50 && read_row(place, separator, row);) rows.push_back(std::exchange(row, {}));
  return rows;
}

void CsvReader::choose_separator() {
  // Excel's own way to name it.
  if (bytes_.compare(top_.offset, 4, "sep=") == 0 &&
      kCsvSeparators.find(bytes_[top_.offset + 4]) != std::string::npos) {
    separator_ = bytes_[top_.offset + 4];
    top_.offset += 5;
    return;
  }
  // The separator cuts most rows into equally many cells. So can a decimal comma, so a later one must do clearly
  // better. One that lies inside labels misses the header, or cuts their quotes apart.
  double best = 0;
  for (const char separator : kCsvSeparators) {
    const std::vector<Row> rows = first_rows(separator);
    const auto [width, alike] = most_frequent(rows, &Row::count);
    const bool cuts_quotes = std::ranges::any_of(rows, &Row::stray_quote);
    const double score = double(alike) * (alike == rows.size() ? 1.25 : 1) * (cuts_quotes ? 0.75 : 1);
    if (width < 2 || score <= 1.2 * best) continue;
    best = score;
    separator_ = separator;
  }
}

void CsvReader::find_header() {
  const std::vector<Row> rows = first_rows(separator_);
  if (rows.empty()) refuse("{}: the file is empty", name_);
  const size_t usual_count = most_frequent(rows, &Row::count).first;
  const size_t usual_used = most_frequent(rows, &Row::used).first;
  const auto is_short = [&](const Row& row) {
    const bool is_unlabelled_image = row.count > 1 && kind_of_name(row.cells[0]) == NameKind::image;
    return (row.used < usual_used && !is_unlabelled_image) || (row.count == 1 && usual_count > 1);
  };
  const auto is_words = [](const Row& row) {
    return std::ranges::none_of(row.cells, [](const std::string& cell) { return cell_number(cell).has_value(); });
  };
  // Short rows above a full row of words are a title. Above numbers, only a lone text is: more could be a header.
  auto first = std::ranges::find_if_not(rows, is_short);
  if (first == rows.end() || !is_words(*first)) {
    first = std::ranges::find_if_not(rows, [&](const Row& row) {
      return is_short(row) && (row.cells[0].starts_with('#') || (row.used == 1 && is_words(row)));
    });
  }
  if (first == rows.end()) first = rows.begin();
  for (auto title = rows.begin(); title != first; ++title) read_row(top_, separator_, row_);
  header_ = first->cells;
  header_.resize(std::max(first->used, std::min(first->count, usual_used)));
  if (header_.size() > 1 || lower_case(header_[0]) == "# label")
    header_[0].erase(0, header_[0].starts_with("# ") ? 2 : 0);  // NumPy's header.
}

std::optional<size_t> CsvReader::find_column(std::string_view name) const {
  std::optional<size_t> found;
  for (size_t column = 0; column < header_.size(); ++column) {
    if (lower_case(trimmed(header_[column])) != lower_case(name)) continue;
    if (found) refuse("{}: columns {} and {} are both named '{}'", name_, *found + 1, column + 1, name);
    found = column;
  }
  return found;
}

size_t CsvReader::column(std::string_view name) const {
  if (const auto found = find_column(name)) return *found;
  refuse("{}: no column is named '{}'; the header has: {:.200}", name_, name, joined(header_, ", "));
}

void CsvReader::note_if_not_utf8(const Context& context) const {
  if (is_utf8(bytes_)) return;
  context.note(
      fmt::format("{}: is not in UTF-8, so its accented names will not match; save it as CSV in UTF-8", name_));
}

void CsvReader::fall_back_to_spaces() {
  if (header_.size() > 1 || most_frequent(first_rows(' '), &Row::used).first < 2) return;
  separator_ = ' ';
  // NumPy writes a header as a comment.
  if (bytes_.compare(top_.offset, 2, "# ") == 0) top_.offset += 2;
  find_header();
  restart();
}

void CsvReader::restart(bool has_header) {
  has_header_ = has_header;
  place_ = top_;
  row_ = {};
  if (has_header) next();
}

bool CsvReader::next() {
  if (!read_row(place_, separator_, row_)) return false;
  if (row_.open_quote) refuse("{}, line {}: a quote is never closed", name_, line());
  if (row_.used > header_.size()) {
    refuse("{}, line {}: {} cells, where the first row has {}", name_, line(), row_.used, header_.size());
  }
  row_.cells.resize(row_.used);
  row_.cells.resize(header_.size());
  return true;
}

std::string CsvReader::label(size_t column) const {
  if (text(column).size() > kMostNameBytes) {
    reject(column, fmt::format("the label is past the limit of {} bytes", kMostNameBytes));
  }
  std::string cell = text(column);
  if (marks_missing_value(cell) && !row_.quoted[column]) return "";
  if (separator_ != ',' && cell.ends_with(",0") && cell_number(cell)) cell.resize(cell.size() - 2);
  return typed_label(std::move(cell));
}

bool CsvReader::marks_decimals(char mark, size_t column) const {
  if (mark == (separator_ == ';' ? ',' : '.')) return true;
  const auto proves_it = [mark](const std::string& cell) {
    return cell.find(mark) != std::string::npos && cell_number(cell) && !may_group_thousands(cell);
  };
  bool beside_whole_numbers = false;
  Place place = top_;
  for (Row row; read_row(place, separator_, row);) {
    row.cells.resize(row.count);
    if (std::ranges::any_of(row.cells, proves_it)) return true;
    const std::string& cell = row.cells[std::min(column, row.count - 1)];
    beside_whole_numbers |= cell.find(mark) == std::string::npos && cell_number(cell);
  }
  // Points in every row of a column are a program's fixed three decimals.
  return mark == '.' && !beside_whole_numbers;
}

double CsvReader::number(size_t column) {
  const std::string& cell = text(column);
  const std::optional<double> value = cell_number(cell);
  if (cell.empty()) reject(column, "the cell is empty");
  if (!value || !std::isfinite(*value)) reject(column, fmt::format("'{:.60}' is not a number", cell));
  const auto mark = std::ranges::find_if(cell, [](char letter) { return letter == '.' || letter == ','; });
  if (mark == cell.end() || *mark == decimal_mark_) return *value;
  if (decimal_mark_ != 0 || !marks_decimals(*mark, column)) {
    reject(column, fmt::format("the '{}' in '{}' could mark decimals or thousands; save all numbers with one decimal "
                               "mark and no thousands separator",
                               *mark, cell));
  }
  decimal_mark_ = *mark;
  return *value;
}

void CsvReader::reject(size_t column, std::string_view cause) const {
  const bool named = has_header_ && !header_[column].empty();
  refuse("{}, line {}, column {}{}: {}", name_, line(), column + 1,
         named ? fmt::format(" ('{:.60}')", header_[column]) : "", cause);
}

std::optional<double> cell_number(std::string_view cell) {
  if (const auto plain = parse_number(cell)) return plain;
  std::string with_point(trimmed(cell));
  std::ranges::replace(with_point, ',', '.');
  return parse_number(with_point);
}

std::string csv_row(const std::vector<std::string>& cells) {
  std::string row;
  for (const std::string& cell : cells) row.append(&cell == cells.data() ? "" : ",").append(csv_cell(cell));
  return row + '\n';
}

}  // namespace hfm

#include "hfm/tables/spaced_lines.h"

#include <algorithm>
#include <set>

#include "hfm/base/text.h"
#include "hfm/data/file_names.h"

namespace hfm {
namespace {

bool is_image_name(std::string_view text) { return kind_of_name(text) == NameKind::image; }

/// The first cell ends with an image's extension, or else at the first space. Only numbers make more cells than two.
std::vector<std::string> cells_of_line(std::string_view line) {
  size_t end = line.find(' ');
  while (end != std::string_view::npos && !is_image_name(line.substr(0, end))) end = line.find(' ', end + 1);
  const bool is_one_name = is_image_name(line) && !parse_number(line.substr(0, line.find(' ')));
  if (end == std::string_view::npos && !is_one_name) end = line.find(' ');
  std::string_view rest = trimmed(line.substr(std::min(end, line.size())));
  if (rest == "NA") rest = {};
  if (rest.size() > 1 && rest.starts_with('"') && rest.ends_with('"')) rest = rest.substr(1, rest.size() - 2);
  std::vector<std::string> cells{std::string(line.substr(0, end))};
  for (const std::string_view word : split_at(rest, ' ')) {
    if (!word.empty() && !parse_number(word)) return {cells[0], std::string(rest)};
    if (!word.empty()) cells.emplace_back(word);
  }
  if (cells.size() == 1) cells.emplace_back();
  return cells;
}

bool has_columns(CsvReader& csv) {
  constexpr size_t kSampleLines = 200, kEnoughToRepeat = 6;
  size_t lines = 0, spaced = 0, named = 0, numbers = 0, numbered = 0;
  std::set<std::string> firsts, seconds;
  for (csv.restart(false); lines < kSampleLines && csv.next();) {
    if (csv.text(0).starts_with('#')) continue;
    const std::vector<std::string> cells = cells_of_line(csv.text(0));
    ++lines;
    if (cells[1].empty()) continue;
    ++spaced;
    named += size_t{is_image_name(cells[0])};
    numbered += size_t{parse_number(cells[1]).has_value()};
    numbers += size_t{parse_number(cells[0]) && parse_number(cells[1])};
    firsts.insert(cells[0]);
    seconds.insert(cells[1]);
  }
  if (2 * named > spaced || 2 * numbers > lines) return true;
  // Ids differ from line to line, where labels repeat.
  const bool ends_in_labels = numbered == spaced || (lines >= kEnoughToRepeat && seconds.size() < spaced);
  return 2 * spaced > lines && 10 * firsts.size() > 9 * spaced && ends_in_labels;
}

}  // namespace

CsvReader split_spaced_lines(CsvReader csv) {
  if (csv.header().size() > 1 || !has_columns(csv)) return csv;
  std::string table = "sep=,";
  size_t line = 1;
  for (csv.restart(false); csv.next();) {
    if (csv.text(0).starts_with('#') && !is_image_name(cells_of_line(csv.text(0))[0])) continue;
    for (; line < csv.line(); ++line) table += '\n';  // Messages name the file's own lines.
    table += csv_row(cells_of_line(csv.text(0)));
    ++line;
  }
  return {csv.name(), std::move(table)};
}

}  // namespace hfm

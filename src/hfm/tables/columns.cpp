#include "hfm/tables/columns.h"

#include <cmath>
#include <regex>

#include "hfm/base/error.h"
#include "hfm/base/text.h"

namespace hfm {

bool is_unnamed(const std::string& heading) { return heading.empty() || heading.starts_with("Unnamed: "); }

bool is_name_heading(const std::string& heading) {
  static const std::regex names("(image|img|photo|picture)?[ _.]?(file)?[ _.]?(id|f?name|path)?s?", std::regex::icase);
  return heading.size() > 1 && heading.size() < 32 && std::regex_match(heading, names);
}

std::optional<size_t> find_label_heading(const CsvReader& csv) {
  for (const char* name : {"label", "labels", "class", "target", "category", "class_name", "label_name"}) {
    if (const auto found = csv.find_column(name)) return found;
  }
  return std::nullopt;
}

size_t named_column(const CsvReader& csv, bool headed, const std::string& name) {
  if (const auto found = headed ? csv.find_column(name) : std::nullopt) return *found;
  const double number = parse_number(name).value_or(0);
  if (number >= 1 && number <= double(csv.header().size()) && number == std::floor(number)) return size_t(number) - 1;
  if (headed) return csv.column(name);
  refuse("{}: has no header, so name columns by their numbers, 1 to {}, not '{}'", csv.name(), csv.header().size(),
         name);
}

std::string column_text(const CsvReader& csv, bool headed, size_t column) {
  const std::string& heading = csv.header()[column];
  return headed && !heading.empty() ? fmt::format("column '{:.60}'", heading) : fmt::format("column {}", column + 1);
}

bool counts_rows(const std::vector<std::string>& cells) {
  size_t number = !cells.empty() && cells[0] == "1" ? 1 : 0;
  for (const std::string& cell : cells) {
    if (cell != std::to_string(number++)) return false;
  }
  return true;
}

bool is_fraction(const std::string& cell) {
  const std::optional<double> number = cell_number(cell);
  return number && std::isfinite(*number) && *number != std::floor(*number);
}

}  // namespace hfm

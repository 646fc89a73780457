#include "hfm/tables/id_columns.h"

#include <cmath>
#include <regex>
#include <unordered_set>

#include "hfm/base/text.h"
#include "hfm/tables/columns.h"

namespace hfm {
namespace {

bool is_id_heading(const std::string& heading) {
  static const std::regex words(
      R"(index|idx|row|no\.?|nr|(.*[_ .])id|id[_ .].*|(row|image|object|sample|case)[_ .]?(id|no|nr|num|number|index|name)?)",
      std::regex::icase);
  static const std::regex camel_case(".*[a-z]I[dD]");
  return is_name_heading(heading) ||
         (heading.size() < 64 && (std::regex_match(heading, words) || std::regex_match(heading, camel_case)));
}

struct IdCandidate {
  size_t column = 0;
  bool is_headed_so = false;
  bool is_unique = true, never_falls = true, has_decimals = false;
  double least = HUGE_VAL, most = -HUGE_VAL;
  std::unordered_set<std::string> seen;

  /// False once the column cannot be one.
  bool take(const std::string& cell) {
    is_unique = is_unique && seen.insert(cell).second;
    const std::optional<double> number = cell_number(cell);
    if (!number) return is_headed_so;
    never_falls = never_falls && *number >= most;
    least = std::min(least, *number);
    most = std::max(most, *number);
    has_decimals = has_decimals || cell.find('.') != std::string::npos;
    return *number >= 0 && *number == std::floor(*number) && (is_unique || (is_headed_so && never_falls));
  }
};

}  // namespace

std::vector<IdColumn> find_id_columns(CsvReader& csv, bool headed, const std::vector<size_t>& columns) {
  constexpr size_t kShortestRun = 10;
  std::vector<IdCandidate> candidates;
  for (const size_t column : columns) candidates.push_back({column, headed && is_id_heading(csv.header()[column])});
  size_t rows = 0;
  for (csv.restart(headed); !candidates.empty() && csv.next(); ++rows) {
    std::erase_if(candidates, [&](IdCandidate& candidate) { return !candidate.take(csv.text(candidate.column)); });
  }
  std::vector<IdColumn> found;
  for (const IdCandidate& candidate : candidates) {
    const bool is_run = rows >= kShortestRun && candidate.most - candidate.least + 1 == double(rows) &&
                        (!candidate.has_decimals || candidate.least <= 1);
    if (candidate.is_headed_so || is_run) found.push_back({candidate.column, candidate.is_unique});
  }
  return found;
}

}  // namespace hfm

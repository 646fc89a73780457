#include "hfm/tables/id_columns.h"

#include <cmath>
#include <regex>
#include <unordered_set>

#include "hfm/base/text.h"
#include "hfm/tables/columns.h"

namespace hfm {
namespace {

/// Such as "patient_id" and "PatientId", which no measurement is called.
bool ends_in_id(const std::string& heading) {
  static const std::regex ending(".*([_ .][iI]|[a-z]I)[dD]");
  return heading.size() < 64 && std::regex_match(heading, ending);
}

bool is_id_heading(const std::string& heading) {
  static const std::regex words(
      R"(index|idx|row|no\.?|nr|id[_ .].*|(row|image|object|sample|case)[_ .]?(id|no|nr|num|number|index|name)?)",
      std::regex::icase);
  return is_name_heading(heading) || ends_in_id(heading) || (heading.size() < 64 && std::regex_match(heading, words));
}

struct IdCandidate {
  size_t column = 0;
  bool is_headed_so = false, may_fall = false;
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
    return *number >= 0 && *number == std::floor(*number) && (is_unique || may_fall || (is_headed_so && never_falls));
  }
};

}  // namespace

std::vector<IdColumn> find_id_columns(CsvReader& csv, bool headed, const std::vector<size_t>& columns) {
  constexpr size_t kShortestRun = 10;
  std::vector<IdCandidate> candidates;
  for (const size_t column : columns) {
    const std::string heading = headed ? csv.header()[column] : "";
    candidates.push_back({column, is_id_heading(heading), ends_in_id(heading)});
  }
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

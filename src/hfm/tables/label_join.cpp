#include "hfm/tables/label_join.h"

#include <algorithm>
#include <set>
#include <tuple>

#include "hfm/base/error.h"
#include "hfm/base/text.h"
#include "hfm/tables/columns.h"

namespace hfm {
namespace {

constexpr std::string_view kInOrder = "`path_column` none takes the rows in order";

/// Weighs the columns of one table as names of the items.
class NameColumnSearch {
 public:
  NameColumnSearch(LabelTable& table, const ItemsToLabel& items, const NameMatcher& matcher)
      : table_(table), items_(items), matcher_(matcher) {}

  NameColumn joined_by(size_t column) const {
    NameColumn found{column, table_.cells(column)};
    // Ids may repeat where both files have them in one order.
    std::vector<size_t>& places = found.join.item_of_name;
    while (found.names.size() == items_.count && places.size() < items_.count &&
           found.names[places.size()] == items_.id(places.size())) {
      places.push_back(places.size());
    }
    found.join.items_named = places.size();
    if (places.size() < items_.count) found.join = matcher_.join(found.names);
    return found;
  }

  std::optional<NameColumn> best() const {
    std::optional<NameColumn> best;
    std::string tie, doubt;
    for (size_t column = 0; column < table_.width(); ++column) {
      if (!is_candidate(column)) continue;
      NameColumn found = joined_by(column);
      if (!names_items(found)) {
        if (doubt.empty()) doubt = doubt_about_order(found);
      } else if (!best || rank(found) > rank(*best)) {
        best = std::move(found);
        tie.clear();
      } else if (rank(found) == rank(*best) && found.join.item_of_name != best->join.item_of_name) {
        tie = table_.describe(column);
      }
    }
    if (!best && !doubt.empty()) refuse("{}; {}", doubt, kInOrder);
    if (!best) return best;
    if (!tie.empty())
      refuse("both {} and {} name the items; choose with `path_column`", table_.describe(best->column), tie);
    if (items_.id_of && counts_rows(best->names)) refuse_if_another_column_fits(*best);
    refuse_if_order_fits_too(*best);
    return best;
  }

 private:
  bool is_meant_for_names(size_t column) const {
    return table_.holds_files(column) || is_name_heading(table_.heading(column));
  }

  bool is_candidate(size_t column) const {
    if (column == table_.stated_labels() || table_.sample(column).empty()) return false;
    if (!items_.id_of) return is_name_heading(table_.heading(column));
    if (table_.width() == 1) return table_.holds_files(column);
    if (is_meant_for_names(column)) return true;
    const bool is_index = table_.headed() && is_unnamed(table_.heading(column)) && counts_rows(table_.sample(column));
    return !is_index && table_.variety(column) > 0.9 && std::ranges::none_of(table_.sample(column), is_fraction);
  }

  bool names_items(const NameColumn& found) const {
    const size_t named = found.join.items_named;
    if (!items_.id_of) return named == items_.count || (named > 0 && found.names.size() != items_.count);
    if (is_meant_for_names(found.column)) return named > 0 || !found.join.conflict.empty();
    // Ages and weights are numbers too, and some of them will equal a file's name.
    return 2 * named > std::min(items_.count, found.names.size());
  }

  std::tuple<bool, bool, bool, size_t, bool> rank(const NameColumn& found) const {
    return std::tuple(table_.holds_files(found.column), is_meant_for_names(found.column), found.join.conflict.empty(),
                      found.join.items_named, !counts_rows(found.names));
  }

  /// Names that match nothing, such as 7 for img_7.png, are harmless only if both sides are sorted by them.
  std::string doubt_about_order(const NameColumn& found) const {
    constexpr size_t kEnoughToDiffer = 10;
    const std::vector<std::string>& names = found.names;
    const bool all_differ = std::set<std::string_view>(names.begin(), names.end()).size() == names.size();
    const bool could_be_names = is_meant_for_names(found.column) || (all_differ && names.size() >= kEnoughToDiffer);
    if (!items_.id_of || !could_be_names) return "";
    bool in_step = names.size() == items_.count && !table_.holds_files(found.column) &&
                   std::ranges::is_sorted(names, natural_less);
    const auto file_name = [&](size_t item) { return Path(items_.id(item)).filename().string(); };
    for (size_t item = 1; in_step && !counts_rows(table_.sample(found.column)) && item < items_.count; ++item) {
      in_step = !natural_less(file_name(item), file_name(item - 1));
    }
    if (in_step) return "";
    return fmt::format("{} has names such as '{:.100}', but {} has '{}'", table_.describe(found.column), names[0],
                       items_.source, items_.id(0));
  }

  /// A row counter fits any images that are numbered, so it proves little against another column of names.
  void refuse_if_another_column_fits(const NameColumn& counter) const {
    for (size_t column = 0; column < table_.width(); ++column) {
      if (column == counter.column || !is_candidate(column)) continue;
      const NameJoin other = joined_by(column).join;
      if (other.item_of_name == counter.join.item_of_name) continue;
      if (!table_.holds_files(column) && other.items_named < counter.join.items_named) continue;
      refuse("{} may only count the rows, and {} has names such as '{:.100}'; choose with `path_column`",
             table_.describe(counter.column), table_.describe(column), table_.sample(column)[0]);
    }
  }

  void refuse_if_order_fits_too(const NameColumn& found) const {
    if (found.names.size() != items_.count || !found.join.conflict.empty()) return;
    const std::vector<size_t>& places = found.join.item_of_name;
    const std::string column = table_.describe(found.column);
    const std::string options = fmt::format("`path_column` {} joins by it, and {}", found.column + 1, kInOrder);
    if (!items_.id_of && !std::ranges::is_sorted(places)) {
      refuse("{} could number the rows of {} in another order; {}", column, items_.source, options);
    }
    if (found.join.items_named == items_.count) return;
    std::vector<bool> named(items_.count);
    for (const size_t item : places) {
      if (item != kNoItem) named[item] = true;
    }
    const auto missed = size_t(std::find(named.begin(), named.end(), false) - named.begin());
    refuse("has a row for each item of {}, but {} does not name '{}'; {}", items_.source, column, items_.id(missed),
           options);
  }

  LabelTable& table_;
  const ItemsToLabel& items_;
  const NameMatcher& matcher_;
};

}  // namespace

std::optional<NameColumn> find_name_column(LabelTable& table, const std::string& path_column, const ItemsToLabel& items,
                                           const NameMatcher& matcher) {
  if (path_column == "none") return std::nullopt;
  const NameColumnSearch search(table, items, matcher);
  std::optional<NameColumn> found =
      path_column.empty() ? search.best() : search.joined_by(named_column(table.csv(), table.headed(), path_column));
  if (found && !found->join.conflict.empty()) {
    refuse("in {}, {}; write the names with their folders", table.describe(found->column), found->join.conflict);
  }
  if (found && found->join.items_named == 0) {
    refuse("{} names nothing in {}, which has '{}'", table.describe(found->column), items.source, items.id(0));
  }
  return found;
}

}  // namespace hfm

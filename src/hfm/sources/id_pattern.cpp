#include "hfm/sources/id_pattern.h"

#include <utility>

#include "hfm/base/error.h"

namespace hfm {

IdPattern::IdPattern(std::string field, std::string pattern) : field_(std::move(field)), pattern_(std::move(pattern)) {
  try {
    if (*this) regex_.assign(pattern_, std::regex::optimize);
  } catch (const std::regex_error& error) {
    refuse("`{}_pattern` '{}' is not a regular expression: {}", field_, pattern_, error.what());
  }
}

void IdPattern::apply(const std::string& id, std::string& value) const {
  std::smatch match;
  if (*this) value = std::regex_search(id, match, regex_) ? match.str(regex_.mark_count() > 0 ? 1 : 0) : "";
}

void IdPattern::report(const Context& context, size_t missed, size_t ids, const std::string& source,
                       const std::string& first_id) const {
  if (missed == ids) refuse("`{}_pattern` '{}' matches no path in {}, such as {}", field_, pattern_, source, first_id);
  context.describe_input(
      field_ + "s", fmt::format("The {0}s are from `{0}_pattern`{1}.", field_,
                                missed > 0 ? fmt::format(", which does not match {} of {} paths", missed, ids) : ""));
}

}  // namespace hfm

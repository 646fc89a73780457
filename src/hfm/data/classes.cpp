#include <algorithm>
#include <regex>
#include <set>
#include <unordered_map>

#include "hfm/base/error.h"
#include "hfm/base/text.h"
#include "hfm/data/source.h"

namespace hfm {

Classes classes_of(const Source& source) {
  return classes_of(source.size(), [&source](size_t index) { return source.label(index); });
}

Classes classes_of(size_t count, const std::function<std::string(size_t)>& label_of) {
  std::unordered_map<std::string, int> first_met{{"", -1}};
  Classes classes;
  classes.of_item.reserve(count);
  for (size_t index = 0; index < count; ++index) {
    const auto [label, is_new] = first_met.try_emplace(label_of(index), int(classes.names.size()));
    if (is_new) classes.names.push_back(label->first);
    classes.of_item.push_back(label->second);
  }
  std::ranges::sort(classes.names, natural_less);
  std::vector<int> sorted_place(classes.names.size());
  for (size_t place = 0; place < classes.names.size(); ++place) {
    sorted_place[size_t(first_met[classes.names[place]])] = int(place);
  }
  for (int& item : classes.of_item) item = item < 0 ? item : sorted_place[size_t(item)];
  return classes;
}

void refuse_parts_as_classes(const Source& source) {
  if (!source.labels_are_folders()) return;
  const std::regex part(
      "(?:.*[-_ ])?(?:(train)(?:ing)?|(test)(?:ing)?|val|valid|validation|dev|eval)"
      "(?:[-_ ]?(?:set|data|dataset|split|images?|imgs?))?(?:[-_ ]?(?:19|20)[0-9][0-9])?",
      std::regex::icase);
  const std::vector<std::string> labels = classes_of(source).names;
  std::vector<std::string> parts;
  std::set<std::pair<bool, bool>> kinds;  // "valid" and "not_valid" are of one kind, and so are classes.
  for (const std::string& label : labels) {
    std::smatch found;
    if (!std::regex_match(label, found, part)) continue;
    kinds.emplace(found[1].matched, found[2].matched);
    parts.push_back(label);
  }
  // A folder of samples or masks may lie beside the parts, and a train may be one class of many.
  if (kinds.size() < 2 || 2 * parts.size() < labels.size()) return;
  refuse(
      "{}: its folders {} are parts of a data set, not classes; name one of them, or take the labels "
      "from the paths with `label_pattern`",
      source.name(), joined(parts, ", "));
}

}  // namespace hfm

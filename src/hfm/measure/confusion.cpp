#include "hfm/measure/confusion.h"

#include <algorithm>

#include "hfm/base/text.h"

namespace hfm {

size_t Confusion::count(const std::string& truth, const std::string& answer) const {
  const auto found = counts.find({truth, answer});
  return found == counts.end() ? 0 : found->second;
}

size_t Confusion::total() const {
  size_t sum = 0;
  for (const auto& entry : counts) sum += entry.second;
  return sum;
}

std::optional<double> Confusion::accuracy() const {
  if (counts.empty()) return std::nullopt;
  size_t correct = 0;
  for (const Class& each : classes()) correct += each.correct;
  return double(correct) / double(total());
}

std::vector<Confusion::Class> Confusion::classes() const {
  std::vector<Class> found;
  for (const auto& [labels, images] : counts) {
    if (found.empty() || found.back().label != labels.first) found.push_back({labels.first});
    found.back().images += images;
    if (labels.first == labels.second) found.back().correct = images;
  }
  std::ranges::sort(found, natural_less, &Class::label);
  return found;
}

}  // namespace hfm

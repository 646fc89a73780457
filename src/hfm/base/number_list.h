#pragma once

#include <sstream>
#include <string>
#include <vector>

#include "hfm/base/text.h"

namespace hfm {

/// The numbers in a setting such as "1,2,4". Empty if any item is not a number.
inline std::vector<double> parse_number_list(const std::string& text) {
  std::vector<double> numbers;
  std::istringstream items(text);
  for (std::string item; std::getline(items, item, ',');) {
    const std::optional<double> number = parse_number(trimmed(item));
    if (!number) return {};
    numbers.push_back(*number);
  }
  return numbers;
}

}  // namespace hfm

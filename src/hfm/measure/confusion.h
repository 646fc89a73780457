#pragma once

#include <cstddef>
#include <map>
#include <optional>
#include <string>
#include <utility>
#include <vector>

namespace hfm {

/// How often each true label got each answer.
struct Confusion {
  struct Class {
    std::string label;
    size_t images = 0, correct = 0;
  };

  std::map<std::pair<std::string, std::string>, size_t> counts;  ///< By truth, then answer. No entry is 0.

  void add(const std::string& truth, const std::string& answer) { ++counts[{truth, answer}]; }
  size_t count(const std::string& truth, const std::string& answer) const;
  size_t total() const;
  /// Nothing if nothing was counted.
  std::optional<double> accuracy() const;
  /// The true labels, in natural order.
  std::vector<Class> classes() const;
};

}  // namespace hfm

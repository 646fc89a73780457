#pragma once

#include <algorithm>
#include <span>
#include <vector>

namespace hfm {

struct Prediction {
  int label = 0;
  float score = 0;  ///< Higher is surer.

  template <class Archive>
  void serialize(Archive& archive, unsigned /*version*/) {
    archive& label& score;
  }
};

/// A score of every class for each of some rows. Higher is surer.
struct Scores {
  size_t classes = 1;
  std::vector<float> values;  ///< rows × classes.

  Scores() = default;
  Scores(size_t rows, size_t class_count) : classes(class_count), values(rows * class_count) {}

  size_t rows() const { return values.size() / classes; }
  std::span<float> row(size_t index) { return {values.data() + index * classes, classes}; }
  std::span<const float> row(size_t index) const { return {values.data() + index * classes, classes}; }
  /// The first class of the highest score.
  Prediction best(size_t index) const {
    const std::span<const float> all = row(index);
    const auto found = std::ranges::max_element(all);
    return {int(found - all.begin()), *found};
  }

  template <class Archive>
  void serialize(Archive& archive, unsigned /*version*/) {
    archive& classes& values;
  }
};

}  // namespace hfm

#pragma once

#include <algorithm>

#include "hfm/base/random.h"
#include "hfm/heads/arrays.h"
#include "hfm/heads/head.h"
#include "support/testing.h"

namespace hfm {

inline constexpr Encoding kEncodings[] = {Encoding::pixel, Encoding::activity, Encoding::real};

/// Noisy copies of `modes` fixed patterns, which belong to the classes in turn.
inline Examples blobs(Encoding encoding, size_t count, int cells, int classes, int modes, uint64_t seed) {
  Features features({1, 1, cells}, encoding, count);
  std::vector<int> labels;
  Random noise(seed, "noise");
  for (size_t row = 0; row < count; ++row) {
    Random pattern(0, "pattern", row % size_t(modes));
    labels.push_back(int(row) % modes % classes);
    for (int cell = 0; cell < cells; ++cell) {
      const double value = std::clamp(pattern.uniform(0.2, 0.8) + 0.04 * noise.normal(), 0.0, 1.0);
      if (encoding == Encoding::real) {
        features.real_row(row)[cell] = float(value + 10);
      } else {
        features.row(row)[cell] = uint8_t(value / scale_of(encoding));
      }
    }
  }
  return Examples::in_memory(std::move(features), std::move(labels), classes);
}

inline Features rows_in(const Examples& examples) { return examples.read(examples.all()); }

inline double accuracy_of(const Head& head, const Examples& examples) {
  const std::vector<Prediction> answers = head.predict(rows_in(examples));
  double right = 0;
  for (size_t row = 0; row < answers.size(); ++row) right += answers[row].label == examples.labels[row] ? 1 : 0;
  return right / double(answers.size());
}

}  // namespace hfm

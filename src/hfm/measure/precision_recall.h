#pragma once

#include <cstddef>
#include <string>
#include <vector>

namespace hfm {

/// An answer that is accepted when its score reaches the threshold.
struct ScoredAnswer {
  double score = 0;
  bool correct = false;
  /// A wrong answer that found an object and gave it another label. Lenient recall does not count that one as missed.
  bool mislabelled = false;
};

struct PrecisionRecall {
  struct Point {
    double threshold = 0, precision = 0, recall = 0, lenient_recall = 0;

    template <class Archive>
    void serialize(Archive& archive, unsigned /*version*/) {
      archive& threshold& precision& recall& lenient_recall;
    }
  };
  /// One point for each different score, from the highest down. Equal scores are accepted together.
  std::vector<Point> curve;
  double average_precision = 0;          ///< Recall is correct answers ÷ objects.
  double lenient_average_precision = 0;  ///< Recall is correct answers ÷ (objects − accepted mislabelled ones).

  /// The threshold of the best F1 score, halfway to the next lower score; 0 for an empty curve.
  double best_threshold() const;
  /// The curve as a table: `threshold,precision,recall`, and perhaps `lenient_recall`.
  std::string csv(bool with_lenient) const;

  template <class Archive>
  void serialize(Archive& archive, unsigned /*version*/) {
    archive& curve& average_precision& lenient_average_precision;
  }
};

/// `objects` is how many correct answers there could be.
PrecisionRecall precision_recall(std::vector<ScoredAnswer> answers, size_t objects);

}  // namespace hfm

#pragma once

#include <span>
#include <string>
#include <vector>

#include "hfm/measure/precision_recall.h"
#include "hfm/synth/box.h"

namespace hfm {

/// When a detection has found a true object.
struct MatchRule {
  enum class Kind { iou, centre };
  Kind kind = Kind::iou;
  double limit = 0.5;  ///< The least intersection over union, or the most pixels between the centres on each axis.

  /// Reads "iou:0.5" or "center:4".
  static MatchRule parse(std::string_view text);
  std::string text() const;
};

struct DetectionScores {
  struct Class {
    std::string label;
    size_t objects = 0;
    double average_precision = 0;
  };
  size_t objects = 0;
  PrecisionRecall pooled;      ///< Over all classes and images.
  std::vector<Class> classes;  ///< Those that have true objects.
};

/// Matches detections with true objects image by image, and pools them.
class Scorer {
 public:
  /// Detections and true objects number their labels in different lists, and match by name.
  Scorer(MatchRule rule, const std::vector<std::string>& found_labels, std::vector<std::string> true_labels);

  /// `found` is in order of falling score. Each takes the best object of its label that is still free.
  void add(std::span<const Detection> found, std::span<const Detection> objects);
  DetectionScores scores() const;

 private:
  MatchRule rule_;
  std::vector<std::string> labels_;
  std::vector<int> true_label_of_;                  ///< −1 for a label that no true object has.
  std::vector<size_t> objects_;                     ///< For each true label.
  std::vector<std::vector<ScoredAnswer>> answers_;  ///< For each true label, and last for all others.
};

}  // namespace hfm

#pragma once

#include <optional>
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

/// Average precision as pycocotools gives it: at 101 levels of recall, from each image's 100 surest of a class.
struct CocoPrecision {
  double at_50 = 0;       ///< At an intersection over union of 0.5.
  double over_50_95 = 0;  ///< The mean over 0.5, 0.55 and so on to 0.95.

  template <class Archive>
  void serialize(Archive& archive, unsigned /*version*/) {
    archive& at_50& over_50_95;
  }
};

/// How the detections that reach their thresholds fare.
struct AcceptedScores {
  size_t hits = 0, false_alarms = 0, misses = 0;
  CocoPrecision coco;  ///< What pycocotools gives for a file of these detections.

  double precision() const { return hits > 0 ? double(hits) / double(hits + false_alarms) : 0; }
  double recall() const { return hits > 0 ? double(hits) / double(hits + misses) : 0; }
  double f1() const { return hits > 0 ? 2 * double(hits) / double(2 * hits + false_alarms + misses) : 0; }

  template <class Archive>
  void serialize(Archive& archive, unsigned /*version*/) {
    archive& hits& false_alarms& misses& coco;
  }
};

/// A false alarm, or a missed object with the score of the detection that found it below the threshold, if any.
struct Mistake {
  size_t image = 0;
  Box box;
  std::string label;
  std::optional<float> score;

  template <class Archive>
  void serialize(Archive& archive, unsigned /*version*/) {
    bool scored = score.has_value();
    float value = score.value_or(0);
    archive& image& box.x& box.y& box.width& box.height& label& scored& value;
    if (scored) score = value;
  }
};

struct DetectionScores {
  struct Class {
    std::string label;
    size_t objects = 0;
    PrecisionRecall ranking;  ///< Of all its detections, matched by the rule.
    CocoPrecision coco;
    AcceptedScores accepted;

    template <class Archive>
    void serialize(Archive& archive, unsigned /*version*/) {
      archive& label& objects& ranking& coco& accepted;
    }
  };
  static constexpr size_t kMostMistakes = 24;

  size_t images = 0, objects = 0;
  PrecisionRecall pooled;                     ///< Over all classes and images.
  std::vector<Class> classes;                 ///< Those that have true objects.
  double mean_average_precision = 0;          ///< The mean over `classes` of the ranking's average precision.
  CocoPrecision coco;                         ///< The mean over `classes`.
  AcceptedScores accepted;                    ///< Counts are sums, and `coco` is the mean over `classes`.
  std::vector<Mistake> false_alarms, misses;  ///< The worst first: the surest alarms, and the faintest objects.

  template <class Archive>
  void serialize(Archive& archive, unsigned /*version*/) {
    archive& images& objects& pooled& classes& mean_average_precision& coco& accepted& false_alarms& misses;
  }
};

/// Matches detections with true objects image by image, and pools them.
class Scorer {
 public:
  /// Detections and true objects number their labels in different lists, and match by name. If one side has only the
  /// plain label, places alone count. `thresholds` has one for each found label; with none, all are accepted.
  Scorer(MatchRule rule, std::vector<std::string> found_labels, std::vector<std::string> true_labels,
         std::vector<double> thresholds = {});

  /// `found` is in order of falling score. Each takes the best object of its label that is still free.
  void add(std::span<const Detection> found, std::span<const Detection> objects,
           std::span<const IgnoredBox> ignored = {}, size_t image = 0);
  /// The same for an image of `truth`. An unannotated one is left out.
  void add(std::span<const Detection> found, const Truth& truth, size_t image);
  DetectionScores scores() const;

 private:
  /// A detection's outcome at each of COCO's ten overlaps, one bit for each.
  struct CocoAnswer {
    float score = 0;
    uint32_t scene = 0;
    uint16_t correct = 0, ignored = 0;
  };
  struct Tally {
    size_t objects = 0, hits = 0, false_alarms = 0;
    std::vector<ScoredAnswer> answers;
    std::vector<CocoAnswer> coco, coco_accepted;
  };

  std::vector<int> match(MatchRule rule, std::span<const Detection> found, std::span<const Detection> objects,
                         std::span<const IgnoredBox> ignored) const;
  void add_ranked(std::span<const Detection> found, std::span<const int> matches, std::span<const Detection> objects);
  void add_coco(std::span<const Detection> found, std::span<const Detection> objects,
                std::span<const IgnoredBox> ignored, std::vector<CocoAnswer> Tally::*list);
  CocoPrecision coco_precision(std::vector<CocoAnswer> answers, size_t objects) const;
  size_t class_of(const Detection& detection) const { return class_of_[size_t(detection.label)]; }

  MatchRule rule_;
  std::vector<std::string> found_labels_, labels_;
  std::vector<double> thresholds_;
  bool places_only_ = false;
  std::vector<size_t> class_of_;        ///< For each found label, its place in `tallies_`.
  std::vector<Tally> tallies_;          ///< For each true label, and last for all others.
  std::vector<CocoIds::Id> scene_ids_;  ///< pycocotools ranks equal scores by these.
  std::vector<Mistake> false_alarms_, misses_;
};

}  // namespace hfm

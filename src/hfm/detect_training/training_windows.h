#pragma once

#include <array>

#include "hfm/detect/window_detector.h"
#include "hfm/detect_training/training_scenes.h"

namespace hfm {

/// The stages of a window detector, as bits.
enum DetectorStage : unsigned { kForProposer = 1, kForRefiner = 2, kForRescorer = 4 };

/// How closely training holds a detector to the true boxes.
struct BoxTolerance {
  /// A class's target rises from 0 to 1 between these overlaps with its object, so that the best box scores highest.
  double no_score = 0, full_score = 0;
  double reach = 0;              ///< The refiner learns from windows that overlap an object at least so much.
  double shift = 0, growth = 0;  ///< The largest standard deviations of the offsets of windows around an object.
};

/// What a window should answer.
struct WindowTarget {
  /// The classes whose objects it overlaps most, the best first, each with its intersection over union as the score.
  struct Overlap {
    int label = Examples::kClutter;
    float share = 0;
  };
  std::array<Overlap, 3> overlaps;
  BoxOffsets offsets{};  ///< To the object that it overlaps most.
  unsigned stages = 0;   ///< Those that learn from it.
  int fold = TrainingScene::kNeverHeldOut;

  template <class Archive>
  void serialize(Archive& archive, unsigned /*version*/) {
    for (Overlap& each : overlaps) archive& each.label& each.share;
    for (float& each : offsets) archive& each;
    archive& stages& fold;
  }
};

/// The windows that are taken from one view.
struct ViewWindows {
  Features rows;
  std::vector<WindowTarget> targets;

  template <class Archive>
  void serialize(Archive& archive, unsigned /*version*/) {
    archive& rows& targets;
  }
};

/// About `count` windows on and around a view's objects, and half as many anywhere.
ViewWindows initial_windows(const TrainingScene& view, const BoxDescriber& describer, std::span<const Anchor> anchors,
                            std::span<const size_t> class_sizes, const BoxTolerance& tolerance, double count,
                            Random& random);

/// Up to twice `count` of the windows that a first detector proposes in a view, before and after it has moved them.
ViewWindows mined_windows(const TrainingScene& view, const BoxDescriber& describer, const WindowDetector& first,
                          const BoxTolerance& tolerance, double count, Random& random);

/// What one stage is fitted to.
struct StageExamples {
  /// A window that covers an object well bears its label, and all others are clutter. It reads from the views' windows.
  Examples examples;
  std::vector<int> folds;
  std::vector<float> targets;  ///< For each example, the outputs of that stage.
};

StageExamples examples_for(DetectorStage stage, std::span<const ViewWindows> views, const FeatureSpace& space,
                           const BoxTolerance& tolerance);

}  // namespace hfm

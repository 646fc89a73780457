#pragma once

#include <array>

#include "hfm/detect/judge.h"
#include "hfm/detect/scanner.h"
#include "hfm/detect/training_scenes.h"

namespace hfm {

/// What a window of a training scene should answer.
struct WindowTarget {
  int label = Examples::kClutter;  ///< Of the object that is near, if one is.
  std::array<float, Judge::kPlaceOutputs> place{};
  bool held_out = false;

  /// 1 where the object is in the middle, falling to 0 where it is too far off.
  float fit() const { return place[Judge::kFit]; }

  template <class Archive>
  void serialize(Archive& archive, unsigned /*version*/) {
    archive& label& held_out;
    for (float& value : place) archive& value;
  }
};

/// Windows of training scenes with their targets, the same on every rank.
class Lessons {
 public:
  explicit Lessons(FeatureSpace space) : space_(space) {}

  /// From each scene it takes the windows on the objects, some off their centres, and some on no object: the scanner's
  /// false alarms once it responds, else random ones. Collective.
  void add(const Context& context, const Scanner& scanner, const TrainingScenes& scenes, Range numbers, bool held_out,
           uint64_t seed);

  const std::vector<WindowTarget>& targets() const { return targets_; }
  /// Windows that have an object in the middle bear its label, and all others are clutter. They read from this object.
  Examples examples() const;

 private:
  FeatureSpace space_;
  std::vector<Features> windows_;  ///< For each scene.
  std::vector<std::pair<size_t, size_t>> places_;
  std::vector<WindowTarget> targets_;
};

}  // namespace hfm

#pragma once

#include "hfm/detect_training/exemplars.h"
#include "hfm/detect_training/training_scenes.h"

namespace hfm {

/// Crowded scenes of single objects. Those of the held-out exemplars are the one fold.
class SyntheticScenes : public TrainingScenes {
 public:
  /// The exemplars must outlive it. The backgrounds are drawn evenly from the list.
  SyntheticScenes(const ExemplarSet& set, const ViewSettings& views, std::vector<Clutter> backgrounds, uint64_t seed);

  int folds() const override { return held_.empty() ? 0 : 1; }
  void views(const ViewRound& round, Range numbers, const Visitor& visit) const override;
  size_t test_count() const override;
  /// They have the patch's size, whatever that of the user's images.
  void tests(Range numbers, const Visitor& visit) const override;

 private:
  using Members = std::vector<std::vector<const Exemplar*>>;  ///< Of each class that has any.

  /// With `wrong_sizes`, a few objects are far too small or too large, and count as background.
  TrainingScene scene(bool held_out, size_t number, bool wrong_sizes, Random random) const;

  Shape shape_;
  ViewSettings views_;
  std::vector<Clutter> backgrounds_;
  uint64_t seed_;
  ViewMaker noise_;
  Members kept_, held_;
  double held_share_;
};

/// Mostly the user's backgrounds, but also synthetic and plain ones, which scenes may have whatever the user gave.
std::vector<Clutter> mixed_backgrounds(const Clutter& clutter, Shape patch, uint64_t seed);

}  // namespace hfm

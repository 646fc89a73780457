#pragma once

#include "hfm/data/source.h"
#include "hfm/detect_training/box_sizes.h"
#include "hfm/detect_training/training_scenes.h"
#include "hfm/synth/clutter.h"

namespace hfm {

/// The annotated scenes that training uses, in rising order, each with its fold.
struct SceneSelection {
  std::vector<size_t> images;
  std::vector<int> folds;
  std::vector<Unreadable> unreadable;
  size_t attempted = 0;
};

/// Reads each annotated scene once, or of very many a sample that favours rare classes. Groups and copies stay in one
/// fold. `truth` loses the boxes of all other scenes, and the rest are cut off at the edges. Collective.
SceneSelection select_scenes(const Context& context, const Source& source, Truth& truth, const InputSettings& input,
                             double holdout, uint64_t seed);

/// Scenes with boxes. A view is a part of one, perhaps mirrored and distorted. Scenes are read again for each round, so
/// memory does not grow with their number.
class RealScenes : public TrainingScenes {
 public:
  /// The source and the truth must outlive it. Photographs in `clutter` give views without objects.
  RealScenes(const Source& source, const Truth& truth, SceneSelection selection, const InputSettings& input,
             const WindowPlan& plan, const ViewSettings& views, Clutter clutter, uint64_t seed);

  int folds() const override { return std::ranges::max(selection_.folds) + 1; }
  size_t real_scenes() const override { return selection_.images.size(); }
  std::vector<size_t> class_sizes() const override { return class_sizes_; }
  void views(const ViewRound& round, Range numbers, const Visitor& visit) const override;
  size_t test_count() const override { return tested_.size(); }
  void tests(Range numbers, const Visitor& visit) const override;

 private:
  /// For each scene and the end, the number of its first view. Scenes with many or rare objects get more.
  std::vector<size_t> first_views(const ViewRound& round) const;
  /// Visits the selection's scenes at these places.
  void read(std::span<const size_t> places, const std::function<void(size_t index, TrainingScene)>& visit) const;
  TrainingScene part_of(const TrainingScene& scene, Random& random) const;
  void distort(TrainingScene& view, bool with_light, Random& random) const;

  const Source& source_;
  const Truth& truth_;
  SceneSelection selection_;
  InputSettings input_;
  WindowLayout layout_;
  ViewSettings views_;
  Clutter clutter_;
  uint64_t seed_;
  int part_width_ = 0, part_height_ = 0;
  std::vector<size_t> class_sizes_, tested_;
};

}  // namespace hfm

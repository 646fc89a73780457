#pragma once

#include "hfm/detect/material.h"

namespace hfm {

/// Crowded scenes of a detector's exemplars. Each depends on the seed and its number alone.
class TrainingScenes {
 public:
  /// About how many objects of the trained size a scene holds.
  static constexpr size_t kObjects = 11;

  /// It uses the exemplars that are `held_out`, or the others, which must outlive it. The backgrounds are drawn evenly
  /// from the list. With `decoys`, a few objects are far too small or too large.
  TrainingScenes(const Material& material, bool held_out, const ViewSettings& views, std::vector<Clutter> backgrounds,
                 bool decoys, uint64_t seed, std::string purpose);

  Scene scene(size_t number) const;

 private:
  Shape shape_;
  ViewSettings views_;
  std::vector<Clutter> backgrounds_;
  bool decoys_;
  uint64_t seed_;
  std::string purpose_;
  ViewMaker noise_;
  std::vector<std::vector<const Exemplar*>> classes_;
};

}  // namespace hfm

#pragma once

#include <optional>
#include <span>
#include <vector>

#include "hfm/heads/softmax.h"
#include "hfm/model/exemplars.h"

namespace hfm {

/// What a fit that never saw them made of some items.
struct HeldOutEvidence {
  const Scores& scores;
  std::span<const int> labels;
  std::vector<size_t> measured;             ///< The rows whose distances are known.
  std::vector<Exemplars::Nearest> nearest;  ///< For each of those, among the exemplars of other groups.
  bool scores_are_held_out = true;
};

/// Turns a head's scores into probabilities, and tells how strange an item is. Any thread may use it.
class Confidence {
 public:
  static constexpr double kUsualShareKept = 0.95;

  /// Refuses arrays that are missing or damaged. All are named `confidence/...`.
  Confidence(Bundle arrays, const FeatureSpace& space);
  /// Adds the calibration to the arrays of some exemplars.
  static void calibrate(const HeldOutEvidence& evidence, Bundle& arrays);

  const Bundle& arrays() const { return arrays_; }
  const Exemplars& exemplars() const { return exemplars_; }

  /// They rank the classes as the scores do.
  Scores probabilities(const Scores& scores) const;
  /// The worst of three signs: a low score, a long way to the nearest exemplar, and a wide angle to it. Each is 0 for
  /// the median of the held-out items, and 1 where a tenth of them are worse.
  std::vector<float> novelties(const Features& features, const Scores& scores) const;
  /// The novelty that this share of new items of the known classes can be expected not to exceed.
  float novelty_limit(double share_kept) const;

 private:
  Bundle arrays_;
  Exemplars exemplars_;
  std::span<const float> score_weights_, sign_scales_, held_out_novelties_;
};

using SharedConfidence = std::shared_ptr<const Confidence>;

}  // namespace hfm

#pragma once

// How training compares two choices, by their leave-group-out scores for the same items.

#include <cstdint>
#include <span>
#include <vector>

#include "hfm/data/groups.h"
#include "hfm/heads/scores.h"

namespace hfm {

/// Each row's log loss, under the softmax of the best temperature. That is smoother than accuracy, and unlike the
/// squared error it does not depend on how far the ridge shrinks the scores.
class Losses {
 public:
  Losses() = default;
  Losses(const Scores& scores, std::span<const int> labels);

  double mean() const;
  /// Whether the paired differences favour this by more than `errors` standard errors, and by more than a trifle.
  bool beats(const Losses& other, double errors = 1) const;

  template <class Archive>
  void serialize(Archive& archive, unsigned /*version*/) {
    archive& losses_;
  }

 private:
  std::vector<double> losses_;
};

/// Some of the items, on which choices are tried. Their classes are numbered anew.
struct TrialSet {
  std::vector<size_t> items;
  std::vector<int> labels;
  Groups groups;
  size_t classes = 0;
  std::vector<size_t> tested;  ///< Places in `items`.
  std::vector<int> tested_labels;

  /// About `most` items. Where classes are many it takes only some, so that each keeps enough examples.
  TrialSet(std::span<const int> all_labels, const Groups& all_groups, size_t most, uint64_t seed);

  /// With one or two groups in most classes, leaving one out says little, unless there are hundreds.
  bool is_telling() const;
};

}  // namespace hfm

#pragma once

#include <optional>
#include <span>
#include <string>
#include <vector>

#include "hfm/data/groups.h"
#include "hfm/heads/scores.h"

namespace hfm {

/// What fits that never saw an item, nor the rest of its group, answered for it. A cut-out has a row for each view.
struct HeldOut {
  std::vector<size_t> items;  ///< For each row, its place in the source.
  std::vector<int> labels;
  Scores scores;
};

/// The items whose class has another group to learn from, rising. If their scores would pass 256 MB, an even sample.
std::vector<size_t> testable_items(std::span<const int> labels, const Groups& groups, size_t classes);
/// An even sample of `items` whose scores stay within 256 MB.
std::vector<size_t> within_score_limit(std::vector<size_t> items, size_t classes);

struct AccuracyEstimate {
  double accuracy = 0;
  double balanced_accuracy = 0;  ///< The mean over the tested classes.
  /// Wilson's 95% interval of the accuracy. A group counts as one trial, and the items of classes that cannot be
  /// tested may be all wrong or all right.
  double low = 0, high = 1;
  size_t items = 0, groups = 0;  ///< That were tested.
  size_t untested_classes = 0;

  /// A few lines for a user. `noun` is "image" or "vector".
  std::string text(std::string_view noun, size_t classes) const;
};

/// `held_out.items` count among the items that `labels` and `groups` describe. Empty if none was held out.
std::optional<AccuracyEstimate> estimate_from(const HeldOut& held_out, std::span<const int> labels,
                                              const Groups& groups);

}  // namespace hfm

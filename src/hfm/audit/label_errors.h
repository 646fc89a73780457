#pragma once

#include <vector>

#include "hfm/audit/copies.h"

namespace hfm {

struct LabelVerdict {
  size_t item = 0;
  int suggested = 0;     ///< The likeliest class by the features alone.
  float suspicion = -1;  ///< The chance that the label is wrong; −1 if its class has no other group to judge it by.

  static constexpr float kCutOff = 0.5F;
  bool flagged() const { return suspicion > kCutOff; }
};

/// Judges each labelled row by the rows of other groups. Kernel ridge, a linear discriminant and the nearest neighbours
/// each give their held-out scores, which a softmax blends while it estimates the share of wrong labels.
/// `labels` has −1 for none. It runs on this rank alone, and gives a verdict for each labelled row, in order.
std::vector<LabelVerdict> judge_labels(const Context& context, const Rows& rows, const Classes& classes,
                                       const Groups& groups, const NeighbourGraph& graph, uint64_t seed);

}  // namespace hfm

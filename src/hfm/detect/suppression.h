#pragma once

// From many overlapping boxes to one for each object.

#include <cmath>
#include <span>
#include <unordered_map>
#include <vector>

#include "hfm/synth/box.h"

namespace hfm {

/// Detections that can be searched by place, so that a large scene costs no more for each.
class DetectionIndex {
 public:
  /// It starts empty, and suits boxes no larger than these.
  explicit DetectionIndex(std::span<const Detection> largest);
  void add(const Detection& detection);

  /// Whether any has a larger intersection over union with `box`.
  bool overlaps(const Box& box, double limit) const;

  /// Visits all that meet `box`, and some others.
  template <class Visit>
  void around(const Box& box, Visit visit) const {
    for (int near = 0; near < 9; ++near) {
      const auto bucket = buckets_.find(key(box, near % 3 - 1, near / 3 - 1));
      if (bucket == buckets_.end()) continue;
      for (const Detection& other : bucket->second) visit(other);
    }
  }

 private:
  int64_t key(const Box& box, int across, int down) const {
    return (int64_t(std::floor(box.y / side_)) + down) * (int64_t{1} << 32) + int64_t(std::floor(box.x / side_)) +
           across;
  }

  double side_ = 1;
  std::unordered_map<int64_t, std::vector<Detection>> buckets_;
};

/// Rounds a box as it is reported.
Box in_hundredths(const Box& box);

/// Orders detections by falling score.
void sort_detections(std::vector<Detection>& detections);

/// Takes detections in order, and drops each that overlaps an earlier one by more than `limit` (intersection over
/// union), whatever their labels. So that a part is not found beside its whole, lying mostly within the other counts.
std::vector<Detection> suppress_overlaps(std::span<const Detection> detections, double limit);

/// Moves each box to the mean of those of its class that overlap it enough, weighted by their scores (all above 0).
void vote_on_boxes(std::vector<Detection>& detections, double least_overlap);

/// Takes detections in order. One that overlaps an earlier one of its class by more than `limit` is dropped, and a
/// lesser overlap lowers its score. With `one_label`, so does an earlier one of another class on the same box.
/// The result is in order again.
std::vector<Detection> suppress_softly(std::span<const Detection> detections, double limit, bool one_label);

}  // namespace hfm

#include "hfm/detect/suppression.h"

#include <algorithm>

namespace hfm {

DetectionIndex::DetectionIndex(std::span<const Detection> largest) {
  // With buckets as large as the largest box, a box meets only those of the eight buckets around its own.
  for (const Detection& each : largest) side_ = std::max({side_, each.box.width, each.box.height});
}

void DetectionIndex::add(const Detection& detection) { buckets_[key(detection.box, 0, 0)].push_back(detection); }

bool DetectionIndex::overlaps(const Box& box, double limit) const {
  bool found = false;
  around(box, [&](const Detection& other) { found |= overlap(box, other.box) > limit; });
  return found;
}

Box in_hundredths(const Box& box) {
  const auto rounded = [](double value) { return std::round(value * 100) / 100 + 0.0; };
  return {rounded(box.x), rounded(box.y), rounded(box.width), rounded(box.height)};
}

void sort_detections(std::vector<Detection>& detections) {
  std::ranges::stable_sort(detections, std::greater(), &Detection::score);
}

std::vector<Detection> suppress_overlaps(std::span<const Detection> detections, double limit) {
  const double within = (1 + limit) / 2 + 1e-9;
  DetectionIndex index(detections);
  std::vector<Detection> kept;
  for (const Detection& next : detections) {
    bool covered = false;
    index.around(next.box, [&](const Detection& other) {
      covered |= overlap(next.box, other.box) > limit ||
                 shared_area(next.box, other.box) > within * std::min(next.box.area(), other.box.area());
    });
    if (covered) continue;
    index.add(next);
    kept.push_back(next);
  }
  return kept;
}

void vote_on_boxes(std::vector<Detection>& detections, double least_overlap) {
  DetectionIndex index(detections);
  for (const Detection& each : detections) index.add(each);
  for (Detection& each : detections) {
    Box sum;
    double total = 0;
    index.around(each.box, [&](const Detection& other) {
      if (other.label != each.label || overlap(each.box, other.box) < least_overlap) return;
      const double weight = double(other.score) * other.score;
      sum = {sum.x + weight * other.box.x, sum.y + weight * other.box.y, sum.width + weight * other.box.width,
             sum.height + weight * other.box.height};
      total += weight;
    });
    each.box = {sum.x / total, sum.y / total, sum.width / total, sum.height / total};
  }
}

std::vector<Detection> suppress_softly(std::span<const Detection> detections, double limit, bool one_label) {
  constexpr double kDecayWidth = 0.4, kSameBox = 0.7, kSecondLabel = 0.5;
  DetectionIndex index(detections);
  std::vector<Detection> kept;
  for (Detection next : detections) {
    double squares = 0;
    bool merged = false, relabels = false;
    index.around(next.box, [&](const Detection& other) {
      const double shared = overlap(next.box, other.box);
      const bool same_class = other.label == next.label;
      squares += same_class ? shared * shared : 0;
      merged |= same_class && shared > limit;
      relabels |= !same_class && one_label && shared > kSameBox;
    });
    if (merged) continue;
    next.score *= float(std::exp(-squares / kDecayWidth) * (relabels ? kSecondLabel : 1));
    index.add(next);
    kept.push_back(next);
  }
  sort_detections(kept);
  return kept;
}

}  // namespace hfm

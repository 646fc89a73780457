#include "hfm/detect/window_detector.h"

#include <algorithm>

#include "hfm/detect/attention.h"
#include "hfm/detect/level.h"
#include "hfm/detect/suppression.h"
#include "hfm/parallel/threads.h"

namespace hfm {
namespace {

constexpr float kLeastScore = 0.02F;

/// The factors by which the trained sizes must grow to cover the wanted ones.
std::vector<double> magnifications(Scales trained, Scales wanted) {
  const double least = wanted.least / trained.least, most = wanted.most / trained.most;
  return least >= most ? std::vector{std::clamp(1.0, most, least)} : Scales{least, most}.steps();
}

std::vector<Box> boxes_of(std::span<const Detection> detections) {
  std::vector<Box> boxes;
  for (const Detection& each : detections) boxes.push_back(each.box);
  return boxes;
}

std::vector<Box> without_repeats(std::span<const Detection> detections) {
  constexpr double kSameBox = 0.9;
  DetectionIndex index(detections);
  std::vector<Box> kept;
  for (const Detection& next : detections) {
    if (index.overlaps(next.box, kSameBox)) continue;
    index.add(next);
    kept.push_back(next.box);
  }
  return kept;
}

/// Four windows around each place where an object may be.
std::vector<Box> around_promising(std::vector<Detection> candidates) {
  constexpr float kPromising = 0.2F, kShift = 0.06F;
  std::erase_if(candidates, [](const Detection& each) { return each.score <= kPromising; });
  sort_detections(candidates);
  std::vector<Box> windows;
  for (const Detection& each : suppress_overlaps(candidates, 0.7)) {
    for (const float down : {-kShift, kShift}) {
      for (const float across : {-kShift, kShift}) windows.push_back(moved(each.box, {across, down, 0, 0}));
    }
  }
  return windows;
}

}  // namespace

BoxOffsets offsets_between(const Box& from, const Box& to) {
  return {float((to.centre_x() - from.centre_x()) / from.width), float((to.centre_y() - from.centre_y()) / from.height),
          float(std::log(to.width / from.width)), float(std::log(to.height / from.height))};
}

Box moved(const Box& box, const BoxOffsets& offsets) {
  const auto shift = [](double share) { return std::clamp(share, -0.5, 0.5); };
  const auto growth = [](double logarithm) { return std::exp(std::clamp(logarithm, -0.7, 0.7)); };
  return Box::around(box.centre_x() + box.width * shift(offsets[0]), box.centre_y() + box.height * shift(offsets[1]),
                     box.width * growth(offsets[2]), box.height * growth(offsets[3]));
}

WindowDetector::WindowDetector(const Network& network, const DetectorSettings& settings, const Bundle& arrays,
                               size_t classes, int tile)
    : settings_(settings),
      describer_(network, WindowLayout::load(arrays), tile),
      proposer_(describer_, arrays, classes, settings.overhang) {
  if (KernelHead::is_in(arrays, kRefiner)) refiner_.emplace(arrays, kRefiner, describer_.space(), BoxOffsets().size());
  if (KernelHead::is_in(arrays, kRescorer))
    rescorer_.emplace(arrays, kRescorer, describer_.space(), classes + kBoxOutputs);
}

Image WindowDetector::working_image(const Image& scene, double magnification) const {
  const WindowLayout& layout = describer_.layout();
  const double width = std::max(1.0, std::round(scene.shape.width * layout.zoom_x / magnification));
  const double height = std::max(1.0, std::round(scene.shape.height * layout.zoom_y / magnification));
  require_room_for_scene(scene.shape, magnification, width * height, describer_.bytes_per_pixel());
  return resized(scene, int(width), int(height));
}

std::vector<float> WindowDetector::outputs_of(const KernelHead& head, const Pyramid& pyramid,
                                              std::span<const Box> boxes) const {
  constexpr size_t kBoxesAtOnce = 192;
  std::vector<float> all(boxes.size() * head.outputs());
  const size_t parts = divide_up(boxes.size(), kBoxesAtOnce);
  parallel_for(parts, [&](size_t part) {
    const Range range = share_of(boxes.size(), part, parts);
    std::ranges::copy(head(describer_.describe(pyramid, boxes.subspan(range.begin, range.size()))),
                      all.data() + range.begin * head.outputs());
  });
  return all;
}

Box WindowDetector::corrected(const Box& box, const float* offsets, float factor, Shape image) const {
  const Box result = moved(box, {factor * offsets[0], factor * offsets[1], factor * offsets[2], factor * offsets[3]});
  return describer_.layout().clipped ? clipped_to(result, image) : result;
}

std::vector<Box> WindowDetector::proposals(const Pyramid& pyramid, Shape image) const {
  return boxes_of(proposer_.propose(pyramid, image));
}

std::vector<Box> WindowDetector::refined(const Pyramid& pyramid, Shape image, std::vector<Box> boxes) const {
  if (!refiner_) return boxes;
  const std::vector<float> outputs = outputs_of(*refiner_, pyramid, boxes);
  std::vector<Detection> corrections;
  for (size_t index = 0; index < boxes.size(); ++index) {
    corrections.push_back({corrected(boxes[index], &outputs[index * refiner_->outputs()], 1, image)});
  }
  return without_repeats(corrections);
}

std::vector<Detection> WindowDetector::rescored(const Pyramid& pyramid, Shape image, std::span<const Box> boxes) const {
  // Dividing by a low score would magnify noise.
  constexpr float kLeastWeight = 0.3F;
  const std::vector<float> outputs = outputs_of(*rescorer_, pyramid, boxes);
  const size_t classes = rescorer_->outputs() - kBoxOutputs;
  std::vector<Detection> found;
  for (size_t index = 0; index < boxes.size(); ++index) {
    const float* const scores = &outputs[index * rescorer_->outputs()];
    const Box box = corrected(boxes[index], scores + classes + 1, 1 / std::max(scores[classes], kLeastWeight), image);
    for (size_t label = 0; label < classes; ++label) {
      if (scores[label] >= kLeastScore) found.push_back({box, int(label), scores[label]});
    }
  }
  return found;
}

std::vector<Detection> WindowDetector::candidates(const Image& image, Scales sizes) const {
  const Pyramid pyramid = describer_.pyramid(image);
  std::vector<Detection> found = proposer_.propose(pyramid, image.shape, sizes);
  if (rescorer_) found = rescored(pyramid, image.shape, refined(pyramid, image.shape, boxes_of(found)));
  // Only exact boxes gain from the mean of several estimates.
  if (rescorer_ && !describer_.layout().clipped) {
    std::ranges::copy(rescored(pyramid, image.shape, around_promising(found)), std::back_inserter(found));
  }
  std::erase_if(found, [&](const Detection& each) { return each.score < kLeastScore || is_flat(image, each.box); });
  return found;
}

std::vector<Detection> WindowDetector::find(const Image& scene, const Scales& scales, const Image* attention) const {
  // How far an anchor's size may be from an object's.
  constexpr double kAnchorReach = 1.5;
  const WindowLayout& layout = describer_.layout();
  const bool narrowed = scales.most / scales.least < 0.99 * layout.trained.most / layout.trained.least;
  const Scales sizes = narrowed ? Scales{scales.least / kAnchorReach, scales.most * kAnchorReach} : Scales{0, INFINITY};
  std::vector<Detection> found;
  for (const double magnification : magnifications(layout.trained, scales)) {
    const Image image = working_image(scene, magnification);
    for (Detection each : candidates(image, {sizes.least / magnification, sizes.most / magnification})) {
      each.box = scaled(each.box, double(scene.shape.width) / image.shape.width,
                        double(scene.shape.height) / image.shape.height);
      found.push_back(each);
    }
  }
  // Boxes that people drew vary, so more candidates have a say in them.
  vote_on_boxes(found, layout.clipped ? 0.45 : 0.55);
  if (attention != nullptr) {
    for (Detection& each : found) each.score *= attention_at(*attention, scene.shape, each.box);
    std::erase_if(found, [](const Detection& each) { return each.score == 0; });
  }
  sort_detections(found);
  found = suppress_softly(found, settings_.overlap, !layout.shared_boxes);
  for (Detection& each : found) {
    if (scales.least == scales.most && !layout.clipped) {
      each.box =
          Box::around(each.box.centre_x(), each.box.centre_y(), scales.least * layout.usual_width / layout.zoom_x,
                      scales.least * layout.usual_height / layout.zoom_y);
    }
    each.box = in_hundredths(each.box);
  }
  return found;
}

Features WindowDetector::responses(const Image& scene, double scale) const {
  const Image image = working_image(scene, scale);
  return proposer_.responses(describer_.pyramid(image), image.shape);
}

}  // namespace hfm

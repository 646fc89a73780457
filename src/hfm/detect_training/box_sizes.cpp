#include "hfm/detect_training/box_sizes.h"

#include <algorithm>
#include <cmath>
#include <numeric>

#include "hfm/base/random.h"
#include "hfm/detect/suppression.h"

namespace hfm {
namespace {

constexpr double kPatchSide = 64;

double quantile(std::vector<double> values, double share) {
  const auto place = values.begin() + std::lround(share * double(values.size() - 1));
  std::ranges::nth_element(values, place);
  return *place;
}

std::vector<std::vector<Box>> boxes_by_class(const Truth& truth) {
  std::vector<std::vector<Box>> boxes(truth.labels.size());
  for (const Detection& each : all_boxes(truth)) boxes[size_t(each.label)].push_back(each.box);
  return boxes;
}

std::vector<double> sorted_sides(std::span<const Box> boxes) {
  std::vector<double> sides;
  for (const Box& box : boxes) sides.push_back(side_of(box));
  std::ranges::sort(sides);
  return sides;
}

/// The side up to which the boxes of a class are stray: a few that are far smaller than all the rest.
double stray_side(std::span<const double> sides) {
  constexpr double kGap = 2.5, kBelowMedian = 4;
  if (sides.empty()) return 0;
  for (size_t count = std::min(std::max<size_t>(2, sides.size() / 10), (sides.size() - 1) / 2); count > 0; --count) {
    const double largest = sides[count - 1];
    if (kGap * largest < sides[count] && kBelowMedian * largest < sides[sides.size() / 2]) return largest;
  }
  return 0;
}

/// The small boxes of every class should fill the finest level, but scenes are enlarged only for very small ones.
double zoom_for(const Truth& truth) {
  constexpr double kLeastSide = 28, kMostZoom = 4;
  double small = INFINITY;
  for (const std::vector<Box>& boxes : boxes_by_class(truth)) {
    if (!boxes.empty()) small = std::min(small, quantile(sorted_sides(boxes), 0.1));
  }
  const double zoom = std::min(WindowLayout::kLevelSide / small, std::clamp(kLeastSide / small, 1.0, kMostZoom));
  return std::abs(zoom - 1) < 0.15 ? 1 : zoom;
}

bool has_shared_boxes(const Truth& truth) {
  size_t shared = 0, all = 0;
  for (const std::vector<Detection>& objects : truth.of_image) {
    DetectionIndex index(objects);
    for (const Detection& each : objects) {
      index.around(each.box, [&](const Detection& other) {
        shared += other.label != each.label && overlap(each.box, other.box) > 0.6 ? 1 : 0;
      });
      index.add(each);
    }
    all += objects.size();
  }
  return shared * 100 > all;
}

/// Sizes like those of each class's boxes, equally many of each. Their spread stands in for boxes that were not seen.
std::vector<Detection> sample_of_sizes(const Truth& truth, double zoom, uint64_t seed) {
  const size_t each = std::clamp<size_t>(2400 / truth.labels.size(), 8, 400);
  Random random(seed, "anchors");
  std::vector<Detection> sizes;
  int label = 0;
  for (const std::vector<Box>& boxes : boxes_by_class(truth)) {
    for (size_t drawn = 0; drawn < each; ++drawn) {
      const Box& box = boxes[random.below(boxes.size())];
      const double factor = zoom * std::exp(0.1 * random.normal());
      sizes.push_back({{0, 0, box.width * factor * std::exp(0.05 * random.normal()), box.height * factor}, label});
    }
    ++label;
  }
  return sizes;
}

/// A greedy cover: each anchor is the size that overlaps most of those that no earlier one does.
std::vector<Anchor> anchors_for(std::span<const Detection> sizes, size_t classes) {
  constexpr double kCovered = 0.6, kLeastGain = 0.03, kLeastLength = 10;
  constexpr size_t kMostAnchors = 24, kTries = 200;
  std::vector<Anchor> anchors;
  for (std::vector<Detection> left(sizes.begin(), sizes.end()); !left.empty() && anchors.size() < kMostAnchors;) {
    Box best;
    double most = -1;
    for (size_t index = 0; index < left.size(); index += divide_up(left.size(), kTries)) {
      const Box box{0, 0, std::max(left[index].box.width, kLeastLength),
                    std::max(left[index].box.height, kLeastLength)};
      double gain = 0;
      for (const Detection& other : left) {
        if (const double shared = overlap(box, other.box); shared > kCovered) gain += 1 + shared;
      }
      if (gain > most) most = gain, best = box;
    }
    if (!anchors.empty() && most < kLeastGain * double(sizes.size()) / double(classes)) break;
    anchors.push_back({best.width, best.height});
    std::erase_if(left, [&](const Detection& other) { return overlap(best, other.box) > kCovered; });
  }
  for (const Detection& size : sizes) {
    const auto fit = [&](const Anchor& anchor) { return overlap(anchor.box(), size.box); };
    std::vector<int>& members = std::ranges::max_element(anchors, {}, fit)->classes;
    if (members.empty() || members.back() != size.label) members.push_back(size.label);
  }
  std::erase_if(anchors, [](const Anchor& anchor) { return anchor.classes.empty(); });
  return anchors;
}

/// Oblong objects get more bins along their length.
WindowLayout layout_for(const Calibration& calibration, double zoom_x, double zoom_y, int grid) {
  const double width = calibration.object_width * zoom_x, height = calibration.object_height * zoom_y;
  const double stretch = std::clamp(std::pow(width / height, 0.2), 0.6, 1 / 0.6);
  return {.zoom_x = zoom_x,
          .zoom_y = zoom_y,
          .usual_width = width,
          .usual_height = height,
          .rows = std::max(3, int(std::lround(grid / stretch))),
          .columns = std::max(3, int(std::lround(grid * stretch)))};
}

}  // namespace

InputSettings with_patch_size(InputSettings input, double width, double height) {
  const double zoom = input.width > 0    ? input.width / width
                      : input.height > 0 ? input.height / height
                                         : kPatchSide / std::sqrt(width * height);
  // Nearly the right size is left alone, so that scenes need no resampling.
  const double used = input.width + input.height == 0 && std::abs(zoom - 1) < 0.2 ? 1 : zoom;
  if (input.width == 0) input.width = int(std::clamp(std::round(width * used), 8.0, 1024.0));
  if (input.height == 0) input.height = int(std::clamp(std::round(height * used), 8.0, 1024.0));
  return input;
}

Calibration calibration_for(std::span<const Detection> boxes, InputSettings& input) {
  std::vector<double> sides, proportions;
  for (const Detection& each : boxes) {
    sides.push_back(std::sqrt(each.box.area()));
    proportions.push_back(std::sqrt(each.box.width / each.box.height));
  }
  const double side = quantile(sides, 0.5), usual = quantile(proportions, 0.5);
  input = with_patch_size(input, side * usual, side / usual);
  const Scales scales{std::max(0.05, quantile(sides, 0.02) / side), std::min(100.0, quantile(sides, 0.98) / side)};
  // Scenes are never stretched, so the trained size has the patch's proportions, unless that is only its rounding.
  const double shape = std::sqrt(double(input.width) / input.height);
  const double proportion = std::abs(shape / usual - 1) < 0.02 ? usual : shape;
  return {side * proportion, side / proportion, scales};
}

std::vector<Detection> all_boxes(const Truth& truth) {
  std::vector<Detection> boxes;
  for (const std::vector<Detection>& objects : truth.of_image)
    boxes.insert(boxes.end(), objects.begin(), objects.end());
  return boxes;
}

void require_within(const Source& source, size_t image, const Box& box, Shape shape) {
  if (shared_area(box, {0, 0, double(shape.width), double(shape.height)}) >= 0.25 * box.area()) return;
  refuse("{}: a box of {:g}×{:g} at {:g}, {:g} lies mostly outside the image's {}×{} pixels", source.id(image),
         box.width, box.height, box.x, box.y, shape.width, shape.height);
}

size_t ignore_stray_boxes(Truth& truth) {
  constexpr double kTiny = 3, kWellAboveTiny = 12;
  const std::vector<Detection> boxes = all_boxes(truth);
  const auto large =
      std::ranges::count_if(boxes, [](const Detection& each) { return side_of(each.box) > kWellAboveTiny; });
  const double tiny = size_t(large) * 10 >= boxes.size() * 9 ? kTiny : 0;
  std::vector<double> limits;
  for (const std::vector<Box>& some : boxes_by_class(truth))
    limits.push_back(std::max(tiny, stray_side(sorted_sides(some))));
  size_t count = 0;
  for (size_t image = 0; image < truth.of_image.size(); ++image) {
    count += std::erase_if(truth.of_image[image], [&](const Detection& each) {
      if (side_of(each.box) > limits[size_t(each.label)]) return false;
      truth.ignored[image].push_back({each.box, truth.labels[size_t(each.label)]});
      return true;
    });
  }
  return count;
}

WindowPlan plan_for_boxes(const Truth& truth, InputSettings& input, const DetectorSettings& settings, uint64_t seed) {
  const bool sized = input.width > 0 || input.height > 0;
  WindowPlan plan{.calibration = calibration_for(all_boxes(truth), input)};
  const double zoom = sized ? input.width / plan.calibration.object_width : zoom_for(truth);
  plan.anchors = anchors_for(sample_of_sizes(truth, zoom, seed), truth.labels.size());
  WindowLayout& layout = plan.layout = layout_for(plan.calibration, zoom, zoom, settings.grid);
  layout.trained = plan.calibration.scales;
  layout.clipped = true;
  layout.shared_boxes = has_shared_boxes(truth);
  constexpr int kMostLevels = 8;
  layout.levels = kMostLevels;
  int top = 0;
  for (const Anchor& anchor : plan.anchors) top = std::max(top, layout.level_of(anchor.box()));
  layout.levels = top + 1;
  return plan;
}

WindowPlan plan_for_patch(const Calibration& calibration, Shape patch, size_t classes,
                          const DetectorSettings& settings) {
  Anchor anchor{double(patch.width), double(patch.height), std::vector<int>(classes)};
  std::iota(anchor.classes.begin(), anchor.classes.end(), 0);
  return {calibration,
          layout_for(calibration, patch.width / calibration.object_width, patch.height / calibration.object_height,
                     settings.grid),
          {anchor}};
}

}  // namespace hfm

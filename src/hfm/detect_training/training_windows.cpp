#include "hfm/detect_training/training_windows.h"

#include <algorithm>

namespace hfm {
namespace {

/// From this overlap on, a window counts as an example of its object.
constexpr double kWellCovered = 0.6;

WindowTarget target_for(const Box& window, const TrainingScene& view) {
  WindowTarget target{.fold = view.fold};
  for (const Detection& object : view.objects) {
    const auto share = float(overlap(window, object.box));
    if (share > target.overlaps.front().share) target.offsets = offsets_between(window, object.box);
    auto* slot = std::ranges::find(target.overlaps, object.label, &WindowTarget::Overlap::label);
    if (slot == target.overlaps.end()) --slot;
    if (share <= slot->share) continue;
    *slot = {object.label, share};
    std::ranges::sort(target.overlaps, std::greater(), &WindowTarget::Overlap::share);
  }
  return target;
}

/// Collects the windows of one view, but none that could be taken for an ignored object.
class WindowList {
 public:
  WindowList(const TrainingScene& view, const BoxTolerance& tolerance) : view_(view), tolerance_(tolerance) {}

  void add(const Box& window, unsigned stages) {
    WindowTarget target = target_for(window, view_);
    const double covered = target.overlaps.front().share;
    const auto conceals = [&](const IgnoredBox& region) {
      return overlap(window, region.box) > tolerance_.no_score ||
             (region.crowd && 2 * shared_area(window, region.box) > window.area());
    };
    target.stages = covered < tolerance_.reach ? stages & ~kForRefiner : stages;
    if (target.stages == 0 || (covered < kWellCovered && std::ranges::any_of(view_.ignored, conceals))) return;
    boxes_.push_back(window);
    targets_.push_back(target);
  }

  ViewWindows described(const BoxDescriber& describer, const Pyramid& pyramid) {
    return {describer.describe(pyramid, boxes_), std::move(targets_)};
  }

 private:
  const TrainingScene& view_;
  const BoxTolerance& tolerance_;
  std::vector<Box> boxes_;
  std::vector<WindowTarget> targets_;
};

/// Rounds up or down at random, so that the counts of many views add up.
size_t about(double count, Random& random) { return size_t(count + random.uniform()); }

Box jittered(const Box& box, const BoxTolerance& tolerance, Random& random) {
  const double strength = random.uniform();
  const auto draw = [&](double spread) { return float(strength * spread * random.normal()); };
  return moved(box, {draw(tolerance.shift), draw(tolerance.shift), draw(tolerance.growth), draw(tolerance.growth)});
}

std::vector<Box> some_of(std::span<const Box> boxes, size_t count, Random& random) {
  std::vector<Box> chosen;
  for (const size_t index : random.sample(count, boxes.size())) chosen.push_back(boxes[index]);
  return chosen;
}

}  // namespace

ViewWindows initial_windows(const TrainingScene& view, const BoxDescriber& describer, std::span<const Anchor> anchors,
                            std::span<const size_t> class_sizes, const BoxTolerance& tolerance, double count,
                            Random& random) {
  const Shape image = view.image.shape;
  const auto rescored = [&](double share) { return random.uniform() < share ? unsigned{kForRescorer} : 0; };
  WindowList list(view, tolerance);
  for (size_t left = view.objects.empty() ? 0 : about(count, random); left > 0; --left) {
    const Box window = jittered(draw_balanced(view.objects, class_sizes, random).box, tolerance, random);
    const bool clipped = describer.layout().clipped && random.below(2) == 0;
    list.add(clipped ? clipped_to(window, image) : window, kForProposer | kForRefiner | rescored(0.5));
  }
  for (size_t left = about(count / 2, random); left > 0; --left) {
    const Anchor& anchor = anchors[random.below(anchors.size())];
    const double x = random.uniform(0.4 * anchor.width, image.width - 0.4 * anchor.width);
    const double y = random.uniform(0.4 * anchor.height, image.height - 0.4 * anchor.height);
    list.add(Box::around(x, y, anchor.width, anchor.height), kForProposer | rescored(0.3));
  }
  return list.described(describer, describer.pyramid(view.image));
}

ViewWindows mined_windows(const TrainingScene& view, const BoxDescriber& describer, const WindowDetector& first,
                          const BoxTolerance& tolerance, double count, Random& random) {
  const Pyramid pyramid = describer.pyramid(view.image);
  const std::vector<Box> proposals = first.proposals(pyramid, view.image.shape);
  WindowList list(view, tolerance);
  for (const Box& window : some_of(proposals, about(count * 2 / 3, random), random)) {
    list.add(window, kForProposer | kForRefiner);
  }
  const std::vector<Box> chosen = some_of(proposals, about(count * 4 / 3, random), random);
  for (const Box& window : first.refined(pyramid, view.image.shape, chosen))
    list.add(window, kForRefiner | kForRescorer);
  return list.described(describer, pyramid);
}

StageExamples examples_for(DetectorStage stage, std::span<const ViewWindows> views, const FeatureSpace& space,
                           const BoxTolerance& tolerance) {
  const auto score_for = [&](double share) {
    return float(std::clamp((share - tolerance.no_score) / (tolerance.full_score - tolerance.no_score), 0.0, 1.0));
  };
  StageExamples result{{space}};
  std::vector<const uint8_t*> rows;
  for (const ViewWindows& view : views) {
    for (size_t row = 0; row < view.targets.size(); ++row) {
      const auto& [overlaps, offsets, stages, fold] = view.targets[row];
      if ((stages & stage) == 0) continue;
      rows.push_back(view.rows.row(row));
      result.folds.push_back(fold);
      result.examples.labels.push_back(overlaps[0].share >= kWellCovered ? overlaps[0].label : Examples::kClutter);
      if (stage == kForRefiner) {
        result.targets.insert(result.targets.end(), offsets.begin(), offsets.end());
        continue;
      }
      const auto scores = result.targets.insert(result.targets.end(), size_t(space.classes), 0);
      for (const auto& [label, share] : overlaps) {
        if (share > 0) scores[label] = score_for(share);
      }
      if (stage != kForRescorer) continue;
      const float weight = result.targets.emplace_back(score_for(overlaps[0].share));
      for (const float offset : offsets) result.targets.push_back(weight * offset);
    }
  }
  result.examples.read = [space, rows = std::move(rows)](std::span<const size_t> indices) {
    Features read(space.shape, space.encoding, indices.size());
    for (size_t row = 0; row < read.rows; ++row) std::copy_n(rows[indices[row]], read.row_bytes(), read.row(row));
    return read;
  };
  return result;
}

}  // namespace hfm

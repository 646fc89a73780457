#include "hfm/detect/peak_detector.h"

#include <algorithm>
#include <cmath>

#include "hfm/detect/attention.h"
#include "hfm/detect/suppression.h"
#include "hfm/heads/arrays.h"

namespace hfm {
namespace {

/// The rescorer's time is bounded by the room for objects in the scene, and only strong peaks may take all of it.
void keep_for_rescoring(std::vector<Peak>& peaks, size_t patches, double least_peak) {
  constexpr size_t kFewest = 6;
  constexpr double kStrong = 2.5;
  std::ranges::stable_sort(peaks, std::greater(), &Peak::value);
  const auto strong =
      size_t(std::ranges::count_if(peaks, [&](const Peak& peak) { return peak.value > kStrong * least_peak; }));
  peaks.resize(std::min(peaks.size(), std::max(kFewest, std::clamp(strong, patches * 2 / 3, patches))));
}

Scanner loaded_scanner(const Scanner& plain, const Bundle& arrays, size_t classes) {
  const Shape window = plain.grid().window();
  const auto weights = finite_values(arrays, "detector/weights",
                                     {classes, size_t(window.planes), size_t(window.height), size_t(window.width)});
  const auto bias = finite_values(arrays, "detector/bias", {classes});
  return plain.with({{weights.begin(), weights.end()}, {bias.begin(), bias.end()}});
}

}  // namespace

void PeakDetector::save(const LinearFunctions& functions, Shape window, Bundle& bundle) {
  const size_t classes = functions.bias.size();
  bundle.arrays["detector/weights"] = Array::of(
      functions.weights.data(), {classes, size_t(window.planes), size_t(window.height), size_t(window.width)});
  bundle.arrays["detector/bias"] = Array::of(functions.bias.data(), {classes});
}

PeakDetector::PeakDetector(const Network& network, const DetectorSettings& settings, const Bundle& arrays,
                           size_t classes, int tile)
    : settings_(settings),
      calibration_(Calibration::load(arrays, classes)),
      scanner_(loaded_scanner(Scanner(network, settings, tile), arrays, classes)) {
  if (!PeakRescorer::is_in(arrays)) return;
  rescorer_.emplace(arrays, scanner_.space(int(classes)));
  least_peak_ = checked_numbers(arrays, "detector/least-peak", 1, -1e9)[0];
}

std::optional<Level> PeakDetector::level_for(const Image& scene, double scale) const {
  const Shape patch = scanner_.grid().patch();
  const double width = std::round(scene.shape.width / (scale * calibration_.object_width) * patch.width);
  const double height = std::round(scene.shape.height / (scale * calibration_.object_height) * patch.height);
  if (width < patch.width || height < patch.height) return std::nullopt;
  const double features = double(scanner_.space(0).row_bytes()) / double(patch.plane_cells());
  require_room_for_scene(scene.shape, scale, width * height, features);
  return scanner_.level(scene, int(width), int(height));
}

std::vector<Detection> PeakDetector::find_at(const Level& level, Shape scene, const Image* attention) const {
  const Grid& grid = scanner_.grid();
  const auto weight = [&](const Box& box) { return attention_at(*attention, scene, level.to_scene(box)); };
  const Features features = scanner_.features(level);
  BestResponses best = scanner_.best_responses(features);
  for (int y = 0; attention != nullptr && y < best.shape.height; ++y) {
    float* row = &best.values[size_t(y) * size_t(best.shape.width)];
    for (int x = 0; x < best.shape.width; ++x) row[x] *= weight(grid.box_at(x, y));
  }
  // A map may dim every peak, and they must still be rescored.
  std::vector<Peak> peaks = find_peaks(best, rescorer_ && attention == nullptr ? least_peak_ : -INFINITY);
  std::erase_if(peaks, [&](const Peak& peak) {
    const Box box = grid.box_at(peak.spot.x, peak.spot.y);
    if (attention == nullptr) return is_flat(level.image, box);
    return is_flat(level.image, box) || weight(box) == 0 || (rescorer_ && peak.value <= least_peak_ * weight(box));
  });

  std::vector<Detection> found;
  if (!rescorer_) {
    for (const Peak& peak : peaks) {
      const Box box = settings_.is_plain() ? grid.box_at(peak.spot.x, peak.spot.y) : grid.box_at(peak.x, peak.y);
      found.push_back({box, peak.plane, peak.value});
    }
    return found;
  }
  const size_t patches = level.image.shape.plane_cells() / grid.patch().plane_cells();
  keep_for_rescoring(peaks, patches, least_peak_);
  found = rescorer_->rescore(grid, features, peaks);
  if (attention != nullptr) {
    std::erase_if(found, [&](const Detection& each) { return weight(each.box) == 0; });
    for (Detection& each : found) each.score *= weight(each.box);
  }
  return found;
}

std::vector<Detection> PeakDetector::find(const Image& scene, const Scales& scales, const Image* attention) const {
  const std::vector<double> steps = scales.steps();
  const bool one_size = scales.least == scales.most;
  std::vector<Detection> found;
  for (const double scale : steps) {
    const std::optional<Level> level = level_for(scene, scale);
    if (!level) continue;
    for (Detection each : find_at(*level, scene.shape, attention)) {
      each.box = level->to_scene(each.box);
      if (one_size) {
        each.box = Box::around(each.box.centre_x(), each.box.centre_y(), scale * calibration_.object_width,
                               scale * calibration_.object_height);
      }
      found.push_back({in_hundredths(each.box), each.label, each.score});
    }
  }
  sort_detections(found);
  return settings_.is_plain() && steps.size() == 1 ? found : suppress_overlaps(found, settings_.overlap);
}

Features PeakDetector::responses(const Image& scene, double scale) const {
  const std::optional<Level> level = level_for(scene, scale);
  return level ? scanner_.responses(scanner_.features(*level)) : Features({}, Encoding::real, 1);
}

}  // namespace hfm

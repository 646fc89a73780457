#include "hfm/detect/detector.h"

#include <cmath>

#include "hfm/heads/arrays.h"
#include "hfm/image/read_limits.h"
#include "hfm/parallel/threads.h"

namespace hfm {
namespace {

/// The judge's time is bounded by the room for objects in the scene, and only strong peaks may take all of it.
void keep_for_judge(std::vector<Peak>& peaks, size_t patches, double least_peak) {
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

float attention_at(const Image& map, Shape scene, const Box& box) {
  const auto cell = [](double share, int count) { return size_t(std::clamp(share * count, 0.0, count - 1.0)); };
  const size_t x = cell(box.centre_x() / scene.width, map.shape.width);
  const size_t y = cell(box.centre_y() / scene.height, map.shape.height);
  return float(map.pixels[y * size_t(map.shape.width) + x]) / 255;
}

Box in_hundredths(const Box& box) {
  const auto rounded = [](double value) { return std::round(value * 100) / 100 + 0.0; };
  return {rounded(box.x), rounded(box.y), rounded(box.width), rounded(box.height)};
}

}  // namespace

void Calibration::save(Bundle& bundle) const {
  const auto put = [&](const char* name, const std::vector<double>& values) {
    bundle.arrays[name] = Array::of(values.data(), {values.size()});
  };
  put("detector/size", {object_width, object_height});
  put("detector/scales", {scales.least, scales.most});
  put("detector/least-peak", {least_peak});
  put("detector/threshold", {threshold});
}

Calibration Calibration::load(const Bundle& bundle) {
  const auto get = [&](const char* name, size_t count, double least) {
    const auto values = bundle.array(name, {count}).values<double>();
    for (const double value : values) {
      if (!(value >= least && value <= 1e9)) refuse("{} holds {}", name, value);
    }
    return values;
  };
  const auto size = get("detector/size", 2, 1e-3), range = get("detector/scales", 2, 1e-9);
  return {size[0],
          size[1],
          {range[0], range[1]},
          get("detector/least-peak", 1, -1e9)[0],
          get("detector/threshold", 1, -1e9)[0]};
}

void save_linear_functions(const LinearFunctions& functions, Shape window, Bundle& bundle) {
  const size_t classes = functions.bias.size();
  bundle.arrays["detector/weights"] = Array::of(
      functions.weights.data(), {classes, size_t(window.planes), size_t(window.height), size_t(window.width)});
  bundle.arrays["detector/bias"] = Array::of(functions.bias.data(), {classes});
}

Detector::Detector(const Network& network, const DetectorSettings& settings, const Bundle& arrays, int classes,
                   int tile)
    : settings_(settings),
      calibration_(Calibration::load(arrays)),
      scanner_(loaded_scanner(Scanner(network, settings, tile), arrays, size_t(classes))) {
  if (Judge::is_in(arrays)) judge_.emplace(arrays, scanner_.space(classes));
}

std::optional<Level> Detector::level_for(const Image& scene, double scale) const {
  const Shape patch = scanner_.grid().patch();
  const double width = std::round(scene.shape.width / (scale * calibration_.object_width) * patch.width);
  const double height = std::round(scene.shape.height / (scale * calibration_.object_height) * patch.height);
  if (width < patch.width || height < patch.height) return std::nullopt;
  const double features = double(scanner_.space(0).row_bytes()) / double(patch.plane_cells());
  const std::string work =
      fmt::format("a scene of {}×{} at scale {:.3g}", scene.shape.width, scene.shape.height, scale);
  if (width * height > 4.0 * kMostPixels) refuse("{} has too many pixels; raise the least of `scales`", work);
  require_memory(width * height * (2 * patch.planes + features), work, "raise the least of `scales`");
  return scanner_.level(scene, int(width), int(height));
}

std::vector<Detection> Detector::find_at(const Level& level, Shape scene, const Image* attention) const {
  const Grid& grid = scanner_.grid();
  const auto weight = [&](const Box& box) { return attention_at(*attention, scene, level.to_scene(box)); };
  const Features features = scanner_.features(level);
  BestResponses best = scanner_.best_responses(features);
  for (int y = 0; attention != nullptr && y < best.shape.height; ++y) {
    float* row = &best.values[size_t(y) * size_t(best.shape.width)];
    for (int x = 0; x < best.shape.width; ++x) row[x] *= weight(grid.box_at(x, y));
  }
  // A map may dim every peak, and the judge must still hear them.
  std::vector<Peak> peaks = find_peaks(best, judge_ && attention == nullptr ? calibration_.least_peak : -INFINITY);
  std::erase_if(peaks, [&](const Peak& peak) {
    const Box box = grid.box_at(peak.spot.x, peak.spot.y);
    if (attention == nullptr) return level.is_flat(box);
    return level.is_flat(box) || weight(box) == 0 || (judge_ && peak.value <= calibration_.least_peak * weight(box));
  });

  std::vector<Detection> finds;
  if (!judge_) {
    for (const Peak& peak : peaks) {
      const Box box = settings_.is_plain() ? grid.box_at(peak.spot.x, peak.spot.y) : grid.box_at(peak.x, peak.y);
      finds.push_back({box, peak.plane, peak.value});
    }
    return finds;
  }
  const size_t patches = level.image.shape.plane_cells() / grid.patch().plane_cells();
  keep_for_judge(peaks, patches, calibration_.least_peak);
  finds = judge_->finds(grid, features, peaks);
  if (attention != nullptr) {
    std::erase_if(finds, [&](const Detection& find) { return weight(find.box) == 0; });
    for (Detection& find : finds) find.score *= weight(find.box);
  }
  return finds;
}

std::vector<Detection> Detector::find(const Image& scene, const Scales& scales, const Image* attention) const {
  const std::vector<double> steps = scales.steps();
  const bool one_size = scales.least == scales.most;
  std::vector<Detection> finds;
  for (const double scale : steps) {
    const std::optional<Level> level = level_for(scene, scale);
    if (!level) continue;
    for (Detection find : find_at(*level, scene.shape, attention)) {
      find.box = level->to_scene(find.box);
      if (one_size) {
        find.box = Box::around(find.box.centre_x(), find.box.centre_y(), scale * calibration_.object_width,
                               scale * calibration_.object_height);
      }
      finds.push_back({in_hundredths(find.box), find.label, find.score});
    }
  }
  sort_finds(finds);
  return settings_.is_plain() && steps.size() == 1 ? finds : merged_finds(finds, settings_.overlap);
}

std::vector<Detection> Detector::find(const Image& scene) const {
  std::vector<Detection> finds = find(scene, calibration_.scales);
  std::erase_if(finds, [&](const Detection& each) { return each.score < calibration_.threshold; });
  return finds;
}

Features Detector::responses(const Image& scene, double scale) const {
  const std::optional<Level> level = level_for(scene, scale);
  return level ? scanner_.responses(scanner_.features(*level)) : Features({}, Encoding::real, 1);
}

}  // namespace hfm

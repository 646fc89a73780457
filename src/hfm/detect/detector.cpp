#include "hfm/detect/detector.h"

#include <algorithm>

namespace hfm {
namespace {

std::variant<PeakDetector, WindowDetector> design_of(const Network& network, const DetectorSettings& settings,
                                                     const Bundle& arrays, size_t classes, int tile) {
  if (classes == 0) refuse("it has no class");
  if (Proposer::is_in(arrays)) return WindowDetector(network, settings, arrays, classes, tile);
  return PeakDetector(network, settings, arrays, classes, tile);
}

}  // namespace

Detector::Detector(const Network& network, const DetectorSettings& settings, const Bundle& arrays, size_t classes,
                   int tile)
    : calibration_(Calibration::load(arrays, classes)),
      classes_(classes),
      design_(design_of(network, settings, arrays, classes, tile)) {}

std::vector<Detection> Detector::find(const Image& scene, const Scales& scales, const Image* attention) const {
  return std::visit([&](const auto& design) { return design.find(scene, scales, attention); }, design_);
}

std::vector<Detection> Detector::find(const Image& scene) const {
  return accepted(find(scene, calibration_.scales), calibration_.thresholds(classes_));
}

Features Detector::responses(const Image& scene, double scale) const {
  return std::visit([&](const auto& design) { return design.responses(scene, scale); }, design_);
}

std::vector<Detection> accepted(std::span<const Detection> detections, std::span<const double> thresholds) {
  std::vector<Detection> kept;
  std::ranges::copy_if(detections, std::back_inserter(kept),
                       [&](const Detection& each) { return each.score >= thresholds[size_t(each.label)]; });
  return kept;
}

}  // namespace hfm

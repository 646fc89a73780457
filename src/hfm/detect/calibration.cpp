#include "hfm/detect/calibration.h"

namespace hfm {

void put_numbers(Bundle& bundle, const std::string& name, const std::vector<double>& values) {
  bundle.arrays[name] = Array::of(values.data(), {values.size()});
}

std::span<const double> checked_numbers(const Bundle& bundle, const std::string& name, size_t count, double least,
                                        double most) {
  const auto values = bundle.array(name, {count}).values<double>();
  for (const double value : values) {
    if (!(value >= least && value <= most)) refuse("{} holds {}", name, value);
  }
  return values;
}

std::vector<double> Calibration::thresholds(size_t classes) const {
  return class_thresholds.empty() ? std::vector(classes, threshold) : class_thresholds;
}

void Calibration::save(Bundle& bundle) const {
  put_numbers(bundle, "detector/size", {object_width, object_height});
  put_numbers(bundle, "detector/scales", {scales.least, scales.most});
  put_numbers(bundle, "detector/threshold", {threshold});
  if (!class_thresholds.empty()) put_numbers(bundle, "detector/class-thresholds", class_thresholds);
}

Calibration Calibration::load(const Bundle& bundle, size_t classes) {
  const auto size = checked_numbers(bundle, "detector/size", 2, 1e-3);
  const auto range = checked_numbers(bundle, "detector/scales", 2, 1e-9);
  Calibration calibration{
      size[0], size[1], {range[0], range[1]}, checked_numbers(bundle, "detector/threshold", 1, -1e9)[0]};
  if (bundle.arrays.contains("detector/class-thresholds")) {
    const auto values = checked_numbers(bundle, "detector/class-thresholds", classes, -1e9);
    calibration.class_thresholds.assign(values.begin(), values.end());
  }
  return calibration;
}

}  // namespace hfm

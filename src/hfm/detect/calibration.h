#pragma once

#include <span>
#include <vector>

#include "hfm/arrays/array.h"
#include "hfm/detect/scales.h"

namespace hfm {

/// What training chooses for a detector's users: the sizes to search, and the scores to accept.
struct Calibration {
  double object_width = 0, object_height = 0;  ///< The trained size, which is scale 1.
  Scales scales;                               ///< Those to search unless told.
  double threshold = 0;                        ///< The best one for all classes together.
  std::vector<double> class_thresholds;        ///< Empty where `threshold` serves them all.

  std::vector<double> thresholds(size_t classes) const;

  void save(Bundle& bundle) const;
  static Calibration load(const Bundle& bundle, size_t classes);
};

/// Lists of numbers among a detector's arrays. Reading refuses another count, or a value outside the limits.
void put_numbers(Bundle& bundle, const std::string& name, const std::vector<double>& values);
std::span<const double> checked_numbers(const Bundle& bundle, const std::string& name, size_t count, double least,
                                        double most = 1e9);

}  // namespace hfm

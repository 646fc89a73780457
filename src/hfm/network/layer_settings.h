#pragma once

#include <string>

#include "hfm/base/settings.h"
#include "hfm/kernels/filters.h"

namespace hfm {

enum class ProfileKind { nmfsc, gabor, random, imprint, dots, hmax_gabor };
enum class Competition { winner_takes_most, none };
enum class Pooling { gaussian, max, global_max, none };

/// The settings in `[layer1]`, `[layer2]` and so on.
struct LayerSettings {
  int planes = 32;
  int size = 5;
  ProfileKind profiles = ProfileKind::nmfsc;
  Cell cell = Cell::linear;
  Competition competition = Competition::winner_takes_most;
  double gamma = 0.91, theta = 0.1;
  Pooling pooling = Pooling::gaussian;
  double sigma = 1.2;
  int width = 0, height = 0;
  double ratio = 1;
  bool padded = true;
  double faint = 0;
  int sizes = 1, scales = 1;
  int pool = 0, pool_scales = 1;

  void declare(Settings& settings);
  /// Refuses settings that contradict each other. `name` is the section's, such as "layer2".
  void check(const std::string& name) const;
};

}  // namespace hfm

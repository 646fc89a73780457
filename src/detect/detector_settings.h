#pragma once

#include "base/settings.h"

namespace hfm {

/// The settings in `[detector]`.
struct DetectorSettings {
  double sigma = 0.5;

  void declare(Settings& settings) { settings.real("sigma", sigma, 0, 16, "Width of the pooling of the responses"); }
};

}  // namespace hfm

#pragma once

#include "base/settings.h"

namespace hfm {

/// The settings in `[views]`.
struct ViewSettings {
  int count = 2000;

  void declare(Settings& settings) { settings.whole("count", count, 0, 100000000, "Training views"); }
};

}  // namespace hfm

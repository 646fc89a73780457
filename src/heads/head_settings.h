#pragma once

#include "base/settings.h"

namespace hfm {

/// The settings in `[head]`.
struct HeadSettings {
  int layer = -1;

  void declare(Settings& settings) {
    settings.whole("layer", layer, -1, 64, "The layer that the head reads: 0 is the pixels, -1 the last");
  }
};

}  // namespace hfm

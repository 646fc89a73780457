#pragma once

#include "base/settings.h"

namespace hfm {

/// The settings in `[learn]`: how profiles are learned.
struct LearnSettings {
  int patches = 5000;

  void declare(Settings& settings) { settings.whole("patches", patches, 10, 10000000, "Patches that NMFSC factors"); }
};

}  // namespace hfm

#pragma once

#include "hfm/base/settings.h"

namespace hfm {

/// The settings in `[choose]`: what training decides from the data. A model holds the result, with all of these off.
struct ChoiceSettings {
  bool recipe = false, blend = false, scaling = false, width = false, ridge = false;
  bool mirror = false, turns = false, distortions = false;

  void declare(Settings& settings) {
    settings.flag("recipe", recipe, "Unless the images are cut-outs, add the graded preset's paths and take its head");
    settings.flag("blend", blend, "With head.centres = all: head.blend, dropping the paths and grids without weight");
    settings.flag("scaling", scaling, "Likewise head.scaling, for vectors");
    settings.flag("width", width, "Likewise head.width");
    settings.flag("ridge", ridge, "Likewise head.ridge");
    settings.flag("mirror", mirror, "Likewise views.mirror");
    settings.flag("turns", turns, "Likewise views.turns");
    settings.flag("distortions", distortions, "Likewise whether views are distorted, and how strongly");
  }
};

}  // namespace hfm

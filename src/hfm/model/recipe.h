#pragma once

#include <string>
#include <vector>

#include "hfm/base/settings.h"
#include "hfm/detect/detector_settings.h"
#include "hfm/heads/head_settings.h"
#include "hfm/image/image.h"
#include "hfm/learn/learn_settings.h"
#include "hfm/model/choice_settings.h"
#include "hfm/network/layer_settings.h"
#include "hfm/synth/view_settings.h"

namespace hfm {

/// Every setting of a model.
struct Recipe {
  InputSettings input;
  std::vector<LayerSettings> layers;
  LearnSettings learn;
  ViewSettings views;
  HeadSettings head;
  DetectorSettings detector;
  ChoiceSettings choose;

  /// Naming the layer after the last adds it, and `network.layers` drops or adds layers.
  void apply(const std::vector<Assignment>& assignments);
  /// Refuses settings that contradict each other.
  void check() const;

  /// Every setting, with its meaning.
  std::string toml() const;
  /// An object of sections. `from_json` reads it back.
  std::string json() const;
  static Recipe from_json(const std::string& text, const std::string& origin);
};

std::vector<std::string> preset_names();

/// A preset, then the changes in their order, checked. A setting that they name is not chosen by training.
/// With `detector`, the preset's version for finding objects.
Recipe make_recipe(const std::string& preset, const std::vector<Assignment>& changes = {}, bool detector = false);

}  // namespace hfm

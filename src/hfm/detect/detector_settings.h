#pragma once

#include "hfm/base/settings.h"

namespace hfm {

enum class DetectorExamples { scenes, views };

/// The settings in `[detector]`.
struct DetectorSettings {
  DetectorExamples examples = DetectorExamples::scenes;
  double sigma = 0, ridge = 1;
  int units = 2000;
  double judge_ridge = 1e-3;
  double overhang = 0.125, overlap = 0.3, holdout = 0.2;

  /// The thesis's detector reports its peaks as they are.
  bool is_plain() const { return examples == DetectorExamples::views; }

  void declare(Settings& settings) {
    settings.choice("examples", examples, {"scenes", "views"},
                    "Learn from whole scenes with their false alarms, or as in the thesis from views alone");
    settings.real("sigma", sigma, 0, 16, "Standard deviation of the pooling of the responses, in cells; 0 for none");
    settings.real("ridge", ridge, 1e-6, 1e6, "Ridge term of the linear functions, relative to the features' spread");
    settings.whole("units", units, 0, 20000,
                   "With scenes: centres of the kernel head that judges the peaks; 0 for none");
    settings.real("judge_ridge", judge_ridge, 1e-9, 1e6, "Ridge term of the judge, likewise");
    settings.real("overhang", overhang, 0, 0.5, "The share of an object that may lie beyond the image's edge");
    settings.real("overlap", overlap, 0, 1, "Finds with a larger intersection over union are merged");
    settings.real("holdout", holdout, 0, 0.5, "The share of the images that a trial leaves out, to set the threshold");
  }
};

}  // namespace hfm

#pragma once

#include "hfm/base/settings.h"

namespace hfm {

enum class DetectorExamples { scenes, views };
enum class Flips { automatic, none, horizontal, both, all };

/// The settings in `[detector]`.
struct DetectorSettings {
  DetectorExamples examples = DetectorExamples::scenes;
  double sigma = 0, ridge = 1;
  int units = 2000;
  double rescorer_ridge = 1e-3;
  double overhang = 0.125, overlap = 0.3, holdout = 0.2;
  int grid = 6;
  Flips flips = Flips::automatic;

  /// The thesis's detector reports its peaks as they are.
  bool is_plain() const { return examples == DetectorExamples::views; }

  void declare(Settings& settings) {
    settings.choice("examples", examples, {"scenes", "views"},
                    "Learn from whole scenes with their false alarms, or as in the thesis from views alone");
    settings.real("sigma", sigma, 0, 16, "With views: standard deviation of the pooling of the responses; 0 for none");
    settings.real("ridge", ridge, 1e-6, 1e6, "Ridge term of the linear functions, relative to the features' spread");
    settings.whole("units", units, 0, 20000,
                   "With scenes: centres of the kernel head that scores the candidates again; 0 for none");
    settings.real("judge_ridge", rescorer_ridge, 1e-9, 1e6, "Ridge term of the kernel heads, likewise");
    settings.real("overhang", overhang, 0, 0.5, "The share of a window that may lie beyond the image's edge");
    settings.real("overlap", overlap, 0, 1, "Detections of a class with a larger intersection over union are merged");
    settings.real("holdout", holdout, 0, 0.5, "The share that is held out at a time, for the estimate and thresholds");
    settings.whole("grid", grid, 3, 12, "With scenes: a box is described by about this many bins each way");
    settings.choice("flips", flips, {"auto", "none", "horizontal", "both", "all"},
                    "With scenes: the mirror images to learn from too; all adds quarter turns, auto tests the boxes");
  }
};

}  // namespace hfm

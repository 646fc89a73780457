#pragma once

#include "hfm/base/settings.h"

namespace hfm {

enum class LearnFrom { clean, distorted };
enum class Sparse { w, h, both, neither };
enum class Phase { even, odd };

/// The settings in `[learn]`: how profiles are learned.
struct LearnSettings {
  LearnFrom views = LearnFrom::clean;
  int images = 200, patches = 5000, rounds = 150;
  Sparse sparse = Sparse::w;
  double sparseness_w = 0.5, sparseness_h = 0.5;
  Phase phase = Phase::even;
  int kmeans_rounds = 4;

  void declare(Settings& settings) {
    settings.choice("views", views, {"clean", "distorted"}, "Learn from the plain images, or from training views");
    settings.whole("images", images, 1, 1000000, "Views from which patches are cut");
    settings.whole("patches", patches, 10, 10000000,
                   "Patches that NMFSC factors; k-means takes at least 40 for each profile");
    settings.whole("rounds", rounds, 1, 100000, "Rounds of NMFSC");
    settings.choice("sparse", sparse, {"w", "h", "both", "neither"}, "Which factors have a set sparseness");
    settings.real("sparseness_w", sparseness_w, 0, 1, "Sparseness of each profile");
    settings.real("sparseness_h", sparseness_h, 0, 1, "Sparseness of each profile's use over the patches");
    settings.choice("phase", phase, {"even", "odd"}, "Gabor profiles that answer to bars, or to edges");
    settings.whole("kmeans_rounds", kmeans_rounds, 0, 100000, "Rounds of k-means");
  }
};

}  // namespace hfm

#pragma once

#include "hfm/base/settings.h"

namespace hfm {

enum class Metric { euclidean, cosine };

/// How ANND is measured: the settings in `[annd]`.
struct AnndSettings {
  double tolerance = 0.001;
  int exact_up_to = 10'000;
  int sample = 0;
  bool standardize = false;
  Metric metric = Metric::euclidean;

  void declare(Settings& settings) {
    settings.real("tolerance", tolerance, 0, 1, "The most by which the answer may be off; 0 is exact");
    settings.whole("exact_up_to", exact_up_to, 0, 1'000'000'000, "Sets of up to this many points are always exact");
    settings.whole("sample", sample, 0, 1'000'000'000, "Query points from which to estimate; 0 takes all");
    settings.flag("standardize", standardize, "Give every feature mean 0 and variance 1 first");
    settings.choice("metric", metric, {"euclidean", "cosine"}, "The distance between points");
  }
};

}  // namespace hfm

#pragma once

#include <cstdint>
#include <vector>

#include "hfm/base/settings.h"
#include "hfm/data/source.h"

namespace hfm {

enum class SplitKind { even_odd, random, folds };

/// The settings in `[split]`.
struct SplitSettings {
  SplitKind kind = SplitKind::even_odd;
  double test = 0.5;
  int folds = 5;
  double validation = 0;
  int per_class = 0;

  void declare(Settings& settings) {
    settings.choice("kind", kind, {"even-odd", "random", "folds"}, "How each class of a source is divided");
    settings.real("test", test, 0.001, 0.999, "For random: the share that is tested");
    settings.whole("folds", folds, 2, 1000, "For folds: how many");
    settings.real("validation", validation, 0, 0.9, "The share of the training part on which the best cell is picked");
    settings.whole("per_class", per_class, 0, 1000000000, "Use only the first images of each class; 0 uses all");
  }
};

/// Rising indices into a source.
struct SplitIndices {
  std::vector<size_t> train, validation, test;
};

/// Divides each class on its own, and never a group. Every class keeps something to train on.
/// Without `with_test` the test part is empty, as when another source is tested.
SplitIndices split_source(const Source& source, const SplitSettings& settings, bool with_test, uint64_t seed, int fold);

}  // namespace hfm

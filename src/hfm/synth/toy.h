#pragma once

#include <cstdint>

#include "hfm/base/settings.h"
#include "hfm/data/number_table.h"

namespace hfm {

enum class ToyKind { random, gauss, spiral, checkerboard };

/// A small labelled set of known difficulty, as in section 4.3 of the thesis: the settings in `[toy]`.
struct ToySettings {
  ToyKind kind = ToyKind::random;
  int points = 500;
  int classes = 2;
  int dimensions = 2;
  double distance = 2;
  double windings = 4;
  int grid = 4;

  void declare(Settings& settings) {
    settings.choice("kind", kind, {"random", "gauss", "spiral", "checkerboard"}, "The kind of set");
    settings.whole("points", points, 2, 100'000'000, "Points in all, divided evenly among the classes");
    settings.whole("classes", classes, 2, 10'000, "Classes of a random or spiral set");
    settings.whole("dimensions", dimensions, 1, 100'000, "Dimensions of a random or gauss set");
    settings.real("distance", distance, 0, 1e6, "Distance between the means of the two unit Gaussians");
    settings.real("windings", windings, 0, 1000, "Arms of the spiral that one radius crosses");
    settings.whole("grid", grid, 2, 10'000, "Squares along each side of the checkerboard");
  }
  /// Refuses settings that this kind of set cannot follow.
  void check() const;
};

/// The classes are named 0, 1 and so on, and take turns.
NumberTable make_toy(const ToySettings& settings, uint64_t seed);

}  // namespace hfm

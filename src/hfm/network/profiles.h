#pragma once

#include <vector>

#include "hfm/base/features.h"

namespace hfm {

/// The weights of a layer's simple cells.
struct Profiles {
  int count = 0;
  Shape shape;                 ///< Of one profile: input planes × height × width.
  std::vector<float> weights;  ///< count × shape.
  std::vector<float> bias;     ///< One for each profile, or empty.

  Profiles() = default;
  /// All zero.
  Profiles(int profiles, Shape each) : count(profiles), shape(each), weights(size_t(profiles) * each.cells()) {}

  float* profile(int index) { return weights.data() + size_t(index) * shape.cells(); }
  const float* profile(int index) const { return weights.data() + size_t(index) * shape.cells(); }

  template <class Archive>
  void serialize(Archive& archive, unsigned /*version*/) {
    archive& count& shape.planes& shape.height& shape.width& weights& bias;
  }
};

}  // namespace hfm

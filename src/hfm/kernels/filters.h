#pragma once

#include <span>
#include <vector>

#include "hfm/base/features.h"
#include "hfm/kernels/cover.h"

namespace hfm {

enum class Cell { linear, abs, normalized, rbf, cosine, pearson };

/// Profiles in integers, laid out for the correlation kernel.
struct Filters {
  /// `weights` is count × shape, and is rounded in place. Rounding it again changes nothing.
  /// No input cell is larger than `input_bound`.
  Filters(Shape shape, std::span<float> weights, std::span<const float> bias, Cell cell, Encoding input,
          double input_bound);

  bool needs_energy() const { return cell == Cell::normalized || cell == Cell::rbf; }

  Shape shape;
  int count;
  Cell cell;
  Encoding input;
  float input_step;           ///< The value of an input integer of 1.
  double bound = 1;           ///< No response is larger than this.
  float energy_scale;         ///< Turns a patch's sum of squares into its term in a `normalized` or `rbf` response.
  std::vector<Cover> covers;  ///< Those that these weights and this processor allow.
  /// Each profile's sum × scale + offset starts its response. There are no offsets if all would be 0.
  std::vector<float> scales, offsets;
};

}  // namespace hfm

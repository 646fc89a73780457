#pragma once

#include <span>
#include <vector>

#include "hfm/base/features.h"

namespace hfm {

/// The largest magnitude, which is never quite 0. Refuses a weight that is not a number.
double largest_weight(std::span<const float> profile);

/// Rounds a profile in place, to whole steps of `largest` ÷ `levels`, and returns the counts of steps.
/// The sum of each plane stays as near as it can: a profile of zero mean then still ignores flat areas.
std::vector<int> round_profile(Shape shape, std::span<float> profile, double largest, double levels);

/// The levels to which a profile was rounded: `finest`, or those that `coarsen_profile` left. If it never was,
/// `finest`.
double levels_of(std::span<const float> profile, double largest, double finest);

/// The largest difference between two weights that stand in one column of a plane.
int widest_gap_in_columns(Shape shape, std::span<const int> weights);

/// Rounds a new profile so that the fastest kernels can take it: over pixels to bytes, and over activities to bytes
/// whose differences within a column are bytes too. That costs at most one more bit.
void coarsen_profile(Shape shape, std::span<float> profile, Encoding input);

}  // namespace hfm

#pragma once

// Features as arrays, and the checks that a head makes of the arrays it is given.

#include <span>
#include <string>
#include <vector>

#include "hfm/arrays/array.h"
#include "hfm/base/features.h"
#include "hfm/heads/examples.h"
#include "hfm/heads/scores.h"
#include "hfm/kernels/products.h"

namespace hfm {

/// The arrays of a head, and those of its trial if one was asked for.
struct FittedArrays {
  Bundle head, trial;
  Scores held_out;
};

/// Rows × planes × height × width.
Array array_of(const Features& features);
/// Some rows of such an array.
Features rows_from(const Array& array, Encoding encoding, std::span<const size_t> indices);
Features rows_from(const Array& array, Encoding encoding);

/// These refuse an array that is missing or empty, of another type or shape, or holds impossible values.
/// An extent of 0 takes any.
std::span<const float> finite_values(const Bundle& bundle, const std::string& name, const std::vector<size_t>& shape);
Rows checked_rows(const Bundle& bundle, const std::string& name, const FeatureSpace& space);

/// The values that the cells stand for, as real features.
Features real_values(const Features& features);

}  // namespace hfm

#pragma once

#include <span>
#include <vector>

namespace hfm {

/// The area under the ROC curve: the chance that a positive scores above a negative, with a tie counting half.
/// Neither may be empty.
double roc_area(std::span<const float> positives, std::vector<float> negatives);

}  // namespace hfm

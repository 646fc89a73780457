#pragma once

// Heads that answer with the highest of some linear functions: ldf, of the features, and kernel, of their Gaussians.

#include "hfm/heads/arrays.h"
#include "hfm/heads/head.h"

namespace hfm {

FittedArrays fit_ldf(const Context& context, const HeadSettings& settings, const Examples& examples, bool with_trial);

SharedHead make_ldf_head(Bundle arrays, const FeatureSpace& space);
SharedHead make_kernel_head(Bundle arrays, const FeatureSpace& space);

}  // namespace hfm

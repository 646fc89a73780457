#pragma once

// Heads that answer with the highest of some linear functions: ldf, of the features, and kernel, of their Gaussians.

#include "hfm/heads/arrays.h"
#include "hfm/heads/head.h"

namespace hfm {

/// The kernel head chooses no more centres than this by itself.
constexpr size_t kMostAutomaticCentres = 8192;

FittedArrays fit_ldf(const Context& context, const HeadSettings& settings, const Examples& examples, bool with_trial);
FittedArrays fit_kernel(const Context& context, const HeadSettings& settings, const Examples& examples,
                        bool with_trial);

SharedHead make_ldf_head(Bundle arrays, const FeatureSpace& space);
SharedHead make_kernel_head(Bundle arrays, const FeatureSpace& space);

}  // namespace hfm

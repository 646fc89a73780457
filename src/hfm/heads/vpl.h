#pragma once

// The eigenspace baseline: vector quantisation, principal components in each cluster, then local linear maps.

#include "hfm/heads/head.h"

namespace hfm {

/// It holds its examples as floats on each rank, so it takes no more than this.
constexpr size_t kMostVplExamples = 10000;

/// Collective.
Bundle fit_vpl(const Context& context, const HeadSettings& settings, const Examples& examples, uint64_t seed);
SharedHead make_vpl_head(Bundle arrays, const FeatureSpace& space);

}  // namespace hfm

#pragma once

// Heads that answer with the label of the closest stored unit: tvtu, cvtu, rbf and correlation.

#include <vector>

#include "hfm/heads/head.h"

namespace hfm {

struct Units {
  Features features;
  std::vector<int> labels;

  Bundle arrays() const;
};

/// The examples themselves; at most `count` of them, unless that is 0. Collective.
Units template_units(const Context& context, const Examples& examples, size_t count);

SharedHead make_nearest_head(Bundle arrays, HeadKind kind, const FeatureSpace& space);

}  // namespace hfm

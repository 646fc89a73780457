#pragma once

#include "hfm/heads/examples.h"
#include "hfm/model/model.h"

namespace hfm {

/// Tells the user of settings that throw most of an image away: pooling that skips cells, and features that saturate
/// or never change. Collective.
void note_wasted_cells(const Context& context, const Model& model, const Examples& examples);

}  // namespace hfm

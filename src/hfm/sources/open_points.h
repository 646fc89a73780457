#pragma once

#include "hfm/annd/points.h"
#include "hfm/sources/open_source.h"

namespace hfm {

/// A source as it is: its vectors, or the pixels of its images. Collective.
Points open_points(const Context& context, const SourceOptions& options);

}  // namespace hfm

#pragma once

#include "hfm/annd/points.h"
#include "hfm/sources/open_source.h"

namespace hfm {

/// Opens whatever `hfm annd` takes without a model: a numeric table, an array of N×D, the folder that `extract` wrote,
/// or images. Collective.
SharedPoints open_points(const Context& context, const SourceOptions& options,
                         const std::vector<std::string>& ignored_columns = {});

}  // namespace hfm

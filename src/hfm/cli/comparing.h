#pragma once

// What `audit` and `similar` share.

#include "hfm/audit/embedding.h"
#include "hfm/cli/command.h"

namespace hfm::cli {

/// From `--model` and `--layer`, or from `--network`, whose mapping of values is to suit `source`. Collective.
FeatureChoice chosen_features(const Invocation& invocation, const Source& source);

/// Opens the source that `option` names, which needs no labels. If `first` holds vectors with named columns, a table
/// must have those. Collective.
SharedSource open_second_source(const Invocation& invocation, const SourceOptions& like, const std::string& option,
                                const Source& first);

}  // namespace hfm::cli

#pragma once

#include "hfm/sources/open_source.h"

namespace hfm {

/// The options that a kind of source reads by itself.
struct OwnOptions {
  bool label_column = false;
  bool paths = false;  ///< `path_column` and `root`.
};

/// Refuses an option that neither the source nor its file of labels has a use for.
void check_options_are_used(const Context& context, const std::string& source, const SourceOptions& options,
                            OwnOptions own);

}  // namespace hfm

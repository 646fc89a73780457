#pragma once

#include "hfm/sources/open_source.h"

namespace hfm {

/// Folders, images, archives or a list. `paths` are expanded already, and only rank 0's count.
SharedSource open_file_source(const Context& context, const std::vector<std::string>& paths,
                              const SourceOptions& options);

}  // namespace hfm

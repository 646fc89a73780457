#pragma once

#include "hfm/sources/open_source.h"

namespace hfm {

/// Folders, images, archives or a list. `paths` are expanded already, and only rank 0's count.
SharedSource open_file_source(const Context& context, const std::vector<std::string>& paths,
                              const SourceOptions& options);

/// Exactly these image files, in this order and with any repeats, unlabelled. Their ids are the paths as given.
SharedSource open_listed_files(const Context& context, const std::vector<std::string>& paths);

}  // namespace hfm

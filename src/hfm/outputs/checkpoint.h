#pragma once

#include <memory>

#include "hfm/files/files.h"
#include "hfm/parallel/pieces.h"

namespace hfm {

/// A file for each piece, in a folder that is made when the first is saved. Null for an empty path.
std::shared_ptr<Checkpoint> folder_checkpoint(const Path& folder);

/// Removes saved pieces and stages once the output is safe, and their folder if nothing else is in it.
void remove_checkpoint(const Path& checkpoint);

}  // namespace hfm

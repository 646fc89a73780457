#pragma once

#include <vector>

#include "hfm/files/files.h"
#include "hfm/parallel/context.h"
#include "hfm/pretrained/pretrained_network.h"

namespace hfm {

/// Opens an ONNX file, with `changes` to the settings in `[pretrained]`. Collective.
SharedPretrained read_network(const Context& context, const Path& path, const std::vector<Assignment>& changes = {});

}  // namespace hfm

#pragma once

#include <functional>
#include <string>

#include "hfm/annd/annd.h"
#include "hfm/outputs/output.h"

namespace hfm {

/// `annd`, with its progress saved in a folder, which ends up with the curve, the hardness and the confusion as CSV and
/// with what `page` makes, if it is given. An empty destination writes nothing. Collective.
AnndResult annd_to_folder(const Context& context, const Points& points, AnndOptions options, const Destination& folder,
                          const std::function<std::string(const AnndResult&)>& page = {});

}  // namespace hfm

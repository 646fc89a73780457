#pragma once

#include <string>

#include "hfm/network/network.h"

namespace hfm {

/// Changes whenever the activities of this layer would.
std::string layer_key(const Network& network, int layer);

}  // namespace hfm

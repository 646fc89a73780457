#pragma once

#include "hfm/parallel/context.h"
#include "hfm/pretrained/runtime.h"

namespace hfm {

/// OpenVINO on this processor. Its library is loaded only once a network is to be run. Collective, since the ranks
/// agree on the precision.
SharedRuntime openvino_runtime(const Context& context);

}  // namespace hfm

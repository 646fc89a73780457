#pragma once

#include "hfm/cli/command.h"
#include "hfm/sweep/plan.h"

namespace hfm::cli {

/// The checked plan of an `hfm run`. Collective.
Plan plan_of(const Invocation& invocation);

}  // namespace hfm::cli

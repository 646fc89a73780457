#pragma once

#include <memory>
#include <string>
#include <vector>

#include "hfm/arrays/store.h"
#include "hfm/parallel/context.h"

namespace hfm {

/// What `compute` gives, or what the store kept of it under `key`. `store` may be null. `compute` may be collective:
/// it runs on all ranks unless all have the result. Groups that need one stage at the same time compute it once.
std::shared_ptr<const Bundle> staged(const Context& context, Store* store, const std::string& key,
                                     const std::function<Bundle()>& compute);

}  // namespace hfm

#pragma once

#include <memory>
#include <string>
#include <vector>

#include "io/source.h"
#include "io/store.h"
#include "network/network.h"

namespace hfm {

/// What `compute` gives, or what the store kept of it under `key`. `store` may be null. `compute` may be collective:
/// it runs on all ranks unless all have the result.
std::shared_ptr<const Bundle> staged(const Group& group, Store* store, const std::string& key,
                                     const std::function<Bundle()>& compute);

/// Changes whenever the activities of this layer would.
std::string layer_key(const Network& network, int layer);

/// A list of unreadable images as one line of text, and back.
std::string unreadable_line(const std::vector<Unreadable>& unreadable);
std::vector<Unreadable> parse_unreadable(std::string_view line);
/// The same, as a member of a stage's result.
void put_unreadable(Bundle& bundle, const std::vector<Unreadable>& unreadable);
std::vector<Unreadable> unreadable_in(const Bundle& bundle);

}  // namespace hfm

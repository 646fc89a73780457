#pragma once

#include <algorithm>
#include <iterator>
#include <vector>

#include "hfm/parallel/messages.h"
#include "hfm/parallel/threads.h"

namespace hfm {

/// Deals the numbers below `count` to ranks and threads, and gives every rank `work(number)` for all. Collective.
template <class Work>
auto distribute(const Group& group, size_t count, Work work) {
  const Range mine = group.share(count);
  std::vector<decltype(work(0))> results(mine.size()), all;
  group.together([&] { parallel_for(mine.size(), [&](size_t i) { results[i] = work(mine.begin + i); }); });
  for (auto& of_rank : all_gather(group, std::move(results))) std::ranges::move(of_rank, std::back_inserter(all));
  return all;
}

}  // namespace hfm

#include "hfm/heads/examples.h"

#include <algorithm>
#include <cstring>
#include <map>
#include <memory>
#include <numeric>
#include <utility>

#include "hfm/base/digest.h"

namespace hfm {

Examples Examples::in_memory(Features features, std::vector<int> labels, int classes) {
  const auto held = std::make_shared<const Features>(std::move(features));
  return {{held->shape, held->encoding, classes}, std::move(labels), {}, [held](std::span<const size_t> indices) {
            return held->select(indices);
          }};
}

std::vector<size_t> Examples::all() const {
  std::vector<size_t> indices(size());
  std::iota(indices.begin(), indices.end(), 0);
  return indices;
}

std::vector<size_t> Examples::part(bool held) const {
  std::vector<size_t> indices = all();
  std::erase_if(indices, [&](size_t index) { return (!held_out.empty() && held_out[index]) != held; });
  return indices;
}

std::vector<std::vector<size_t>> Examples::by_class() const {
  std::vector<std::vector<size_t>> members(size_t{unsigned(classes)});
  for (size_t index = 0; index < size(); ++index) {
    if (labels[index] != kClutter) members[size_t(labels[index])].push_back(index);
  }
  return members;
}

std::vector<size_t> Examples::balanced(size_t most) const {
  std::vector<std::pair<size_t, size_t>> turns;
  for (const std::vector<size_t>& members : by_class()) {
    for (size_t turn = 0; turn < members.size(); ++turn) turns.emplace_back(turn, members[turn]);
  }
  std::ranges::sort(turns);
  std::vector<size_t> indices(std::min(most, turns.size()));
  for (size_t i = 0; i < indices.size(); ++i) indices[i] = turns[i].second;
  return indices;
}

std::vector<int> Examples::labels_at(std::span<const size_t> indices) const {
  std::vector<int> found(indices.size());
  std::ranges::transform(indices, found.begin(), [this](size_t index) { return labels[index]; });
  return found;
}

Examples Examples::subset(std::vector<size_t> indices) const {
  Examples chosen{*this, labels_at(indices), {}, nullptr};
  chosen.read = [whole = read, indices = std::move(indices)](std::span<const size_t> places) {
    std::vector<size_t> wanted(places.size());
    std::ranges::transform(places, wanted.begin(), [&](size_t place) { return indices[place]; });
    return whole(wanted);
  };
  return chosen;
}

ResumableLoop Examples::loop_over(std::string_view purpose, const Group& group, std::span<const size_t> indices) const {
  if (store == nullptr || indices.empty()) return {};
  // Scaled and mapped examples keep the key, and are told apart by a row.
  const Features row = read(indices.first(1));
  Digest digest;
  digest.add(purpose).add(key).add(group.rank()).add(group.size()).add(indices.data(), indices.size_bytes());
  return {store, digest.add(row.bytes.data(), row.bytes.size()).hex()};
}

Features Examples::gather(const Context& context, std::span<const size_t> indices) const {
  constexpr size_t kBlockBytes = 4 << 20;
  const size_t block = std::max<size_t>(64, kBlockBytes / row_bytes());
  Features whole;
  context.group.together([&] {
    whole = Features(shape, encoding, indices.size());
    const Range mine = context.group.share(indices.size());
    Progress progress(context, "computing features", mine.size());
    size_t shown = mine.begin;
    ResumableLoop loop = loop_over("features", context.group, indices);
    loop.steps = divide_up(mine.size(), block);
    loop.state = [&](size_t done) {
      return std::vector{writable_bytes(whole.row(mine.begin), std::min(mine.size(), done * block) * row_bytes())};
    };
    loop.step = [&](size_t step) {
      const size_t begin = mine.begin + step * block;
      const Features rows = read(indices.subspan(begin, std::min(block, mine.end - begin)));
      std::memcpy(whole.row(begin), rows.bytes.data(), rows.bytes.size());
      progress.advance(begin + rows.rows - std::exchange(shown, begin + rows.rows));
    };
    run_resumable(context, loop);
  });
  context.group.join_shares(whole.row(0), whole.rows, row_bytes());
  return whole;
}

Grouping Grouping::of_runs(std::span<const size_t> groups, std::span<const size_t> tested_runs, size_t copies) {
  Grouping grouping{copies, repeated(groups, copies), {}};
  for (const size_t run : tested_runs) grouping.tested.push_back(run * copies);
  return grouping;
}

std::vector<Grouping::Members> Grouping::tested_groups() const {
  std::map<size_t, size_t> place_of_group;
  for (const size_t example : tested) place_of_group.try_emplace(of_example[example], place_of_group.size());
  std::vector<Members> groups(place_of_group.size());
  std::vector<size_t> member_of_row(of_example.size());
  for (size_t row = 0; row < member_of_row.size(); ++row) {
    const auto found = place_of_group.find(of_example[row]);
    if (found == place_of_group.end()) continue;
    member_of_row[row] = groups[found->second].rows.size();
    groups[found->second].rows.push_back(row);
  }
  for (size_t cell = 0; cell < centres.size(); ++cell) {
    const auto found = place_of_group.find(of_example[centres[cell]]);
    if (found != place_of_group.end()) groups[found->second].cells.push_back(cell);
  }
  for (size_t place = 0; place < tested.size(); ++place) {
    groups[place_of_group[of_example[tested[place]]]].tested.push_back({member_of_row[tested[place]], place});
  }
  return groups;
}

}  // namespace hfm

#include "hfm/data/groups.h"

#include <algorithm>
#include <map>
#include <numeric>
#include <unordered_map>

#include "hfm/base/digest.h"
#include "hfm/data/near_copies.h"
#include "hfm/parallel/threads.h"

namespace hfm {
namespace {

class DisjointSets {
 public:
  explicit DisjointSets(size_t items) : parents_(items) { std::iota(parents_.begin(), parents_.end(), 0); }

  /// Returns whether they were apart.
  bool join(size_t one, size_t other) {
    const size_t first = first_member(one), second = first_member(other);
    parents_[std::max(first, second)] = std::min(first, second);
    return first != second;
  }

  void join_named(std::span<const std::string> names) {
    std::unordered_map<std::string_view, size_t> first_named;
    for (size_t item = 0; item < names.size(); ++item) {
      if (!names[item].empty()) join(item, first_named.try_emplace(names[item], item).first->second);
    }
  }

  Groups groups() {
    Groups groups{std::vector<size_t>(parents_.size())};
    for (size_t item = 0; item < parents_.size(); ++item) {
      const size_t first = first_member(item);
      groups.of_item[item] = first == item ? groups.count++ : groups.of_item[first];
    }
    return groups;
  }

 private:
  size_t first_member(size_t item) {
    while (parents_[item] != item) item = parents_[item] = parents_[parents_[item]];
    return item;
  }

  std::vector<size_t> parents_;
};

/// What is kept of an item to find its copies.
struct Signature {
  std::optional<uint64_t> digest;
  std::optional<Thumbnail> thumbnail;
};

Signature signature_of(const Image& image) {
  if (image.pixels.empty()) return {};
  Digest digest;
  digest.add(image.shape.width).add(image.pixels.data(), image.pixels.size()).add(image.mask.data(), image.mask.size());
  return {digest.low(), thumbnail_of(image)};
}

Signature signature_of(const Rows& rows, size_t row) { return {Digest().add(rows.row(row), rows.row_bytes()).low()}; }

Groups group_items(std::span<const Signature> signatures, std::span<const int> classes,
                   std::span<const std::string> names) {
  DisjointSets sets(std::max(signatures.size(), names.size()));
  sets.join_named(names);

  size_t copies = 0;
  std::unordered_map<uint64_t, size_t> first_equal;
  std::map<int, std::vector<size_t>> compared;
  const auto class_of = [&](size_t item) { return classes.empty() ? 0 : classes[item]; };
  for (size_t item = 0; item < signatures.size(); ++item) {
    const auto& [digest, thumbnail] = signatures[item];
    const size_t first = digest ? first_equal.try_emplace(*digest, item).first->second : item;
    if (sets.join(item, first)) ++copies;
    if (thumbnail && (first == item || class_of(first) != class_of(item))) compared[class_of(item)].push_back(item);
  }
  for (const auto& [label, items] : compared) {
    std::vector<Thumbnail> thumbnails;
    for (const size_t item : items) thumbnails.push_back(signatures[item].thumbnail.value());
    for (const auto& [one, other] : near_copies(thumbnails)) {
      if (sets.join(items[one], items[other])) ++copies;
    }
  }
  Groups groups = sets.groups();
  groups.copies = copies;
  return groups;
}

std::vector<size_t> all_items(const Source& source) {
  std::vector<size_t> all(source.size());
  std::iota(all.begin(), all.end(), 0);
  return all;
}

void read_signatures(const Source& source, std::span<const size_t> indices, const InputSettings& input,
                     std::span<Signature> signatures) {
  const VectorFormat* format = source.vectors();
  if (format == nullptr) {
    source.read(indices, input,
                [&](size_t place, const Image& image) { signatures[indices[place]] = signature_of(image); });
    return;
  }
  Buffer<uint8_t> bytes(indices.size() * format->row_bytes());
  source.read_vectors(indices, bytes.data());
  const Rows rows{bytes.data(), format->element, indices.size(), format->shape.cells()};
  for (size_t row = 0; row < rows.count; ++row) signatures[indices[row]] = signature_of(rows, row);
}

}  // namespace

std::vector<std::vector<size_t>> Groups::members() const {
  std::vector<std::vector<size_t>> members(count);
  for (size_t item = 0; item < of_item.size(); ++item) members[of_item[item]].push_back(item);
  return members;
}

Groups group_images(std::span<const Image> images, std::span<const int> classes, std::span<const std::string> names) {
  constexpr size_t kAtOnce = 64;
  std::vector<Signature> signatures(images.size());
  parallel_for(divide_up(images.size(), kAtOnce), [&](size_t part) {
    for (size_t image = part * kAtOnce; image < std::min(images.size(), (part + 1) * kAtOnce); ++image) {
      signatures[image] = signature_of(images[image]);
    }
  });
  return group_items(signatures, classes, names);
}

Groups group_vectors(const Rows& rows, std::span<const std::string> names) {
  std::vector<Signature> signatures(rows.count);
  for (size_t row = 0; row < rows.count; ++row) signatures[row] = signature_of(rows, row);
  return group_items(signatures, {}, names);
}

Groups linked_groups(size_t items, std::span<const std::pair<size_t, size_t>> links,
                     std::span<const std::string> names) {
  DisjointSets sets(items);
  sets.join_named(names);
  for (const auto& [one, other] : links) sets.join(one, other);
  return sets.groups();
}

std::vector<std::string> group_names(const Source& source, std::span<const size_t> indices) {
  std::vector<std::string> names;
  for (const size_t index : indices) names.push_back(source.group(index));
  return names;
}

Groups named_groups(const Source& source) { return group_items({}, {}, group_names(source, all_items(source))); }

Groups group_source(const Context& context, const Source& source, const InputSettings& input) {
  constexpr size_t kBlock = 1024;
  const std::vector<size_t> all = all_items(source);
  std::vector<Signature> signatures(all.size());
  const Range share = context.group.share(all.size());
  context.group.together([&] {
    Progress progress(context, "looking for copies", share.size());
    for (size_t begin = share.begin; begin < share.end; begin += kBlock) {
      const auto block = std::span(all).subspan(begin, std::min(kBlock, share.end - begin));
      read_signatures(source, block, input, signatures);
      progress.advance(block.size());
    }
  });
  context.group.join_shares(signatures.data(), signatures.size(), sizeof(Signature));
  return group_items(signatures, classes_of(source).of_item, group_names(source, all));
}

}  // namespace hfm

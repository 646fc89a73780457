#include "hfm/detect/attention.h"

#include <algorithm>
#include <numeric>

#include "hfm/base/error.h"
#include "hfm/data/name_matcher.h"

namespace hfm {
namespace {

bool has_row_numbers(const Source& source) { return source.id(source.size() - 1) == std::to_string(source.size() - 1); }

}  // namespace

float attention_at(const Image& map, Shape scene, const Box& box) {
  const auto cell = [](double share, int count) { return size_t(std::clamp(share * count, 0.0, count - 1.0)); };
  const size_t x = cell(box.centre_x() / scene.width, map.shape.width);
  const size_t y = cell(box.centre_y() / scene.height, map.shape.height);
  return float(map.pixels[y * size_t(map.shape.width) + x]) / 255;
}

Attention::Attention(SharedSource maps, const Source& scenes) : maps_(std::move(maps)) {
  if (!maps_) return;
  map_of_scene_.resize(scenes.size());
  if (maps_->size() == 1) return;
  if (has_row_numbers(*maps_) || has_row_numbers(scenes)) {
    if (maps_->size() != scenes.size()) {
      refuse("{} has {} attention maps, but there are {} images", maps_->name(), maps_->size(), scenes.size());
    }
    std::iota(map_of_scene_.begin(), map_of_scene_.end(), 0);
    return;
  }
  std::vector<std::string> names(scenes.size());
  for (size_t scene = 0; scene < scenes.size(); ++scene) names[scene] = scenes.id(scene);
  NameJoin join = NameMatcher(*maps_).join(names);
  if (!join.conflict.empty()) refuse("{}: among these attention maps, {}", maps_->name(), join.conflict);
  if (const auto missing = std::ranges::find(join.item_of_name, kNoItem); missing != join.item_of_name.end()) {
    refuse("{} has no attention map named like {}", maps_->name(), names[size_t(missing - join.item_of_name.begin())]);
  }
  map_of_scene_ = std::move(join.item_of_name);
}

std::vector<std::shared_ptr<const Image>> Attention::maps(std::span<const size_t> scenes) const {
  std::vector<std::shared_ptr<const Image>> found(scenes.size());
  if (!maps_) return found;
  std::vector<size_t> wanted;
  for (const size_t scene : maps_->size() == 1 ? scenes.first(1) : scenes) wanted.push_back(map_of_scene_[scene]);
  const std::vector<Unreadable> unreadable = maps_->read(
      wanted, {}, [&](size_t place, Image map) { found[place] = std::make_shared<const Image>(std::move(map)); });
  if (!unreadable.empty()) {
    refuse("the attention map {} cannot be read: {}", maps_->id(unreadable[0].index), unreadable[0].reason);
  }
  if (maps_->size() == 1) std::fill(found.begin() + 1, found.end(), found.front());
  return found;
}

}  // namespace hfm

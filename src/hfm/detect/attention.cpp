#include "hfm/detect/attention.h"

#include <algorithm>
#include <map>
#include <numeric>

#include "hfm/base/error.h"

namespace hfm {
namespace {

bool has_row_numbers(const Source& source) { return source.id(source.size() - 1) == std::to_string(source.size() - 1); }

std::string without_extension(const std::string& id) {
  const size_t dot = id.find_last_of("./");
  return dot != std::string::npos && id[dot] == '.' ? id.substr(0, dot) : id;
}

}  // namespace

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
  std::map<std::string, size_t> by_name;
  for (size_t map = 0; map < maps_->size(); ++map) by_name[without_extension(maps_->id(map))] = map;
  for (size_t map = 0; map < maps_->size(); ++map) by_name[maps_->id(map)] = map;
  for (size_t scene = 0; scene < scenes.size(); ++scene) {
    auto found = by_name.find(scenes.id(scene));
    if (found == by_name.end()) found = by_name.find(without_extension(scenes.id(scene)));
    if (found == by_name.end()) refuse("{} has no attention map named like {}", maps_->name(), scenes.id(scene));
    map_of_scene_[scene] = found->second;
  }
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

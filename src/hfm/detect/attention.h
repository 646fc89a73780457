#pragma once

#include <memory>

#include "hfm/data/source.h"
#include "hfm/synth/box.h"

namespace hfm {

/// The weight, from 0 to 1, that a map stretched over a scene gives to the centre of a box.
float attention_at(const Image& map, Shape scene, const Box& box);

/// Pairs scenes with the maps that weight their responses.
class Attention {
 public:
  /// A single map serves all scenes. Otherwise each scene takes the map with its id, whatever the extension, or where
  /// either side's ids are row numbers, the map in its place. Refuses a scene that has none. `maps` may be null.
  Attention(SharedSource maps, const Source& scenes);

  /// A grey map for each of these scenes, or nulls if there are no maps. Refuses one that is unreadable.
  std::vector<std::shared_ptr<const Image>> maps(std::span<const size_t> scenes) const;

 private:
  SharedSource maps_;
  std::vector<size_t> map_of_scene_;
};

}  // namespace hfm

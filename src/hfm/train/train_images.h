#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "hfm/arrays/store.h"
#include "hfm/data/split.h"
#include "hfm/synth/view_settings.h"

namespace hfm {

/// Training makes no more views than this by itself.
constexpr size_t kMostAutomaticViews = 200000;

/// The source images from which a classifier's views are made, masked and in memory.
struct TrainingImages {
  std::vector<Image> images;
  std::vector<size_t> indices;  ///< Each one's place in the source, rising.
  std::vector<int> classes;
  Groups groups;
  std::vector<Unreadable> unreadable;
  std::string key;  ///< Changes whenever they do.
};

/// Reads the images whose class is not −1, but no more than `views.count` views can show. The ranks share the reading,
/// and all get the whole. Collective.
TrainingImages read_training_images(const Context& context, const Source& source, std::span<const int> class_of_image,
                                    const InputSettings& input, const ViewSettings& views, uint64_t seed, Store* store);

}  // namespace hfm

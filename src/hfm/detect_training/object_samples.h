#pragma once

// A first look at the training scenes, before there is a network.

#include "hfm/detect/descriptor.h"
#include "hfm/detect/detector_settings.h"
#include "hfm/detect_training/training_scenes.h"

namespace hfm {

/// An object with its surroundings, at the size at which the pyramid shows it.
struct ObjectCrop {
  Image image;
  Detection object;

  template <class Archive>
  void serialize(Archive& archive, unsigned /*version*/) {
    archive& image& object;
  }
};

struct ObjectSamples {
  std::vector<ObjectCrop> crops;
  std::vector<Image> patches;  ///< For learning profiles: on objects and elsewhere, at the same sizes as the crops.

  template <class Archive>
  void serialize(Archive& archive, unsigned /*version*/) {
    archive& crops& patches;
  }
};

/// A few hundred different objects, and about `patches` patches of the shape `patch`. Collective.
ObjectSamples sample_objects(const Context& context, const TrainingScenes& scenes, const WindowLayout& layout,
                             Shape patch, size_t patches, uint64_t seed);

/// The flips after which objects still look like others of their class: a flipped one is then about as often an
/// object's nearest neighbour as one that is not. With this rank's threads.
unsigned symmetries_of(std::span<const ObjectCrop> crops, const Network& network, WindowLayout layout);

/// The bits that a setting other than `automatic` stands for.
unsigned flips_named(Flips setting);
/// Such as "left to right and top to bottom". Empty for none.
std::string flips_text(unsigned flips);

}  // namespace hfm

#pragma once

#include <span>

#include "hfm/data/source.h"
#include "hfm/synth/box.h"
#include "hfm/synth/clutter.h"
#include "hfm/synth/views.h"

namespace hfm {

/// A picture with objects in known places.
struct Scene {
  Image image;
  std::vector<Detection> objects;
};

/// What scenes are like.
struct SceneSettings {
  int count = 100, width = 0, height = 0, objects = 5;
  double smallest = 1, largest = 1;

  void declare(Settings& settings) {
    settings.whole("count", count, 1, 100000000, "How many scenes are made");
    settings.whole("width", width, 0, 16384, "Width in pixels; 0 is 256, or more if the objects need it");
    settings.whole("height", height, 0, 16384, "Height in pixels, likewise");
    settings.whole("objects", objects, 0, 100000, "Objects in each scene");
    settings.real("smallest", smallest, 0.05, 100, "The least size of an object, as a multiple of the input's");
    settings.real("largest", largest, 0.05, 100, "The greatest size, likewise");
  }
};

/// An image for a scene, which has been through `with_mask`, with its label and the factor by which it is enlarged.
struct Prop {
  const Image* image = nullptr;
  int label = 0;
  double scale = 1;
  int edge = 0;  ///< The pixels all around that lie outside the object's box.
};

/// Lays the props, distorted as `views` says, over a crop of the clutter, so that their boxes do not overlap.
/// Those that find no room in the last of `attempts` layouts are left out. It adds no noise.
Scene make_scene(Shape shape, std::span<const Prop> props, const ViewSettings& views, const Clutter& clutter,
                 Random& random, int attempts = 1);

/// Makes scenes from the images of a source. Each depends on the seed and its number alone.
class SceneMaker {
 public:
  /// `input` gives the objects' size, and `views` their masks and distortion, and the noise; `views.clean()` gives the
  /// thesis's scenes. Unlabelled images are left out, unless all are.
  SceneMaker(SharedSource source, const InputSettings& input, const ViewSettings& views, const SceneSettings& settings,
             Clutter clutter, uint64_t seed);

  const std::vector<std::string>& labels() const { return labels_; }
  /// The source's images in all the scenes, one after the other.
  const std::vector<size_t>& shown() const { return shown_; }
  Shape shape() const { return {input_.shape().planes, settings_.height, settings_.width}; }
  /// With this rank's threads. Unreadable images are left out of their scenes, and added to `unreadable`.
  /// Refuses scenes that have no room for their objects.
  std::vector<Scene> scenes(Range numbers, std::vector<Unreadable>& unreadable) const;

 private:
  SharedSource source_;
  InputSettings input_;
  ViewSettings views_;
  SceneSettings settings_;
  Clutter clutter_;
  uint64_t seed_;
  ViewMaker noise_;
  std::vector<std::string> labels_;
  std::vector<int> class_of_image_;
  std::vector<size_t> shown_;
};

/// Scenes in memory, ready for `detect` or `train_detector`.
struct SceneSet {
  SharedSource images;
  std::shared_ptr<const Truth> truth;
};
/// All of a maker's scenes, on this rank. Refuses an unreadable image.
SceneSet scene_set(const SceneMaker& maker, size_t count);

/// The label of boxes and images that have none.
constexpr const char* kPlainLabel = "object";
/// The classes of a source. If no image has a label, all are of one class.
Classes classes_or_one(const Source& source);

}  // namespace hfm

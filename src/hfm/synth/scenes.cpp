#include "hfm/synth/scenes.h"

#include <algorithm>
#include <cmath>
#include <numbers>

#include "hfm/parallel/threads.h"
#include "hfm/synth/warp.h"

namespace hfm {
namespace {

constexpr int kTriesForPlace = 40, kTriesForLayout = 1000;

struct PlacedProp {
  const Prop* prop;
  Pose pose;
  Box box;
};

std::vector<PlacedProp> random_layout(Shape shape, std::span<const Prop> props, const ViewSettings& views,
                                      Random& random) {
  std::vector<PlacedProp> placed;
  for (const Prop& prop : props) {
    Pose pose = Pose::random(views, random);
    pose.scale *= prop.scale;
    const auto side = [&](int pixels, double factor) {
      return std::max(1.0, std::round((pixels - 2 * prop.edge) * pose.scale * factor));
    };
    Box box{0, 0, side(prop.image->shape.width, pose.stretch), side(prop.image->shape.height, 1 / pose.stretch)};
    if (box.width > shape.width || box.height > shape.height) continue;
    for (int tries = 0; tries < kTriesForPlace; ++tries) {
      box.x = double(random.below(size_t(shape.width - box.width) + 1));
      box.y = double(random.below(size_t(shape.height - box.height) + 1));
      // The fading rim of one object may cover a little of another.
      const double gap = prop.edge * pose.scale / 2;
      const Box room = Box::around(box.centre_x(), box.centre_y(), box.width + 2 * gap, box.height + 2 * gap);
      const auto meets = [&](const PlacedProp& other) { return shared_area(room, other.box) > 0; };
      if (std::ranges::any_of(placed, meets)) continue;
      placed.push_back({&prop, pose, box});
      break;
    }
  }
  return placed;
}

/// Draws on a copy of the part of the scene that the object can reach.
void draw_placement(PlacedProp placement, const ViewSettings& views, Image& scene) {
  const Box box = placement.box;
  Pose& pose = placement.pose;
  const double swing = std::abs(std::sin(pose.angle * std::numbers::pi / 180)) + std::abs(pose.slant);
  const double rim = 1.5 * placement.prop->edge * pose.scale + 2 * views.elastic + 1;
  const auto reach = [&](double from, double length, double across, int limit) {
    const double extra = swing * across / 2 + rim;
    return Range{size_t(std::max(0.0, from - extra)),
                 size_t(std::min<double>(limit, std::ceil(from + length + extra)))};
  };
  const Range columns = reach(box.x, box.width, box.height, scene.shape.width);
  const Range rows = reach(box.y, box.height, box.width, scene.shape.height);
  Image part({scene.shape.planes, int(rows.size()), int(columns.size())});
  const auto for_rows = [&](const auto& copy) {
    for (int plane = 0; plane < part.shape.planes; ++plane) {
      for (size_t y = 0; y < rows.size(); ++y) {
        copy(scene.plane(plane) + (rows.begin + y) * size_t(scene.shape.width) + columns.begin,
             part.plane(plane) + y * columns.size());
      }
    }
  };
  for_rows([&](const uint8_t* whole, uint8_t* piece) { std::copy_n(whole, columns.size(), piece); });
  pose.x = box.centre_x() - double(columns.begin + columns.end) / 2;
  pose.y = box.centre_y() - double(rows.begin + rows.end) / 2;
  const Image* object = placement.prop->image;
  Image opaque;
  if (object->mask.empty()) {
    opaque = *object;
    opaque.mask.assign(opaque.shape.plane_cells(), 255);
    object = &opaque;
  }
  draw_object(*object, pose, part.shape, part.pixels.data());
  for_rows([&](uint8_t* whole, const uint8_t* piece) { std::copy_n(piece, columns.size(), whole); });
}

}  // namespace

Scene make_scene(Shape shape, std::span<const Prop> props, const ViewSettings& views, const Clutter& clutter,
                 Random& random, int attempts) {
  std::vector<PlacedProp> placed;
  for (int attempt = 0; attempt < attempts && placed.size() < props.size(); ++attempt) {
    placed = random_layout(shape, props, views, random);
  }
  Scene scene{Image(shape)};
  clutter.crop(random, shape, scene.image.pixels.data());
  for (const PlacedProp& placement : placed) {
    draw_placement(placement, views, scene.image);
    scene.objects.push_back({placement.box, placement.prop->label});
  }
  return scene;
}

Classes classes_or_one(const Source& source) {
  Classes classes = classes_of(source);
  if (classes.names.empty()) classes = {{kPlainLabel}, std::vector<int>(source.size(), 0)};
  return classes;
}

SceneMaker::SceneMaker(SharedSource source, const InputSettings& input, const ViewSettings& views,
                       const SceneSettings& settings, Clutter clutter, uint64_t seed)
    : source_(std::move(source)),
      input_(input),
      views_(views),
      settings_(settings),
      clutter_(std::move(clutter)),
      seed_(seed),
      noise_(views, {}, seed, "scene") {
  if (settings.smallest > settings.largest) refuse("the smallest size of an object is above the largest");
  // As roomy as five objects of 64 pixels are in 256.
  const double room =
      std::max(4 * std::sqrt(settings.objects / 5.0), 1.5) * (settings.smallest + 2 * settings.largest) / 3;
  if (settings.width == 0) settings_.width = int(std::clamp(room * input.width, 256.0, 16384.0));
  if (settings.height == 0) settings_.height = int(std::clamp(room * input.height, 256.0, 16384.0));
  require_memory(8.0 * settings.count * settings.objects, "these scenes", "make fewer");
  Classes classes = classes_or_one(*source_);
  labels_ = std::move(classes.names);
  class_of_image_ = std::move(classes.of_item);
  shown_ = balanced_choice(class_of_image_, size_t(settings.count) * size_t(settings.objects), seed, "scene objects");
  Random(seed, "scene order").shuffle(shown_);
}

std::vector<Scene> SceneMaker::scenes(Range numbers, std::vector<Unreadable>& unreadable) const {
  const auto each = size_t(settings_.objects);
  const auto shown = std::span(shown_).subspan(numbers.begin * each, numbers.size() * each);
  std::vector<size_t> needed(shown.begin(), shown.end());
  std::ranges::sort(needed);
  needed.erase(std::unique(needed.begin(), needed.end()), needed.end());
  std::vector<Image> images(needed.size());
  const auto keep = [&](size_t place, Image image) { images[place] = with_mask(std::move(image), views_); };
  std::ranges::move(source_->read(needed, input_, keep), std::back_inserter(unreadable));

  std::vector<Scene> scenes(numbers.size());
  parallel_for(scenes.size(), [&](size_t index) {
    Random random(seed_, "scene", numbers.begin + index);
    std::vector<Prop> props;
    for (const size_t image : shown.subspan(index * each, each)) {
      const Image& object = images[size_t(std::ranges::lower_bound(needed, image) - needed.begin())];
      const double scale = settings_.smallest * std::pow(settings_.largest / settings_.smallest, random.uniform());
      if (!object.pixels.empty()) props.push_back({&object, class_of_image_[image], scale});
    }
    std::ranges::stable_sort(props, std::greater(), &Prop::scale);
    const int attempts = std::max(1, kTriesForLayout / (1 + int(each * each / 100)));
    scenes[index] = make_scene(shape(), props, views_, clutter_, random, attempts);
    if (scenes[index].objects.size() < props.size()) {
      refuse(
          "scenes of {}×{} have no room for {} objects of up to {:.0f}×{:.0f}; ask for fewer objects or larger scenes",
          settings_.width, settings_.height, each, input_.width * settings_.largest, input_.height * settings_.largest);
    }
    noise_.add_noise(random, scenes[index].image.pixels);
  });
  return scenes;
}

SceneSet scene_set(const SceneMaker& maker, size_t count) {
  require_memory(double(maker.shape().cells()) * double(count), "these scenes", "make fewer");
  std::vector<Unreadable> unreadable;
  std::vector<Image> images;
  auto truth = std::make_shared<Truth>(Truth{maker.labels()});
  for (Scene& scene : maker.scenes({0, count}, unreadable)) {
    images.push_back(std::move(scene.image));
    truth->of_image.push_back(std::move(scene.objects));
  }
  if (!unreadable.empty()) refuse("image {} cannot be put in a scene: {}", unreadable[0].index, unreadable[0].reason);
  return {mapped_source("scenes", std::move(images), {}), truth};
}

}  // namespace hfm

#include "hfm/detect_training/exemplars.h"

#include <algorithm>
#include <cmath>
#include <map>

#include "hfm/detect/level.h"
#include "hfm/detect_training/box_sizes.h"
#include "hfm/parallel/messages.h"
#include "hfm/parallel/threads.h"

namespace hfm {
namespace {

constexpr double kRimShare = 0.2;
constexpr size_t kMostBackgrounds = 600;
constexpr int kBackgroundPatches = 8;  // each way

int rim_for(Shape patch) { return std::max(1, int(kRimShare * std::min(patch.width, patch.height))); }

/// Gives a picture the mask that is full within its rim, and falls to nothing across it.
Image faded(Image image, int rim) {
  const auto ramp = [rim](int place, int count) { return std::min({place + 1, count - place, rim + 1}); };
  image.mask.resize(image.shape.plane_cells());
  size_t cell = 0;
  for (int y = 0; y < image.shape.height; ++y) {
    for (int x = 0; x < image.shape.width; ++x, ++cell) {
      const int cover = 255 * std::min(ramp(x, image.shape.width), ramp(y, image.shape.height)) / (rim + 1);
      image.mask[cell] = uint8_t(cover);
      for (int plane = 0; plane < image.shape.planes; ++plane) {
        image.plane(plane)[cell] = uint8_t((image.plane(plane)[cell] * cover + 127) / 255);
      }
    }
  }
  return image;
}

/// Up to `most` different items, with the classes taking turns, in rising order.
std::vector<size_t> balanced_sample(std::span<const int> classes, size_t most, uint64_t seed) {
  std::vector<size_t> chosen = balanced_choice(classes, most, seed, "exemplars");
  std::ranges::sort(chosen);
  chosen.erase(std::unique(chosen.begin(), chosen.end()), chosen.end());
  return chosen;
}

/// What the ranks cut from their shares of the images.
struct Crops {
  std::vector<Exemplar> exemplars;
  std::vector<Image> backgrounds;

  template <class Archive>
  void serialize(Archive& archive, unsigned /*version*/) {
    archive& exemplars& backgrounds;
  }
};

void cut_images(const Context& context, const Source& source, std::span<const size_t> images,
                const InputSettings& input, const std::function<Crops(size_t index, Image image)>& cut,
                ExemplarSet& set) {
  set.attempted = images.size();
  const Range share = context.group.share(images.size());
  std::pair<std::vector<Crops>, std::vector<Unreadable>> mine;
  mine.first.resize(share.size());
  context.group.together([&] {
    mine.second = source.read(images.subspan(share.begin, share.size()), input, [&](size_t place, Image image) {
      mine.first[place] = cut(images[share.begin + place], std::move(image));
    });
  });
  for (auto& [crops, unreadable] : all_gather(context.group, std::move(mine))) {
    for (Crops& some : crops) {
      std::ranges::move(some.exemplars, std::back_inserter(set.exemplars));
      std::ranges::move(some.backgrounds, std::back_inserter(set.backgrounds));
    }
    std::ranges::move(unreadable, std::back_inserter(set.unreadable));
  }
}

/// The box and what surrounds it, at the size that gives the box the patch's area.
Image cut_box(const Image& scene, const Box& box, Shape patch, int rim) {
  const double zoom = std::sqrt(double(patch.plane_cells()) / box.area());
  const auto whole = [](double value) { return int(std::lround(value)); };
  const auto side = [&](double length, int usual) { return std::clamp(whole(length * zoom), 1, 3 * usual); };
  const int width = side(box.width, patch.width) + 2 * rim, height = side(box.height, patch.height) + 2 * rim;
  const Box around = Box::around(box.centre_x(), box.centre_y(), width / zoom, height / zoom);
  const Image crop = mirrored_crop(scene, whole(around.x), whole(around.y), std::max(1, whole(around.width)),
                                   std::max(1, whole(around.height)));
  return faded(resized(crop, width, height), rim);
}

/// A part of the scene, enlarged by `zoom`, in which every box is painted over.
Image cut_background(Image scene, std::span<const Detection> objects, double zoom, Shape patch, const Clutter& paint,
                     Random& random) {
  for (const Detection& object : objects) {
    const auto within = [](double place, int count) { return int(std::clamp<double>(place, 0, count)); };
    const Box box = object.box;
    const int left = within(box.x, scene.shape.width), top = within(box.y, scene.shape.height);
    Image cover({scene.shape.planes, within(std::ceil(box.y + box.height), scene.shape.height) - top,
                 within(std::ceil(box.x + box.width), scene.shape.width) - left});
    paint.crop(random, cover.shape, cover.pixels.data());
    for (int plane = 0; plane < cover.shape.planes; ++plane) {
      for (int y = 0; y < cover.shape.height; ++y) {
        std::copy_n(cover.plane(plane) + size_t(y) * size_t(cover.shape.width), cover.shape.width,
                    scene.plane(plane) + size_t(top + y) * size_t(scene.shape.width) + left);
      }
    }
  }
  const int width = int(std::clamp<double>(kBackgroundPatches * patch.width / zoom, 1, scene.shape.width));
  const int height = int(std::clamp<double>(kBackgroundPatches * patch.height / zoom, 1, scene.shape.height));
  const int left = int(random.below(size_t(scene.shape.width - width) + 1));
  const int top = int(random.below(size_t(scene.shape.height - height) + 1));
  return resized(mirrored_crop(scene, left, top, width, height), std::max(1, int(width * zoom)),
                 std::max(1, int(height * zoom)));
}

void require_room_for(size_t exemplars, Shape patch) {
  require_memory(5.0 * double(exemplars) * double(patch.cells() + patch.plane_cells()), "holding the training objects",
                 "lower views.count or the input's size");
}

}  // namespace

Image Exemplar::patch() const {
  if (edge == 0) return image;
  return mirrored_crop(image, edge, edge, image.shape.width - 2 * edge, image.shape.height - 2 * edge);
}

std::vector<int> ExemplarSet::exemplar_labels() const {
  std::vector<int> all;
  for (const Exemplar& exemplar : exemplars) all.push_back(exemplar.label);
  return all;
}

size_t ExemplarSet::held_out() const { return size_t(std::ranges::count_if(exemplars, &Exemplar::held_out)); }

ExemplarSet exemplars_from_images(const Context& context, const Source& source, const InputSettings& input,
                                  const ViewSettings& views, size_t most, uint64_t seed) {
  const Classes classes = classes_or_one(source);
  ExemplarSet set{.input = input, .labels = classes.names};
  const std::vector<size_t> images = balanced_sample(classes.of_item, most, seed);
  require_room_for(images.size(), input.shape());
  const auto cut = [&](size_t index, Image image) {
    Exemplar exemplar{with_mask(std::move(image), views), 0, classes.of_item[index], index};
    if (exemplar.image.mask.empty()) {
      const int rim = exemplar.edge = rim_for(input.shape());
      exemplar.image =
          faded(mirrored_crop(exemplar.image, -rim, -rim, input.width + 2 * rim, input.height + 2 * rim), rim);
    }
    return Crops{{std::move(exemplar)}};
  };
  cut_images(context, source, images, input, cut, set);

  const Survey survey = source.survey();
  double across = double(survey.width) / input.width, down = double(survey.height) / input.height;
  if (input.fit != Fit::stretch)
    across = down = input.fit == Fit::pad ? std::max(across, down) : std::min(across, down);
  // Large pictures of objects are often close-ups, and synthetic scenes use the patch's size, so the search reaches it.
  const double patch = 1 / std::sqrt(across * down), reach = std::abs(patch - 1) > 0.2 ? patch : 1;
  set.calibration = {across * input.width, down * input.height, {std::min(reach, 1.0), std::max(reach, 1.0)}};
  return set;
}

ExemplarSet exemplars_from_boxes(const Context& context, const Source& source, const Truth& truth,
                                 const InputSettings& input, size_t most, uint64_t seed) {
  std::vector<Detection> boxes;
  std::vector<int> classes;
  std::vector<size_t> origins;
  for (size_t index = 0; index < truth.of_image.size(); ++index) {
    for (const Detection& object : truth.of_image[index]) {
      boxes.push_back(object);
      classes.push_back(object.label);
      origins.push_back(index);
    }
  }
  ExemplarSet set{.input = input, .labels = truth.labels};
  set.calibration = calibration_for(boxes, set.input);
  const Shape patch = set.input.shape();

  std::map<size_t, std::vector<Detection>> wanted;
  for (const size_t box : balanced_sample(classes, most, seed)) wanted[origins[box]].push_back(boxes[box]);
  require_room_for(std::min(most, boxes.size()), patch);
  const std::vector<size_t> annotated = truth.annotated_images();
  std::vector<size_t> backgrounds = Random(seed, "backgrounds").sample(kMostBackgrounds, annotated.size());
  for (size_t& place : backgrounds) place = annotated[place];
  for (const size_t index : backgrounds) wanted[index];
  std::vector<size_t> images;
  for (const auto& [index, objects] : wanted) images.push_back(index);

  const Clutter paint = Clutter::synthetic(patch, seed);
  const auto cut = [&](size_t index, const Image& scene) {
    Crops crops;
    for (const auto& [box, label, score] : wanted.at(index)) {
      require_within(source, index, box, scene.shape);
      crops.exemplars.push_back({cut_box(scene, box, patch, rim_for(patch)), rim_for(patch), label, index});
    }
    // Few scenes give several backgrounds each, at the sizes at which they will be searched.
    const size_t count =
        std::ranges::binary_search(backgrounds, index) ? std::min<size_t>(8, kMostBackgrounds / backgrounds.size()) : 0;
    std::vector<Detection> covered = truth.of_image[index];
    for (const IgnoredBox& region : truth.ignored_in(index)) covered.push_back({region.box});
    Random random(seed, "background", index);
    while (crops.backgrounds.size() < count) {
      const auto [least, largest] = set.calibration.scales;
      const double zoom =
          patch.width / (set.calibration.object_width * least * std::pow(largest / least, random.uniform()));
      crops.backgrounds.push_back(cut_background(scene, covered, zoom, patch, paint, random));
    }
    return crops;
  };
  cut_images(context, source, images, input.at_own_size(input.color), cut, set);
  return set;
}

}  // namespace hfm

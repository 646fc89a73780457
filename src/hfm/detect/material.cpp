#include "hfm/detect/material.h"

#include <cmath>
#include <map>

#include "hfm/parallel/messages.h"
#include "hfm/parallel/threads.h"

namespace hfm {
namespace {

constexpr double kPatchSide = 64, kRimShare = 0.2;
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

double quantile(std::vector<double> values, double share) {
  const auto place = values.begin() + std::lround(share * double(values.size() - 1));
  std::ranges::nth_element(values, place);
  return *place;
}

/// Up to `most` different items, with the classes taking turns, in rising order.
std::vector<size_t> balanced_sample(std::span<const int> classes, size_t most, uint64_t seed) {
  std::vector<size_t> chosen = balanced_choice(classes, most, seed, "exemplars");
  std::ranges::sort(chosen);
  chosen.erase(std::unique(chosen.begin(), chosen.end()), chosen.end());
  return chosen;
}

/// What the ranks cut from their shares of the images.
struct Cuttings {
  std::vector<Exemplar> exemplars;
  std::vector<Image> backgrounds;

  template <class Archive>
  void serialize(Archive& archive, unsigned /*version*/) {
    archive& exemplars& backgrounds;
  }
};

void cut_images(const Context& context, const Source& source, std::span<const size_t> images,
                const InputSettings& input, const std::function<Cuttings(size_t index, Image image)>& cut,
                Material& material) {
  material.attempted = images.size();
  const Range share = context.group.share(images.size());
  std::pair<std::vector<Cuttings>, std::vector<Unreadable>> mine;
  mine.first.resize(share.size());
  context.group.together([&] {
    mine.second = source.read(images.subspan(share.begin, share.size()), input, [&](size_t place, Image image) {
      mine.first[place] = cut(images[share.begin + place], std::move(image));
    });
  });
  for (auto& [cuttings, unreadable] : all_gather(context.group, std::move(mine))) {
    for (Cuttings& some : cuttings) {
      std::ranges::move(some.exemplars, std::back_inserter(material.exemplars));
      std::ranges::move(some.backgrounds, std::back_inserter(material.backgrounds));
    }
    std::ranges::move(unreadable, std::back_inserter(material.unreadable));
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

Calibration calibration_for(std::span<const Detection> boxes, InputSettings& input) {
  std::vector<double> sides, proportions;
  for (const Detection& find : boxes) {
    sides.push_back(std::sqrt(find.box.area()));
    proportions.push_back(std::sqrt(find.box.width / find.box.height));
  }
  const double side = quantile(sides, 0.5), usual = quantile(proportions, 0.5);
  input = with_patch_size(input, side * usual, side / usual);
  const Scales scales{std::max(0.05, quantile(sides, 0.02) / side), std::min(100.0, quantile(sides, 0.98) / side)};
  // Scenes are never stretched, so the trained size has the patch's proportions, unless that is only its rounding.
  const double shape = std::sqrt(double(input.width) / input.height);
  const double proportion = std::abs(shape / usual - 1) < 0.02 ? usual : shape;
  return {side * proportion, side / proportion, scales};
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

std::vector<int> Material::exemplar_labels() const {
  std::vector<int> all;
  for (const Exemplar& exemplar : exemplars) all.push_back(exemplar.label);
  return all;
}

InputSettings with_patch_size(InputSettings input, double width, double height) {
  const double zoom = input.width > 0    ? input.width / width
                      : input.height > 0 ? input.height / height
                                         : kPatchSide / std::sqrt(width * height);
  // Nearly the right size is left alone, so that scenes need no resampling.
  const double used = input.width + input.height == 0 && std::abs(zoom - 1) < 0.2 ? 1 : zoom;
  if (input.width == 0) input.width = int(std::clamp(std::round(width * used), 8.0, 1024.0));
  if (input.height == 0) input.height = int(std::clamp(std::round(height * used), 8.0, 1024.0));
  return input;
}

Material material_from_images(const Context& context, const Source& source, const InputSettings& input,
                              const ViewSettings& views, size_t most, uint64_t seed) {
  const Classes classes = classes_or_one(source);
  Material material{.input = input, .labels = classes.names};
  const std::vector<size_t> images = balanced_sample(classes.of_item, most, seed);
  require_room_for(images.size(), input.shape());
  const auto cut = [&](size_t index, Image image) {
    Exemplar exemplar{with_mask(std::move(image), views), 0, classes.of_item[index], index};
    if (exemplar.image.mask.empty()) {
      const int rim = exemplar.edge = rim_for(input.shape());
      exemplar.image =
          faded(mirrored_crop(exemplar.image, -rim, -rim, input.width + 2 * rim, input.height + 2 * rim), rim);
    }
    return Cuttings{{std::move(exemplar)}};
  };
  cut_images(context, source, images, input, cut, material);

  const Survey survey = source.survey();
  double across = double(survey.width) / input.width, down = double(survey.height) / input.height;
  if (input.fit != Fit::stretch)
    across = down = input.fit == Fit::pad ? std::max(across, down) : std::min(across, down);
  // Large pictures of objects are often close-ups, and synthetic scenes use the patch's size, so the search reaches it.
  const double patch = 1 / std::sqrt(across * down), reach = std::abs(patch - 1) > 0.2 ? patch : 1;
  material.calibration = {across * input.width, down * input.height, {std::min(reach, 1.0), std::max(reach, 1.0)}};
  return material;
}

Material material_from_boxes(const Context& context, const Source& source, const Truth& truth,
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
  if (boxes.empty()) refuse("there is no box in the images of {}", source.name());
  Material material{.input = input, .labels = truth.labels};
  material.calibration = calibration_for(boxes, material.input);
  const Shape patch = material.input.shape();

  std::map<size_t, std::vector<Detection>> wanted;
  for (const size_t box : balanced_sample(classes, most, seed)) wanted[origins[box]].push_back(boxes[box]);
  require_room_for(std::min(most, boxes.size()), patch);
  const std::vector<size_t> backgrounds = Random(seed, "backgrounds").sample(kMostBackgrounds, source.size());
  for (const size_t index : backgrounds) wanted[index];
  std::vector<size_t> images;
  for (const auto& [index, objects] : wanted) images.push_back(index);

  const Clutter paint = Clutter::synthetic(patch, seed);
  const auto cut = [&](size_t index, Image scene) {
    Cuttings cuttings;
    for (const auto& [box, label, score] : wanted.at(index)) {
      if (shared_area(box, {0, 0, double(scene.shape.width), double(scene.shape.height)}) < 0.25 * box.area()) {
        refuse("{}: a box of {:g}×{:g} at {:g}, {:g} lies mostly outside the image's {}×{} pixels", source.id(index),
               box.width, box.height, box.x, box.y, scene.shape.width, scene.shape.height);
      }
      cuttings.exemplars.push_back({cut_box(scene, box, patch, rim_for(patch)), rim_for(patch), label, index});
    }
    // Few scenes give several backgrounds each, at the sizes at which they will be searched.
    const size_t count =
        std::ranges::binary_search(backgrounds, index) ? std::min<size_t>(8, kMostBackgrounds / backgrounds.size()) : 0;
    Random random(seed, "background", index);
    while (cuttings.backgrounds.size() < count) {
      const auto [least, largest] = material.calibration.scales;
      const double zoom =
          patch.width / (material.calibration.object_width * least * std::pow(largest / least, random.uniform()));
      cuttings.backgrounds.push_back(cut_background(scene, truth.of_image[index], zoom, patch, paint, random));
    }
    return cuttings;
  };
  cut_images(context, source, images, input.at_own_size(input.color), cut, material);
  return material;
}

}  // namespace hfm

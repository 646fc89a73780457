#include "hfm/detect_training/object_samples.h"

#include <algorithm>
#include <map>

#include "hfm/base/text.h"
#include "hfm/detect/level.h"
#include "hfm/detect/scanner.h"
#include "hfm/kernels/products.h"
#include "hfm/parallel/threads.h"

namespace hfm {
namespace {

/// The part of an image around a place, shrunk `shrink` times to `width` × `height`.
Image shrunk_crop(const Image& image, double x, double y, int width, int height, int shrink) {
  const Box box = Box::around(x, y, width * shrink, height * shrink);
  return resized(
      mirrored_crop(image, int(std::lround(box.x)), int(std::lround(box.y)), int(box.width), int(box.height)), width,
      height);
}

ObjectCrop crop_of(const Image& image, const Detection& object, int shrink) {
  constexpr double kSurroundings = 1.5;
  const double width = object.box.width / shrink, height = object.box.height / shrink;
  // One more than a multiple of the usual stride, so that mirrored positions fall on positions.
  const auto side = [](double length) { return round_up(int(kSurroundings * length) + 4, 4) + 1; };
  return {shrunk_crop(image, object.box.centre_x(), object.box.centre_y(), side(width), side(height), shrink),
          {Box::around(side(width) / 2.0, side(height) / 2.0, width, height), object.label}};
}

Features described(std::span<const ObjectCrop> crops, const BoxDescriber& describer, unsigned flips) {
  Features rows(describer.space().shape, Encoding::activity, crops.size());
  parallel_for(crops.size(), [&](size_t row) {
    TrainingScene scene{crops[row].image, {crops[row].object}};
    scene.flip(flips);
    const Features one = describer.describe(describer.pyramid(scene.image), std::span(&scene.objects[0].box, 1));
    std::ranges::copy(one.bytes, rows.row(row));
  });
  return rows;
}

/// From each of `rows` to the nearest of `others` that is another object of its class.
std::vector<float> nearest_in_class(std::span<const ObjectCrop> crops, const Features& rows, const Features& others) {
  const size_t count = crops.size();
  std::vector<float> distances(count * count), nearest(count, INFINITY);
  product_matrix(Product::squared_distance, rows_of(rows), PackedRows(rows_of(others)), distances.data());
  for (size_t row = 0; row < count; ++row) {
    for (size_t other = 0; other < count; ++other) {
      if (other == row || crops[other].object.label != crops[row].object.label) continue;
      nearest[row] = std::min(nearest[row], distances[row * count + other]);
    }
  }
  return nearest;
}

/// For some objects, the distance to the nearest flipped one over that to the nearest as it is.
struct DistanceRatios {
  std::vector<float> ratios;

  double share_nearer() const {
    return double(std::ranges::count_if(ratios, [](float ratio) { return ratio <= 1; })) / double(ratios.size());
  }
  float median() const {
    std::vector<float> sorted = ratios;
    std::ranges::sort(sorted);
    return sorted[sorted.size() / 2];
  }
  bool is_symmetric() const { return !ratios.empty() && (share_nearer() > 0.3 || median() < 1.06); }
  /// As for an arrow. The first test asks that chance can hardly explain it.
  bool is_plainly_asymmetric() const {
    return (1 - 2 * share_nearer()) * std::sqrt(double(ratios.size())) > 2.2 && median() > 1.15;
  }
};

}  // namespace

ObjectSamples sample_objects(const Context& context, const TrainingScenes& scenes, const WindowLayout& layout,
                             Shape patch, size_t patches, uint64_t seed) {
  constexpr size_t kViews = 100, kCrops = 300;
  const size_t count = scenes.real_scenes() > 0 ? std::min(scenes.real_scenes(), kViews) : kViews / 2;
  const std::vector<size_t> class_sizes = scenes.class_sizes();
  const auto take = [&](size_t number, TrainingScene view) {
    Random random(seed, "object samples", number);
    ObjectSamples some;
    const Shape whole = view.image.shape;
    for (size_t drawn = 0; drawn < divide_up(patches, count); ++drawn) {
      Box area{0, 0, double(whole.width), double(whole.height)};
      int shrink = 1;
      if (!view.objects.empty()) {
        const Box& object = draw_balanced(view.objects, class_sizes, random).box;
        shrink = 1 << layout.level_of(object);
        if (random.below(3) != 0)
          area = Box::around(object.centre_x(), object.centre_y(), object.width / 2, object.height / 2);
      }
      const double x = area.x + random.uniform(0, area.width), y = area.y + random.uniform(0, area.height);
      some.patches.push_back(shrunk_crop(view.image, x, y, patch.width, patch.height, shrink));
    }
    while (!view.objects.empty() && some.crops.size() < divide_up(kCrops, count)) {
      const Detection& object = draw_balanced(view.objects, class_sizes, random);
      some.crops.push_back(crop_of(view.image, object, 1 << layout.level_of(object.box)));
      view.objects.erase(view.objects.begin() + (&object - view.objects.data()));
    }
    return some;
  };
  ObjectSamples all;
  for (ObjectSamples& some : map_views<ObjectSamples>(context, "sampling objects", scenes, {0, count}, take)) {
    std::ranges::move(some.crops, std::back_inserter(all.crops));
    std::ranges::move(some.patches, std::back_inserter(all.patches));
  }
  return all;
}

unsigned symmetries_of(std::span<const ObjectCrop> crops, const Network& network, WindowLayout layout) {
  if (crops.empty()) return 0;
  layout.levels = 1;
  const BoxDescriber describer(network, layout, kTileSide);
  const Features plain = described(crops, describer, 0);
  const std::vector<float> to_plain = nearest_in_class(crops, plain, plain);
  unsigned flips = 0;
  for (const unsigned flip : {kFlipAcross, kFlipDown, kTranspose}) {
    if (flip == kTranspose && flips != (kFlipAcross | kFlipDown)) break;
    const std::vector<float> to_flipped = nearest_in_class(crops, plain, described(crops, describer, flip));
    DistanceRatios overall;
    std::map<int, DistanceRatios> of_class;
    for (size_t row = 0; row < crops.size(); ++row) {
      if (std::isinf(to_plain[row])) continue;
      const float ratio = (to_flipped[row] + 1) / (to_plain[row] + 1);
      overall.ratios.push_back(ratio);
      of_class[crops[row].object.label].ratios.push_back(ratio);
    }
    const auto forbids = [](const auto& each) { return each.second.is_plainly_asymmetric(); };
    if (overall.is_symmetric() && std::ranges::none_of(of_class, forbids)) flips |= flip;
  }
  return flips;
}

unsigned flips_named(Flips setting) {
  if (setting == Flips::all) return kFlipAcross | kFlipDown | kTranspose;
  return setting == Flips::both ? kFlipAcross | kFlipDown : setting == Flips::horizontal ? unsigned{kFlipAcross} : 0;
}

std::string flips_text(unsigned flips) {
  if ((flips & kTranspose) != 0) return "every way, with quarter turns";
  std::vector<std::string> ways;
  if ((flips & kFlipAcross) != 0) ways.emplace_back("left to right");
  if ((flips & kFlipDown) != 0) ways.emplace_back("top to bottom");
  return joined(ways, " and ");
}

}  // namespace hfm

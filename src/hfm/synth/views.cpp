#include "hfm/synth/views.h"

#include <algorithm>
#include <cmath>
#include <numbers>
#include <numeric>
#include <opencv2/imgproc.hpp>

#include "hfm/parallel/threads.h"
#include "hfm/synth/warp.h"

namespace hfm {
namespace {

// Noise is copied in short runs from random places in a table, which is a hundred times faster than drawing it.
constexpr size_t kNoiseTable = 1 << 14, kNoiseRun = 64;

std::vector<uint8_t> threshold_mask(const Image& image, int threshold) {
  const int width = image.shape.width, height = image.shape.height;
  // What a flood from a dark frame cannot reach is the object, or a hole in it.
  cv::Mat framed = cv::Mat::zeros(height + 2, width + 2, CV_8U);
  cv::Mat inside = framed(cv::Rect(1, 1, width, height));
  for (int plane = 0; plane < image.shape.planes; ++plane) {
    const uint8_t* pixel = image.plane(plane);
    for (int y = 0; y < height; ++y) {
      uint8_t* row = inside.ptr(y);
      for (int x = 0; x < width; ++x) row[x] |= uint8_t(*pixel++ > threshold);
    }
  }
  constexpr int kOutside = 2;
  cv::floodFill(framed, {0, 0}, kOutside);
  const cv::Mat mask = inside != kOutside;
  return {mask.data, mask.data + mask.total()};
}

/// The ellipse that fits in the box around a mask.
std::vector<uint8_t> oval_within(std::vector<uint8_t> mask, Shape shape) {
  const cv::Rect box = cv::boundingRect(cv::Mat(shape.height, shape.width, CV_8U, mask.data()));
  if (box.empty()) return mask;
  uint8_t* cell = mask.data();
  for (int y = 0; y < shape.height; ++y) {
    for (int x = 0; x < shape.width; ++x) {
      const double across = (2.0 * (x - box.x) + 1) / box.width - 1, down = (2.0 * (y - box.y) + 1) / box.height - 1;
      *cell++ = across * across + down * down <= 1 ? 255 : 0;
    }
  }
  return mask;
}

}  // namespace

Image with_mask(Image image, const ViewSettings& settings) {
  if (settings.mask == MaskKind::none) image.mask.clear();
  lay_on(image, 0);
  if (settings.mask == MaskKind::none || settings.mask == MaskKind::alpha) return image;
  image.mask = threshold_mask(image, settings.threshold);
  if (settings.mask == MaskKind::oval) image.mask = oval_within(std::move(image.mask), image.shape);
  for (int plane = 0; plane < image.shape.planes; ++plane) {
    uint8_t* pixels = image.plane(plane);
    for (size_t cell = 0; cell < image.mask.size(); ++cell) pixels[cell] &= image.mask[cell];
  }
  return image;
}

std::vector<size_t> balanced_choice(std::span<const int> class_of_image, size_t count, uint64_t seed,
                                    std::string_view purpose) {
  std::vector<std::vector<size_t>> classes;
  for (size_t image = 0; image < class_of_image.size(); ++image) {
    if (class_of_image[image] < 0) continue;
    const auto index = size_t(class_of_image[image]);
    classes.resize(std::max(classes.size(), index + 1));
    classes[index].push_back(image);
  }
  std::erase_if(classes, [](const std::vector<size_t>& images) { return images.empty(); });
  if (classes.empty()) return {};
  Random random(seed, purpose);
  for (std::vector<size_t>& images : classes) random.shuffle(images);
  std::vector<size_t> chosen(count);
  for (size_t view = 0; view < count; ++view) {
    const std::vector<size_t>& images = classes[view % classes.size()];
    chosen[view] = images[view / classes.size() % images.size()];
  }
  return chosen;
}

void check_view_count(int count, size_t classes) {
  if (count > 0 && size_t(count) < classes)
    refuse("views.count is {}, but each of the {} classes needs a view", count, classes);
}

ViewMaker::ViewMaker(const ViewSettings& settings, Clutter clutter, uint64_t seed, std::string purpose)
    : settings_(settings), clutter_(std::move(clutter)), seed_(seed), purpose_(std::move(purpose)) {
  if (settings.noise == 0) return;
  Random random(seed, "noise");
  noise_.resize(kNoiseTable + kNoiseRun);
  for (int16_t& value : noise_) value = int16_t(std::lround(std::sqrt(settings.noise) * random.normal()));
}

void ViewMaker::add_noise(Random& random, std::span<uint8_t> pixels) const {
  if (noise_.empty()) return;
  for (size_t begin = 0; begin < pixels.size(); begin += kNoiseRun) {
    const int16_t* __restrict noise = noise_.data() + random.below(kNoiseTable);
    uint8_t* __restrict run = pixels.data() + begin;
    const size_t count = std::min(kNoiseRun, pixels.size() - begin);
    for (size_t i = 0; i < count; ++i) run[i] = uint8_t(std::clamp<int16_t>(int16_t(run[i] + noise[i]), 0, 255));
  }
}

void ViewMaker::shade(Random& random, Shape shape, uint8_t* pixels) const {
  if (settings_.lighting == 0) return;
  // The factors along the two axes multiply. The lit side gains a third as much as the other loses.
  const double strength = random.uniform(0, settings_.lighting), angle = random.uniform(0, 2 * std::numbers::pi);
  const auto factors = [strength](int count, double slope) {
    std::vector<float> along(size_t{unsigned(count)});
    for (int i = 0; i < count; ++i)
      along[size_t(i)] = float(std::exp(strength * (slope * ((i + 0.5) / count - 0.5) * 4 / 3 - 1.0 / 6)));
    return along;
  };
  const std::vector<float> across = factors(shape.width, std::cos(angle)),
                           down = factors(shape.height, std::sin(angle));
  for (size_t row = 0; row < size_t(shape.planes) * down.size(); ++row, pixels += across.size()) {
    const float factor = down[row % down.size()];
    std::transform(across.begin(), across.end(), pixels, pixels, [factor](float own, uint8_t pixel) {
      return uint8_t(std::min(int(own * factor * float(pixel) + 0.5F), 255));  // NOLINT(bugprone-incorrect-roundings)
    });
  }
}

void ViewMaker::view(const Image& object, uint64_t item, uint8_t* out) const {
  Random random(seed_, purpose_, item);
  const Pose pose = Pose::random(settings_, random);
  if (!object.mask.empty()) clutter_.crop(random, object.shape, out);
  draw_object(object, pose, object.shape, out);
  shade(random, object.shape, out);
  add_noise(random, {out, object.shape.cells()});
}

void ViewMaker::copy(const Image& object, uint64_t item, size_t symmetry, bool distorted, uint8_t* out) const {
  if (!distorted && symmetry == 0 && object.mask.empty()) return void(std::ranges::copy(object.pixels, out));
  Random random(seed_, purpose_, item);
  ViewSettings distortions = settings_;
  distortions.mirror = false;
  distortions.turns = 1;
  const Pose pose = distorted ? Pose::random(distortions, random) : Pose();
  if (!object.mask.empty()) clutter_.crop(random, object.shape, out);
  draw_object(object, pose.with_symmetry(settings_, symmetry), object.shape, out);
  if (!distorted) return;
  shade(random, object.shape, out);
  add_noise(random, {out, object.shape.cells()});
}

void ViewMaker::empty(Shape shape, uint64_t item, uint8_t* out) const {
  Random random(seed_, purpose_, item);
  clutter_.crop(random, shape, out);
  add_noise(random, {out, shape.cells()});
}

Features ViewMaker::views(std::span<const Image> objects, Shape shape, std::span<const size_t> shown,
                          uint64_t first_item) const {
  constexpr size_t kAtOnce = 16;
  Features pixels(shape, Encoding::pixel, shown.size());
  parallel_for(divide_up(shown.size(), kAtOnce), [&](size_t part) {
    for (size_t i = part * kAtOnce; i < std::min(shown.size(), (part + 1) * kAtOnce); ++i) {
      if (shown[i] == kEmpty) {
        empty(shape, first_item + i, pixels.row(i));
      } else {
        view(objects[shown[i]], first_item + i, pixels.row(i));
      }
    }
  });
  return pixels;
}

ImageBatch ViewMaker::views(const Source& source, const InputSettings& input, std::span<const size_t> shown,
                            uint64_t first_item) const {
  std::vector<size_t> order(shown.size());
  std::iota(order.begin(), order.end(), 0);
  std::ranges::stable_sort(order, {}, [&](size_t place) { return shown[place]; });
  const auto places_of = [&](size_t image) {
    const auto image_at = [&](size_t place) { return shown[place]; };
    return std::span(std::ranges::lower_bound(order, image, {}, image_at),
                     std::ranges::upper_bound(order, image, {}, image_at));
  };
  std::vector<size_t> images;
  for (const size_t place : order) {
    if (shown[place] != kEmpty && (images.empty() || images.back() != shown[place])) images.push_back(shown[place]);
  }

  ImageBatch batch{.pixels = Features(input.shape(), Encoding::pixel, shown.size())};
  batch.unreadable = source.read(images, input, [&](size_t index, Image image) {
    const Image object = with_mask(std::move(image), settings_);
    for (const size_t place : places_of(images[index])) view(object, first_item + place, batch.pixels.row(place));
  });
  const auto empties = places_of(kEmpty);
  parallel_for(empties.size(), [&](size_t index) {
    const size_t place = empties[index];
    empty(input.shape(), first_item + place, batch.pixels.row(place));
  });

  for (size_t place = 0; place < shown.size(); ++place) {
    if (!std::ranges::binary_search(batch.unreadable, shown[place], {}, &Unreadable::index)) {
      batch.indices.push_back(place);
    }
  }
  if (!batch.unreadable.empty()) batch.pixels = batch.pixels.select(batch.indices);
  return batch;
}

}  // namespace hfm

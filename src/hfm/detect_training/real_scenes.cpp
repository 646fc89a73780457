#include "hfm/detect_training/real_scenes.h"

#include <algorithm>
#include <bit>
#include <cmath>
#include <map>
#include <numbers>
#include <numeric>
#include <opencv2/imgproc.hpp>

#include "hfm/data/split.h"
#include "hfm/detect/level.h"
#include "hfm/parallel/threads.h"

namespace hfm {
namespace {

constexpr size_t kMostScenes = 8000, kMostTestScenes = 600;

std::vector<size_t> boxes_of_each_class(const Truth& truth) {
  std::vector<size_t> counts(truth.labels.size());
  for (const Detection& each : all_boxes(truth)) ++counts[size_t(each.label)];
  return counts;
}

/// For each image its rarest class, or one past the last where it has no object.
std::vector<int> rarest_classes(const Truth& truth, std::span<const size_t> images) {
  const std::vector<size_t> counts = boxes_of_each_class(truth);
  std::vector<int> classes;
  for (const size_t image : images) {
    const std::vector<Detection>& objects = truth.of_image[image];
    const auto rarest =
        std::ranges::min_element(objects, {}, [&](const Detection& each) { return counts[size_t(each.label)]; });
    classes.push_back(objects.empty() ? int(counts.size()) : rarest->label);
  }
  return classes;
}

/// The same for dealing scenes into folds. A scene that is alone with its rarest class would never be held out, so it
/// joins the largest lot, unless no other scene holds that class at all.
std::vector<int> strata_of(const Truth& truth, std::span<const size_t> images) {
  std::vector<int> strata = rarest_classes(truth, images);
  const std::vector<size_t> boxes = boxes_of_each_class(truth);
  std::vector<size_t> members(boxes.size() + 1);
  for (const int stratum : strata) ++members[size_t(stratum)];
  const auto largest = int(std::ranges::max_element(members) - members.begin());
  for (size_t place = 0; place < images.size(); ++place) {
    const auto label = size_t(strata[place]);
    const auto own = size_t(std::ranges::count(truth.of_image[images[place]], strata[place], &Detection::label));
    if (members[label] == 1 && (label == boxes.size() || own < boxes[label])) strata[place] = largest;
  }
  return strata;
}

std::vector<size_t> sample_of_scenes(const Truth& truth, uint64_t seed) {
  std::vector<size_t> images = truth.annotated_images();
  if (images.size() <= kMostScenes) return images;
  // Each class's first scene comes before any class's second.
  Random(seed, "scenes").shuffle(images);
  const std::vector<int> classes = rarest_classes(truth, images);
  std::vector<size_t> seen(truth.labels.size() + 1);
  std::vector<std::pair<size_t, size_t>> ranked;
  for (size_t place = 0; place < images.size(); ++place)
    ranked.emplace_back(seen[size_t(classes[place])]++, images[place]);
  std::ranges::stable_sort(ranked, {}, &std::pair<size_t, size_t>::first);
  images.resize(kMostScenes);
  for (size_t place = 0; place < kMostScenes; ++place) images[place] = ranked[place].second;
  std::ranges::sort(images);
  return images;
}

/// Numbers the folds that hold an object from 0. A fold must leave objects to learn from.
void keep_usable_folds(const Truth& truth, SceneSelection& selection) {
  std::map<int, int> numbers;
  for (size_t place = 0; place < selection.images.size(); ++place) {
    if (!truth.of_image[selection.images[place]].empty()) numbers.emplace(selection.folds[place], 0);
  }
  if (numbers.size() == 1) numbers.clear();
  numbers.erase(TrainingScene::kNeverHeldOut);
  int next = 0;
  for (auto& [fold, number] : numbers) number = next++;
  for (int& fold : selection.folds) fold = numbers.contains(fold) ? numbers[fold] : TrainingScene::kNeverHeldOut;
}

/// Objects that are mostly cut off by the view's edge become ignored, and the others end there.
void keep_visible(TrainingScene& view) {
  constexpr double kLeastVisible = 0.7;
  const Box frame{0, 0, double(view.image.shape.width), double(view.image.shape.height)};
  std::erase_if(view.objects, [&](const Detection& object) {
    const bool hidden = shared_area(object.box, frame) < kLeastVisible * object.box.area();
    if (hidden) view.ignored.push_back({object.box});
    return hidden;
  });
  std::erase_if(view.ignored, [&](const IgnoredBox& region) { return shared_area(region.box, frame) == 0; });
  view.map_boxes([&](const Box& box) { return clipped_to(box, view.image.shape); });
}

/// Turns a view about its middle. A box becomes the bounds of the ellipse in it.
void turn(TrainingScene& view, double degrees) {
  const double cosine = std::cos(degrees * std::numbers::pi / 180), sine = std::sin(degrees * std::numbers::pi / 180);
  const cv::Matx22d linear(cosine, -sine, sine, cosine);
  const Shape shape = view.image.shape;
  const cv::Vec2d middle(shape.width / 2.0, shape.height / 2.0), half(0.5, 0.5);
  const cv::Vec2d shift = middle - half - linear * (middle - half);
  const cv::Matx23d affine(linear(0, 0), linear(0, 1), shift[0], linear(1, 0), linear(1, 1), shift[1]);
  Image result(shape);
  for (int plane = 0; plane < shape.planes; ++plane) {
    cv::warpAffine(cv::Mat(shape.height, shape.width, CV_8U, view.image.plane(plane)),
                   cv::Mat(shape.height, shape.width, CV_8U, result.plane(plane)), affine, {shape.width, shape.height},
                   cv::INTER_LINEAR, cv::BORDER_REPLICATE);
  }
  view.image = std::move(result);
  view.map_boxes([&](const Box& box) {
    const cv::Vec2d centre = middle + linear * (cv::Vec2d(box.centre_x(), box.centre_y()) - middle);
    return Box::around(centre[0], centre[1], std::hypot(linear(0, 0) * box.width, linear(0, 1) * box.height),
                       std::hypot(linear(1, 0) * box.width, linear(1, 1) * box.height));
  });
  keep_visible(view);
}

void change_light(Image& image, Random& random) {
  constexpr double kContrast = 0.15, kBrightness = 60 * kContrast, kTint = 0.15 * kContrast;
  const double gain = std::exp(random.uniform(-kContrast, kContrast));
  const double offset = random.uniform(-kBrightness, kBrightness) + 128 * (1 - gain);
  for (int plane = 0; plane < image.shape.planes; ++plane) {
    const cv::Mat pixels(image.shape.height, image.shape.width, CV_8U, image.plane(plane));
    pixels.convertTo(pixels, CV_8U, gain * std::exp(random.uniform(-kTint, kTint)), offset);
  }
}

}  // namespace

SceneSelection select_scenes(const Context& context, const Source& source, Truth& truth, const InputSettings& input,
                             double holdout, uint64_t seed) {
  constexpr int kThumbnail = 64, kMostFolds = 10;
  const std::vector<size_t> wanted = sample_of_scenes(truth, seed);
  const Range share = context.group.share(wanted.size());
  std::pair<std::vector<std::pair<Image, std::pair<int, int>>>, std::vector<Unreadable>> mine;
  mine.first.resize(share.size());
  context.group.together([&] {
    mine.second =
        source.read(std::span(wanted).subspan(share.begin, share.size()), input, [&](size_t place, const Image& image) {
          mine.first[place] = {resized(image, kThumbnail, kThumbnail), {image.shape.width, image.shape.height}};
        });
  });

  SceneSelection selection{.attempted = wanted.size()};
  std::vector<Image> thumbnails;
  std::vector<std::vector<Detection>> objects(truth.of_image.size());
  auto next = wanted.begin();
  for (auto& [scenes, unreadable] : all_gather(context.group, std::move(mine))) {
    std::ranges::move(unreadable, std::back_inserter(selection.unreadable));
    for (auto& [thumbnail, size] : scenes) {
      const size_t image = *next++;
      if (thumbnail.pixels.empty()) continue;
      selection.images.push_back(image);
      thumbnails.push_back(std::move(thumbnail));
      objects[image] = std::move(truth.of_image[image]);
      for (Detection& object : objects[image]) {
        require_within(source, image, object.box, {1, size.second, size.first});
        object.box = clipped_to(object.box, {1, size.second, size.first});
      }
    }
  }
  truth.of_image = std::move(objects);

  selection.folds.assign(selection.images.size(), TrainingScene::kNeverHeldOut);
  if (holdout == 0 || selection.images.empty()) return selection;
  const Groups groups = group_images(thumbnails, {}, group_names(source, selection.images));
  const int folds = int(std::min<double>(std::round(1 / holdout), kMostFolds));
  selection.folds = assign_folds(strata_of(truth, selection.images), groups, folds, seed);
  keep_usable_folds(truth, selection);
  return selection;
}

RealScenes::RealScenes(const Source& source, const Truth& truth, SceneSelection selection, const InputSettings& input,
                       const WindowPlan& plan, const ViewSettings& views, Clutter clutter, uint64_t seed)
    : source_(source),
      truth_(truth),
      selection_(std::move(selection)),
      input_(input),
      layout_(plan.layout),
      views_(views),
      clutter_(std::move(clutter)),
      seed_(seed),
      class_sizes_(boxes_of_each_class(truth)) {
  constexpr double kLeastPart = 352, kRoom = 1.6;
  for (const Anchor& anchor : plan.anchors) {
    part_width_ = std::max(part_width_, int(std::max(kLeastPart, kRoom * anchor.width)));
    part_height_ = std::max(part_height_, int(std::max(kLeastPart, kRoom * anchor.height)));
  }
  const bool has_holdout = std::ranges::max(selection_.folds) >= 0;
  std::vector<size_t> testable;
  for (size_t place = 0; place < selection_.images.size(); ++place) {
    if (!has_holdout || selection_.folds[place] >= 0) testable.push_back(place);
  }
  // Every class is tested, however rare.
  std::vector<size_t> images(testable.size()), seen(truth.labels.size() + 1);
  std::ranges::transform(testable, images.begin(), [&](size_t place) { return selection_.images[place]; });
  const std::vector<int> classes = rarest_classes(truth, images);
  const std::vector<size_t> drawn = Random(seed, "test scenes").sample(kMostTestScenes, testable.size());
  for (size_t index = 0; index < testable.size(); ++index) {
    const bool first = seen[size_t(classes[index])]++ == 0;
    if (first || std::ranges::binary_search(drawn, index)) tested_.push_back(testable[index]);
  }
}

void RealScenes::read(std::span<const size_t> places, const std::function<void(size_t, TrainingScene)>& visit) const {
  std::vector<size_t> images;
  for (const size_t place : places) images.push_back(selection_.images[place]);
  const std::vector<Unreadable> unreadable = source_.read(images, input_, [&](size_t index, Image image) {
    image.mask.clear();
    const std::span<const IgnoredBox> ignored = truth_.ignored_in(images[index]);
    visit(index, {std::move(image),
                  truth_.of_image[images[index]],
                  {ignored.begin(), ignored.end()},
                  selection_.folds[places[index]]});
  });
  if (!unreadable.empty()) {
    refuse("{} could be read when training began, but no longer: {}", source_.id(unreadable[0].index),
           unreadable[0].reason);
  }
}

std::vector<size_t> RealScenes::first_views(const ViewRound& round) const {
  std::vector<double> weights;
  for (const size_t image : selection_.images) {
    double& weight = weights.emplace_back();
    for (const Detection& object : truth_.of_image[image])
      weight += 1 / std::sqrt(double(class_sizes_[size_t(object.label)]));
  }
  const double count = double(round.count), scenes = double(weights.size());
  const double even = count == scenes ? 1 : std::max(std::min(1.0, 0.8 * count / scenes), 0.5 * count / scenes);
  const double by_weight = (count - even * scenes) / std::accumulate(weights.begin(), weights.end(), 0.0);
  double sum = Random(seed_, "first views", uint64_t(round.number)).uniform(0.01, 0.99);
  std::vector<size_t> firsts{0};
  for (const double weight : weights) firsts.push_back(size_t(sum += even + by_weight * weight));
  return firsts;
}

TrainingScene RealScenes::part_of(const TrainingScene& scene, Random& random) const {
  const Shape whole = scene.image.shape;
  if (whole.width <= part_width_ && whole.height <= part_height_) return scene;
  const int width = std::min(whole.width, part_width_), height = std::min(whole.height, part_height_);
  // Most parts hold an object whole, since a large scene may have few. Parts are drawn past the edges and pushed back.
  Box held{random.uniform(0, whole.width), random.uniform(0, whole.height)};
  if (!scene.objects.empty() && random.below(4) != 0) held = draw_balanced(scene.objects, class_sizes_, random).box;
  const auto corner = [&](double from, double length, int side, int limit) {
    return std::clamp(int(std::lround(from - random.uniform() * (side - length))), 0, limit - side);
  };
  const int left = corner(held.x, held.width, width, whole.width);
  const int top = corner(held.y, held.height, height, whole.height);
  TrainingScene part{mirrored_crop(scene.image, left, top, width, height), scene.objects, scene.ignored, scene.fold};
  part.map_boxes([&](const Box& box) { return Box{box.x - left, box.y - top, box.width, box.height}; });
  keep_visible(part);
  return part;
}

void RealScenes::distort(TrainingScene& view, bool with_light, Random& random) const {
  constexpr double kScaling = 1.5, kStretching = 0.75;
  const auto within = [&](double limit) { return random.uniform(-limit, limit); };
  if (views_.rotate > 0 && random.below(2) == 0) turn(view, within(views_.rotate));
  const double size = std::exp(within(views_.scale * kScaling)), stretch = std::exp(within(views_.shear * kStretching));
  view.resize(size * stretch, size / stretch);
  if (with_light) change_light(view.image, random);
}

void RealScenes::views(const ViewRound& round, Range numbers, const Visitor& visit) const {
  constexpr size_t kViewsForOneOfClutter = 8;
  const std::vector<size_t> firsts = first_views(round);
  std::vector<size_t> places;
  for (size_t place = 0; place < selection_.images.size(); ++place) {
    if (std::max(firsts[place], numbers.begin) < std::min(firsts[place + 1], numbers.end)) places.push_back(place);
  }
  read(places, [&](size_t index, TrainingScene scene) {
    const size_t place = places[index], first = firsts[place], count = firsts[place + 1] - first;
    const double pixels = double(scene.image.shape.plane_cells()) * layout_.zoom_x * layout_.zoom_y;
    require_memory(2 * pixels * scene.image.shape.planes, "enlarging " + source_.id(selection_.images[place]),
                   "cut the scenes into parts");
    scene.resize(layout_.zoom_x, layout_.zoom_y);
    for (size_t number = std::max(first, numbers.begin); number < std::min(first + count, numbers.end); ++number) {
      Random random(seed_, "view", size_t(round.number) * round.count + number);
      if (!clutter_.is_plain() && round.number > 0 && number > first && random.below(kViewsForOneOfClutter) == 0) {
        TrainingScene empty{Image({scene.image.shape.planes, part_height_, part_width_})};
        clutter_.crop(random, empty.image.shape, empty.image.pixels.data());
        visit(number, std::move(empty));
        continue;
      }
      TrainingScene view = part_of(scene, random);
      // The two rounds take turns with a scene's mirror images. Once those are used up, distortions make new views.
      const size_t repeat = 2 * (number - first) + size_t(round.number % 2);
      const bool used_up = repeat >= size_t{1} << std::popcount(round.flips);
      view.flip(flip_of_turn(round.flips, place + repeat + (used_up ? random.below(2) : 0)));
      if (round.number > 0 && (used_up || random.below(4) == 0)) distort(view, used_up, random);
      visit(number, std::move(view));
    }
  });
}

void RealScenes::tests(Range numbers, const Visitor& visit) const {
  read(std::span(tested_).subspan(numbers.begin, numbers.size()),
       [&](size_t index, TrainingScene scene) { visit(numbers.begin + index, std::move(scene)); });
}

}  // namespace hfm

#include "hfm/synth/clutter.h"

#include <algorithm>
#include <cmath>
#include <cstring>

#include "hfm/base/text.h"
#include "hfm/data/survey.h"
#include "hfm/parallel/messages.h"
#include "hfm/parallel/threads.h"
#include "hfm/synth/dead_leaves.h"
#include "hfm/synth/warp.h"

namespace hfm {
namespace {

constexpr size_t kMostPhotographs = 1000;
constexpr double kPhotographBytes = 128e6;
// In a larger photograph a patch would show little but a smooth surface.
constexpr double kPatchesInPhotograph = 100;

}  // namespace

Clutter::Clutter(std::vector<Image> pictures)
    : pictures_(pictures.empty() ? nullptr : std::make_shared<const std::vector<Image>>(std::move(pictures))) {}

Clutter Clutter::plain(const InputSettings& input) {
  Clutter clutter;
  clutter.level_ = input.behind();
  return clutter;
}

Clutter Clutter::synthetic(Shape patch, uint64_t seed) {
  const int side = std::max(patch.width, patch.height);
  const int canvas = std::max(256, side + std::min(side, 256));
  std::vector<Image> pictures(size_t(std::max(2, 48 * 256 * 256 / canvas / canvas)));
  parallel_for(pictures.size(), [&](size_t index) {
    Random random(seed, "dead leaves", index);
    pictures[index] = dead_leaves({patch.planes, canvas, canvas}, random);
  });
  return Clutter(std::move(pictures));
}

Clutter Clutter::photographs(const Context& context, const Source& source, const InputSettings& input, uint64_t seed) {
  const double largest = std::clamp(kPatchesInPhotograph * double(input.shape().plane_cells()), 512.0 * 512, 16e6);
  const Survey survey = source.survey(16);
  const double typical = std::clamp(double(survey.width) * survey.height, 1.0, largest) * input.shape().planes;
  const size_t count = std::min(kMostPhotographs, size_t(kPhotographBytes / typical));
  const std::vector<size_t> chosen = Random(seed, "clutter").sample(count, source.size());
  // The survey may have missed some far larger photographs.
  const double allowed = std::min(largest, 2 * kPhotographBytes / double(chosen.size()) / input.shape().planes);

  const Range share = context.group.share(chosen.size());
  std::pair<std::vector<Image>, std::vector<Unreadable>> mine;
  mine.first.resize(share.size());
  context.group.together([&] {
    // The photographs come from another camera than the objects, so its mapping does not apply.
    InputSettings own_size{.color = input.color, .background = Background::black, .least_levels = 0, .least_kept = 0};
    if (survey.deep) own_size = with_mapping(context, own_size, survey);
    mine.second =
        source.read(std::span(chosen).subspan(share.begin, share.size()), own_size, [&](size_t place, Image image) {
          image.mask.clear();
          const double factor = std::sqrt(allowed / double(image.shape.plane_cells()));
          const auto shrunk = [&](int side) { return std::max(1, int(side * factor)); };
          mine.first[place] =
              factor < 1 ? resized(image, shrunk(image.shape.width), shrunk(image.shape.height)) : std::move(image);
        });
  });

  std::vector<Image> pictures;
  std::vector<Unreadable> unreadable;
  for (auto& [images, failures] : all_gather(context.group, std::move(mine))) {
    std::ranges::move(images, std::back_inserter(pictures));
    std::ranges::move(failures, std::back_inserter(unreadable));
  }
  std::erase_if(pictures, [](const Image& image) { return image.pixels.empty(); });
  if (!unreadable.empty()) {
    const std::string message =
        fmt::format("{}: {} of {} clutter photographs are unreadable, such as {}: {}", source.name(), unreadable.size(),
                    chosen.size(), source.id(unreadable[0].index), unreadable[0].reason);
    if (pictures.empty() || double(unreadable.size()) > source.max_unreadable() * double(chosen.size())) {
      refuse("{}", message);
    }
    context.note(printable(message));
  }
  return Clutter(std::move(pictures));
}

Clutter Clutter::open(const Context& context, ClutterKind kind, const SharedSource& source, const InputSettings& input,
                      uint64_t seed) {
  if (kind == ClutterKind::none) return plain(input);
  if (kind == ClutterKind::synthetic) return synthetic(input.shape(), seed);
  if (!source) refuse("views.clutter is 'photographs', but none are given: name them with `clutter`");
  return photographs(context, *source, input, seed);
}

void Clutter::crop(Random& random, Shape shape, uint8_t* out) const {
  if (is_plain()) {
    std::memset(out, level_, shape.cells());
    return;
  }
  const Image& picture = (*pictures_)[random.below(pictures_->size())];
  const auto corner = [&](int whole, int part) {
    return std::min(0, whole - part) + int(random.below(size_t(std::abs(whole - part)) + 1));
  };
  const int left = corner(picture.shape.width, shape.width), top = corner(picture.shape.height, shape.height);
  const bool mirrored = random.below(2) == 1;
  for (int plane = 0; plane < shape.planes; ++plane) {
    for (int y = 0; y < shape.height; ++y, out += shape.width) {
      const uint8_t* row =
          picture.plane(plane) + size_t(reflected(top + y, picture.shape.height)) * size_t(picture.shape.width);
      if (shape.width <= picture.shape.width) {
        std::memcpy(out, row + left, size_t(shape.width));
      } else {
        for (int x = 0; x < shape.width; ++x) out[x] = row[reflected(left + x, picture.shape.width)];
      }
      if (mirrored) std::reverse(out, out + shape.width);
    }
  }
}

}  // namespace hfm

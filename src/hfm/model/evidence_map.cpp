#include "hfm/model/evidence_map.h"

#include <algorithm>
#include <cmath>

namespace hfm {
namespace {

constexpr int kPatchesAcross = 12;

/// How much of each pixel a patch covers. Its rim is soft, since a hard one would itself be an edge.
std::vector<float> patch_cover(Shape shape, int patch) {
  constexpr float kReach = 0.16F;
  const auto offset = [](int pixel, int side, int place) {
    return ((float(pixel) + 0.5F) / float(side) - (float(place) + 0.5F) / kPatchesAcross) / kReach;
  };
  std::vector<float> cover;
  for (int y = 0; y < shape.height; ++y) {
    for (int x = 0; x < shape.width; ++x) {
      const float across = offset(x, shape.width, patch % kPatchesAcross),
                  down = offset(y, shape.height, patch / kPatchesAcross);
      const float squared = across * across + down * down;
      cover.push_back(std::exp(-squared * squared));
    }
  }
  return cover;
}

float lead_of(std::span<const float> scores, size_t label) {
  constexpr float kNoScore = -1e30F;
  float sum = 0, count = 0;
  for (size_t other = 0; other < scores.size(); ++other) {
    if (other != label && scores[other] > kNoScore) sum += scores[other], ++count;
  }
  return scores[label] - sum / std::max(count, 1.F);
}

}  // namespace

Features head_features(const Model& model, std::vector<Image> images) {
  const SharedSource source = mapped_source("the image", std::move(images), {});
  std::vector<Unreadable> none;
  return model.extractor->forward(model.extractor->read(*source, Range{0, source->size()}, none), model.head_layer());
}

Features evidence_map(const Model& model, const Image& image, int label) {
  constexpr int kSmoothSide = 3;
  constexpr size_t kPatches = size_t{kPatchesAcross} * kPatchesAcross;
  const Shape shape = image.shape;
  const size_t pixels = shape.plane_cells();
  const Image smooth = resized(resized(image, kSmoothSide, kSmoothSide), shape.width, shape.height);
  std::vector<Image> covered(kPatches + 1, image);
  for (size_t patch = 0; patch < kPatches; ++patch) {
    const std::vector<float> cover = patch_cover(shape, int(patch));
    for (size_t cell = 0; cell < shape.cells(); ++cell) {
      covered[patch].pixels[cell] =
          uint8_t(std::lround(std::lerp(image.pixels[cell], smooth.pixels[cell], cover[cell % pixels])));
    }
  }
  const Scores scores = model.head->scores(head_features(model, std::move(covered)));
  std::vector<float> losses(pixels), covers(pixels);
  for (size_t patch = 0; patch < kPatches; ++patch) {
    const float loss = lead_of(scores.row(kPatches), size_t(label)) - lead_of(scores.row(patch), size_t(label));
    const std::vector<float> cover = patch_cover(shape, int(patch));
    for (size_t pixel = 0; pixel < pixels; ++pixel) {
      losses[pixel] += loss * cover[pixel];
      covers[pixel] += cover[pixel];
    }
  }
  Features map({1, shape.height, shape.width}, Encoding::real, 1);
  std::ranges::transform(losses, covers, map.real_row(0), std::divides());
  return map;
}

}  // namespace hfm

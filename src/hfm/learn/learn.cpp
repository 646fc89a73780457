#include "hfm/learn/learn.h"

#include <algorithm>
#include <cmath>
#include <numbers>
#include <span>

#include "hfm/base/error.h"
#include "hfm/base/vectors.h"
#include "hfm/learn/kmeans.h"
#include "hfm/learn/nmfsc.h"
#include "hfm/learn/patches.h"
#include "hfm/parallel/threads.h"

namespace hfm {
namespace {

/// The runs of a patch that each lose their mean: its planes, or all of it where a plane has but one cell.
size_t centred_run(Shape patch) { return patch.plane_cells() > 1 ? patch.plane_cells() : patch.cells(); }

void draw_random_profile(Shape shape, Random& random, float* profile) {
  const size_t run = centred_run(shape);
  for (size_t begin = 0; begin < shape.cells(); begin += run) {
    const std::span<float> plane(profile + begin, run);
    for (float& weight : plane) weight = float(random.normal());
    remove_mean(plane);
    to_unit_norm(plane);
  }
}

/// Every input plane gets the same pattern. A `tinted` profile weighs red, green and blue by a hue that follows from
/// its angle: grey images cannot tell, but which profile wins at a coloured edge then depends on the colours.
void draw_gabor_profile(Shape shape, double angle, Phase phase, bool tinted, float* profile) {
  constexpr double kTint = 3;
  const double side = shape.width, middle = (side - 1) / 2, sigma = side / 4;
  for (int plane = 0; plane < shape.planes; ++plane) {
    const double weight = tinted ? 1 + kTint * std::cos(3 * angle + 2 * std::numbers::pi * plane / 3) : 1;
    for (int row = 0; row < shape.height; ++row) {
      for (int column = 0; column < shape.width; ++column) {
        const double x = column - middle, y = row - middle;
        const double wave = 2 * std::numbers::pi * (x * std::cos(angle) + y * std::sin(angle)) / side;
        const double envelope = std::exp(-(x * x + y * y) / (2 * sigma * sigma));
        *profile++ = float(weight * envelope * (phase == Phase::even ? std::cos(wave) : std::sin(wave)));
      }
    }
  }
}

/// Central differences along a direction, in every input plane. They are sharper than any Gabor profile.
void draw_gradient_profile(Shape shape, double angle, float* profile) {
  for (int plane = 0; plane < shape.planes; ++plane, profile += shape.plane_cells()) {
    profile[5] = float(std::cos(angle));
    profile[7] = float(std::sin(angle));
    profile[3] = -profile[5];
    profile[1] = -profile[7];
  }
}

/// Cuts a random patch and removes its means. Returns false if that leaves nothing.
bool cut_centred_patch(const Features& input, Shape patch, Random& random, float* out) {
  cut_random_patch(input, patch, random, out);
  float* const end = out + patch.cells();
  for (float* run = out; run < end; run += centred_run(patch)) remove_mean({run, centred_run(patch)});
  return std::any_of(out, end, [](float value) { return value != 0; });
}

/// A row for each patch: its positive parts (ON), then its negative ones (OFF), scaled to a maximum of 1.
/// Flat patches teach nothing, so they are drawn again. There are no rows if all are flat.
Features on_off_patches(const Features& input, Shape patch, size_t count, Random& random) {
  if (input.rows == 0) return {};
  const size_t cells = patch.cells();
  std::vector<float> patches(cells * count);
  for (size_t index = 0; index < count; ++index) {
    for (int tries = 1;
         !cut_centred_patch(input, patch, random, patches.data() + cells * index) && tries < kTriesForPatch;)
      ++tries;
  }
  float largest = 0;
  for (const float value : patches) largest = std::max(largest, std::abs(value));
  if (largest == 0) return {};
  Features v({2 * patch.planes, patch.height, patch.width}, Encoding::activity, count);
  for (size_t index = 0; index < count; ++index) {
    uint8_t *on = v.row(index), *off = on + cells;
    for (size_t i = 0; i < cells; ++i) {
      const float value = patches[cells * index + i] * (127 / largest);
      on[i] = uint8_t(std::max(0.0F, 0.5F + value));
      off[i] = uint8_t(std::max(0.0F, 0.5F - value));
    }
  }
  return v;
}

void factor_profiles(const Group& group, const Features& input, int number, const LearnSettings& learn, Random& random,
                     Profiles& profiles) {
  const size_t cells = profiles.shape.cells();
  Features v;
  group.together([&] {
    require_memory(10.0 * (double(cells) + 3.0 * profiles.count) * (learn.patches + 2.0 * profiles.count),
                   fmt::format("learning layer {}", number),
                   fmt::format("lower learn.patches or layer{}.planes", number));
    v = on_off_patches(input, profiles.shape, size_t(learn.patches), random);
  });
  if (v.rows == 0 && number == 1) refuse("layer 1 has nothing to learn from: the images are blank");
  if (v.rows == 0) {
    refuse("layer {} has nothing to learn from: layer {} does not respond to the images; try a lower layer{}.theta",
           number, number - 1, number - 1);
  }
  const Factors factors = nmfsc(rows_of(v), size_t(profiles.count), learn, random, group);
  for (int index = 0; index < profiles.count; ++index) {
    const float *on = factors.w.data() + 2 * cells * size_t(index), *off = on + cells;
    std::transform(on, off, off, profiles.profile(index), std::minus());
  }
}

}  // namespace

bool learns_from_input(const LayerSettings& layer) {
  return layer.profiles == ProfileKind::nmfsc || layer.profiles == ProfileKind::imprint ||
         layer.profiles == ProfileKind::kmeans;
}

bool ranks_divide_learning(const LayerSettings& layer) {
  return layer.profiles == ProfileKind::nmfsc || layer.profiles == ProfileKind::kmeans;
}

Profiles learn_profiles(const LayerSettings& layer, int number, const LearnSettings& learn, const Features& input,
                        uint64_t seed, const Group& group) {
  const Shape shape{input.shape.planes, layer.size, layer.size};
  if (shape.cells() == 1) refuse("layer{}.size is 1, but a profile of one weight cannot tell patterns apart", number);
  if (layer.profiles == ProfileKind::gabor && layer.size < 3) {
    refuse("layer{}.size is {}, but Gabor profiles need at least 3", number, layer.size);
  }
  group.together([&] {
    require_memory(4.0 * double(shape.cells()) * layer.planes, fmt::format("layer {}", number),
                   fmt::format("lower layer{0}.planes or layer{0}.size", number));
  });
  if (layer.profiles == ProfileKind::kmeans) return kmeans_profiles(layer, number, learn, input, seed, group);
  Profiles profiles(layer.planes, shape);
  const bool over_pixels = layer.source(number) == 0;
  Random random(seed, "profiles", uint64_t(number));
  if (layer.profiles == ProfileKind::nmfsc) factor_profiles(group, input, number, learn, random, profiles);
  for (int index = 0; index < profiles.count; ++index) {
    const std::span<float> profile(profiles.profile(index), shape.cells());
    if (layer.profiles == ProfileKind::gabor) {
      // A linear cell tells an edge from its opposite, so edges then go round the whole circle.
      const bool signed_edges = learn.phase == Phase::odd && layer.cell == Cell::linear;
      const double angle = (signed_edges ? 2 : 1) * std::numbers::pi * index / profiles.count;
      draw_gabor_profile(shape, angle, learn.phase, signed_edges && over_pixels && shape.planes == 3, profile.data());
    }
    if (layer.profiles == ProfileKind::gradient) {
      draw_gradient_profile(shape, 2 * std::numbers::pi * index / profiles.count, profile.data());
    }
    // Otherwise flat bright areas would fire.
    if (over_pixels) remove_mean(profile);
    // Random profiles start as 0, and so does a component for which NMFSC found no use.
    while (!to_unit_norm(profile)) draw_random_profile(shape, random, profile.data());
  }
  return profiles;
}

}  // namespace hfm

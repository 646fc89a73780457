#include "hfm/synth/warp.h"

#include <algorithm>
#include <cmath>
#include <numbers>

namespace hfm {
namespace {

// A pixel's channels and mask lie in the 16-bit lanes of one word, so that one product interpolates them all.
using Texel = uint64_t;
constexpr int kMaskShift = 48;
constexpr int kFraction = 16;  // bits after the point in a coordinate

Texel mix_texels(Texel from, Texel to, uint64_t weight) {
  return ((from << 8) + (to - from) * weight + 0x0080008000800080) >> 8 & 0x00ff00ff00ff00ff;
}

/// An object with a border of one pixel: empty around a mask, else mirrored.
class Texture {
 public:
  explicit Texture(const Image& object)
      : width_(object.shape.width), height_(object.shape.height), stride_(size_t(width_) + 2) {
    thread_local Buffer<Texel> memory;
    memory.resize(stride_ * (size_t(height_) + 2));
    texels_ = memory.data();
    const bool masked = !object.mask.empty();
    const auto width = size_t(width_);
    for (size_t y = 0; y < size_t(height_); ++y) {
      Texel* __restrict row = texels_ + (y + 1) * stride_ + 1;
      const uint8_t* first = object.plane(0) + y * width;
      const uint8_t* mask = masked ? object.mask.data() + y * width : first;
      for (size_t x = 0; x < width; ++x) row[x] = first[x] | Texel{mask[x]} << kMaskShift;
      for (int plane = 1; plane < object.shape.planes; ++plane) {
        const uint8_t* pixels = object.plane(plane) + y * width;
        for (size_t x = 0; x < width; ++x) row[x] |= Texel{pixels[x]} << (16 * plane);
      }
      row[-1] = masked ? 0 : row[0];
      row[width] = masked ? 0 : row[width - 1];
    }
    Texel* last = texels_ + (size_t(height_) + 1) * stride_;
    for (size_t x = 0; x < stride_; ++x) {
      texels_[x] = masked ? 0 : texels_[stride_ + x];
      last[x] = masked ? 0 : (last - stride_)[x];
    }
  }

  /// Coordinates count from the border, so pixel 0 is at 1.
  template <bool kMasked>
  Texel at(int64_t u, int64_t v) const {
    if (uint64_t(u >> kFraction) > uint64_t(width_) || uint64_t(v >> kFraction) > uint64_t(height_)) {
      if (kMasked) return 0;
      u = folded(u, width_);
      v = folded(v, height_);
    }
    const Texel* corner = texels_ + size_t(v >> kFraction) * stride_ + size_t(u >> kFraction);
    const uint64_t across = uint64_t(u) >> (kFraction - 8) & 255, down = uint64_t(v) >> (kFraction - 8) & 255;
    return mix_texels(mix_texels(corner[0], corner[1], across),
                      mix_texels(corner[stride_], corner[stride_ + 1], across), down);
  }

 private:
  static int64_t folded(int64_t place, int count) {
    const int64_t half = 1 << (kFraction - 1), span = int64_t{count} << kFraction;
    int64_t from_edge = std::abs(place - half);
    if (from_edge >= 2 * span) from_edge %= 2 * span;
    return std::min(from_edge, 2 * span - from_edge) + half;
  }

  int width_, height_;
  size_t stride_;
  Texel* texels_;
};

/// A straight run of the canvas's pixels through the texture.
struct Stroke {
  int64_t u, v, step_u, step_v;
};

template <bool kMasked, int kPlanes>
void draw_stroke(const Texture texture, Stroke stroke, int count, size_t plane_cells, uint8_t* out) {
  for (int x = 0; x < count; ++x, stroke.u += stroke.step_u, stroke.v += stroke.step_v) {
    const Texel texel = texture.at<kMasked>(stroke.u, stroke.v);
    const auto clear = uint32_t(255 - (texel >> kMaskShift));
    for (int plane = 0; plane < kPlanes; ++plane) {
      uint8_t& pixel = out[size_t(plane) * plane_cells + size_t(x)];
      const uint32_t behind = kMasked ? (pixel * clear * 257 + 0x8080) >> 16 : 0;
      pixel = uint8_t(std::min(uint32_t(texel >> (16 * plane) & 255) + behind, 255U));
    }
  }
}

/// Where the canvas's pixels lie in the texture.
class Mapping {
 public:
  Mapping(const Pose& pose, Shape object, Shape canvas) : pose_(pose), object_(object), canvas_(canvas) {
    const double turn = pose.angle * std::numbers::pi / 180;
    const double cosine = std::cos(turn) / pose.scale, sine = std::sin(turn) / pose.scale;
    matrix_ = {(cosine + pose.slant * sine) / pose.stretch, (sine - pose.slant * cosine) / pose.stretch,
               -sine * pose.stretch, cosine * pose.stretch};
    if (pose.mirrored) matrix_[0] = -matrix_[0], matrix_[1] = -matrix_[1];
  }

  /// The place of pixel (x, y), which for a bent pose lies in the column of knots `knot`.
  std::array<double, 2> place(int x, int y, int knot) const {
    const double across = x - (canvas_.width - 1) / 2.0 - pose_.x, down = y - (canvas_.height - 1) / 2.0 - pose_.y;
    std::array<double, 2> result = {matrix_[0] * across + matrix_[1] * down + (object_.width + 1) / 2.0,
                                    matrix_[2] * across + matrix_[3] * down + (object_.height + 1) / 2.0};
    if (pose_.bent) {
      const double row = double(y) * (Pose::kKnots - 1) / canvas_.height, weight = row - std::floor(row);
      const float* above = pose_.bend.data() + 2 * (size_t(row) * Pose::kKnots + size_t(knot));
      const float* below = above + size_t{2} * Pose::kKnots;
      for (size_t axis = 0; axis < 2; ++axis) result[axis] += above[axis] + weight * (below[axis] - above[axis]);
    }
    return result;
  }

 private:
  const Pose& pose_;
  Shape object_, canvas_;
  std::array<double, 4> matrix_{};
};

int64_t fixed_point(double value) { return int64_t(value * (1 << kFraction) + (value < 0 ? -0.5 : 0.5)); }

}  // namespace

Pose Pose::with_symmetry(const ViewSettings& settings, size_t copy) const {
  const auto [mirror, turn] = settings.symmetry(copy);
  Pose pose = *this;
  pose.mirrored = mirror;
  pose.angle += turn;
  return pose;
}

Pose Pose::random(const ViewSettings& settings, Random& random) {
  const auto within = [&](double limit) { return random.uniform(-limit, limit); };
  Pose pose{.angle = within(settings.rotate),
            .scale = 1 + within(settings.scale),
            .slant = within(settings.shear),
            .stretch = 1 + within(settings.shear / 2),
            .x = within(settings.shift),
            .y = within(settings.shift),
            .bent = settings.elastic > 0};
  if (pose.bent) {
    for (float& shift : pose.bend) shift = float(within(settings.elastic * std::numbers::sqrt3));
  }
  return settings.copies() > 1 ? pose.with_symmetry(settings, random.below(settings.copies())) : pose;
}

void draw_object(const Image& object, const Pose& pose, Shape shape, uint8_t* canvas) {
  const Texture texture(object);
  const Mapping mapping(pose, object.shape, shape);
  const auto draw = object.mask.empty() ? (shape.planes == 1 ? draw_stroke<false, 1> : draw_stroke<false, 3>)
                                        : (shape.planes == 1 ? draw_stroke<true, 1> : draw_stroke<true, 3>);
  const int strokes = pose.bent ? Pose::kKnots - 1 : 1;
  for (int y = 0; y < shape.height; ++y) {
    std::array<double, 2> from = mapping.place(0, y, 0);
    for (int index = 0; index < strokes; ++index) {
      const int begin = shape.width * index / strokes, end = shape.width * (index + 1) / strokes;
      const std::array<double, 2> to = mapping.place(end, y, index + 1);
      const int count = std::max(end - begin, 1);
      const Stroke stroke{fixed_point(from[0]), fixed_point(from[1]), fixed_point((to[0] - from[0]) / count),
                          fixed_point((to[1] - from[1]) / count)};
      draw(texture, stroke, end - begin, shape.plane_cells(), canvas + size_t(y) * size_t(shape.width) + begin);
      from = to;
    }
  }
}

}  // namespace hfm

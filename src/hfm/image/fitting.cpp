// Changes to the size, orientation and colours of an Image.

#include <algorithm>
#include <array>
#include <cmath>
#include <opencv2/imgproc.hpp>
#include <utility>

#include "hfm/image/raster.h"

namespace hfm {
namespace {

/// Our threads divide the images, so OpenCV's own would only compete with them.
void keep_opencv_serial() { [[maybe_unused]] static const bool once = (cv::setNumThreads(0), true); }

/// The planes of colour, and then the mask if there is one.
std::vector<cv::Mat> matrices_of(const Image& image) {
  std::vector<cv::Mat> planes;
  const auto add = [&](const uint8_t* plane) {
    planes.emplace_back(image.shape.height, image.shape.width, CV_8U, const_cast<uint8_t*>(plane));
  };
  for (int plane = 0; plane < image.shape.planes; ++plane) add(image.plane(plane));
  if (!image.mask.empty()) add(image.mask.data());
  return planes;
}

/// A new black image, on each plane of which `draw(from, to)` works.
template <class Draw>
Image redrawn(const Image& image, int width, int height, Draw draw) {
  keep_opencv_serial();
  Image result({image.shape.planes, height, width});
  if (!image.mask.empty()) result.mask.resize(result.shape.plane_cells());
  std::vector<cv::Mat> to = matrices_of(result);
  const std::vector<cv::Mat> from = matrices_of(image);
  for (size_t plane = 0; plane < to.size(); ++plane) draw(from[plane], to[plane]);
  return result;
}

/// How much of each new pixel the old ones cover, along one axis.
struct AreaWeights {
  size_t taps = 0;
  std::vector<int> first;
  std::vector<float> weights;  ///< `taps` for each new pixel, from `first` on.

  /// `to` new pixels cover `length` units from `start` on, and each of the `from` old ones has `reduction` units.
  AreaWeights(int64_t from, int64_t to, int64_t start, int64_t length, int64_t reduction) {
    const int64_t old_size = to * reduction;
    const auto edge = [&](int64_t i) { return start * to + i * length; };
    first.resize(size_t(to));
    for (int64_t i = 0; i < to; ++i) {
      first[size_t(i)] = int(edge(i) / old_size);
      taps = std::max(taps, size_t(divide_up(edge(i + 1), old_size) - first[size_t(i)]));
    }
    weights.reserve(size_t(to) * taps);
    for (int64_t i = 0; i < to; ++i) {
      const int64_t begin = first[size_t(i)] = std::min(first[size_t(i)], int(from - int64_t(taps)));
      for (int64_t old = begin; old < begin + int64_t(taps); ++old) {
        const int64_t covered = std::min((old + 1) * old_size, edge(i + 1)) - std::max(old * old_size, edge(i));
        weights.push_back(float(std::max<int64_t>(covered, 0)) / float(length));
      }
    }
  }
};

/// Columns are summed first, which vectorises, and several rows then go across together. That is several times
/// faster than OpenCV's INTER_AREA, but for halving.
/// `window` is the part to take, in pixels that are `reduction` times smaller than those of `from`.
void shrink(const cv::Mat& from, cv::Rect window, int reduction, cv::Mat& to) {
  if (reduction == 1 && window.size() == to.size()) return from(window).copyTo(to);
  if (reduction == 1 && window.size() == to.size() * 2)
    return cv::resize(from(window), to, to.size(), 0, 0, cv::INTER_AREA);
  constexpr size_t kRows = 8;
  const AreaWeights down(from.rows, to.rows, window.y, window.height, reduction);
  const AreaWeights across(from.cols, to.cols, window.x, window.width, reduction);
  const auto width = size_t(from.cols);
  std::vector<float> sums(width);
  std::vector<float> band(width * kRows);
  for (size_t top = 0; top < size_t(to.rows); top += kRows) {
    const size_t rows = std::min(kRows, size_t(to.rows) - top);
    for (size_t y = top; y < top + rows; ++y) {
      std::ranges::fill(sums, 0);
      for (size_t tap = 0; tap < down.taps; ++tap) {
        const float weight = down.weights[y * down.taps + tap];
        const uint8_t* row = from.ptr(down.first[y] + int(tap));
        for (size_t x = 0; weight > 0 && x < width; ++x) sums[x] += weight * float(row[x]);
      }
      for (size_t x = 0; x < width; ++x) band[x * kRows + y - top] = sums[x];
    }
    uint8_t* const out = to.ptr(int(top));
    const size_t step = to.step;
    for (size_t x = 0; x < size_t(to.cols); ++x) {
      std::array<float, kRows> means{};
      const float* column = &band[size_t(across.first[x]) * kRows];
      for (size_t tap = 0; tap < across.taps; ++tap, column += kRows) {
        for (size_t y = 0; y < kRows; ++y) means[y] += across.weights[x * across.taps + tap] * column[y];
      }
      for (size_t y = 0; y < rows; ++y) out[y * step + x] = uint8_t(means[y] + 0.5F);  // NOLINT(*-roundings): positive
    }
  }
}

void resample(const cv::Mat& from, cv::Rect window, int reduction, cv::Mat to) {
  const cv::Size shrunk(std::min(window.width, to.cols), std::min(window.height, to.rows));
  if (shrunk == to.size()) return shrink(from, window, reduction, to);
  cv::Mat between(shrunk, CV_8U);
  shrink(from, window, reduction, between);
  cv::resize(between, to, to.size(), 0, 0, cv::INTER_LINEAR_EXACT);
}

/// The largest rectangle with the proportions of `shape` in the middle of `frame`.
cv::Rect centred(cv::Size shape, cv::Size frame) {
  const double scale = std::min(double(frame.width) / shape.width, double(frame.height) / shape.height);
  const int width = std::max(1, int(std::lround(shape.width * scale)));
  const int height = std::max(1, int(std::lround(shape.height * scale)));
  return {(frame.width - width) / 2, (frame.height - height) / 2, width, height};
}

Image upright(const Image& image, int orientation) {
  const bool turned = orientation >= 5;
  // To OpenCV, 1 mirrors left and right, 0 top and bottom, and −1 both.
  const int mirror = orientation % 4 == 2 ? 1 : orientation % 4 == 3 ? -1 : 0;
  const Shape shape = image.shape;
  return redrawn(image, turned ? shape.height : shape.width, turned ? shape.width : shape.height,
                 [&](const cv::Mat& from, cv::Mat& to) {
                   if (turned) cv::transpose(from, to);
                   if (orientation != 5) cv::flip(turned ? to : from, to, mirror);
                 });
}

/// Where the picture lies in an upright image, in stored pixels. Mirroring brings partial pixels to the front.
cv::Rect picture_in(Shape shape, const Storage& storage) {
  if (storage.reduction == 1) return {0, 0, shape.width, shape.height};
  const int width = storage.is_turned() ? storage.height : storage.width;
  const int height = storage.is_turned() ? storage.width : storage.height;
  const int kind = storage.orientation % 4;
  return {kind == 2 || kind == 3 ? shape.width * storage.reduction - width : 0,
          kind == 0 || kind == 3 ? shape.height * storage.reduction - height : 0, width, height};
}

/// ITU-R 601, in the integers that libjpeg and Pillow use.
uint8_t luma(uint32_t red, uint32_t green, uint32_t blue) {
  return uint8_t((19595 * red + 38470 * green + 7471 * blue + 0x8000) >> 16);
}

Image recolored(Image image, int planes) {
  const size_t cells = image.shape.plane_cells();
  if (planes == 1) {
    uint8_t* red = image.plane(0);
    for (size_t i = 0; i < cells; ++i) red[i] = luma(red[i], red[cells + i], red[2 * cells + i]);
  }
  image.shape.planes = planes;
  image.pixels.resize(image.shape.cells());
  image.pixels.shrink_to_fit();
  for (int plane = 1; plane < planes; ++plane) std::copy_n(image.plane(0), cells, image.plane(plane));
  return image;
}

}  // namespace

Image resized(const Image& image, int width, int height) {
  return redrawn(image, width, height, [](const cv::Mat& from, cv::Mat& to) {
    resample(from, {{}, from.size()}, 1, to);
  });
}

Image fitted(Image image, const InputSettings& input, const Storage& storage) {
  const int planes = input.shape().planes;
  if (image.shape.planes > planes) image = recolored(std::move(image), planes);
  if (storage.orientation != 1) image = upright(image, storage.orientation);
  const cv::Size size(input.width > 0 ? input.width : image.shape.width,
                      input.height > 0 ? input.height : image.shape.height);
  if (size != cv::Size(image.shape.width, image.shape.height)) {
    const cv::Rect picture = picture_in(image.shape, storage);
    const cv::Rect window = input.fit == Fit::crop ? centred(size, picture.size()) + picture.tl() : picture;
    image = redrawn(image, size.width, size.height, [&](const cv::Mat& from, cv::Mat& to) {
      resample(from, window, storage.reduction, input.fit == Fit::pad ? to(centred(picture.size(), size)) : to);
    });
  }
  if (image.shape.planes < planes) image = recolored(std::move(image), planes);
  return image;
}

}  // namespace hfm

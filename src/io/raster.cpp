#include "io/raster.h"

#include <algorithm>
#include <cmath>
#include <limits>
#include <opencv2/imgproc.hpp>
#include <utility>

#include "io/read_limits.h"

namespace hfm {
namespace {

/// Our threads divide the images, so OpenCV's own would only compete with them.
void keep_opencv_serial() { [[maybe_unused]] static const bool once = (cv::setNumThreads(0), true); }

cv::Mat as_matrix(const Raster& raster) {
  const int depth = raster.type == SampleType::byte ? CV_8U : raster.type == SampleType::word ? CV_16U : CV_32F;
  return {raster.height, raster.width, CV_MAKETYPE(depth, raster.channels), const_cast<uint8_t*>(raster.bytes.data())};
}

/// The planes of colour, and then the mask if there is one.
std::vector<cv::Mat> planes_of(const Image& image) {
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
  std::vector<cv::Mat> to = planes_of(result);
  const std::vector<cv::Mat> from = planes_of(image);
  for (size_t plane = 0; plane < to.size(); ++plane) draw(from[plane], to[plane]);
  return result;
}

void resample(const cv::Mat& from, cv::Mat to) {
  const cv::Size shrunk(std::min(from.cols, to.cols), std::min(from.rows, to.rows));
  if (shrunk == to.size()) return cv::resize(from, to, shrunk, 0, 0, cv::INTER_AREA);
  cv::Mat between;
  cv::resize(from, between, shrunk, 0, 0, cv::INTER_AREA);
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
  const Shape shape = image.shape;
  return redrawn(image, turned ? shape.height : shape.width, turned ? shape.width : shape.height,
                 [&](const cv::Mat& from, cv::Mat& to) {
                   if (turned) cv::transpose(from, to);
                   // 1 mirrors left and right, 0 top and bottom, and −1 both.
                   if (orientation != 5)
                     cv::flip(turned ? to : from, to, orientation % 4 == 2 ? 1 : orientation % 4 == 3 ? -1 : 0);
                 });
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
  for (int plane = 1; plane < planes; ++plane) std::copy_n(image.plane(0), cells, image.plane(plane));
  return image;
}

template <class Sample>
Raster to_eight_bits(const Raster& deep, double white) {
  Raster raster(uint64_t(deep.width), uint64_t(deep.height), deep.channels);
  const auto* samples = reinterpret_cast<const Sample*>(deep.bytes.data());
  uint8_t* out = raster.bytes.data();
  const size_t count = raster.bytes.size();
  const auto scaled = [](Sample sample, float factor) {
    return uint8_t(std::min(255.0F, std::max(0.0F, float(sample) * factor + 0.5F)));
  };
  const auto factor = float(255 / white);
  for (size_t i = 0; i < count; ++i) out[i] = scaled(samples[i], factor);
  if (deep.has_alpha()) {
    const auto step = size_t(deep.channels);
    // A range applies to light, not to alpha.
    for (size_t i = step - 1; i < count; i += step) out[i] = scaled(samples[i], float(255 / deep.white));
  }
  return raster;
}

Image to_planes(const Raster& raster) {
  Image image({raster.is_color() ? 3 : 1, raster.height, raster.width});
  if (raster.has_alpha()) image.mask.resize(raster.pixels());
  if (raster.channels == 1) {
    std::ranges::copy(raster.bytes, image.pixels.begin());
  } else {
    cv::split(as_matrix(raster), planes_of(image).data());
  }
  uint8_t faintest = 255;
  for (const uint8_t alpha : image.mask) faintest = std::min(faintest, alpha);
  if (faintest == 255) image.mask = {};
  return image;
}

void lay_on_black(Image& image) {
  const uint8_t* mask = image.mask.data();
  const size_t cells = image.mask.size();
  for (int plane = 0; plane < image.shape.planes; ++plane) {
    uint8_t* pixels = image.plane(plane);
    for (size_t i = 0; i < cells; ++i) pixels[i] = uint8_t(uint16_t(pixels[i] * mask[i] + 127) / 255);
  }
}

/// The darkest and the brightest sample of a deep picture, alpha aside. Refuses samples that are no numbers.
std::pair<double, double> sample_span(const Raster& raster) {
  std::pair span(0.0, 0.0);
  cv::Mat samples = as_matrix(raster).reshape(1);
  if (!cv::checkRange(samples)) refuse("the image holds NaN or infinity");
  if (raster.has_alpha()) samples = samples.reshape(1, int(raster.pixels())).colRange(0, raster.channels - 1);
  cv::minMaxIdx(samples, &span.first, &span.second);
  return span;
}

/// 1 for fractions, and otherwise the largest value of the fewest bits, at least eight, that hold `brightest`.
double usual_white(const Raster& raster, double brightest) {
  if (raster.type == SampleType::real && brightest < 1.5) return 1;
  return std::max(255.0, std::exp2(std::ceil(std::log2(std::floor(brightest) + 1))) - 1);
}

}  // namespace

void check_image_size(uint64_t width, uint64_t height) {
  if (width == 0 || height == 0) refuse("the image has no pixels");
  if (width > kMostSide || height > kMostSide || width * height > kMostPixels) {
    refuse("{} x {} pixels is past the limit of {} in all and {} a side", width, height, kMostPixels, kMostSide);
  }
}

Raster::Raster(uint64_t columns, uint64_t rows, int samples, SampleType sample_type)
    : width(int(columns)),
      height(int(rows)),
      channels(samples),
      type(sample_type),
      white(sample_type == SampleType::byte   ? 255
            : sample_type == SampleType::word ? 65535
                                              : 1) {
  check_image_size(columns, rows);
  bytes.resize(rows * row_bytes());
}

Image resized(const Image& image, int width, int height) { return redrawn(image, width, height, resample); }

Image fitted(Image image, const InputSettings& input) {
  const int planes = input.shape().planes;
  if (image.shape.planes > planes) image = recolored(std::move(image), planes);
  const cv::Size size(input.width > 0 ? input.width : image.shape.width,
                      input.height > 0 ? input.height : image.shape.height);
  if (size != cv::Size(image.shape.width, image.shape.height)) {
    image = redrawn(image, size.width, size.height, [&](const cv::Mat& from, cv::Mat& to) {
      resample(input.fit == Fit::crop ? from(centred(size, from.size())) : from,
               input.fit == Fit::pad ? to(centred(from.size(), size)) : to);
    });
  }
  if (image.shape.planes < planes) image = recolored(std::move(image), planes);
  return image;
}

Image to_image(Raster raster, const InputSettings& input) {
  const int orientation = raster.orientation;
  const bool premultiplied = raster.premultiplied;
  double white = input.range > 0 ? input.range : raster.white;
  if (raster.type == SampleType::word) raster = to_eight_bits<uint16_t>(raster, white);
  if (raster.type == SampleType::real) {
    const auto [darkest, brightest] = sample_span(raster);
    if (input.range <= 0) white = usual_white(raster, brightest);
    // Resampling may overshoot a little, but standardised or signed data would lose half of what it shows.
    if (darkest < -0.25 * white) refuse("the image holds values down to {:.4g}, but 0 is black", darkest);
    raster = to_eight_bits<float>(raster, white);
  }
  Image image = to_planes(raster);
  raster = {};
  if (!premultiplied) lay_on_black(image);
  if (image.shape.planes > input.shape().planes) image = recolored(std::move(image), 1);
  if (orientation != 1) image = upright(image, orientation);
  return fitted(std::move(image), input);
}

Traits traits_of(const Image& image) {
  return {.width = image.shape.width,
          .height = image.shape.height,
          .color = image.shape.planes == 3 && !std::equal(image.plane(0), image.plane(2), image.plane(1)),
          .masked = !image.mask.empty()};
}

Traits traits_of(const Raster& raster) {
  const double range = raster.type == SampleType::byte ? 0 : usual_white(raster, sample_span(raster).second);
  Traits traits;
  if (raster.channels > 1) traits = traits_of(to_image(raster, {.color = Color::rgb, .range = range}));
  traits.range = range;
  traits.width = raster.reduction > 1 ? raster.stored_width : raster.width;
  traits.height = raster.reduction > 1 ? raster.stored_height : raster.height;
  if (raster.is_turned()) std::swap(traits.width, traits.height);
  return traits;
}

}  // namespace hfm

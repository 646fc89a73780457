#include "hfm/image/raster.h"

#include <algorithm>
#include <cmath>
#include <opencv2/core.hpp>
#include <utility>

#include "hfm/base/memory.h"
#include "hfm/image/read_limits.h"

namespace hfm {
namespace {

cv::Mat as_matrix(const Raster& raster) {
  const int depth = raster.type == SampleType::byte ? CV_8U : raster.type == SampleType::word ? CV_16U : CV_32F;
  return {raster.height, raster.width, CV_MAKETYPE(depth, raster.channels), const_cast<uint8_t*>(raster.bytes.data())};
}

template <class Sample>
Raster to_eight_bits(const Raster& deep, double white, float taken_off) {
  Raster raster(uint64_t(deep.width), uint64_t(deep.height), deep.channels);
  const auto* samples = reinterpret_cast<const Sample*>(deep.bytes.data());
  uint8_t* out = raster.bytes.data();
  const size_t count = raster.bytes.size();
  const auto scaled = [](Sample sample, float factor, float offset) {
    return uint8_t(std::min(255.0F, std::max(0.0F, float(sample) * factor + offset)));
  };
  const auto factor = float(255 / white);
  for (size_t i = 0; i < count; ++i) out[i] = scaled(samples[i], factor, 0.5F - taken_off);
  if (deep.has_alpha()) {
    const auto step = size_t(deep.channels);
    // A range applies to light, not to alpha.
    for (size_t i = step - 1; i < count; i += step) out[i] = scaled(samples[i], float(255 / deep.white), 0.5F);
  }
  return raster;
}

Image to_planes(const Raster& raster) {
  Image image;
  image.shape = {raster.is_color() ? 3 : 1, raster.height, raster.width};
  image.pixels.reserve(image.shape.cells());
  advise_huge_pages(image.pixels.data(), image.shape.cells());  // Small ones would take longer than the decoding.
  image.pixels.resize(image.shape.cells());
  if (raster.has_alpha()) image.mask.resize(raster.pixels());
  if (raster.channels == 1) {
    std::ranges::copy(raster.bytes, image.pixels.begin());
  } else {
    std::vector<cv::Mat> planes;
    planes.reserve(size_t(raster.channels));
    for (int plane = 0; plane < raster.channels; ++plane) {
      planes.emplace_back(raster.height, raster.width, CV_8U,
                          plane < image.shape.planes ? image.plane(plane) : image.mask.data());
    }
    cv::split(as_matrix(raster), planes.data());
  }
  uint8_t faintest = 255;
  for (const uint8_t alpha : image.mask) faintest = std::min(faintest, alpha);
  if (faintest == 255) image.mask = std::vector<uint8_t>();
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

/// Whether all but a twentieth of a cut-out, which lies on black, is within a quarter of the range from `level`.
bool vanishes_on(const Image& image, int level) {
  uint64_t object = 0, visible = 0;
  for (size_t i = 0; i < image.mask.size(); ++i) {
    const int alpha = image.mask[i];
    bool shows = false;
    for (int plane = 0; plane < image.shape.planes; ++plane) {
      shows |= 4 * std::abs(image.plane(plane)[i] - level * alpha / 255) > alpha;
    }
    object += uint64_t(alpha);
    visible += shows ? uint64_t(alpha) : 0;
  }
  return 20 * visible < object;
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

Image to_image(Raster raster, const InputSettings& input) {
  const Storage storage = raster.storage;
  const bool premultiplied = raster.premultiplied;
  const double gain = input.gain > 0 ? input.gain : 1;
  const auto taken_off = float(255 * input.black * gain);
  double white = (input.range > 0 ? input.range : raster.white) / gain;
  if (raster.type == SampleType::byte && (gain != 1 || taken_off > 0)) {
    raster = to_eight_bits<uint8_t>(raster, 255 / gain, taken_off);
  }
  if (raster.type == SampleType::word) raster = to_eight_bits<uint16_t>(raster, white, taken_off);
  if (raster.type == SampleType::real) {
    const auto [darkest, brightest] = sample_span(raster);
    if (input.range <= 0) white = usual_white(raster, brightest) / gain;
    // Resampling may overshoot a little, but standardised or signed data would lose half of what it shows.
    if (darkest < -0.25 * white * gain) refuse("the image holds values down to {:.4g}, but 0 is black", darkest);
    raster = to_eight_bits<float>(raster, white, taken_off);
  }
  Image image = to_planes(raster);
  raster = {};
  if (!premultiplied) lay_on_black(image);
  image = fitted(std::move(image), input, storage);
  lay_on(image, input.behind());
  return image;
}

Traits traits_of(const Image& image) {
  return {.width = image.shape.width,
          .height = image.shape.height,
          .color = image.shape.planes == 3 && !std::equal(image.plane(0), image.plane(2), image.plane(1)),
          .masked = !image.mask.empty(),
          .dark = vanishes_on(image, 0),
          .pale = vanishes_on(image, 255)};
}

Traits traits_of(const Raster& raster) {
  const double range = raster.type == SampleType::byte ? 0 : usual_white(raster, sample_span(raster).second);
  Traits traits;
  if (raster.channels > 1) traits = traits_of(to_image(raster, {.color = Color::rgb, .range = range}));
  traits.range = range;
  traits.width = std::max(raster.storage.width, raster.width);
  traits.height = std::max(raster.storage.height, raster.height);
  if (raster.storage.is_turned()) std::swap(traits.width, traits.height);
  return traits;
}

}  // namespace hfm

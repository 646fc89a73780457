#include "hfm/image/raster.h"

#include <algorithm>
#include <array>
#include <cmath>
#include <numeric>
#include <opencv2/core.hpp>
#include <utility>

#include "hfm/base/memory.h"
#include "hfm/image/mapping.h"
#include "hfm/image/read_limits.h"
#include "hfm/image/values.h"

namespace hfm {
namespace {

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
    cv::split(cv::Mat(raster.height, raster.width, CV_8UC(raster.channels), const_cast<uint8_t*>(raster.bytes.data())),
              planes.data());
  }
  return image;
}

/// Some writers leave alpha at 0 in a picture that has no transparency. A cut-out of nothing has no picture.
bool has_idle_mask(const Image& image) {
  uint8_t faintest = 255, strongest = 0;
  for (const uint8_t alpha : image.mask) faintest = std::min(faintest, alpha), strongest = std::max(strongest, alpha);
  if (faintest == 255 || strongest > 0) return faintest == 255;
  for (int plane = 0; plane < image.shape.planes; ++plane) {
    if (!std::equal(image.plane(plane) + 1, image.plane(plane + 1), image.plane(plane))) return true;
  }
  return false;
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

double corner_value(const Raster& raster) {
  const size_t width = size_t(raster.width), pixels = raster.pixels();
  std::array<double, 4> corners{};
  raster.with_samples([&](const auto* samples) {
    std::ranges::transform(std::array{size_t{0}, width - 1, pixels - width, pixels - 1}, corners.begin(),
                           [&](size_t at) {
                             const auto* pixel = samples + at * size_t(raster.channels);
                             return std::accumulate(pixel, pixel + raster.colors(), 0.0) / raster.colors();
                           });
  });
  std::ranges::sort(corners);
  return corners[1];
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
  Image image = to_planes(to_intensities(std::move(raster), input));
  if (has_idle_mask(image)) image.mask = std::vector<uint8_t>();
  if (!premultiplied) lay_on_black(image);
  image = fitted(std::move(image), input, storage);
  lay_on(image, input.behind());
  return image;
}

Raster to_raster(Image image) {
  lay_on(image, 0);
  Raster raster(uint64_t(image.shape.width), uint64_t(image.shape.height),
                image.shape.planes + (image.mask.empty() ? 0 : 1));
  raster.premultiplied = true;
  for (int channel = 0; channel < raster.channels; ++channel) {
    const uint8_t* plane = channel < image.shape.planes ? image.plane(channel) : image.mask.data();
    for (size_t i = 0; i < raster.pixels(); ++i) raster.bytes[i * size_t(raster.channels) + size_t(channel)] = plane[i];
  }
  return raster;
}

Traits traits_of(const Raster& raster) {
  refuse_non_numbers(raster);
  Traits traits{.deep = raster.type != SampleType::byte, .values = value_span(raster), .corner = corner_value(raster)};
  if (raster.channels > 1) {
    // A cut-out is judged on its usual white. Colour shows best on the image's own span.
    const ValueSpan shown =
        !raster.has_alpha() || traits.values.low < 0 ? traits.values : ValueSpan{0, usual_white(traits.values.high)};
    const Image image = to_image(
        raster, {.color = Color::rgb, .low = shown.low, .high = shown.high, .least_levels = 0, .least_kept = 0});
    traits.color = raster.is_color() && !std::equal(image.plane(0), image.plane(2), image.plane(1));
    traits.masked = !image.mask.empty();
    traits.dark = vanishes_on(image, 0);
    traits.pale = vanishes_on(image, 255);
  }
  traits.width = std::max(raster.storage.width, raster.width);
  traits.height = std::max(raster.storage.height, raster.height);
  if (raster.storage.is_turned()) std::swap(traits.width, traits.height);
  return traits;
}

}  // namespace hfm

#include "hfm/image/values.h"

#include <algorithm>
#include <cmath>
#include <limits>
#include <numeric>
#include <vector>

namespace hfm {
namespace {

constexpr ValueSpan kNoValues{std::numeric_limits<double>::infinity(), -std::numeric_limits<double>::infinity()};

/// What cameras write for a dead pixel, and maps and scanners where they have no data.
bool is_fill_value(double value) {
  const double size = std::abs(value);
  return size >= 9999 &&
         (size == 9999 || size == 99999 || size == 999999 || size == 9999999 || value == 65535 || size == 32767 ||
          value == -32768 || value == 0x1p32 - 1 || size == 0x1p31 - 1 || value == -0x1p31 || size >= 1e30);
}

/// Visits the colours of about `most` pixels. Their step shares no factor with the width, so all columns take part.
template <class Visit>
void for_spread_values(const Raster& raster, size_t most, Visit visit) {
  size_t step = std::max<size_t>(1, raster.pixels() / most);
  while (std::gcd(step, size_t(raster.width)) != 1) ++step;
  const auto channels = size_t(raster.channels), colors = size_t(raster.colors());
  raster.with_samples([&](const auto* samples) {
    for (size_t pixel = 0; pixel < raster.pixels(); pixel += step) {
      for (size_t color = 0; color < colors; ++color) visit(double(samples[pixel * channels + color]));
    }
  });
}

template <class Sample>
ValueSpan widened_to_blocks(ValueSpan span, const Raster& raster, const Sample* samples) {
  const auto channels = size_t(raster.channels), row = size_t(raster.width) * channels;
  for (size_t y = 0; y + 1 < size_t(raster.height); y += 2) {
    for (size_t x = 0; x + channels < row; x += 2 * channels) {
      for (size_t color = 0; color < size_t(raster.colors()); ++color) {
        const Sample* first = samples + y * row + x + color;
        if (*first >= span.low && *first <= span.high) continue;
        const auto [least, most] = std::minmax({first[0], first[channels], first[row], first[row + channels]});
        if (least > span.high && !is_fill_value(least)) span.high = least;
        if (most < span.low && !is_fill_value(most)) span.low = most;
      }
    }
  }
  return span;
}

}  // namespace

void refuse_non_numbers(const Raster& raster) {
  if (raster.type < SampleType::real) return;
  raster.with_samples([&](const auto* samples) {
    int faults = 0;
    const size_t count = raster.pixels() * size_t(raster.channels);
    for (size_t i = 0; i < count; ++i) faults |= int(!std::isfinite(samples[i]));
    if (faults != 0) refuse("the image holds NaN or infinity");
  });
}

ValueSpan extremes(const Raster& raster, size_t most) {
  ValueSpan span = kNoValues;
  for_spread_values(raster, most, [&](double value) {
    span = {std::min(span.low, value), std::max(span.high, value)};
  });
  return span;
}

ValueSpan percentile_span(const Raster& raster) {
  constexpr size_t kPixels = 1024;
  std::vector<double> values;
  values.reserve(2 * kPixels * size_t(raster.colors()));
  for_spread_values(raster, kPixels, [&](double value) {
    if (!is_fill_value(value)) values.push_back(value);
  });
  if (values.empty()) return extremes(raster, kPixels);
  const auto tail = values.begin() + std::ptrdiff_t(values.size() / 100);
  std::ranges::partial_sort(values, tail + 1);
  const double low = *tail;
  std::ranges::partial_sort(values, tail + 1, std::greater());
  return {low, *tail};
}

ValueSpan value_span(const Raster& raster) {
  const ValueSpan span = raster.with_samples(
      [&](const auto* samples) { return widened_to_blocks(percentile_span(raster), raster, samples); });
  // What stands out of a blank image is all that it shows.
  return span.width() > 0 ? span : extremes(raster);
}

bool is_noise(const Raster& raster) {
  const auto channels = size_t(raster.channels), pixels = raster.pixels();
  const size_t far = pixels / 2 + size_t(raster.width) / 3;
  double between_neighbors = 0, between_others = 0;
  raster.with_samples([&](const auto* samples) {
    for (size_t pixel = 0; pixel + 1 < pixels; ++pixel) {
      const double value = samples[pixel * channels];
      between_neighbors += std::abs(value - samples[(pixel + 1) * channels]);
      between_others += std::abs(value - samples[(pixel + far) % pixels * channels]);
    }
  });
  return between_neighbors > 0.8 * between_others;
}

double usual_white(double brightest) {
  if (brightest < 1.5) return 1;
  return std::max(255.0, std::exp2(std::ceil(std::log2(std::floor(brightest) + 1))) - 1);
}

}  // namespace hfm

#include "hfm/image/mapping.h"

#include <algorithm>
#include <type_traits>

#include "hfm/image/values.h"

namespace hfm {
namespace {

bool has_ends(const InputSettings& input) { return input.low < input.high; }
double gain_of(const InputSettings& input) { return input.gain > 0 ? input.gain : 1; }

double overlap(ValueSpan one, ValueSpan other) {
  return std::max(0.0, std::min(one.high, other.high) - std::max(one.low, other.low));
}

/// The white of a deep picture for a model that has met none. A float has no largest value that would serve.
double own_white(const Raster& raster) {
  if (raster.type == SampleType::word) return raster.white;
  const ValueSpan values = extremes(raster);
  return usual_white(float(raster.negated ? -values.low : values.high));
}

/// Turns negated darkness into light that is 0 where the file holds `white`.
void count_from_black(Raster& raster, double white) {
  raster.with_samples([&]<class Sample>(const Sample* samples) {
    for (size_t i = 0; i < raster.pixels() * size_t(raster.channels); ++i) {
      if (int(i % size_t(raster.channels)) < raster.colors()) const_cast<Sample&>(samples[i]) += Sample(white);
    }
  });
}

void refuse_if_ruined(const Raster& raster, ValueSpan mapped, const InputSettings& input) {
  const double least_levels = input.least_levels < 0 ? 4 : input.least_levels;
  const double least_kept = input.least_kept < 0 ? 1.0 / 16 : input.least_kept;
  const auto levels = [&](ValueSpan values) { return 255 * overlap(values, mapped) / mapped.width(); };
  // Resampling may overshoot a little, but signed data would lose half of what it shows to a mapping that starts at 0.
  const double lowest = has_ends(input) ? -1e300 : -0.25 * mapped.width() * gain_of(input);
  // A few pixels clear nearly every image.
  const ValueSpan few = extremes(raster, 128);
  if (share_kept(few, mapped) == 1 && few.low >= lowest && levels(few) > least_levels) return;

  const ValueSpan most = percentile_span(raster), all = value_span(raster);
  const auto refuse_as = [&](std::string_view fault, std::string_view setting) {
    refuse("its values, {:.6g} to {:.6g}, would be {}, since {:.6g} is black and {:.6g} is white (input.{})", all.low,
           all.high, fault, mapped.low, mapped.high, setting);
  };
  if (least_kept > 0 && all.low < lowest) refuse_as("cut off", "low");
  if (share_kept(most.width() > 0 ? most : all, mapped) < least_kept) refuse_as("saturated", "least_kept");
  if (least_levels > 0 && all.width() > 0 && levels(all) <= least_levels && (levels(all) <= 1 || !is_noise(raster))) {
    refuse_as("flattened", "least_levels");
  }
}

/// Each sample becomes (sample − origin) × factor + offset, in the arithmetic of `Real`.
template <class Real, class Sample>
Raster scaled_to_bytes(const Raster& deep, const Sample* samples, Real origin, Real factor, Real offset) {
  Raster raster(uint64_t(deep.width), uint64_t(deep.height), deep.channels);
  uint8_t* out = raster.bytes.data();
  const size_t count = raster.bytes.size();
  const auto to_byte = [](Real level) { return uint8_t(std::min(Real{255}, std::max(Real{0}, level))); };
  for (size_t i = 0; i < count; ++i) out[i] = to_byte((Real(samples[i]) - origin) * factor + offset);
  if (deep.has_alpha()) {
    const auto step = size_t(deep.channels);
    const auto alpha_factor = Real(255 / deep.white);
    for (size_t i = step - 1; i < count; i += step) out[i] = to_byte(Real(samples[i]) * alpha_factor + Real{0.5});
  }
  return raster;
}

}  // namespace

ValueSpan mapped_span(const InputSettings& input, bool deep, double own_white) {
  if (has_ends(input)) return deep || input.map_bytes ? ValueSpan{input.low, input.high} : ValueSpan{0, 255};
  const double white = !deep ? 255 : input.range > 0 ? input.range : own_white;
  return {white * input.black, white * input.black + white / gain_of(input)};
}

double share_kept(ValueSpan values, ValueSpan mapped) {
  const double slack = mapped.width() / 8;
  const ValueSpan near{mapped.low - slack, mapped.high + slack};
  if (values.width() == 0) return values.low == 0 || (values.low >= near.low && values.low <= near.high) ? 1 : 0;
  return overlap(values, near) / values.width();
}

Raster to_intensities(Raster raster, const InputSettings& input) {
  const bool deep = raster.type != SampleType::byte;
  if (!deep && keeps_bytes(input)) return raster;
  refuse_non_numbers(raster);
  const double white = !deep ? 255 : has_ends(input) ? input.high : input.range > 0 ? input.range : own_white(raster);
  const ValueSpan mapped = mapped_span(input, deep, white);
  if (raster.negated && mapped.low >= 0) count_from_black(raster, white);
  refuse_if_ruined(raster, mapped, input);
  return raster.with_samples([&]<class Sample>(const Sample* samples) {
    if (has_ends(input)) {
      using Real = std::conditional_t<std::is_same_v<Sample, double>, double, float>;
      return scaled_to_bytes<Real>(raster, samples, Real(mapped.low), Real(255 / mapped.width()), 0.5);
    }
    // Models that hold a range, a black and a gain depend on just this rounding.
    const double gain = gain_of(input);
    return scaled_to_bytes<float>(raster, samples, 0, float(255 / (white / gain)),
                                  0.5F - float(255 * input.black * gain));
  });
}

}  // namespace hfm

// Choosing, from a survey, how a model turns values into intensities.

#include <algorithm>
#include <cmath>

#include "hfm/data/survey.h"
#include "hfm/image/mapping.h"
#include "hfm/image/values.h"

namespace hfm {
namespace {

/// The values that should become black and white.
ValueSpan ends_for(const Survey& survey) {
  const ValueSpan values = survey.values;
  const double white = survey.deep ? usual_white(values.high) : 255;
  // Data that fill their usual scale keep it. Eight-bit images were mostly made to be looked at, so less will do there.
  const bool fits = values.low >= -white / 32 && values.high <= white * 33 / 32;
  const bool fills = values.width() >= (survey.deep ? white / 2 : kFaintBytes);
  if (fits && (fills || values.width() == 0 || (!survey.deep && survey.masked > 0))) return {0, white};
  // Later images may be a little darker or lighter.
  const double margin = values.width() > 0 ? values.width() / 8 : std::abs(values.low);
  const double low = survey.hard_low && values.width() > 0 ? values.low : values.low - margin;
  return {values.low >= 0 ? std::max(low, 0.0) : low, survey.hard_high ? values.high : values.high + margin};
}

/// Fills in the mapping, unless the user gave one in either form.
void choose_ends(InputSettings& input, const Survey& survey) {
  if (input.low != 0 || input.high != 0) {
    if (input.low >= input.high) refuse("input.low, {}, must be below input.high, {}", input.low, input.high);
    if (input.range > 0 || input.black > 0 || input.gain > 0) {
      refuse("input.low and input.high take the place of input.range, input.black and input.gain; set only one kind");
    }
    input.map_bytes |= !survey.deep;
  } else if (input.black > 0 || input.gain > 0 || (input.range > 0 && survey.deep)) {
    if (input.range == 0 && survey.deep) input.range = usual_white(survey.values.high);
  } else if (const ValueSpan ends = ends_for(survey); survey.deep || ends != ValueSpan{0, 255}) {
    input.range = 0;
    input.low = ends.low;
    input.high = ends.high;
    // Bytes that were saved in a deeper type mean the same when they come back as bytes.
    input.map_bytes = !survey.deep || (!survey.bytes && ends.low >= 0 && usual_white(survey.values.high) == 255);
  }
}

/// Images that are much flatter or more saturated than those of the survey will be unreadable.
void choose_limits(const Context& context, InputSettings& input, const Survey& survey) {
  const ValueSpan mapped = mapped_span(input, survey.deep);
  const double levels_per_unit = 255 / mapped.width();
  if (input.least_kept < 0) {
    const double kept = share_kept(survey.values, mapped);
    input.least_kept = kept == 1 ? 0.5 : kept / 4;
  }
  if (input.least_levels >= 0) return;
  const double class_levels = survey.class_width * levels_per_unit;
  input.least_levels =
      class_levels < 4 ? 0 : std::clamp(std::floor(survey.least_width * levels_per_unit / 4), 1.0, 16.0);
  if (class_levels > 0 && class_levels < 4 && (survey.deep || !keeps_bytes(input))) {
    context.warn(fmt::format(
        "one class's images span only {:.2g} of 255 levels; input.low and input.high can widen that", class_levels));
  }
}

}  // namespace

InputSettings with_mapping(const Context& context, InputSettings input, const Survey& survey) {
  if (survey.width == 0) return input;  // No image is readable, and reading will name the cause.
  choose_ends(input, survey);
  choose_limits(context, input, survey);
  if (input.background != Background::automatic) return input;
  input.background = survey.background;
  if (input.background != Background::automatic) {
    context.note(fmt::format("dark cut-outs would vanish on black, so transparency is read as {} (input.background)",
                             input.background == Background::white ? "white" : "gray"));
  }
  // Scans and product photographs lie on white, and so should a cut-out that the model meets later.
  const ValueSpan mapped = mapped_span(input, survey.deep);
  if (survey.masked == 0 && survey.corner >= mapped.low + 0.75 * mapped.width()) input.background = Background::white;
  return input;
}

void describe_mapping(const Context& context, const InputSettings& input) {
  const auto words = [](ValueSpan span) {
    return fmt::format("{:.7g} is black and {:.7g} is white", span.low, span.high);
  };
  const ValueSpan bytes = mapped_span(input, false), deep = mapped_span(input, true);
  context.describe_input(
      "values", deep == bytes      ? fmt::format("pixel values: {}", words(deep))
                : deep.width() > 0 ? fmt::format("pixel values: {}; in 8-bit images, {}", words(deep), words(bytes))
                                   : fmt::format("pixel values: {}; deeper images are scaled to 8 bits", words(bytes)));
}

}  // namespace hfm

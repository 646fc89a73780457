// Choosing the range, background, black and gain with which a model reads its images.

#include <algorithm>
#include <bit>
#include <unordered_set>

#include "hfm/base/random.h"
#include "hfm/data/survey.h"

namespace hfm {
namespace {

/// Levels out of 255. Below the first two, the views' noise and the layers' thresholds hide what images show.
constexpr int kDim = 64, kNarrow = 32, kLight = 192;

/// At random, since classes may take turns, and an even stride would then see only one.
std::vector<size_t> some_of(const Source& source, size_t count) {
  return Random(1, "levels").sample(count, source.size());
}

/// A sample in which a rare class of bright images cannot be missing.
std::vector<size_t> some_of_every_class(const Source& source) {
  std::vector<size_t> indices = some_of(source, 200);
  std::unordered_set<std::string> labels;
  for (size_t index = 0; index < source.size(); ++index) {
    if (labels.insert(source.label(index)).second) indices.push_back(index);
  }
  return indices;
}

/// Small copies of a few images.
Features glimpses(const Source& source, InputSettings input) {
  input = input.at_own_size(Color::gray);
  input.width = input.height = 32;
  return source.read_batch(some_of(source, 15), input).pixels;
}

/// Whether most corners are light, as those of scans and product photographs are.
bool lie_on_white(const Features& images) {
  const size_t width = size_t(images.shape.width), cells = images.shape.cells();
  size_t light = 0;
  for (size_t row = 0; row < images.rows; ++row) {
    for (const size_t corner : {size_t{0}, width - 1, cells - width, cells - 1})
      light += images.row(row)[corner] >= kLight ? 1 : 0;
  }
  return light > 3 * images.rows;
}

/// The darkest and the brightest level of some images.
struct LevelSpan {
  int low = 255, high = 0;

  void add(std::span<const uint8_t> pixels) {
    for (const uint8_t pixel : pixels) low = std::min<int>(low, pixel), high = std::max<int>(high, pixel);
  }
  bool is_faint() const { return high < kDim || high - low < kNarrow; }
};

/// Of the images at their own size, since shrinking dims small lights. It ends once they are not faint.
LevelSpan span_of(const Source& source, std::span<const size_t> indices, const InputSettings& input) {
  LevelSpan span;
  for (size_t i = 0; i < indices.size() && span.is_faint(); ++i) {
    source.read(indices.subspan(i, 1), input.at_own_size(Color::rgb),
                [&](size_t /*place*/, const Image& image) { span.add(image.pixels); });
  }
  return span;
}

/// `input` with a black and a gain under which the images are not faint. Blank ones leave it as it is. Eight bits show
/// only so much of a deep image, so that may take several steps.
InputSettings stretched(const Source& source, const InputSettings& input) {
  constexpr int kMostSteps = 4;
  // A narrow span grows to this and lies in the middle, which leaves room for lighter and darker images.
  constexpr double kWidened = 96;
  const std::vector<size_t> sample = some_of_every_class(source);
  InputSettings trial = input;
  for (int step = 0; step < kMostSteps; ++step) {
    const LevelSpan span = span_of(source, sample, trial);
    if (!span.is_faint()) return trial;
    if (span.low > span.high) return trial;  // None is readable, and reading will name the cause.
    const double gain = trial.gain > 0 ? trial.gain : 1;
    const bool is_dim = span.high < kDim;
    const double factor = is_dim ? 255.0 / std::max(std::bit_ceil(unsigned(span.high) + 1) - 1, 1U)
                                 : kWidened / (span.high - span.low + 1);
    if (!is_dim) trial.black += std::max(0.0, (span.low + span.high) / 2.0 - 127.5 / factor) / 255 / gain;
    trial.gain = gain * factor;
  }
  return input;
}

}  // namespace

InputSettings with_levels(const Context& context, InputSettings input, const Source& source, const Survey& survey) {
  if (input.range == 0) input.range = survey.range;
  if (input.background == Background::automatic && survey.background != Background::automatic) {
    input.background = survey.background;
    context.note(fmt::format("dark cut-outs would vanish on black, so transparency is read as {} (input.background)",
                             input.background == Background::white ? "white" : "gray"));
  }
  if (survey.masked > 0 || survey.width == 0) return input;
  const Features few = glimpses(source, input);
  // No training image has transparency, but one that the model meets later should look like them.
  if (input.background == Background::automatic && lie_on_white(few)) input.background = Background::white;
  LevelSpan glimpsed;
  glimpsed.add(few.bytes);
  if (input.gain > 0 || input.black > 0 || !glimpsed.is_faint() || !source.takes_gain()) return input;
  input = stretched(source, input);
  if (input.gain > 0) {
    context.note(
        fmt::format("the images are faint, so all are read with {:.3g} times the contrast (input.gain)", input.gain));
  }
  return input;
}

}  // namespace hfm

#include "io/survey.h"

#include <algorithm>
#include <bit>
#include <map>

#include "base/log.h"
#include "parallel/messages.h"
#include "parallel/stop.h"
#include "parallel/threads.h"
// After the archives, which it needs.
#include <boost/serialization/map.hpp>

namespace hfm {
namespace {

/// The traits of any number of images.
class TraitTally {
 public:
  /// Adds the readable ones of `count` images.
  void look(const Source& source, size_t count, const std::function<size_t(size_t)>& index_of) {
    std::vector<Traits> images(count);
    parallel_for(count, [&](size_t i) {
      try {
        images[i] = source.traits(index_of(i));
      } catch (const InputError&) {
        images[i] = {};  // Reading will name it.
      }
    });
    for (const Traits& image : images) {
      if (image.width == 0) continue;
      ++widths_[image.width];
      ++heights_[image.height];
      ++images_;
      masked_ += image.masked ? 1 : 0;
      color_ |= image.color;
      dark_ |= image.dark;
      pale_ |= image.pale;
      range_ = std::max(range_, image.range);
    }
  }

  void add(const TraitTally& other) {
    for (const auto& [width, count] : other.widths_) widths_[width] += count;
    for (const auto& [height, count] : other.heights_) heights_[height] += count;
    images_ += other.images_;
    masked_ += other.masked_;
    color_ |= other.color_;
    dark_ |= other.dark_;
    pale_ |= other.pale_;
    range_ = std::max(range_, other.range_);
  }

  Survey survey() const {
    if (images_ == 0) return {};
    return {.width = median(widths_),
            .height = median(heights_),
            .same_size = widths_.size() == 1 && heights_.size() == 1,
            .color = color_,
            .masked = double(masked_) / double(images_),
            .range = range_,
            .background = !dark_  ? Background::automatic
                          : pale_ ? Background::gray
                                  : Background::white};
  }

  template <class Archive>
  void serialize(Archive& archive, unsigned /*version*/) {
    archive& widths_& heights_& images_& masked_& color_& dark_& pale_& range_;
  }

 private:
  int median(const std::map<int, size_t>& sides) const {
    auto side = sides.begin();
    for (size_t seen = side->second; seen <= images_ / 2; seen += side->second) ++side;
    return side->first;
  }

  std::map<int, size_t> widths_, heights_;  ///< How many images have each.
  size_t images_ = 0, masked_ = 0;
  bool color_ = false, dark_ = false, pale_ = false;
  double range_ = 0;
};

constexpr unsigned kDim = 63, kLight = 192;

/// Small copies of a few images, spread over the source.
Features glimpses(const Source& source, InputSettings input) {
  std::vector<size_t> indices(std::min<size_t>(source.size(), 15));
  for (size_t i = 0; i < indices.size(); ++i) indices[i] = share_of(source.size(), i, indices.size()).begin;
  input = input.at_own_size(Color::gray);
  input.width = input.height = 32;
  return source.read_batch(indices, input).pixels;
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

/// The factor that brings a sample of images to full brightness, if none of them reaches a quarter of it. Otherwise 0.
double gain_for(const Source& source, const InputSettings& input) {
  constexpr size_t kSample = 200;
  const size_t count = std::min(source.size(), kSample);
  unsigned brightest = 0;
  for (size_t i = 0; i < count && brightest <= kDim; ++i) {
    const size_t index = share_of(source.size(), i, count).begin;
    source.read({&index, 1}, input.at_own_size(Color::rgb), [&](size_t /*place*/, const Image& image) {
      brightest = std::max<unsigned>(brightest, std::ranges::max(image.pixels));
    });
  }
  return brightest == 0 || brightest > kDim ? 0 : 255.0 / (std::bit_ceil(brightest + 1) - 1);
}

}  // namespace

InputSettings with_levels(InputSettings input, const Source& source, const Survey& survey) {
  if (input.range == 0) input.range = survey.range;
  if (input.background == Background::automatic && survey.background != Background::automatic) {
    input.background = survey.background;
    note(fmt::format("dark cut-outs would vanish on black, so transparency is read as {} (input.background)",
                     input.background == Background::white ? "white" : "gray"));
  }
  if (survey.masked > 0 || survey.width == 0) return input;
  const Features few = glimpses(source, input);
  // No training image has transparency, but one that the model meets later should look like them.
  if (input.background == Background::automatic && lie_on_white(few)) input.background = Background::white;
  const bool may_be_dim = std::ranges::all_of(few.bytes, [](uint8_t pixel) { return pixel <= kDim; });
  if (input.gain == 0 && may_be_dim && source.takes_gain()) {
    input.gain = gain_for(source, input);
    if (input.gain > 0)
      note(fmt::format("the images are dim, so all are read {:.3g} times brighter (input.gain)", input.gain));
  }
  return input;
}

Survey Source::survey(size_t most) const {
  const size_t count = std::min(size(), most);
  TraitTally tally;
  tally.look(*this, count, [&](size_t i) { return share_of(size(), i, count).begin; });
  return tally.survey();
}

Survey survey_all(const Group& group, const Source& source) {
  constexpr size_t kBatch = 1024;
  const Range mine = group.share(source.size());
  TraitTally tally;
  group.together([&] {
    Progress progress("surveying images", mine.size());
    for (size_t first = mine.begin; first < mine.end; first += kBatch) {
      stop_if_requested();
      const size_t count = std::min(kBatch, mine.end - first);
      tally.look(source, count, [&](size_t i) { return first + i; });
      progress.advance(count);
    }
  });
  TraitTally whole;
  for (const TraitTally& share : all_gather(group, tally)) whole.add(share);
  return whole.survey();
}

}  // namespace hfm

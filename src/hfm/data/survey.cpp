#include "hfm/data/survey.h"

#include <algorithm>
#include <map>

#include "hfm/parallel/messages.h"
#include "hfm/parallel/threads.h"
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

}  // namespace

Survey Source::survey(size_t most) const {
  const size_t count = std::min(size(), most);
  TraitTally tally;
  tally.look(*this, count, [&](size_t i) { return share_of(size(), i, count).begin; });
  return tally.survey();
}

Survey survey_all(const Context& context, const Source& source) {
  constexpr size_t kBatch = 1024;
  const Range mine = context.group.share(source.size());
  TraitTally tally;
  context.group.together([&] {
    Progress progress(context, "surveying images", mine.size());
    for (size_t first = mine.begin; first < mine.end; first += kBatch) {
      context.stop_if_cancelled();
      const size_t count = std::min(kBatch, mine.end - first);
      tally.look(source, count, [&](size_t i) { return first + i; });
      progress.advance(count);
    }
  });
  TraitTally whole;
  for (const TraitTally& share : all_gather(context.group, tally)) whole.add(share);
  return whole.survey();
}

}  // namespace hfm

#include "hfm/data/survey.h"

#include <algorithm>
#include <cmath>
#include <numeric>
#include <string>
#include <unordered_map>

#include "hfm/base/random.h"
#include "hfm/parallel/threads.h"

namespace hfm {
namespace {

/// The classes take turns, so that a rare one is not missed. Their names play no part.
std::vector<size_t> stratified_sample(const Source& source, size_t most) {
  constexpr size_t kUsual = 200;
  std::vector<size_t> order(source.size());
  std::iota(order.begin(), order.end(), 0);
  Random(1, "survey").shuffle(order);
  std::unordered_map<std::string, size_t> seen;
  std::vector<std::vector<size_t>> turns(most > 0 ? most : kUsual);
  for (const size_t index : order) {
    if (const size_t turn = seen[source.label(index)]++; turn < turns.size()) turns[turn].push_back(index);
  }
  std::vector<size_t> sample;
  for (const std::vector<size_t>& turn : turns) sample.insert(sample.end(), turn.begin(), turn.end());
  sample.resize(std::min(sample.size(), most > 0 ? most : std::max(kUsual, seen.size())));
  std::ranges::sort(sample);
  return sample;
}

/// An unreadable image gets a width of 0. Reading will name it.
void look_at(const Source& source, std::span<const size_t> indices, Traits* images) {
  parallel_for(indices.size(), [&](size_t place) {
    try {
      images[place] = source.traits(indices[place]);
    } catch (const InputError&) {
      images[place] = {};
    }
  });
}

/// The value of `measure` below which lies `share` of the images.
template <class Measure>
auto quantile_of(std::span<const Traits> images, double share, Measure measure) {
  std::vector<std::decay_t<std::invoke_result_t<Measure, const Traits&>>> values(images.size());
  std::ranges::transform(images, values.begin(), measure);
  const auto found = values.begin() + std::ptrdiff_t(std::lround(share * double(values.size() - 1)));
  std::ranges::nth_element(values, found);
  return *found;
}

/// Fills in what a survey says of values. `classes` has the images of each.
void summarize_values(const std::vector<std::vector<Traits>>& classes, Survey& survey) {
  const auto low = [](const Traits& image) { return image.values.low; };
  const auto high = [](const Traits& image) { return image.values.high; };
  const auto width = [](const Traits& image) { return image.values.width(); };
  ValueSpan typical{INFINITY, -INFINITY};
  std::vector<Traits> images;
  survey.class_width = INFINITY;
  for (const std::vector<Traits>& members : classes) {
    typical = {std::min(typical.low, quantile_of(members, 0.25, low)),
               std::max(typical.high, quantile_of(members, 0.75, high))};
    survey.class_width = std::min(survey.class_width, quantile_of(members, 0.5, width));
    images.insert(images.end(), members.begin(), members.end());
  }
  // An image further out would leave the others less than a quarter of the levels. Eight bits hold no such outliers.
  const double reach = survey.deep && typical.width() > 0 ? 3 * typical.width() : INFINITY;
  ValueSpan& values = survey.values = typical;
  survey.least_width = survey.class_width;
  for (const Traits& image : images) {
    if (low(image) >= typical.low - reach) values.low = std::min(values.low, low(image));
    if (high(image) <= typical.high + reach) values.high = std::max(values.high, high(image));
    if (width(image) > 0) survey.least_width = std::min(survey.least_width, width(image));
  }
  survey.hard_low = std::ranges::count(images, values.low, low) > 1;
  survey.hard_high = std::ranges::count(images, values.high, high) > 1;
  survey.corner = quantile_of(images, 0.25, &Traits::corner);
}

/// `images` has the traits of the source's images at `indices`.
Survey summarize(const Source& source, std::span<const size_t> indices, std::vector<Traits> images) {
  Survey survey{.deep = std::ranges::any_of(images, &Traits::deep)};
  std::unordered_map<std::string, size_t> class_of_label;
  std::vector<std::vector<Traits>> classes;
  for (size_t place = 0; place < images.size(); ++place) {
    if (images[place].width == 0 || images[place].deep != survey.deep) continue;
    const auto [found, is_new] = class_of_label.try_emplace(source.label(indices[place]), classes.size());
    (is_new ? classes.emplace_back() : classes[found->second]).push_back(images[place]);
  }
  if (classes.empty()) return survey;
  summarize_values(classes, survey);

  std::erase_if(images, [](const Traits& image) { return image.width == 0; });
  survey.width = quantile_of(images, 0.5, &Traits::width);
  survey.height = quantile_of(images, 0.5, &Traits::height);
  survey.same_size = std::ranges::all_of(
      images, [&](const Traits& image) { return image.width == survey.width && image.height == survey.height; });
  survey.color = std::ranges::any_of(images, &Traits::color);
  survey.bytes = !std::ranges::all_of(images, &Traits::deep);
  survey.masked = double(std::ranges::count_if(images, &Traits::masked)) / double(images.size());
  if (std::ranges::any_of(images, &Traits::dark)) {
    survey.background = std::ranges::any_of(images, &Traits::pale) ? Background::gray : Background::white;
  }
  return survey;
}

}  // namespace

Survey Source::survey(size_t most) const {
  const std::vector<size_t> indices = stratified_sample(*this, most);
  std::vector<Traits> images(indices.size());
  look_at(*this, indices, images.data());
  return summarize(*this, indices, std::move(images));
}

Survey survey_all(const Context& context, const Source& source) {
  constexpr size_t kBatch = 1024;
  std::vector<size_t> indices(source.size());
  std::iota(indices.begin(), indices.end(), 0);
  std::vector<Traits> images(source.size());
  const Range mine = context.group.share(source.size());
  context.group.together([&] {
    Progress progress(context, "surveying images", mine.size());
    for (size_t first = mine.begin; first < mine.end; first += kBatch) {
      context.stop_if_cancelled();
      const size_t count = std::min(kBatch, mine.end - first);
      look_at(source, std::span(indices).subspan(first, count), &images[first]);
      progress.advance(count);
    }
  });
  for (int rank = 0; rank < context.group.size(); ++rank) {
    const Range theirs = share_of(source.size(), size_t(rank), size_t(context.group.size()));
    context.group.broadcast(images.data() + theirs.begin, theirs.size() * sizeof(Traits), rank);
  }
  return summarize(source, indices, std::move(images));
}

}  // namespace hfm

#include "hfm/model/exemplars.h"

#include <algorithm>
#include <numeric>

#include "hfm/base/json.h"
#include "hfm/base/random.h"
#include "hfm/heads/arrays.h"
#include "hfm/heads/scaler.h"
#include "hfm/parallel/threads.h"

namespace hfm {
namespace {

constexpr const char *kFoldGains = "confidence/gains", *kFoldOffsets = "confidence/offsets";
constexpr const char *kDirections = "confidence/directions", *kLengths = "confidence/lengths";
constexpr const char *kExemplarLabels = "confidence/labels", *kExemplarIds = "confidence/ids.json";
constexpr const char* kExemplarPictures = "confidence/pictures";
/// Folding moves a distance by about 1.5%. The number is four times a prime, so that cells of one plane seldom meet.
constexpr size_t kMostFolded = 2036;

/// The length of a direction in bytes. A usual cell is 24 from the middle.
float direction_norm(size_t cells) { return std::max(127.F, 24 * std::sqrt(float(cells))); }

struct FoldedRows {
  Buffer<uint8_t> directions;
  std::vector<float> lengths;
};

template <class Cell>
void add_folded(const Cell* cells, std::span<const float> gains, std::span<float> sums) {
  for (size_t first = 0; first < gains.size(); first += sums.size()) {
    float* __restrict out = sums.data();
    const Cell* __restrict in = cells + first;
    const float* __restrict gain = &gains[first];
    for (size_t i = 0, end = std::min(sums.size(), gains.size() - first); i < end; ++i)
      out[i] += gain[i] * float(in[i]);
  }
}

FoldedRows folded(const Features& features, std::span<const float> gains, std::span<const float> offsets) {
  const size_t cells = offsets.size();
  FoldedRows rows{Buffer<uint8_t>(features.rows * cells), std::vector<float>(features.rows)};
  parallel_for(features.rows, [&](size_t row) {
    std::vector<float> sums(offsets.begin(), offsets.end());
    if (features.encoding == Encoding::real) {
      add_folded(features.real_row(row), gains, sums);
    } else {
      add_folded(features.row(row), gains, sums);
    }
    const float length = std::sqrt(std::inner_product(sums.begin(), sums.end(), sums.begin(), 0.F));
    const float gain = length > 1e-20F ? direction_norm(cells) / length : 0;
    rows.lengths[row] = length < 1e18F ? length : 1e18F;
    std::ranges::transform(sums, &rows.directions[row * cells], [gain](float sum) {
      const float level = sum * gain + 128.5F, above = level > 0 ? level : 0;
      return uint8_t(int(above < 255 ? above : 255));
    });
  });
  return rows;
}

Array small_pictures(std::span<const Image> images) {
  constexpr double kMostBytes = 10e6, kLongestSide = 64;
  const Shape whole = images[0].shape;
  const double shrink = std::min({1.0, kLongestSide / std::max(whole.width, whole.height),
                                  std::sqrt(kMostBytes / double(images.size() * whole.cells()))});
  const Shape shape{whole.planes, std::max(1, int(whole.height * shrink)), std::max(1, int(whole.width * shrink))};
  Features pixels(shape, Encoding::pixel, images.size());
  parallel_for(images.size(), [&](size_t place) {
    std::ranges::copy(resized(images[place], shape.width, shape.height).pixels, pixels.row(place));
  });
  return array_of(pixels);
}

}  // namespace

Bundle Exemplars::arrays_of(const Features& features, std::span<const int> labels, const std::vector<std::string>& ids,
                            std::span<const Image> images) {
  const size_t cells = features.shape.cells();
  const Bundle scaling = fit_scaler(Scaling::standard, {}, {features.shape, features.encoding}, features);
  const auto means = scaling.array("head/feature_means", {cells}).values<float>();
  const auto spreads_undone = scaling.array("head/feature_gains", {cells}).values<float>();
  std::vector<float> gains(cells), offsets(std::min(cells, kMostFolded));
  // The spreads of few items flatter those very items, which set the limit for rejecting. Bytes share one unit, so they
  // are then standardised less.
  constexpr float kEnoughItems = 60;
  float added = 0;
  if (features.encoding != Encoding::real) {
    for (const float gain : spreads_undone) added += gain > 0 ? 1 / gain / float(cells) : 0;
    added *= std::max(0.F, kEnoughItems / float(features.rows) - 1);
  }
  Random random(1, "folding");
  for (size_t cell = 0; cell < cells; ++cell) {
    const float gain = (random.below(2) == 0 ? 1.F : -1.F) * spreads_undone[cell] / (1 + added * spreads_undone[cell]);
    gains[cell] = gain * float(scale_of(features.encoding));
    offsets[cell % offsets.size()] -= gain * means[cell];
  }
  const FoldedRows rows = folded(features, gains, offsets);
  Bundle bundle;
  bundle.arrays[kFoldGains] = Array::of(gains.data(), {cells});
  bundle.arrays[kFoldOffsets] = Array::of(offsets.data(), {offsets.size()});
  bundle.arrays[kDirections] = Array::of(rows.directions.data(), {features.rows, offsets.size()});
  bundle.arrays[kLengths] = Array::of(rows.lengths.data(), {features.rows});
  bundle.arrays[kExemplarLabels] = Array::of(labels.data(), {features.rows});
  bundle.texts[kExemplarIds] = json_text(ids);
  if (!images.empty()) bundle.arrays[kExemplarPictures] = small_pictures(images);
  return bundle;
}

Exemplars::Exemplars(const Bundle& arrays, const FeatureSpace& space)
    : gains_(finite_values(arrays, kFoldGains, {space.shape.cells()})),
      offsets_(finite_values(arrays, kFoldOffsets, {0})),
      lengths_(finite_values(arrays, kLengths, {0})),
      labels_(arrays.array(kExemplarLabels, {lengths_.size()}).values<int32_t>()) {
  const size_t count = lengths_.size();
  const auto bytes = arrays.array(kDirections, {count, offsets_.size()}).values<uint8_t>();
  directions_ = PackedRows({bytes.data(), Element::uint8, count, offsets_.size()});
  if (const auto text = arrays.texts.find(kExemplarIds); text != arrays.texts.end()) {
    ids_ = nlohmann::json::parse(text->second).get<std::vector<std::string>>();
  }
  if (ids_.size() != count || std::ranges::min(labels_) < 0 || std::ranges::max(labels_) >= space.classes) {
    refuse("its exemplars lack ids, or name a class that the model does not have");
  }
  if (!arrays.arrays.contains(kExemplarPictures)) return;
  pictures_ = &arrays.array(kExemplarPictures, {count, 0, 0, 0});
  if (pictures_->values<uint8_t>().empty()) refuse("{} is empty", kExemplarPictures);
}

std::vector<Exemplars::Nearest> Exemplars::nearest(const Features& features, const Filter& allowed) const {
  const FoldedRows rows = folded(features, gains_, offsets_);
  const double unit = 1 / std::pow(direction_norm(offsets_.size()), 2);
  std::vector<Nearest> found(features.rows);
  const auto take = [&](const Tile& tile) {
    for (size_t row = tile.rows.begin; row < tile.rows.end; ++row) {
      Nearest best = found[row];
      const float length = rows.lengths[row];
      for (size_t exemplar = tile.columns.begin; exemplar < tile.columns.end; ++exemplar) {
        const auto chord = float(tile.row(row)[exemplar - tile.columns.begin] * unit);
        const float other = lengths_[exemplar], distance = (length - other) * (length - other) + length * other * chord;
        if ((chord >= best.chord && distance >= best.distance) || (allowed && !allowed(row, exemplar))) continue;
        best = {chord < best.chord ? exemplar : best.exemplar, std::min(chord, best.chord),
                std::min(distance, best.distance)};
      }
      found[row] = best;
    }
  };
  for_each_tile(Product::squared_distance, {rows.directions.data(), Element::uint8, features.rows, offsets_.size()},
                directions_, take);
  for (Nearest& each : found) each = {each.exemplar, std::sqrt(each.chord), std::sqrt(each.distance)};
  return found;
}

Image Exemplars::picture(size_t exemplar) const {
  if (pictures_ == nullptr) return {};
  const Features row = rows_from(*pictures_, Encoding::pixel, {&exemplar, 1});
  // Other planes than grey or colour are shown by their first.
  Image image({row.shape.planes == 3 ? 3 : 1, row.shape.height, row.shape.width});
  std::copy_n(row.row(0), image.pixels.size(), image.pixels.begin());
  return image;
}

}  // namespace hfm

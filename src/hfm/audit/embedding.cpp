#include "hfm/audit/embedding.h"

#include <algorithm>
#include <armadillo>
#include <boost/serialization/map.hpp>

#include "hfm/annd/points.h"
#include "hfm/base/vectors.h"
#include "hfm/extractors/pretrained_extractor.h"
#include "hfm/heads/arrays.h"
#include "hfm/parallel/messages.h"
#include "hfm/parallel/threads.h"
#include "hfm/train/train.h"

namespace hfm {
namespace {

constexpr size_t kEmbeddingSample = 1536;

SharedExtractor learned_extractor(const Context& context, const SharedSource& source, uint64_t seed) {
  TrainOptions options{.recipe = make_recipe("default"), .seed = seed};
  options.recipe.head.kind = HeadKind::none;
  const SharedSource sample = subset_source(source, spread_indices(kEmbeddingSample, source->size()));
  return train(context.silent(), sample, options).model.extractor;
}

/// Both lists rise.
std::vector<size_t> readable_among(std::span<const size_t> items, const std::vector<Unreadable>& unreadable) {
  std::vector<size_t> readable;
  std::ranges::remove_copy_if(items, std::back_inserter(readable), [&](size_t item) {
    return std::ranges::binary_search(unreadable, item, {}, &Unreadable::index);
  });
  return readable;
}

/// The columns of a table have units of their own, and its rows' lengths mean something. Those of an embedding do not.
Scaling scaling_for(const Extractor& extractor, int layer) {
  constexpr size_t kLeastEmbedding = 64;
  if (extractor.encoding(layer) != Encoding::real) return Scaling::standard_unit;
  const VectorFormat* vectors = extractor.vector_input();
  if (vectors != nullptr && vectors->shape.cells() <= kLeastEmbedding) return Scaling::standard;
  return vectors == nullptr || vectors->columns.empty() ? Scaling::unit : Scaling::standard_unit;
}

/// A column for each of the `count` leading principal components of the centred columns of `sample`.
arma::fmat principal_components(const arma::fmat& sample, size_t count) {
  arma::fvec variances;
  arma::fmat mixtures;
  arma::eig_sym(variances, mixtures, arma::fmat(sample.t() * sample));
  const size_t real = arma::accu(variances > 1e-5F * variances.max());
  return arma::normalise(sample * mixtures.tail_cols(std::clamp(real, size_t{1}, count)));
}

}  // namespace

Embedding::Embedding(const Context& context, const SharedSource& source, FeatureChoice choice, uint64_t seed)
    : choice_(std::move(choice)) {
  constexpr size_t kMostKept = 768, kComponents = 512, kLargeSet = 50'000;
  if (!choice_.extractor && source->vectors() != nullptr) {
    choice_ = {vector_extractor(*source), 0, "the vectors as given"};
  } else if (!choice_.extractor) {
    const SharedExtractor learned = learned_extractor(context, source, seed);
    choice_ = {learned, learned->depth(), "features that the default preset learned from the images, without labels"};
  }
  const Extractor& extractor = *choice_.extractor;
  extractor.check(*source);
  space_ = {extractor.shape(choice_.layer), extractor.encoding(choice_.layer)};
  if (extractor.network() != nullptr) space_.blocks = extractor.network()->blocks(choice_.layer);
  scaling_ = scaling_for(extractor, choice_.layer);

  const size_t cells = space_.shape.cells();
  std::vector<float> components;
  context.group.on_root([&] {
    std::vector<Unreadable> unreadable;
    // A rare value in a table's column has to be seen, or the column would count for nothing.
    const size_t count = scaling_ == Scaling::standard ? 1'000'000 : kEmbeddingSample;
    const std::vector<size_t> items = spread_indices(count, source->size());
    const Features sample = features_at(source, items, unreadable);
    if (pretrained_in(extractor) != nullptr) {
      sample_ = sample;
      sample_items_ = readable_among(items, unreadable);
    }
    if (sample.rows == 0) refuse("{}: no image could be read: {}", source->name(), unreadable.at(0).reason);
    scaler_arrays_ = fit_scaler(scaling_, {}, space_, sample);
    if (cells <= kMostKept && space_.encoding == Encoding::real) return;
    Features values = real_values(Scaler(scaler_arrays_, space_)(sample));
    arma::fmat centred(values.real_row(0), cells, values.rows, false, true);
    const arma::fvec mean = arma::mean(centred, 1);
    centred.each_col() -= mean;
    const arma::fmat found = principal_components(centred, source->size() > kLargeSet ? kComponents / 2 : kComponents);
    components.assign(found.begin(), found.end());
    offsets_ = arma::conv_to<std::vector<float>>::from(found.t() * mean);
  });
  broadcast(context.group, scaler_arrays_.arrays);
  sampled_ = source;
  broadcast(context.group, sample_items_);
  broadcast(context.group, sample_);
  broadcast(context.group, components);
  broadcast(context.group, offsets_);
  scaler_.emplace(scaler_arrays_, space_);
  if (!offsets_.empty()) components_ = PackedRows({components.data(), Element::float32, offsets_.size(), cells});
}

std::string Embedding::description() const {
  return fmt::format("{}: {}, {}{}{}", choice_.name, counted(space_.shape.cells(), "feature"),
                     scaling_ == Scaling::unit ? "centred" : "standardised",
                     offsets_.empty() ? "" : fmt::format(", on {}", counted(dimensions(), "principal component")),
                     scaling_ == Scaling::standard ? "" : ", at unit length");
}

Features Embedding::features_at(const SharedSource& source, std::span<const size_t> indices,
                                std::vector<Unreadable>& unreadable) const {
  const Points points(source, choice_.extractor, choice_.layer);
  const auto in_sample = [&](size_t item) {
    return source == sampled_ && std::ranges::binary_search(sample_items_, item);
  };
  std::vector<size_t> others;
  std::ranges::remove_copy_if(indices, std::back_inserter(others), in_sample);
  Features computed(space_.shape, space_.encoding, others.size());
  unreadable = points.read(others, computed.row(0));
  computed.resize(others.size() - unreadable.size());
  if (others.size() == indices.size()) return computed;

  Features features(space_.shape, space_.encoding, indices.size() - unreadable.size());
  size_t row = 0, next = 0;
  for (const size_t item : readable_among(indices, unreadable)) {
    const auto place = size_t(std::ranges::lower_bound(sample_items_, item) - sample_items_.begin());
    std::copy_n(in_sample(item) ? sample_.row(place) : computed.row(next++), features.row_bytes(), features.row(row++));
  }
  return features;
}

void Embedding::embed(const Features& features, float* out) const {
  const size_t cells = space_.shape.cells();
  const auto means = scaler_arrays_.arrays.at("head/feature_means").values<float>();
  const auto gains = scaler_arrays_.arrays.at("head/feature_gains").values<float>();
  const size_t blocks = round_up(divide_up(features.rows, Tile::kMostRows / 2), size_t(thread_count()));
  parallel_for(blocks, [&](size_t block) {
    const Range range = share_of(features.rows, block, blocks);
    const Features given = features.slice(range);
    Features values = real_values((*scaler_)(given));
    if (!offsets_.empty()) {
      Features projected({1, 1, int(dimensions())}, Encoding::real, values.rows);
      product_matrix(Product::dot, rows_of(values), components_, projected.real_row(0));
      values = std::move(projected);
    }
    arma::fvec offset(cells);
    for (size_t row = 0; row < values.rows; ++row) {
      const std::span<float> embedded(out + (range.begin + row) * (dimensions() + 1), dimensions());
      std::copy_n(values.real_row(row), dimensions(), embedded.begin());
      std::ranges::transform(embedded, offsets_, embedded.begin(), std::minus());
      if (!offsets_.empty()) to_unit_norm(embedded);
      given.values(row, offset.memptr());
      for (size_t i = 0; i < cells; ++i) offset[i] = (offset[i] - means[i]) * gains[i];
      embedded.data()[dimensions()] = arma::norm(offset);
    }
  });
}

std::vector<float> Embedding::read(Stages& stages, const SharedSource& source, ItemRows& rows) const {
  constexpr size_t kAtOnce = 4 * Tile::kMostRows;
  choice_.extractor->check(*source);
  ItemRows own{Element::float32, dimensions() + 1};
  const auto read_some = [&](std::span<const size_t> indices, uint8_t* out) {
    std::vector<Unreadable> unreadable, more;
    for (size_t first = 0; first < indices.size(); first += kAtOnce) {
      const Features features =
          features_at(source, indices.subspan(first, std::min(kAtOnce, indices.size() - first)), more);
      unreadable.insert(unreadable.end(), more.begin(), more.end());
      embed(features, reinterpret_cast<float*>(out));
      out += features.rows * own.rows().row_bytes();
    }
    return unreadable;
  };
  stages.read("computing features", *source, read_some, own);

  const size_t before = rows.items.size();
  rows.element = Element::float32;
  rows.length = dimensions();
  rows.items.insert(rows.items.end(), own.items.begin(), own.items.end());
  rows.unreadable = std::move(own.unreadable);
  rows.bytes.resize(rows.items.size() * rows.rows().row_bytes());
  std::vector<float> lengths;
  for (size_t row = 0; row < own.items.size(); ++row) {
    const auto* values = reinterpret_cast<const float*>(own.rows().row(row));
    std::copy_n(values, dimensions(), reinterpret_cast<float*>(rows.bytes.data()) + (before + row) * dimensions());
    if (scaling_ != Scaling::standard) lengths.push_back(values[dimensions()]);
  }
  return lengths;
}

}  // namespace hfm

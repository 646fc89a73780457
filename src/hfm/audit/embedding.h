#pragma once

#include <optional>
#include <string>

#include "hfm/audit/stages.h"
#include "hfm/extractors/extractor.h"
#include "hfm/heads/scaler.h"

namespace hfm {

/// The features by which items are compared.
struct FeatureChoice {
  SharedExtractor extractor;  ///< Null takes vectors as they are, and learns an HFM from images.
  int layer = 0;
  std::string name;    ///< For people, such as the model's file.
  std::string origin;  ///< Optional: what extracted features of this layer give as their origin.
};

/// Features made fit for comparing: centred, of unit length, and if there are many, on their principal components.
/// The columns of a table are standardised instead. Any thread may use it.
class Embedding {
 public:
  /// Measures the features of a sample of `source`. Collective.
  Embedding(const Context& context, const SharedSource& source, FeatureChoice choice, uint64_t seed);
  Embedding(const Embedding&) = delete;
  Embedding& operator=(const Embedding&) = delete;
  ~Embedding() = default;

  size_t dimensions() const { return components_.count() > 0 ? components_.count() : space_.shape.cells(); }
  const Extractor& extractor() const { return *choice_.extractor; }
  /// What it measures with, as a phrase.
  std::string description() const;
  /// Adds the embeddings of a source's items to `rows`, as floats. Returns the length of each before it was
  /// brought to 1, or nothing if it was not. Collective.
  std::vector<float> read(Stages& stages, const SharedSource& source, ItemRows& rows) const;

 private:
  Features features_at(const SharedSource& source, std::span<const size_t> indices,
                       std::vector<Unreadable>& unreadable) const;

  /// Writes each embedding, and after it its earlier length.
  void embed(const Features& features, float* out) const;

  FeatureChoice choice_;
  FeatureSpace space_;
  Scaling scaling_ = Scaling::standard_unit;
  Bundle scaler_arrays_;
  std::optional<Scaler> scaler_;
  PackedRows components_;
  // A pretrained network is slow, so its features of the sample are used again.
  SharedSource sampled_;
  std::vector<size_t> sample_items_;
  Features sample_;
  std::vector<float> offsets_;  ///< The mean's product with each component.
};

}  // namespace hfm

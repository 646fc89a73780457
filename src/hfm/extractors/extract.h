#pragma once

#include <vector>

#include "hfm/data/image_pass.h"
#include "hfm/extractors/extractor.h"

namespace hfm {

/// Takes the features of a source, piece by piece.
class FeatureSink {
 public:
  FeatureSink() = default;
  FeatureSink(const FeatureSink&) = delete;
  FeatureSink& operator=(const FeatureSink&) = delete;
  virtual ~FeatureSink() = default;

  /// On the rank that computes a piece: where its rows are to go, and then that they are there.
  virtual uint8_t* room_for(const Piece& piece, size_t rows) = 0;
  virtual void filled(const Piece& /*piece*/) {}
  /// On rank 0: whether it still has a piece that an earlier run gave it.
  virtual bool holds(const Piece& /*piece*/, size_t /*rows*/) const { return false; }
  /// On rank 0, at the end and in order: the items that each piece's rows stand for.
  virtual void list(const Piece& piece, const std::vector<size_t>& items) = 0;
};

/// The items in each piece of `extract_features`.
size_t extraction_piece_size(const Source& source, const Extractor& extractor, int layer);

/// One layer's features for every item of a source. Collective.
ImageCount extract_features(const Context& context, const Source& source, const Extractor& extractor, int layer,
                            FeatureSink& sink, const SideOutputs& side = {});

struct ExtractedFeatures {
  Features features;          ///< A row for each readable item.
  std::vector<size_t> items;  ///< Each row's place in the source.
};

/// The same into memory, by this rank alone.
ExtractedFeatures extract_features(const Context& context, const Source& source, const Extractor& extractor, int layer);

}  // namespace hfm

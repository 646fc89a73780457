#pragma once

#include <functional>
#include <span>

#include "hfm/annd/annd_settings.h"
#include "hfm/audit/embedding.h"
#include "hfm/audit/row_index.h"

namespace hfm {

struct SimilarOptions {
  static constexpr size_t kMostNeighbours = 10'000;

  /// An extractor's features are compared as they are, and so are vectors. With no extractor, images are compared by an
  /// `Embedding` of the collection.
  FeatureChoice features;
  size_t top = 5;
  Metric metric = Metric::euclidean;
  bool skip_self = false;  ///< Leave out a neighbour that has the query's id.
  uint64_t seed = 1;
  SideOutputs side;  ///< Its list of unreadable images is that of the queries.
};

struct SimilarResult {
  ImageCount queries, collection;
  std::string measured_with;
};

/// Rank 0 hands it each readable query's neighbours, the nearest first, in the order of the queries.
using NeighbourSink = std::function<void(size_t query, std::span<const Neighbour>)>;

/// The exact nearest items of `collection` to each of `queries`. Either may hold images or vectors. Vectors are read in
/// blocks, so they need not fit in memory. Collective.
SimilarResult similar(const Context& context, const SharedSource& queries, const SharedSource& collection,
                      const SimilarOptions& options, const NeighbourSink& sink);

}  // namespace hfm

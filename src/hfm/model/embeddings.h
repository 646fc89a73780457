#pragma once

#include <vector>

#include "hfm/arrays/store.h"
#include "hfm/data/image_pass.h"
#include "hfm/extractors/extractor.h"

namespace hfm {

/// The last layer's features of a source's images, in memory.
struct Embeddings {
  SharedSource vectors;       ///< One for each readable image, with its id, label and group.
  std::vector<size_t> items;  ///< Each one's place in the source, rising.
  ImageCount count;

  /// The vectors of the readable images among these places in the source. Null if there is none.
  SharedSource part(std::span<const size_t> places) const;
};

/// The ranks divide the images, and all get the result. With a store, no piece is computed twice. Collective.
Embeddings embed_images(const Context& context, const SharedSource& images, const Extractor& extractor, Store* store,
                        const SideOutputs& side = {});

}  // namespace hfm

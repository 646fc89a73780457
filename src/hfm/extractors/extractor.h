#pragma once

#include <functional>
#include <memory>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "hfm/arrays/array.h"
#include "hfm/data/source.h"
#include "hfm/network/network.h"

namespace hfm {

/// Turns the items of a source into features, layer by layer. Layer 0 is what it reads. Any thread may use it.
class Extractor {
 public:
  using RowSink = std::function<void(Range rows, const uint8_t* values)>;

  Extractor() = default;
  Extractor(const Extractor&) = delete;
  Extractor& operator=(const Extractor&) = delete;
  virtual ~Extractor() = default;

  /// Its name in a model file: "hfm", "vectors" or "pretrained".
  virtual std::string_view kind() const = 0;
  /// The number of the last layer.
  virtual int depth() const = 0;
  virtual Shape shape(int layer) const = 0;
  virtual Encoding encoding(int layer) const = 0;
  size_t row_bytes(int layer) const { return shape(layer).cells() * cell_bytes(encoding(layer)); }
  /// Changes whenever the features of this layer would.
  virtual std::string fingerprint(int layer) const = 0;
  /// Adds its members to a model's.
  virtual void save(Bundle& bundle) const = 0;

  /// Null unless it is an HFM.
  virtual const Network* network() const { return nullptr; }
  /// Null unless it reads images.
  virtual const InputSettings* image_input() const { return nullptr; }
  /// Null unless it reads vectors.
  virtual const VectorFormat* vector_input() const { return nullptr; }

  /// Refuses a source that it cannot read, before any work is done.
  virtual void check(const Source& source) const = 0;
  /// The input for the items at `indices`, with this rank's threads. Those that cannot be read get no row, and are
  /// added to `unreadable`.
  virtual Features read(const Source& source, std::span<const size_t> indices,
                        std::vector<Unreadable>& unreadable) const = 0;
  Features read(const Source& source, Range items, std::vector<Unreadable>& unreadable) const;
  /// Takes an input to a layer, and hands over a few rows at a time, from several threads and in any order.
  virtual void stream(const Features& input, int layer, const RowSink& take) const = 0;
  /// The same, as one batch.
  Features forward(Features input, int layer) const;
};

using SharedExtractor = std::shared_ptr<const Extractor>;

/// The hierarchical feed-forward model, on images that are read with `input`. With no layers it gives the pixels.
SharedExtractor hfm_extractor(const InputSettings& input, Network network);

/// Vectors as they are, of the format that `source` has. Other sources must then agree with it.
SharedExtractor vector_extractor(const Source& source);
SharedExtractor load_vector_extractor(const Bundle& bundle);

}  // namespace hfm

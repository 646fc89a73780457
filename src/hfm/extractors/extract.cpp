#include "hfm/extractors/extract.h"

#include <algorithm>
#include <cstring>

namespace hfm {
namespace {

class MemorySink final : public FeatureSink {
 public:
  explicit MemorySink(ExtractedFeatures& result) : result_(result) {}

  uint8_t* room_for(const Piece& piece, size_t /*rows*/) override { return result_.features.row(piece.items.begin); }

  /// Closes the gaps that unreadable items left.
  void list(const Piece& piece, const std::vector<size_t>& items) override {
    Features& features = result_.features;
    if (const size_t row = result_.items.size(); row != piece.items.begin) {
      std::memmove(features.row(row), features.row(piece.items.begin), items.size() * features.row_bytes());
    }
    result_.items.insert(result_.items.end(), items.begin(), items.end());
  }

 private:
  ExtractedFeatures& result_;
};

}  // namespace

size_t extraction_piece_size(const Source& source, const Extractor& extractor, int layer) {
  return images_in_piece(source, std::max(extractor.row_bytes(layer), extractor.row_bytes(0)));
}

ImageCount extract_features(const Context& context, const Source& source, const Extractor& extractor, int layer,
                            FeatureSink& sink, const SideOutputs& side) {
  extractor.check(source);
  const size_t row_bytes = extractor.row_bytes(layer);
  ImagePass pass{
      .title = "extracting images", .piece_size = extraction_piece_size(source, extractor, layer), .side = side};
  pass.compute = [&](const Piece& piece, std::vector<Unreadable>& unreadable) {
    const Features input = extractor.read(source, piece.items, unreadable);
    uint8_t* const out = sink.room_for(piece, input.rows);
    extractor.stream(input, layer, [&](Range rows, const uint8_t* values) {
      std::copy_n(values, rows.size() * row_bytes, out + rows.begin * row_bytes);
    });
    sink.filled(piece);
    return std::to_string(input.rows);
  };
  pass.still_good = [&](const Piece& piece, const std::string& rows) { return sink.holds(piece, std::stoul(rows)); };
  pass.collect = [&](const Piece& piece, const std::vector<size_t>& readable, const std::string& /*rows*/) {
    sink.list(piece, readable);
  };
  return run_image_pass(context, source, pass);
}

ExtractedFeatures extract_features(const Context& context, const Source& source, const Extractor& extractor,
                                   int layer) {
  ExtractedFeatures result{Features(extractor.shape(layer), extractor.encoding(layer), source.size())};
  MemorySink sink(result);
  extract_features(context.alone(), source, extractor, layer, sink);
  result.features.resize(result.items.size());
  return result;
}

}  // namespace hfm

#include "hfm/tasks/extract.h"

#include <algorithm>
#include <nlohmann/json.hpp>

#include "hfm/extractors/extract.h"
#include "hfm/extractors/pretrained_extractor.h"
#include "hfm/files/background_writer.h"
#include "hfm/tables/csv.h"

namespace hfm {
namespace {

/// Writes a file for each piece, and the index. A piece may count as done before its file is there; after a crash,
/// `holds` finds that out.
class FolderSink final : public FeatureSink {
 public:
  FolderSink(FeatureFolder& folder, const Source& source, size_t piece_size)
      : folder_(folder),
        source_(source),
        digits_(std::max<size_t>(5, std::to_string((source.size() - 1) / piece_size).size())) {}

  uint8_t* room_for(const Piece& /*piece*/, size_t rows) override {
    const std::string header = folder_.npy_header(rows);
    const size_t row_bytes = folder_.shape.cells() * cell_bytes(folder_.encoding);
    return std::ranges::copy(header, writer_.next(header.size() + rows * row_bytes).data()).out;
  }

  void filled(const Piece& piece) override { writer_.write(folder_.path / file_name(piece)); }
  bool holds(const Piece& piece, size_t rows) const override { return folder_.is_whole({file_name(piece), rows}); }

  void list(const Piece& piece, const std::vector<size_t>& items) override {
    const auto row = [this](std::vector<std::string> cells) {
      cells.resize(has_groups_ ? 3 : 2);
      return csv_row(cells);
    };
    if (!index_) {
      for (size_t item = 0; item < source_.size() && !has_groups_; ++item) has_groups_ = !source_.group(item).empty();
      index_.emplace(folder_.path / FeatureFolder::kIndex).write(row({"id", "label", "group"}));
    }
    std::string rows;
    for (const size_t item : items)
      rows += row({source_.id(item), source_.label(item), has_groups_ ? source_.group(item) : ""});
    index_->write(rows);
    folder_.files.push_back({file_name(piece), items.size()});
  }

  /// Collective.
  void finish(const Group& group) {
    group.together([&] { writer_.finish(); });
    group.on_root([&] {
      index_->commit();
      folder_.write_manifest();
    });
  }

 private:
  /// All names have one length, so that they sort in the source's order.
  std::string file_name(const Piece& piece) const { return fmt::format("features-{:0{}}.npy", piece.index, digits_); }

  FeatureFolder& folder_;
  const Source& source_;
  size_t digits_;
  bool has_groups_ = false;
  BackgroundWriter writer_;
  std::optional<AtomicFile> index_;
};

}  // namespace

nlohmann::ordered_json ExtractResult::measures() const {
  nlohmann::ordered_json all = count.measures();
  all["layer"] = folder.layer;
  all["shape"] = {folder.shape.planes, folder.shape.height, folder.shape.width};
  return all;
}

ExtractResult extract(const Context& context, const Source& source, const Model& model, const ExtractOptions& options) {
  const Extractor& extractor = *model.extractor;
  extractor.check(source);
  const int layer = options.layer.value_or(extractor.depth());
  if (!options.output) refuse("extract needs a folder to write in");
  FeatureFolder folder{.path = options.output.path,
                       .shape = extractor.shape(layer),
                       .encoding = extractor.encoding(layer),
                       .layer = layer,
                       .model = model.fingerprint(),
                       .source = source.fingerprint()};
  Provenance provenance{"extract",
                        {{"model", folder.model}, {"images", folder.source}, {"layer", std::to_string(layer)}}};
  if (const PretrainedNetwork* network = pretrained_in(extractor)) {
    provenance.facts["precision"] = folder.precision = network->precision();
  }
  const FolderOutput output(context, options.output, provenance,
                            {FeatureFolder::kManifest, FeatureFolder::kIndex, "features-*.npy"});

  FolderSink sink(folder, source, extraction_piece_size(source, extractor, layer));
  const ImageCount count = extract_features(context, source, extractor, layer, sink, output.side(context));
  sink.finish(context.group);
  context.group.on_root([&] { remove_checkpoint(output.checkpoint()); });
  return {count, folder};
}

}  // namespace hfm

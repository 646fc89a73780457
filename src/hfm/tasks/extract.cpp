#include "hfm/tasks/extract.h"

#include <algorithm>
#include <nlohmann/json.hpp>

#include "hfm/files/background_writer.h"
#include "hfm/tables/csv.h"

namespace hfm {
namespace {

bool is_extract_file(const std::string& name) {
  return name == FeatureFolder::kManifest || name == FeatureFolder::kIndex ||
         (name.starts_with("features-") && name.ends_with(".npy"));
}

}  // namespace

nlohmann::ordered_json ExtractResult::measures() const {
  nlohmann::ordered_json all = count.measures();
  all["layer"] = folder.layer;
  all["shape"] = {folder.shape.planes, folder.shape.height, folder.shape.width};
  return all;
}

ExtractResult extract(const Context& context, const Source& source, const Model& model, const ExtractOptions& options) {
  const Network& network = model.network;
  const int layer = options.layer.value_or(network.depth());
  if (!options.output) refuse("extract needs a folder to write in");
  FeatureFolder folder{.path = options.output.path,
                       .shape = network.shape(layer),
                       .encoding = network.encoding(layer),
                       .layer = layer,
                       .model = model.fingerprint(),
                       .source = source.fingerprint()};
  const Provenance provenance{"extract",
                              {{"model", folder.model}, {"images", folder.source}, {"layer", std::to_string(layer)}}};
  const FolderOutput output(context, options.output, provenance, is_extract_file);

  const size_t row_bytes = folder.shape.cells() * cell_bytes(folder.encoding);
  ImagePass pass{.title = "extracting images",
                 .piece_size = images_in_piece(source, std::max(row_bytes, network.shape(0).cells())),
                 .side = output.side(context)};
  // All names have one length, so that they sort in the source's order.
  const size_t digits = std::max<size_t>(5, std::to_string((source.size() - 1) / pass.piece_size).size());
  const auto file_name = [digits](const Piece& piece) {
    return fmt::format("features-{:0{}}.npy", piece.index, digits);
  };

  // A piece may count as done before its file is there. After a crash, `still_good` finds that out.
  BackgroundWriter writer;
  pass.compute = [&](const Piece& piece, std::vector<Unreadable>& unreadable) {
    ImageBatch batch = source.read_batch(piece.items, model.recipe.input);
    unreadable = std::move(batch.unreadable);
    const std::string header = folder.npy_header(batch.pixels.rows);
    const std::span<uint8_t> file = writer.next(header.size() + batch.pixels.rows * row_bytes);
    std::ranges::copy(header, file.begin());
    network.stream(batch.pixels, 0, layer, [&](Range rows, const uint8_t* cells) {
      std::copy_n(cells, rows.size() * row_bytes, &file[header.size() + rows.begin * row_bytes]);
    });
    writer.write(folder.path / file_name(piece));
    return std::to_string(batch.pixels.rows);
  };
  pass.still_good = [&](const Piece& piece, const std::string& rows) {
    return folder.is_whole({file_name(piece), std::stoul(rows)});
  };
  std::optional<AtomicFile> index;
  pass.collect = [&](const Piece& piece, const std::vector<size_t>& readable, const std::string& /*rows*/) {
    if (!index) index.emplace(folder.path / FeatureFolder::kIndex).write(csv_row({"id", "label"}));
    std::string rows;
    for (const size_t image : readable) rows += csv_row({source.id(image), source.label(image)});
    index->write(rows);
    folder.files.push_back({file_name(piece), readable.size()});
  };
  const ImageCount count = run_image_pass(context, source, pass);
  context.group.together([&] { writer.finish(); });
  context.group.on_root([&] {
    index->commit();
    folder.write_manifest();
    remove_checkpoint(output.checkpoint());
  });
  return {count, folder};
}

}  // namespace hfm

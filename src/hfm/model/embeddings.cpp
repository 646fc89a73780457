#include "hfm/model/embeddings.h"

#include <algorithm>
#include <utility>

#include "hfm/base/digest.h"
#include "hfm/model/stage.h"
#include "hfm/parallel/messages.h"
#include "hfm/parallel/threads.h"

namespace hfm {
namespace {

class EmbeddedSource final : public Source {
 public:
  /// `rows` has the floats of each image, and `origin` is the extractor's fingerprint.
  EmbeddedSource(SharedSource images, std::string rows, Shape shape, std::string origin)
      : images_(std::move(images)), rows_(std::move(rows)), format_{.shape = shape, .origin = std::move(origin)} {}

  std::string name() const override { return images_->name(); }
  size_t size() const override { return images_->size(); }
  std::string id(size_t index) const override { return images_->id(index); }
  std::string label(size_t index) const override { return images_->label(index); }
  std::string group(size_t index) const override { return images_->group(index); }
  std::string fingerprint() const override { return Digest().add(images_->fingerprint()).add(format_.origin).hex(); }
  const VectorFormat* vectors() const override { return &format_; }

  std::vector<Unreadable> read(std::span<const size_t> /*indices*/, const InputSettings& /*input*/,
                               const Visitor& /*visit*/) const override {
    fail("the embeddings of {} were read as images", name());
  }

  void read_vectors(std::span<const size_t> indices, uint8_t* out) const override {
    const size_t bytes = format_.row_bytes();
    for (const size_t index : indices) out = std::copy_n(rows_.data() + index * bytes, bytes, out);
  }

 private:
  SharedSource images_;
  std::string rows_;
  VectorFormat format_;
};

}  // namespace

SharedSource Embeddings::part(std::span<const size_t> places) const {
  std::vector<size_t> rows;
  for (const size_t place : places) {
    const auto found = std::ranges::lower_bound(items, place);
    if (found != items.end() && *found == place) rows.push_back(size_t(found - items.begin()));
  }
  return rows.empty() ? nullptr : subset_source(vectors, std::move(rows));
}

Embeddings embed_images(const Context& context, const SharedSource& images, const Extractor& extractor, Store* store,
                        const SideOutputs& side) {
  const int layer = extractor.depth();
  if (extractor.encoding(layer) != Encoding::real) fail("embeddings are floats");
  context.group.together([&] {
    extractor.check(*images);
    require_memory(2 * double(images->size()) * double(extractor.row_bytes(layer)),
                   fmt::format("holding the embeddings of {}", images->name()), "use a part of the images");
  });
  const std::string origin = extractor.fingerprint(layer);
  const std::string key = store == nullptr ? "" : fmt::format("embeddings {} {}", images->fingerprint(), origin);
  ImagePass pass{.title = "embedding images",
                 .piece_size = images_in_piece(*images, extractor.image_input()->shape().cells()),
                 .side = {.list_unreadable = side.list_unreadable}};
  pass.compute = [&](const Piece& piece, std::vector<Unreadable>& unreadable) {
    const auto stored = staged(context.alone(), store, fmt::format("{} {}", key, piece.index), [&] {
      const Features features = extractor.forward(extractor.read(*images, piece.items, unreadable), layer);
      Bundle bundle{.texts = {{"rows", std::string(as_bytes(features.row(0), features.rows * features.row_bytes()))}}};
      put_unreadable(bundle, unreadable);
      return bundle;
    });
    unreadable = unreadable_in(*stored);
    return stored->texts.at("rows");
  };
  Embeddings result;
  std::string rows;
  pass.collect = [&](const Piece& /*piece*/, const std::vector<size_t>& readable, const std::string& bytes) {
    result.items.insert(result.items.end(), readable.begin(), readable.end());
    rows += bytes;
  };
  result.count = run_image_pass(context, *images, pass);
  broadcast(context.group, result.items);
  context.group.broadcast(rows);
  result.vectors = std::make_shared<EmbeddedSource>(subset_source(images, result.items), std::move(rows),
                                                    extractor.shape(layer), origin);
  return result;
}

}  // namespace hfm

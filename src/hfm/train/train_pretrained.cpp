#include "hfm/train/train_pretrained.h"

#include <algorithm>
#include <utility>

#include "hfm/data/groups.h"
#include "hfm/model/embeddings.h"
#include "hfm/train/train_vectors.h"

namespace hfm {
namespace {

/// Near copies have different embeddings, so they are looked for among the pixels. Collective.
std::vector<std::string> groups_with_copies(const Context& context, const Source& images, InputSettings input) {
  constexpr int kThumbnailSide = 32;
  input.width = input.height = kThumbnailSide;
  input.fit = Fit::stretch;
  std::vector<std::string> names;
  for (const size_t group : group_source(context, images, input).of_item) names.push_back(std::to_string(group));
  return names;
}

}  // namespace

Model model_around(SharedExtractor extractor) {
  Model model{.recipe = {.input = *extractor->image_input()}};
  model.extractor = std::move(extractor);
  model.recipe.head.kind = HeadKind::none;
  return model;
}

TrainResult train_on_embeddings(const Context& context, const SharedSource& source, const Classes& classes,
                                const TrainOptions& options) {
  if (options.clutter) refuse("a pretrained network sees each image as it is, so it has no use for `clutter`");
  if (options.recipe.head.kind == HeadKind::none) {
    return {.model = model_around(options.extractor), .count = {source->size(), 0}};
  }
  std::vector<size_t> labelled;
  for (size_t item = 0; item < source->size(); ++item) {
    if (classes.of_item[item] >= 0) labelled.push_back(item);
  }
  const SharedSource images = subset_source(source, labelled);
  const Embeddings embeddings = embed_images(context, images, *options.extractor, options.store, options.side);
  const Classes embedded = classes_of(*embeddings.vectors);
  if (const auto lost = std::ranges::mismatch(classes.names, embedded.names).in1; lost != classes.names.end()) {
    refuse("{}: no image of the class '{}' could be read", source->name(), *lost);
  }
  const InputSettings& input = *options.extractor->image_input();
  const SharedSource vectors = relabelled_source(
      embeddings.vectors, {.groups = groups_with_copies(context, *subset_source(images, embeddings.items), input)});

  const PictureReader pictures = [&](std::span<const size_t> rows) {
    constexpr int kSide = 64;
    InputSettings small = input;
    small.width = small.height = kSide;
    std::vector<size_t> items;
    for (const size_t row : rows) items.push_back(embeddings.items[row]);
    std::vector<Image> read(rows.size(), Image(small.shape()));
    images->read(items, small, [&](size_t place, Image image) { read[place] = std::move(image); });
    return read;
  };
  TrainResult result =
      train_on_vectors(context, *vectors, embedded, options, options.keeps_pictures ? pictures : nullptr);
  for (size_t& item : result.held_out.items) item = labelled[embeddings.items[item]];
  result.count = embeddings.count;
  result.model.extractor = options.extractor;
  result.model.recipe.input = input;
  return result;
}

std::vector<Assignment> take_pretrained_settings(std::vector<Assignment>& assignments) {
  std::vector<Assignment> taken, left;
  for (const Assignment& each : assignments) {
    const auto is_among = [&](std::initializer_list<std::string_view> starts) {
      return std::ranges::any_of(starts, [&](std::string_view start) { return each.key.starts_with(start); });
    };
    if (each.file.empty() && is_among({"input.width", "input.height", "input.fit", "input.color", "layer", "network.",
                                       "learn.", "views.", "detector."})) {
      refuse("{} has no effect behind a pretrained network, whose own settings are in [pretrained]", each.key);
    }
    (is_among({"pretrained."}) ? taken : left).push_back(each);
  }
  assignments = std::move(left);
  return taken;
}

}  // namespace hfm

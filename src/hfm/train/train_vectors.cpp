#include "hfm/train/train_vectors.h"

#include <algorithm>

#include "hfm/data/split.h"
#include "hfm/parallel/threads.h"

namespace hfm {

TrainResult train_on_vectors(const Context& context, const Source& source, const Classes& classes,
                             const TrainOptions& options) {
  TrainResult result{.model = {.recipe = options.recipe,
                               .seed = options.seed,
                               .extractor = vector_extractor(source),
                               .labels = classes.names},
                     .count = {source.size(), 0}};
  Model& model = result.model;
  if (options.clutter) refuse("{}: holds vectors, which cannot be laid over `clutter`", source.name());
  if (model.recipe.head.kind == HeadKind::none)
    refuse("{}: holds vectors, so with head.kind = none there is nothing to learn", source.name());
  model.recipe.layers.clear();
  model.recipe.check();

  std::vector<size_t> labelled;
  std::vector<int> labels;
  for (size_t item = 0; item < source.size(); ++item) {
    if (classes.of_item[item] < 0) continue;
    labelled.push_back(item);
    labels.push_back(classes.of_item[item]);
  }
  Features all;
  context.group.together([&] {
    require_memory(double(labelled.size()) * double(model.extractor->row_bytes(0)),
                   fmt::format("holding the vectors of {}", source.name()), "train on a part of them");
    std::vector<Unreadable> none;
    all = model.extractor->read(source, labelled, none);
  });
  Examples examples{model.head_space()};
  examples.labels = labels;
  examples.read = [&all](std::span<const size_t> rows) { return all.select(rows); };
  examples.held_out = choose_held_out(labels, group_vectors(rows_of(all), group_names(source, labelled)),
                                      model.recipe.head.holdout, model.seed);
  const std::vector<size_t> held = examples.part(true);
  const FittedHead fitted =
      fit_head(context, model.recipe.head, examples, model.seed, options.estimate && !held.empty());
  model.head = fitted.head;
  result.used = result.views = examples.size();
  if (!fitted.trial) return result;
  const std::vector<Prediction> answers = fitted.trial->predict(all.select(held));
  size_t right = 0;
  for (size_t place = 0; place < held.size(); ++place)
    right += answers[place].label == examples.labels[held[place]] ? 1 : 0;
  result.held_out = held.size();
  result.estimated_accuracy = double(right) / double(held.size());
  return result;
}

}  // namespace hfm

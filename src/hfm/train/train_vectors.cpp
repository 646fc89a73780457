#include "hfm/train/train_vectors.h"

#include <algorithm>
#include <utility>

#include "hfm/base/digest.h"
#include "hfm/data/split.h"
#include "hfm/parallel/threads.h"
#include "hfm/train/choose_head.h"
#include "hfm/train/choose_recipe.h"
#include "hfm/train/fit_and_test.h"

namespace hfm {
namespace {

/// Collective.
HeadSettings chosen_head(const Context& context, const ChoiceSettings& choose, const HeadSettings& given,
                         const Examples& examples, const Groups& groups, bool are_embeddings, uint64_t seed) {
  constexpr size_t kTrialVectors = 1000;
  constexpr double kEmbeddingWidth = 4;
  HeadChoice choice{given};
  // Columns of a table have units of their own, so this is the safe start.
  if (choose.scaling)
    choice.head.scaling = examples.encoding == Encoding::real ? Scaling::standard : Scaling::standard_unit;
  // A network's features share one scale, which a few examples would only misjudge, and their classes lie nearly
  // linearly apart.
  if (are_embeddings && choose.scaling) choice.head.scaling = Scaling::unit;
  if (are_embeddings && choose.width) choice.head.width = kEmbeddingWidth;
  const TrialSet trial(examples.labels, groups, kTrialVectors, seed);
  if (!trial.is_telling() || !(choose.scaling || choose.width || choose.ridge)) return choice.head;
  return choose_head(context.group, choose, choice, examples, examples.read(trial.items), trial).head;
}

}  // namespace

TrainResult train_on_vectors(const Context& context, const Source& source, const Classes& classes,
                             const TrainOptions& options, const PictureReader& pictures) {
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
  const Groups groups = group_vectors(rows_of(all), group_names(source, labelled));
  HeadSettings& head = model.recipe.head;
  const ChoiceSettings choose = std::exchange(model.recipe.choose, {});
  if (choose.recipe) head.centres = Centres::all;
  const bool estimates = options.estimate && head.holdout > 0;
  Grouping grouping;
  TestRows tests;
  if (head.leaves_groups_out()) {
    const bool are_embeddings = examples.encoding == Encoding::real && !source.vectors()->origin.empty();
    head = chosen_head(context, choose, head, examples, groups, are_embeddings, model.seed);
    if (choose.scaling || choose.width || choose.ridge)
      context.describe_input("choice", describe_choice(model, all.rows));
    if (estimates) tests.items = testable_items(labels, groups, classes.names.size());
    grouping = {1, groups.of_item, tests.items};
  } else {
    examples.held_out = choose_held_out(labels, groups, head.holdout, model.seed);
    if (estimates) tests.items = within_score_limit(examples.part(true), classes.names.size());
  }
  if (options.store != nullptr) {
    examples.store = options.store;
    Digest key;
    key.add(source.fingerprint()).add(model.recipe.json()).add(model.seed);
    examples.key = key.add(labels.data(), labels.size() * sizeof(int)).hex();
  }
  tests.examples = examples.subset(tests.items);
  const TrainingItems items{labelled, labels, groups};
  fit_and_test(context, items, examples, grouping, tests, result);
  if (result.estimate) {
    model.confidence =
        fit_confidence(context, {source, items, pictures, examples, examples.all()}, tests, result.held_out.scores);
  }
  return result;
}

}  // namespace hfm

#include "hfm/train/train.h"

#include <algorithm>
#include <nlohmann/json.hpp>
#include <numeric>

#include "hfm/base/digest.h"
#include "hfm/model/stage.h"
#include "hfm/parallel/threads.h"
#include "hfm/synth/views.h"
#include "hfm/train/choose_recipe.h"
#include "hfm/train/diagnosis.h"
#include "hfm/train/train_images.h"
#include "hfm/train/train_network.h"
#include "hfm/train/train_pretrained.h"
#include "hfm/train/train_trial.h"
#include "hfm/train/train_vectors.h"
#include "hfm/train/view_examples.h"

namespace hfm {
namespace {

Classes training_classes(const Context& context, const Source& source, const Recipe& recipe) {
  Classes classes = classes_of(source);
  if (recipe.head.kind == HeadKind::none) {
    if (classes.names.empty()) std::ranges::fill(classes.of_item, 0);
    return classes;
  }
  if (classes.names.empty()) {
    refuse("{} has no labels: put each class in a folder of its own, or give `labels` or `label_pattern`",
           source.name());
  }
  if (classes.names.size() == 1) {
    refuse("{} has one class, '{}', but a classifier needs two or more; `detector` learns to find one", source.name(),
           classes.names[0]);
  }
  if (classes.names.size() > Model::kMostClasses) {
    refuse("{} has {} classes, and the limit is {}", source.name(), classes.names.size(), Model::kMostClasses);
  }
  check_view_count(recipe.views.count, classes.names.size());
  check_units(recipe.head, classes.names.size());
  if (const auto unlabelled = std::ranges::count(classes.of_item, -1); unlabelled > 0) {
    context.note(fmt::format("images with no label are left out: {}", unlabelled));
  }
  return classes;
}

void require_every_class(const Source& source, const Classes& classes, const TrainingImages& training) {
  std::vector<bool> seen(classes.names.size());
  for (size_t image = 0; !seen.empty() && image < training.classes.size(); ++image) {
    seen[size_t(training.classes[image])] = true;
  }
  if (const auto missing = std::find(seen.begin(), seen.end(), false); missing != seen.end()) {
    refuse("{}: no image of the class '{}' could be read", source.name(),
           classes.names[size_t(missing - seen.begin())]);
  }
}

/// The chosen recipe, through the store if there is one.
Recipe stored_choice(const Context& context, const Source& source, const SurveyedInput& surveyed, const Recipe& start,
                     const TrainingImages& training, const Clutter& clutter, const TrainOptions& options) {
  Digest key;
  key.add("choice").add(training.key).add(options.recipe.json()).add(options.seed);
  key.add(options.clutter ? options.clutter->fingerprint() : "");
  const auto stored = staged(context, options.store, key.hex(), [&] {
    return Bundle{
        .texts = {{"recipe", choose_recipe(context, source, surveyed, start, training, clutter, options).json()}}};
  });
  return Recipe::from_json(stored->texts.at("recipe"), "the chosen recipe");
}

/// Views, features, head, and confidence.
void train_head(const Context& context, const Source& source, const TrainingImages& training,
                const std::vector<bool>& held_out, const Clutter& clutter, const TrainOptions& options,
                TrainResult& result) {
  Model& model = result.model;
  const Recipe& recipe = model.recipe;
  std::vector<size_t> all(training.images.size());
  std::iota(all.begin(), all.end(), 0);
  const ViewPlan plan = recipe.head.leaves_groups_out()
                            ? plan_with_copies(recipe.views, all, training.classes, model.seed)
                            : balanced_plan(recipe, training.classes, !clutter.is_plain(), model.seed);
  Digest key;
  key.add("features").add(training.key).add(settings_key(recipe.views)).add(plan.views()).add(plan.copies);
  key.add(options.clutter ? options.clutter->fingerprint() : "")
      .add(model.seed)
      .add(model.extractor->fingerprint(model.head_layer()));
  Examples views = view_examples(model, training.images, training.classes, plan, clutter);
  views.store = options.store;
  views.key = Digest(key).add(recipe.json()).add(training.classes.data(), training.classes.size() * sizeof(int)).hex();
  Examples examples = cached_examples(context, std::move(views), options.data_store(), key.hex());
  note_wasted_cells(context, model, examples);

  const bool estimates = options.estimate && recipe.head.holdout > 0;
  Grouping grouping;
  TestRows tests;
  if (recipe.head.leaves_groups_out()) {
    if (estimates) tests.items = testable_items(training.classes, training.groups, model.labels.size());
    grouping = plan.grouping(training.groups, tests.items);
    tests.examples = examples.subset(grouping.tested);
  } else {
    for (const size_t image : plan.shown) examples.held_out.push_back(image != ViewMaker::kEmpty && held_out[image]);
    std::vector<size_t> held;
    std::ranges::copy_if(all, std::back_inserter(held), [&](size_t image) { return estimates && held_out[image]; });
    tests = test_views(model, training, std::move(held), clutter);
  }
  const TrainingItems items{training.indices, training.classes, training.groups};
  fit_and_test(context, items, examples, grouping, tests, result);
  const PictureReader pictures = [&](std::span<const size_t> some) {
    std::vector<Image> images;
    for (const size_t item : some) images.push_back(training.images[item]);
    return images;
  };
  const ExemplarSource exemplars{source, items, options.keeps_pictures ? pictures : nullptr, examples, plan.shown};
  if (result.estimate) {
    model.confidence = fit_confidence(context, exemplars, tests, result.held_out.scores);
  } else if (options.estimate && !recipe.views.is_plain()) {
    // With none held out, plain views would be the very ones that were fitted.
    constexpr size_t kMostImages = 2000;
    all.resize(std::min(all.size(), kMostImages));
    tests = test_views(model, training, all, clutter, true);
    model.confidence =
        fit_confidence(context, exemplars, tests, scores_of(context, *model.head, tests.examples), false);
  }
}

TrainResult train_classifier(const Context& context, const SharedSource& source, const TrainOptions& options) {
  TrainResult result{.model = {.recipe = options.recipe, .seed = options.seed}};
  Model& model = result.model;
  Recipe& recipe = model.recipe;
  if (options.clutter) recipe.views.clutter = ClutterKind::photographs;
  const bool has_head = recipe.head.kind != HeadKind::none;
  const Classes classes = training_classes(context, *source, recipe);
  model.labels = classes.names;
  const SurveyedInput surveyed = survey_input(context, *source, recipe.input);
  recipe = starting_recipe(context, recipe, surveyed, source->size());
  const bool closed_form = recipe.head.leaves_groups_out();
  if (recipe.views.count == 0 && !closed_form)
    recipe.views.count = automatic_views(recipe, classes.of_item, classes.names.size());

  const auto read_images = [&] {
    TrainingImages images = read_training_images(context, *source, classes.of_item, recipe.input, recipe.views,
                                                 model.seed, options.data_store());
    context.group.on_root([&] {
      result.count = account_for_unreadable(context, *source, images.unreadable, options.side,
                                            images.images.size() + images.unreadable.size());
      if (has_head) require_every_class(*source, classes, images);
    });
    context.group.broadcast(&result.count, sizeof result.count, 0);
    return images;
  };
  const auto open_clutter = [&] {
    return Clutter::open(context, recipe.views.clutter, options.clutter, recipe.input, model.seed);
  };
  TrainingImages training = read_images();
  Clutter clutter = open_clutter();
  const bool chooses = closed_form && settings_key(recipe.choose) != settings_key(ChoiceSettings());
  if (chooses) {
    const Shape before = recipe.input.shape();
    recipe = stored_choice(context, *source, surveyed, recipe, training, clutter, options);
    if (recipe.input.shape() != before) training = read_images(), clutter = open_clutter();
  } else if (closed_form && recipe.views.count == 0) {
    recipe.views.count = automatic_views_with_copies(recipe.views, training.classes, recipe.views.distorts());
  }
  recipe.choose = {};
  surveyed.note_size(context, recipe.input);
  result.used = training.images.size();

  // A trial's profiles never see the held-out images either, whether or not there is an estimate to make.
  const std::vector<bool> held_out =
      choose_held_out(training.classes, training.groups, closed_form ? 0 : recipe.head.holdout, model.seed);
  std::vector<int> learn_from(source->size(), -1);
  for (size_t image = 0; image < held_out.size(); ++image) {
    if (!held_out[image]) learn_from[training.indices[image]] = training.classes[image];
  }
  model.extractor =
      hfm_extractor(recipe.input, learn_network(context, *source, learn_from, recipe, clutter, model.seed,
                                                options.store, options.clutter ? options.clutter->fingerprint() : ""));
  if (chooses) context.describe_input("choice", describe_choice(model, result.used));
  if (has_head) train_head(context, *source, training, held_out, clutter, options, result);
  return result;
}

}  // namespace

nlohmann::ordered_json TrainResult::measures() const {
  nlohmann::ordered_json all = count.measures();
  all["classes"] = model.labels.size();
  all["views"] = views;
  all["units"] = model.head ? model.head->units() : 0;
  if (estimate) {
    all["estimated_accuracy"] = estimate->accuracy;
    all["estimated_balanced_accuracy"] = estimate->balanced_accuracy;
    all["estimate_low"] = estimate->low;
    all["estimate_high"] = estimate->high;
    all["held_out"] = estimate->items;
    all["untested_classes"] = estimate->untested_classes;
  }
  return all;
}

TrainResult train(const Context& context, const SharedSource& source, const TrainOptions& options) {
  return run_in(context, [&] {
    if (options.extractor) {
      return train_on_embeddings(context, source, training_classes(context, *source, options.recipe), options);
    }
    if (source->vectors() == nullptr) return train_classifier(context, source, options);
    return train_on_vectors(context, *source, training_classes(context, *source, options.recipe), options);
  });
}

}  // namespace hfm

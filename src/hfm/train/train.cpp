#include "hfm/train/train.h"

#include <algorithm>
#include <nlohmann/json.hpp>
#include <numeric>

#include "hfm/base/digest.h"
#include "hfm/heads/arrays.h"
#include "hfm/model/stage.h"
#include "hfm/parallel/threads.h"
#include "hfm/synth/views.h"
#include "hfm/train/train_images.h"
#include "hfm/train/train_network.h"
#include "hfm/train/train_trial.h"
#include "hfm/train/train_vectors.h"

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

bool views_are_plain(const ViewSettings& views) { return settings_key(views) == settings_key(views.clean()); }

/// Many views of each of a few images, and two of each of many.
int automatic_views(const Classes& classes, const ViewSettings& views) {
  constexpr size_t kForImage = 120, kLeast = 2000, kUsual = 24000, kForClass = 20, kMost = 200000;
  const size_t images = classes.of_item.size() - size_t(std::ranges::count(classes.of_item, -1));
  if (views_are_plain(views)) return int(std::min(images, kMost));
  const size_t wanted =
      std::max({std::clamp(kForImage * images, kLeast, kUsual), 2 * images, kForClass * classes.names.size()});
  return int(std::min(wanted, kMost));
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

/// Computes the rows once if they fit in a moderate amount of memory, through the store if there is one.
Examples remembered(const Context& context, Examples examples, Store* store, const std::string& key) {
  constexpr size_t kMostBytes = size_t{512} << 20;
  if (examples.size() * examples.row_bytes() > kMostBytes) return examples;
  if (store == nullptr) {
    examples.read = Examples::in_memory(examples.gather(context, examples.all()), {}, 0).read;
    return examples;
  }
  const auto stored = staged(context, store, key, [&] {
    Bundle bundle;
    bundle.arrays["rows"] = array_of(examples.gather(context, examples.all()));
    return bundle;
  });
  examples.read = [stored, encoding = examples.encoding](std::span<const size_t> indices) {
    return rows_from(stored->arrays.at("rows"), encoding, indices);
  };
  return examples;
}

/// The views, then any empty patches, as the head sees them. The arguments must outlive the result.
Examples training_examples(const Context& context, const Model& model, const TrainingImages& training,
                           const std::vector<bool>& held_out, const Clutter& clutter, Store* store,
                           const std::string& clutter_key) {
  constexpr double kMostEmpty = 8000;
  const Recipe& recipe = model.recipe;
  std::vector<size_t> shown = balanced_choice(training.classes, size_t(recipe.views.count), model.seed, "views");
  if (views_are_plain(recipe.views) && shown.size() >= training.images.size()) {
    shown.resize(training.images.size());
    std::iota(shown.begin(), shown.end(), 0);
  }
  if (!clutter.is_plain() && (recipe.head.kind == HeadKind::ldf || recipe.head.kind == HeadKind::kernel)) {
    shown.resize(shown.size() + size_t(std::min(recipe.head.empty * recipe.views.count, kMostEmpty)),
                 ViewMaker::kEmpty);
  }
  Examples examples{model.head_space()};
  for (const size_t image : shown) {
    examples.labels.push_back(image == ViewMaker::kEmpty ? Examples::kClutter : training.classes[image]);
    examples.held_out.push_back(image != ViewMaker::kEmpty && held_out[image]);
  }
  Digest key;
  key.add("features").add(training.key).add(settings_key(recipe.views)).add(shown.size()).add(clutter_key);
  key.add(model.seed).add(model.extractor->fingerprint(model.head_layer()));
  examples.read = [&model, &training, shown = std::move(shown),
                   maker = ViewMaker(recipe.views, clutter, model.seed, "views")](std::span<const size_t> items) {
    constexpr size_t kAtOnce = 16;
    Features pixels(model.extractor->shape(0), Encoding::pixel, items.size());
    parallel_for(divide_up(items.size(), kAtOnce), [&](size_t part) {
      for (size_t row = part * kAtOnce; row < std::min(items.size(), (part + 1) * kAtOnce); ++row) {
        if (shown[items[row]] == ViewMaker::kEmpty) {
          maker.empty(pixels.shape, items[row], pixels.row(row));
        } else {
          maker.view(training.images[shown[items[row]]], items[row], pixels.row(row));
        }
      }
    });
    return model.extractor->forward(std::move(pixels), model.head_layer());
  };
  return remembered(context, std::move(examples), store, key.hex());
}

TrainResult train_classifier(const Context& context, const SharedSource& source, const TrainOptions& options) {
  TrainResult result{.model = {.recipe = options.recipe, .seed = options.seed}};
  Model& model = result.model;
  Recipe& recipe = model.recipe;
  if (options.clutter) recipe.views.clutter = ClutterKind::photographs;
  const bool has_head = recipe.head.kind != HeadKind::none;
  const std::string clutter_key = options.clutter ? options.clutter->fingerprint() : "";
  const Classes classes = training_classes(context, *source, recipe);
  model.labels = classes.names;
  recipe.input = resolve_input(context, *source, recipe.input);
  if (recipe.views.count == 0) recipe.views.count = automatic_views(classes, recipe.views);

  const TrainingImages training =
      read_training_images(context, *source, classes.of_item, recipe.input, recipe.views, model.seed, options.store);
  context.group.on_root([&] {
    result.count = account_for_unreadable(context, *source, training.unreadable, options.side,
                                          training.images.size() + training.unreadable.size());
    if (has_head) require_every_class(*source, classes, training);
  });
  context.group.broadcast(&result.count, sizeof result.count, 0);
  result.used = training.images.size();

  // The profiles never see the held-out images either, whether or not there is an estimate to make.
  const std::vector<bool> held_out =
      choose_held_out(training.classes, training.groups, recipe.head.holdout, model.seed);
  std::vector<int> learn_from(source->size(), -1);
  for (size_t image = 0; image < held_out.size(); ++image) {
    if (!held_out[image]) learn_from[training.indices[image]] = training.classes[image];
  }
  const Clutter clutter = Clutter::open(context, recipe.views.clutter, options.clutter, recipe.input, model.seed);
  model.extractor = hfm_extractor(recipe.input, learn_network(context, *source, learn_from, recipe, clutter, model.seed,
                                                              options.store, clutter_key));

  if (has_head) {
    result.held_out = size_t(std::ranges::count(held_out, true));
    const Examples examples =
        training_examples(context, model, training, held_out, clutter, options.store, clutter_key);
    result.views = examples.size() - size_t(std::ranges::count(examples.labels, Examples::kClutter));
    const FittedHead fitted =
        fit_head(context, recipe.head, examples, model.seed, options.estimate && result.held_out > 0);
    // With none held out, plain views would be the very ones that were fitted, and give a threshold that nothing meets.
    if (options.estimate && (fitted.trial || !views_are_plain(recipe.views))) {
      model.head = fitted.trial ? fitted.trial : fitted.head;
      const TrialFindings findings = try_model(context, model, training, held_out, clutter);
      result.estimated_accuracy = findings.accuracy;
      model.threshold = findings.threshold;
    }
    model.head = fitted.head;
  }
  return result;
}

}  // namespace

nlohmann::ordered_json TrainResult::measures() const {
  nlohmann::ordered_json all = count.measures();
  all["classes"] = model.labels.size();
  all["views"] = views;
  all["units"] = model.head ? model.head->units() : 0;
  if (estimated_accuracy) {
    all["estimated_accuracy"] = *estimated_accuracy;
    all["held_out"] = held_out;
  }
  if (model.threshold) all["threshold"] = *model.threshold;
  return all;
}

TrainResult train(const Context& context, const SharedSource& source, const TrainOptions& options) {
  return run_in(context, [&] {
    if (source->vectors() == nullptr) return train_classifier(context, source, options);
    return train_on_vectors(context, *source, training_classes(context, *source, options.recipe), options);
  });
}

}  // namespace hfm

#include "hfm/sweep/image_experiment.h"

#include <algorithm>
#include <nlohmann/json.hpp>
#include <numeric>

#include "hfm/base/digest.h"
#include "hfm/extractors/pretrained_extractor.h"
#include "hfm/model/embeddings.h"
#include "hfm/model/stage.h"
#include "hfm/parallel/threads.h"
#include "hfm/report/montage.h"
#include "hfm/runtime/network_file.h"
#include "hfm/synth/scenes.h"
#include "hfm/synth/views.h"
#include "hfm/train/train_network.h"

namespace hfm {
namespace {

constexpr int kRecallSteps = 100, kMostShownProfiles = 64;

/// The precision where the recall first reaches each step, and 0 beyond its end, so that seeds can be averaged.
Curve precision_curve(std::string name, const PrecisionRecall& scores, double PrecisionRecall::Point::*recall) {
  Curve curve{std::move(name), "recall", "precision"};
  auto point = scores.curve.begin();
  for (int step = 1; step <= kRecallSteps; ++step) {
    curve.x.push_back(double(step) / kRecallSteps);
    while (point != scores.curve.end() && (*point).*recall < curve.x.back()) ++point;
    curve.y.push_back(point == scores.curve.end() ? 0 : point->precision);
  }
  return curve;
}

/// Null if the part is empty.
SharedSource part_of(const SharedSource& whole, std::vector<size_t> part) {
  if (part.empty()) return nullptr;
  return part.size() == whole->size() ? whole : subset_source(whole, std::move(part));
}

SharedSource first_images(const SharedSource& whole, int per_class) {
  return part_of(whole, first_of_each_class(classes_of(*whole).of_item, size_t(per_class)));
}

}  // namespace

ViewSettings ImageExperiment::without_distortion() {
  ViewSettings views = ViewSettings().clean();
  views.count = 0;
  return views;
}

void ImageExperiment::declare(Settings& settings) {
  settings.section("split", split_).section("test_views", test_views_);
}

SharedSource ImageExperiment::open_clutter(Inputs& inputs, const std::string& name, const std::string& section,
                                           ViewSettings& views) {
  const std::string value = inputs.text(name);
  const bool photographs = !value.empty() && names_files(name, value);
  if (!value.empty() && !was_given(section + ".clutter")) {
    views.clutter = photographs       ? ClutterKind::photographs
                    : value == "none" ? ClutterKind::none
                                      : ClutterKind::synthetic;
  }
  if (views.clutter != ClutterKind::photographs) return nullptr;
  if (photographs) return inputs.unlabelled_images(name);
  if (!clutter_)
    refuse("{}: {}.clutter is 'photographs', so '{}' in [data] must name some", inputs.job_name(), section, name);
  return clutter_;
}

void ImageExperiment::open_images(Inputs& inputs, bool divides, bool test_has_labels) {
  const bool one_source = inputs.has("source");
  divides_ = one_source && divides;
  source_ = inputs.images(one_source ? "source" : "train");
  if (!one_source) test_ = test_has_labels ? inputs.images("test") : inputs.unlabelled_images("test");
  clutter_ = open_clutter(inputs, "clutter", "views", recipe.views);
  named_data_.source = inputs.source_options(one_source ? "source" : "train");
  if (clutter_) named_data_.clutter = inputs.source_options("clutter").paths;
  test_clutter_ = open_clutter(inputs, "test_clutter", "test_views", test_views_);
  distorts_ = was_given("test_views.") || inputs.has("test_clutter");
  if (!was_given("test_views.mask")) test_views_.mask = recipe.views.mask;
  if (!was_given("test_views.threshold")) test_views_.threshold = recipe.views.threshold;
  decisions["divides_source"] = divides_;
  decisions["tests_views"] = distorts_;
  check_split(inputs);
}

void ImageExperiment::check_split(Inputs& inputs) const {
  const std::string& job = inputs.job_name();
  if (test_ && was_given("split.kind"))
    refuse("{}: split.kind divides a 'source', but [data] has 'train' and 'test'", job);
  for (const auto& [key, kind] : {std::pair("split.folds", "folds"), std::pair("split.test", "random")}) {
    if (was_given(key) && !was_given("split.kind")) refuse("{}: {} needs split.kind = \"{}\"", job, key, kind);
  }
  if (split_.train_per_class > 0 && (split_.kind == SplitKind::folds || was_given("split.test"))) {
    refuse("{}: split.train_per_class tests all other images, so it goes with neither folds nor split.test", job);
  }
  inputs.check_once(fmt::format("{} {} {}", source_->fingerprint(), settings_key(split_), divides_), [&] {
    const SharedSource used = first_images(source_, split_.per_class);
    const SplitIndices last =
        split_items(classes_of(*used).of_item, named_groups(*used), split_, divides_, 1, folds() - 1);
    const bool no_test = divides_ && last.test.empty();
    if (no_test || (split_.validation > 0 && last.validation.empty())) {
      refuse("{} has too few images or groups in each class for a {} part", source_->name(),
             no_test ? "test" : "validation");
    }
  });
}

void ImageExperiment::require_labels(Inputs& inputs) const {
  for (const SharedSource& images : {source_, test_}) {
    if (!images) continue;
    const size_t least = images == source_ ? 2 : 1;
    inputs.check_once(fmt::format("{} has {}", images->fingerprint(), least), [&] {
      refuse_parts_as_classes(*images);
      const size_t classes = classes_of(*images).names.size();
      if (classes >= least) return;
      refuse("{} has {}; use a folder for each class, or 'labels' or 'label_pattern' in [data]", images->name(),
             classes == 0 ? "no labels" : "only one class");
    });
  }
}

Groups ImageExperiment::groups_of(const CellContext& cell, const Source& used) const {
  const bool divides = divides_ || split_.validation > 0 || split_.train_per_class > 0;
  if (!divides || !split_.group_copies) return named_groups(used);
  const auto stored = staged(cell.context, &cell.store, "groups " + used.fingerprint(), [&] {
    // Not the cell's own input settings, so that all cells of a seed get the same split.
    InputSettings input{.width = 32, .height = 32, .color = Color::automatic};
    if (used.vectors() == nullptr) input = resolve_input(cell.context, used, input);
    const Groups groups = group_source(cell.context, used, input);
    return Bundle{{{"groups", Array::of(groups.of_item.data(), {groups.of_item.size()})}}};
  });
  const std::span<const size_t> of_item = stored->array("groups", {used.size()}).values<size_t>();
  return {{of_item.begin(), of_item.end()}, std::ranges::max(of_item) + 1};
}

ImageExperiment::Parts ImageExperiment::parts(const CellContext& cell, bool trained_on) const {
  const SharedSource used = first_images(source_, split_.per_class);
  const SplitIndices split =
      split_items(classes_of(*used).of_item, groups_of(cell, *used), split_, divides_, cell.seed, cell.fold);
  const auto& [train, validation, test] = split;
  Parts divided{part_of(used, train), part_of(used, validation), divides_ ? part_of(used, test) : test_};
  if (!divides_ && !test_) divided.test = divided.train;
  if (!divided.test || (split_.validation > 0 && !divided.validation)) {
    refuse("{}: with groups and near copies kept together, the split leaves no {} part", source_->name(),
           divided.test ? "validation" : "test");
  }
  return pretrained_ ? embedded_parts(cell, used, split, divided, trained_on) : divided;
}

void ImageExperiment::open_network(Inputs& inputs) {
  const std::string path = inputs.text("network");
  if (path.empty() || !names_files("network", path)) return;
  std::vector<Assignment> changes;
  std::string identity = "network " + path;
  for (const Assignment& each : assignments) {
    if (each.key.starts_with("pretrained.")) identity += "\n" + changes.emplace_back(each).key + "=" + each.value;
  }
  named_data_.network = path;
  named_data_.clutter.clear();
  for (const Assignment& each : changes) named_data_.network_settings.push_back(each.key + "=" + each.value);
  pretrained_ = inputs.custom<PretrainedNetwork>("network", identity, [&] {
    const SharedPretrained network = read_network(inputs.context(), path, changes);
    return Inputs::Opened{network, network->fingerprint()};
  });
}

SharedExtractor ImageExperiment::pretrained_for(const CellContext& cell) const {
  return pretrained_extractor(cell.context, pretrained_, *source_, recipe.input);
}

SharedSource ImageExperiment::embedded(const CellContext& cell, const SharedSource& images) const {
  if (!pretrained_ || !images) return images;
  return embed_images(cell.context, images, *pretrained_for(cell), &cell.store).vectors;
}

ImageExperiment::Parts ImageExperiment::embedded_parts(const CellContext& cell, const SharedSource& used,
                                                       const SplitIndices& split, const Parts& images,
                                                       bool trained_on) const {
  const SharedExtractor extractor = pretrained_for(cell);
  const auto embed = [&](const SharedSource& some) {
    return embed_images(cell.context, some, *extractor, &cell.store);
  };
  // The source is embedded whole, so that cells with other splits find it in the store.
  std::optional<Embeddings> whole;
  const auto part = [&](const std::vector<size_t>& places) {
    if (!whole) whole = embed(used);
    SharedSource vectors = whole->part(places);
    if (!vectors) refuse("{}: no image of one part of the split could be read", used->name());
    return vectors;
  };
  const auto tested = [&](const SharedSource& some, const std::vector<size_t>& places) -> SharedSource {
    if (!some) return nullptr;
    if (!distorts_ && some != test_) return part(places);
    return embed(test_views(cell, some, *extractor->image_input())).vectors;
  };
  return {trained_on ? part(split.train) : nullptr, tested(images.validation, split.validation),
          tested(images.test, divides_ ? split.test : split.train)};
}

TrainOptions ImageExperiment::train_options(const CellContext& cell) const {
  return {.recipe = recipe,
          .seed = cell.seed,
          .clutter = pretrained_ ? nullptr : clutter_,
          .estimate = false,
          .store = &cell.store};
}

Clutter ImageExperiment::test_clutter(const InputSettings& input, uint64_t seed) const {
  // Another seed than training's, so that synthetic clutter is new to the model.
  return Clutter::open(Context(), test_views_.clutter, test_clutter_, input, Random(seed, "test clutter").bits());
}

SharedSource ImageExperiment::test_views(const CellContext& cell, const SharedSource& part,
                                         const InputSettings& input) const {
  if (!distorts_ || (pretrained_ && part->vectors() != nullptr)) return part;
  return stored_views(cell, part.get(), test_views_.count > 0 ? size_t(test_views_.count) : part->size(), input);
}

SharedSource ImageExperiment::empty_views(const CellContext& cell, size_t count, const InputSettings& input) const {
  return stored_views(cell, nullptr, count, pretrained_ ? *pretrained_for(cell)->image_input() : input);
}

SharedSource ImageExperiment::stored_views(const CellContext& cell, const Source* part, size_t count,
                                           const InputSettings& input) const {
  const std::string purpose = part != nullptr ? "test views" : "unknown views";
  std::vector<size_t> shown(count, ViewMaker::kEmpty);
  if (part != nullptr) shown = balanced_choice(classes_or_one(*part).of_item, count, cell.seed, purpose);
  if (part != nullptr && test_views_.count == 0) std::iota(shown.begin(), shown.end(), 0);
  Digest key;
  key.add(purpose)
      .add(part != nullptr ? part->fingerprint() : "")
      .add(test_clutter_ ? test_clutter_->fingerprint() : "");
  key.add(settings_key(test_views_)).add(settings_key(input)).add(count).add(cell.seed);

  std::vector<Image> images;
  std::vector<std::string> labels;
  cell.context.group.together([&] {
    const size_t cells = input.shape().cells();
    require_memory(3 * double(count) * double(cells), "the test views", "lower test_views.count");
    const std::shared_ptr<const Bundle> views = staged(cell.context.alone(), &cell.store, key.hex(), [&] {
      const ViewMaker maker(test_views_, test_clutter(input, cell.seed), cell.seed, purpose);
      const ImageBatch batch = maker.views(part != nullptr ? *part : *source_, input, shown, 0);
      if (part != nullptr) account_for_unreadable(cell.context, *part, batch.unreadable, {});
      return Bundle{{{"pixels", Array::of(batch.pixels.bytes.data(), {batch.pixels.rows, cells})},
                     {"places", Array::of(batch.indices.data(), {batch.indices.size()})}}};
    });
    const std::span<const uint8_t> pixels = views->array("pixels", {0, cells}).values<uint8_t>();
    for (const size_t place : views->array("places", {pixels.size() / cells}).values<size_t>()) {
      const std::span<const uint8_t> row = pixels.subspan(images.size() * cells, cells);
      std::ranges::copy(row, images.emplace_back(input.shape()).pixels.begin());
      if (part != nullptr) labels.push_back(part->label(shown.at(place)));
    }
  });
  return mapped_source(part != nullptr ? "views of " + part->name() : purpose, std::move(images), std::move(labels));
}

void add_measures(CellResult& outcome, const nlohmann::ordered_json& measures) {
  for (const auto& item : measures.items()) {
    if (item.value().is_number()) outcome.measures.emplace_back(item.key(), item.value().get<double>());
  }
}

void add_precision_curves(CellResult& outcome, const PrecisionRecall& scores) {
  outcome.curves.push_back(precision_curve("Strict recall", scores, &PrecisionRecall::Point::recall));
  outcome.curves.push_back(precision_curve("Lenient recall", scores, &PrecisionRecall::Point::lenient_recall));
}

void add_profiles(CellResult& outcome, const Network& network) {
  for (int layer = 1; layer <= network.depth(); ++layer) {
    const Profiles& all = network.profiles(layer);
    Profiles shown(std::min(all.count, kMostShownProfiles), all.shape);
    std::copy_n(all.weights.begin(), shown.weights.size(), shown.weights.begin());
    outcome.pictures.push_back({fmt::format("Profiles of layer {}", layer), profiles_picture(shown, 3)});
  }
}

}  // namespace hfm

#include "hfm/train/choose_recipe.h"

#include <algorithm>
#include <cmath>

#include "hfm/base/text.h"
#include "hfm/train/choose_views.h"
#include "hfm/train/graded_paths.h"
#include "hfm/train/train_network.h"
#include "hfm/train/view_examples.h"

namespace hfm {
namespace {

constexpr double kSmallSide = 64, kUsualSide = 128, kLargeSide = 256;

/// The largest side, in steps of 32, at which all the training images take no more than 1.5 GB.
double side_within_memory(const SurveyedInput& surveyed, size_t images) {
  return std::floor(std::sqrt(1.5e9 / double(images * size_t(surveyed.input.shape().planes))) / 32) * 32;
}

/// `given` with the graded paths, for an input of about this side.
Recipe graded_recipe(Recipe given, const SurveyedInput& surveyed, double side) {
  const HeadSettings head = make_recipe("graded").head;
  if (given.head.kind == HeadKind::none) given.layers.clear();
  given.input = surveyed.sized(side);
  given.layers = graded_paths(given.input, surveyed.side(), given.layers);
  given.head.centres = head.centres;
  if (given.choose.scaling) given.head.scaling = head.scaling;
  given.head.empty = 0;
  given.views.clutter = ClutterKind::none;
  return given;
}

/// A model with no head yet, whose blend is still open.
class Candidate {
 public:
  /// Learns the network.
  Candidate(const Context& context, const Source& source, const Recipe& recipe, const TrainingImages& training,
            const Clutter& clutter, uint64_t seed)
      : model_{.recipe = recipe,
               .seed = seed,
               .labels = std::vector<std::string>(size_t(std::ranges::max(training.classes)) + 1)} {
    std::vector<int> learn_from(source.size(), -1);
    for (size_t image = 0; image < training.indices.size(); ++image)
      learn_from[training.indices[image]] = training.classes[image];
    model_.extractor =
        hfm_extractor(recipe.input, learn_network(context, source, learn_from, model_.recipe, clutter, seed));
    const Network& network = model_.network();
    const bool blends = recipe.choose.blend && network.depth() > 0 && model_.head_layer() == network.output_layer() &&
                        recipe.head.has_unit_blocks();
    choice_ = {recipe.head, blends ? prior_blend(network) : Blend()};
  }

  const Losses& losses() const { return choice_.losses; }

  /// Chooses the head's settings on the plain views of a trial set, with the copies of `views`.
  void tune(const Context& context, const TrainingImages& training, const TrialSet& trial, const Clutter& clutter,
            const ViewSettings& views) {
    model_.recipe.views = views;
    if (!trial.is_telling()) return;
    const Examples plain = view_examples(model_, training.images, training.classes,
                                         {trial.items, views.copies(), trial.items.size()}, clutter);
    ChoiceSettings choose = model_.recipe.choose;
    choose.scaling = false;
    choice_ = choose_head(context.group, choose, choice_, plain, plain.gather(context, plain.all()), trial);
  }

  /// With the present choice, and without what has no weight in it.
  Model model() const {
    Model chosen = model_;
    chosen.recipe.head = choice_.head;
    if (choice_.blend.paths.empty()) return chosen;
    chosen.extractor = hfm_extractor(chosen.recipe.input, keep_blend(model_.network(), choice_.blend, chosen.recipe));
    return chosen;
  }

 private:
  Model model_;
  HeadChoice choice_;
};

std::string describe_path(const Network& network, int end) {
  const LayerSettings& first = network.settings(network.path_to(end).front());
  const LayerSettings& last = network.settings(end);
  if (last.pooling != Pooling::grids) return "the quick recipe's layers";
  std::vector<std::string> grids;
  for (const int side : last.grid_sides()) grids.push_back(fmt::format("{0}×{0}", side));
  const std::string kind = first.profiles == ProfileKind::gradient ? fmt::format("edges of {:g} px", first.ratio)
                           : network.shape(0).planes > 1           ? "colour"
                                                                   : "brightness";
  return end == network.path_ends().back() || network.settings(network.path_ends().back()).pooling != Pooling::grids
             ? fmt::format("{} on {}", kind, joined(grids, "+"))
             : kind;
}

}  // namespace

Recipe starting_recipe(const Context& context, Recipe given, const SurveyedInput& surveyed, size_t images) {
  // Images a little larger than the small side are enlarged, which loses less than shrinking them.
  constexpr double kLargestSmall = 80;
  const double side = surveyed.side() <= kLargestSmall
                          ? kSmallSide
                          : std::clamp(side_within_memory(surveyed, images), kSmallSide, kUsualSide);
  const ViewSettings& views = given.views;
  const bool has_masks = views.mask == MaskKind::alpha ? surveyed.masked >= 0.5 : views.mask != MaskKind::none;
  const bool cut_outs = (has_masks && views.clutter != ClutterKind::none) || views.clutter == ClutterKind::photographs;
  given.choose.recipe &= given.head.kind == HeadKind::kernel || given.head.kind == HeadKind::none;
  if (given.choose.recipe && cut_outs && given.head.kind == HeadKind::kernel) {
    context.note("chose the quick recipe, since cut-outs need many views over clutter");
  }
  // Paths can only be blended at unit length.
  given.choose.recipe &= given.choose.scaling || given.head.has_unit_blocks();
  given.choose.recipe &= !cut_outs && fits_graded_paths(surveyed.sized(side));
  if (given.choose.recipe) return graded_recipe(std::move(given), surveyed, side);
  const bool has_grids = std::ranges::count(given.layers, Pooling::grids, &LayerSettings::pooling) > 0;
  given.input = surveyed.sized(has_grids ? kUsualSide : kSmallSide);
  return given;
}

Recipe choose_recipe(const Context& context, const Source& source, const SurveyedInput& surveyed, const Recipe& start,
                     const TrainingImages& training, const Clutter& clutter, const TrainOptions& options) {
  constexpr size_t kTrialImages = 1000, kTrialViews = 1600;
  Candidate best(context, source, start, training, clutter, options.seed);
  const ViewSettings views = choose_symmetries(context, best.model(), training, clutter);
  const TrialSet trial(training.classes, training.groups, std::min(kTrialImages, kTrialViews / views.copies()),
                       options.seed);
  best.tune(context, training, trial, clutter, views);
  const Model usual = best.model();

  const double larger = std::min({surveyed.side(), kLargeSide, side_within_memory(surveyed, training.images.size())});
  if (start.choose.recipe && surveyed.input.width == 0 && surveyed.input.height == 0 && larger >= 1.5 * kUsualSide &&
      trial.is_telling()) {
    const Recipe recipe = graded_recipe(options.recipe, surveyed, larger);
    // Only the trial's images are read at that size.
    std::vector<int> wanted(source.size(), -1);
    for (const size_t item : trial.items) wanted[training.indices[item]] = training.classes[item];
    const TrainingImages some =
        read_training_images(context, source, wanted, recipe.input, recipe.views, options.seed, nullptr);
    TrialSet same = trial;
    for (size_t& item : same.items) {
      item = size_t(std::ranges::lower_bound(some.indices, training.indices[item]) - some.indices.begin());
    }
    if (some.images.size() == trial.items.size()) {
      const Clutter plain = Clutter::plain(recipe.input);
      Candidate detailed(context, source, recipe, some, plain, options.seed);
      detailed.tune(context, some, same, plain, views);
      if (detailed.losses().beats(best.losses())) best = std::move(detailed);
    }
  }

  // Which views help does not depend on the size.
  Recipe chosen = best.model().recipe;
  chosen.views = choose_distortions(context, usual, training, clutter);
  if (start.choose.distortions) {
    for (double* length : {&chosen.views.shift, &chosen.views.elastic}) {
      *length = std::round(10 * *length * chosen.input.width / start.input.width) / 10;
    }
  }
  chosen.choose = {};
  return chosen;
}

std::string describe_choice(const Model& model, size_t images) {
  const Recipe& recipe = model.recipe;
  std::vector<std::string> parts;
  if (const Network* network = model.extractor->network()) {
    std::vector<std::string> paths;
    for (const int end : network->path_ends()) paths.push_back(describe_path(*network, end));
    parts = {fmt::format("{}×{} pixels", recipe.input.width, recipe.input.height)};
    if (!paths.empty()) parts.push_back(joined(paths, ", "));
    const ViewSettings& views = recipe.views;
    std::vector<std::string> kinds;
    if (views.mirror) kinds.emplace_back("mirrored");
    if (views.turns > 1)
      kinds.emplace_back(views.turns == 2 ? "upside-down" : views.rotate >= 45 ? "fully turned" : "quarter-turned");
    if (size_t(views.count) >= 2 * images * views.copies() && views.distorts())
      kinds.emplace_back(views.elastic > 0 ? "bent" : "shifted");
    parts.push_back((kinds.empty() ? "plain" : joined(kinds, ", ")) + " views");
  } else {
    parts = {std::array{"features as they are", "standardised features", "vectors of unit length",
                        "standardised vectors of unit length"}[size_t(recipe.head.scaling)]};
  }
  return fmt::format("chose {}; head.width {:g}, head.ridge {:g}", joined(parts, "; "), recipe.head.width,
                     recipe.head.ridge);
}

}  // namespace hfm

#include <cmath>
#include <nlohmann/json.hpp>
#include <numbers>

#include "hfm/annd/annd.h"
#include "hfm/base/text.h"
#include "hfm/data/vector_source.h"
#include "hfm/sources/open_points.h"
#include "hfm/sweep/image_experiment.h"
#include "hfm/sweep/kinds.h"
#include "hfm/sweep/toy_input.h"
#include "hfm/train/train_network.h"

namespace hfm {
namespace {

Curve cag_curve(const AnndResult& result) {
  Curve curve{"Characteristic accuracy graph", "share of the points that are nodes", "accuracy"};
  size_t next = 0;
  for (const CagPoint& point : result.cag) {
    // The graph bends at its start, so about 60 sizes in equal ratios draw it.
    if (point.size < next && point.size < result.points) continue;
    next = point.size + point.size / 8;
    curve.x.push_back(double(point.size) / double(result.points));
    curve.y.push_back(point.accuracy.value);
  }
  return curve;
}

/// The ANND of a toy set, of whatever `hfm annd` reads, or of views and a network's activities.
class AnndExperiment : public ImageExperiment {
 public:
  void declare(Settings& settings) override {
    ImageExperiment::declare(settings);
    declare_network(settings);
    settings.section("annd", settings_).section("toy", toy_);
  }

  void prepare(Inputs& inputs) override {
    is_toy_ = read_toy(*this, inputs, toy_);
    open_network(inputs);
    // As with `hfm annd`, there is no network unless the job asks for one.
    const bool has_network =
        was_given("preset") || was_given("layer") || was_given("network.") || inputs.has("network");
    const bool divides = was_given("split.kind") || was_given("split.validation");
    const bool needs_images = has_network || inputs.has("train") || inputs.has("test_clutter") || was_given("split.") ||
                              was_given("test_views.") || was_given("input.");
    if (is_toy_ && needs_images)
      refuse("{}: a toy set has no images to split, distort or pass through layers", inputs.job_name());
    if (!has_network || has_pretrained() || recipe.head.layer == 0) recipe.layers.clear();
    if (recipe.layers.empty() && !has_pretrained() && was_given("views.count")) {
      refuse("{}: ANND is measured on the test part, so its views are set in [test_views], not [views]",
             inputs.job_name());
    }
    recipe.head.kind = HeadKind::none;
    if (needs_images) {
      open_images(inputs, divides);
      require_labels(inputs);
      decisions["pixels_as_stored"] = recipe.layers.empty() && !was_given("input.");
    } else if (!is_toy_) {
      open_plain(inputs);
    }
  }

  double cost() const override {
    if (is_toy_) return std::pow(toy_.points, 2) * toy_.dimensions;
    const size_t images = plain_ ? plain_->size() : (test_source() ? test_source() : source())->size();
    const double points = test_views_.count > 0 ? test_views_.count : double(images);
    return points * points * (recipe.layers.empty() ? 1 : recipe.layers.back().planes);
  }

  CellResult run(const CellContext& cell) const override {
    if (plain_) return measure(cell, *plain_);
    if (!is_toy_) return measure_images(cell);
    CellResult outcome = measure(cell, Points(table_vectors("the toy set", make_toy(toy_, cell.seed))));
    if (toy_.kind == ToyKind::gauss) {
      // The thesis's (4.7), which is twice the error of the best classifier.
      outcome.measures.emplace_back("bayes_overlap", std::erfc(toy_.distance / 2 / std::numbers::sqrt2));
    }
    return outcome;
  }

 private:
  void open_plain(Inputs& inputs) {
    const SourceOptions options = inputs.source_options("source");
    plain_ = inputs.custom<Points>("source", "points " + Inputs::identity_of(options), [&] {
      const auto points = std::make_shared<const Points>(open_points(inputs.context(), options));
      return Inputs::Opened{points, points->fingerprint()};
    });
  }

  CellResult measure(const CellContext& cell, const Points& points) const {
    const AnndResult result = annd(cell.context, points, {.settings = settings_, .seed = cell.seed});
    CellResult outcome{.curves = {cag_curve(result)}};
    add_measures(outcome, result.measures());
    return outcome;
  }

  CellResult measure_parts(const CellContext& cell, const Parts& divided,
                           const std::function<Points(const SharedSource&)>& points_of) const {
    CellResult outcome = measure(cell, points_of(divided.test));
    if (!divided.validation) return outcome;
    for (const auto& [name, value] : measure(cell, points_of(divided.validation)).measures) {
      if (name == "annd") outcome.measures.emplace_back("validation_annd", value);
    }
    return outcome;
  }

  CellResult measure_images(const CellContext& cell) const {
    const Parts divided = parts(cell, false);
    if (recipe.layers.empty() && divided.test->vectors() != nullptr) {
      return measure_parts(cell, divided, [](const SharedSource& part) { return Points(part); });
    }
    Model model{.recipe = recipe};
    if (!recipe.layers.empty()) {
      model = train(cell.context, divided.train, train_options(cell)).model;
    } else if (decisions.at("pixels_as_stored")) {
      model.recipe.input = pixels_as_stored(cell.context, divided.test);
    } else {
      model.recipe.input = resolve_input(cell.context, *divided.train, recipe.input);
    }
    const InputSettings& input = model.recipe.input;
    if (recipe.layers.empty()) model.extractor = hfm_extractor(input, Network(input.shape()));
    const int layer = std::min(model.head_layer(), model.extractor->depth());
    CellResult outcome = measure_parts(cell, divided, [&](const SharedSource& part) {
      return Points(test_views(cell, part, input), model.extractor, layer);
    });
    add_profiles(outcome, model.network());
    return outcome;
  }

  AnndSettings settings_;
  ToySettings toy_;
  bool is_toy_ = false;
  std::shared_ptr<const Points> plain_;
};

}  // namespace

std::unique_ptr<Experiment> make_annd_experiment() { return std::make_unique<AnndExperiment>(); }

}  // namespace hfm

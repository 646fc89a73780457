#include <nlohmann/json.hpp>

#include "hfm/sweep/image_experiment.h"
#include "hfm/sweep/kinds.h"
#include "hfm/synth/views.h"
#include "hfm/tables/csv.h"
#include "hfm/tasks/classify.h"

namespace hfm {
namespace {

/// The settings in `[classify]`.
struct ClassifyJobSettings {
  int unknown_views = 0;

  void declare(Settings& settings) {
    settings.whole("unknown_views", unknown_views, 0, 100000000, "Views of the test clutter alone, to be rejected");
  }
};

class ClassifyExperiment : public ImageExperiment {
 public:
  void declare(Settings& settings) override {
    ImageExperiment::declare(settings);
    declare_network(settings);
    settings.section("classify", settings_);
  }

  void prepare(Inputs& inputs) override {
    open_images(inputs, true);
    open_network(inputs);
    training_data = named_data_;
    if (!inputs.text("unknown").empty()) unknown_ = inputs.unlabelled_images("unknown");
    if (unknown_ && settings_.unknown_views > 0) {
      refuse("{}: give 'unknown' in [data] or classify.unknown_views, not both", inputs.job_name());
    }
    if (recipe.head.kind == HeadKind::none)
      refuse("{}: head.kind is 'none', so nothing can be classified", inputs.job_name());
    require_labels(inputs);
    inputs.check_once(fmt::format("{} {} {}", source()->fingerprint(), recipe.views.count, settings_key(recipe.head)),
                      [&] {
                        const size_t classes = classes_of(*source()).names.size();
                        check_units(recipe.head, classes);
                        check_view_count(recipe.views.count, classes);
                      });
  }

  CellResult run(const CellContext& cell) const override {
    const Parts divided = parts(cell);
    const Model model = train(cell.context, divided.train, train_options(cell)).model;
    CellResult outcome{.trained_settings = model.recipe.toml()};
    const auto test = [&](const SharedSource& part, const SharedSource& unknown) {
      ClassifyOptions options{.unknown = embedded(cell, unknown), .store = &cell.store};
      if (folds() > 1 && part == divided.test) {
        options.take_row = [&](const nlohmann::ordered_json& row) {
          outcome.predictions +=
              csv_row({row.at("id"), row.value("truth", ""), row.at("label"), row.at("score").dump()});
        };
      }
      return classify(cell.context, *test_views(cell, part, model.recipe.input), model, options);
    };
    const auto empty_count = size_t(settings_.unknown_views);
    const ClassifyResult result =
        test(divided.test, empty_count > 0 ? empty_views(cell, empty_count, model.recipe.input) : unknown_);
    const ClassifyResult validation = divided.validation ? test(divided.validation, nullptr) : ClassifyResult();

    cell.context.group.on_root([&] {
      if (!result.measures().contains("accuracy"))
        refuse("{}: no image has a label of the model", divided.test->name());
      add_measures(outcome, result.measures());
      if (folds() > 1) outcome.confusion = result.confusion;
      if (divided.validation)
        outcome.measures.emplace_back("validation_accuracy", validation.measures().at("accuracy"));
      if (result.rejection) add_precision_curves(outcome, *result.rejection);
      if (const Network* network = model.extractor->network()) add_profiles(outcome, *network);
    });
    return outcome;
  }

 private:
  ClassifyJobSettings settings_;
  SharedSource unknown_;
};

}  // namespace

std::unique_ptr<Experiment> make_classify_experiment() { return std::make_unique<ClassifyExperiment>(); }

}  // namespace hfm

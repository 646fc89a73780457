#include <nlohmann/json.hpp>

#include "hfm/sweep/image_experiment.h"
#include "hfm/sweep/kinds.h"
#include "hfm/synth/views.h"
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
    settings.section("classify", settings_);
  }

  void prepare(Inputs& inputs) override {
    open_images(inputs, true);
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

  Findings run(const Trial& trial) const override {
    const Parts divided = parts(trial);
    const Model model = train(trial.team, divided.train, train_options(trial)).model;
    const auto test = [&](const SharedSource& part, const SharedSource& unknown) {
      return classify(trial.team, *test_views(trial, part, model.recipe.input), model,
                      {.unknown = unknown, .store = &trial.store});
    };
    const auto empty_count = size_t(settings_.unknown_views);
    const ClassifyResult result =
        test(divided.test, empty_count > 0 ? empty_views(trial, empty_count, model.recipe.input) : unknown_);
    const ClassifyResult validation = divided.validation ? test(divided.validation, nullptr) : ClassifyResult();

    Findings findings;
    trial.team.group.on_root([&] {
      if (!result.measures().contains("accuracy"))
        refuse("{}: no image has a label of the model", divided.test->name());
      add_measures(findings, result.measures());
      if (divided.validation)
        findings.measures.emplace_back("validation_accuracy", validation.measures().at("accuracy"));
      if (result.rejection) add_precision_curves(findings, *result.rejection);
      if (const Network* network = model.extractor->network()) add_profiles(findings, *network);
    });
    return findings;
  }

 private:
  ClassifyJobSettings settings_;
  SharedSource unknown_;
};

}  // namespace

std::unique_ptr<Experiment> make_classify_experiment() { return std::make_unique<ClassifyExperiment>(); }

}  // namespace hfm

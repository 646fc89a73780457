#include <nlohmann/json.hpp>

#include "hfm/sweep/image_experiment.h"
#include "hfm/sweep/kinds.h"
#include "hfm/tasks/invariance.h"

namespace hfm {
namespace {

/// Reads `source`, and optionally `templates`.
class InvarianceExperiment : public Experiment {
 public:
  void declare(Settings& settings) override {
    settings.section("invariance", options_.invariance).section("trace", options_.trace);
  }

  void prepare(Inputs& inputs) override {
    source_ = inputs.images("source");
    if (inputs.has("templates")) options_.templates = inputs.images("templates");
    options_.recipe = recipe;
    check_invariance(*source_, options_);
  }

  Findings run(const Trial& trial) const override {
    InvarianceOptions options = options_;
    options.seed = trial.seed;
    options.store = &trial.store;
    InvarianceResult result = invariance(trial.team, *source_, options);
    Findings findings;
    add_measures(findings, result.measures());
    if (trial.team.group.is_root()) findings.pictures.push_back({"A test image", std::move(result.example)});
    return findings;
  }

 private:
  SharedSource source_;
  InvarianceOptions options_;
};

}  // namespace

std::unique_ptr<Experiment> make_invariance_experiment() { return std::make_unique<InvarianceExperiment>(); }

}  // namespace hfm

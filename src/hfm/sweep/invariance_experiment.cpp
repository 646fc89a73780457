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

  CellResult run(const CellContext& cell) const override {
    InvarianceOptions options = options_;
    options.seed = cell.seed;
    options.store = &cell.store;
    InvarianceResult result = invariance(cell.context, *source_, options);
    CellResult outcome;
    add_measures(outcome, result.measures());
    if (cell.context.group.is_root()) outcome.pictures.push_back({"A test image", std::move(result.example)});
    return outcome;
  }

 private:
  SharedSource source_;
  InvarianceOptions options_;
};

}  // namespace

std::unique_ptr<Experiment> make_invariance_experiment() { return std::make_unique<InvarianceExperiment>(); }

}  // namespace hfm

#pragma once

#include "hfm/sweep/experiment.h"
#include "hfm/synth/toy.h"

namespace hfm {

/// Takes the kind of set from `toy` in `[data]`, and checks `[toy]`. Returns whether the job asks for a toy set.
inline bool read_toy(const Experiment& experiment, Inputs& inputs, ToySettings& toy) {
  const std::string kind = inputs.text("toy");
  if (kind.empty() && !experiment.was_given("toy.")) return false;
  if (!kind.empty() && !experiment.was_given("toy.kind")) {
    Settings().section("toy", toy).assign({"toy.kind", kind, inputs.job_name()});
  }
  inputs.check_once(settings_key(toy), [&] { toy.check(); });
  return true;
}

}  // namespace hfm

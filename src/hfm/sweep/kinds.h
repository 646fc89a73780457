#pragma once

#include <memory>

#include "hfm/sweep/experiment.h"

namespace hfm {

std::unique_ptr<Experiment> make_annd_experiment();
std::unique_ptr<Experiment> make_classify_experiment();
std::unique_ptr<Experiment> make_condense_experiment();
std::unique_ptr<Experiment> make_detect_experiment();
std::unique_ptr<Experiment> make_invariance_experiment();

}  // namespace hfm

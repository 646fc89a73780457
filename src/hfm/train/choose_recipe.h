#pragma once

#include <string>

#include "hfm/synth/clutter.h"
#include "hfm/train/input_size.h"
#include "hfm/train/train.h"
#include "hfm/train/train_images.h"

namespace hfm {

/// The given recipe with a size for the input, and with the graded paths where `choose.recipe` and the images allow.
Recipe starting_recipe(const Context& context, Recipe given, const SurveyedInput& surveyed, size_t images);

/// Makes the choices that `start.choose` asks for, by leave-group-out on some of the training images. Where these say
/// too little, it keeps what is safe with few examples. `start` has a head that leaves groups out. Collective.
Recipe choose_recipe(const Context& context, const Source& source, const SurveyedInput& surveyed, const Recipe& start,
                     const TrainingImages& training, const Clutter& clutter, const TrainOptions& options);

/// One line about what may have been chosen.
std::string describe_choice(const Model& model, size_t images);

}  // namespace hfm

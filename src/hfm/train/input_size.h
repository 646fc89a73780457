#pragma once

#include "hfm/data/source.h"

namespace hfm {

/// What a look at some of the images shows.
struct SurveyedInput {
  InputSettings input;        ///< With its colour and mapping of values resolved, but its size as it was given.
  int width = 0, height = 0;  ///< The median sizes; 0 if no image could be read.
  bool same_size = true;
  double masked = 0;  ///< The share of images that have a mask.

  /// Of a square of the median area.
  double side() const;
  /// `input` with any open size filled: about `wanted_side` squared, in the images' proportions.
  InputSettings sized(double wanted_side) const;
  /// Tells how far the images shrink.
  void note_size(const Context& context, const InputSettings& chosen) const;
};

/// Collective.
SurveyedInput survey_input(const Context& context, const Source& source, const InputSettings& given);

}  // namespace hfm

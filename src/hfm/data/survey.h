#pragma once

#include "hfm/data/source.h"

namespace hfm {

/// Looks at every image, so their order does not matter. Collective; the ranks divide the work.
Survey survey_all(const Context& context, const Source& source);

/// `input`, with the mapping of values, its limits and the background chosen to suit a survey, where they are open.
InputSettings with_mapping(const Context& context, InputSettings input, const Survey& survey);

/// Tells the user how `input` turns values into intensities.
void describe_mapping(const Context& context, const InputSettings& input);

}  // namespace hfm

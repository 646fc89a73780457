#pragma once

#include "hfm/data/source.h"

namespace hfm {

/// Looks at every image, so their order does not matter. Collective; the ranks divide the work.
Survey survey_all(const Context& context, const Source& source);

/// `input`, with the range, black, gain and background that it leaves open chosen to suit `source`, whose survey this
/// is.
InputSettings with_levels(const Context& context, InputSettings input, const Source& source, const Survey& survey);

}  // namespace hfm

#pragma once

#include "io/source.h"

namespace hfm {

/// Looks at every image, so their order does not matter. Collective; the ranks divide the work.
Survey survey_all(const Group& group, const Source& source);

}  // namespace hfm

#pragma once

#include "hfm/data/source.h"

namespace hfm {

/// Tells the context how many items a source has and, `with_classes`, how they divide into classes.
void describe_source(const Context& context, const Source& source, bool with_classes = true);

}  // namespace hfm

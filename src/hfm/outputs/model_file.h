#pragma once

#include "hfm/files/files.h"
#include "hfm/model/model.h"

namespace hfm {

/// For one rank. The file appears whole or not at all.
void write_model(const Path& path, const Model& model);
/// Collective. Refuses a file that is missing, damaged, past a limit or from a later format.
Model read_model(const Context& context, const Path& path);
/// The same without the head, which may be large.
Model read_model_without_head(const Context& context, const Path& path);

}  // namespace hfm

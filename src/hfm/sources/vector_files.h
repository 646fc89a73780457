#pragma once

#include "hfm/files/files.h"
#include "hfm/sources/open_source.h"

namespace hfm {

/// The labels that `options` name for the rows of an array in a file, and that file's stamp. Collective.
RowFacts row_facts(const Context& context, const Path& path, const ArrayReader& array, const SourceOptions& options);

/// A table of numbers, or the folder that `extract` wrote. Null if the path is neither. For one rank.
SharedSource open_vector_file(const Context& context, const Path& path, const SourceOptions& options);

/// Collective.
ArrayReader open_array_everywhere(const Context& context, const Path& path);

}  // namespace hfm

#pragma once

#include "hfm/data/number_table.h"
#include "hfm/data/source.h"
#include "hfm/kernels/products.h"

namespace hfm {

/// The rows of an array as vectors, whatever its other dimensions. `format` may give their names, origin and shape.
SharedSource array_vectors(ArrayReader array, RowFacts rows = {}, VectorFormat format = {});

SharedSource table_vectors(std::string name, NumberTable table);

/// Images if the array has three or more dimensions, and otherwise vectors.
SharedSource array_source(ArrayReader array, RowFacts rows = {});

/// Refuses NaN and infinity among `rows`, which were read at these indices of the source.
void require_finite(const Source& source, std::span<const size_t> indices, const Rows& rows);

}  // namespace hfm

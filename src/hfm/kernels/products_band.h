#pragma once

// What products.cpp needs from the code that is compiled for each instruction set.

#include "hfm/kernels/products.h"

namespace hfm {

/// At most `Tile::kMostRows` rows, with the first `column_count` of the packed ones.
struct Band {
  Product product;
  const Rows& rows;
  Range range;
  const PackedRows& columns;
  size_t column_count;
  const TileHandler& handle;
};

void multiply_band(const Band& band);

struct ByteSums {
  double sum = 0, squares = 0;
};
ByteSums sum_bytes(const uint8_t* bytes, size_t count, bool is_signed);

}  // namespace hfm

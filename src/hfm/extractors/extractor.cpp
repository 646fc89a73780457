#include "hfm/extractors/extractor.h"

#include <algorithm>
#include <numeric>

namespace hfm {

Features Extractor::read(const Source& source, Range items, std::vector<Unreadable>& unreadable) const {
  std::vector<size_t> indices(items.size());
  std::iota(indices.begin(), indices.end(), items.begin);
  return read(source, indices, unreadable);
}

Features Extractor::forward(Features input, int layer) const {
  if (layer == 0) return input;
  Features output(shape(layer), encoding(layer), input.rows);
  stream(input, layer, [&](Range rows, const uint8_t* values) {
    std::copy_n(values, rows.size() * output.row_bytes(), output.row(rows.begin));
  });
  return output;
}

}  // namespace hfm

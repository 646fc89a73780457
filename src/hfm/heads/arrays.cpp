#include "hfm/heads/arrays.h"

#include <algorithm>
#include <cmath>
#include <cstring>
#include <numeric>

#include "hfm/parallel/threads.h"

namespace hfm {
namespace {

std::vector<size_t> extents_of(size_t rows, Shape shape) {
  return {rows, size_t(shape.planes), size_t(shape.height), size_t(shape.width)};
}

}  // namespace

Array array_of(const Features& features) {
  const std::vector<size_t> extents = extents_of(features.rows, features.shape);
  return features.encoding == Encoding::real ? Array::of(features.real_row(0), extents)
                                             : Array::of(features.row(0), extents);
}

Features rows_from(const Array& array, Encoding encoding, std::span<const size_t> indices) {
  Features rows({int(array.shape[1]), int(array.shape[2]), int(array.shape[3])}, encoding, indices.size());
  for (size_t i = 0; i < indices.size(); ++i) {
    std::memcpy(rows.row(i), array.bytes.data() + indices[i] * rows.row_bytes(), rows.row_bytes());
  }
  return rows;
}

Features rows_from(const Array& array, Encoding encoding) {
  std::vector<size_t> all(array.shape[0]);
  std::iota(all.begin(), all.end(), 0);
  return rows_from(array, encoding, all);
}

std::span<const float> finite_values(const Bundle& bundle, const std::string& name, const std::vector<size_t>& shape) {
  const std::span<const float> values = bundle.array(name, shape).values<float>();
  if (values.empty()) refuse("{} is empty", name);
  if (!std::ranges::all_of(values, [](float value) { return std::isfinite(value); })) {
    refuse("{} holds values that are not finite", name);
  }
  return values;
}

Rows checked_rows(const Bundle& bundle, const std::string& name, const FeatureSpace& space) {
  const std::vector<size_t> extents = extents_of(0, space.shape);
  const Array& array = bundle.array(name, extents);
  if (space.encoding == Encoding::real) {
    finite_values(bundle, name, extents);
  } else {
    const std::span<const uint8_t> cells = array.values<uint8_t>();
    if (cells.empty()) refuse("{} is empty", name);
    uint8_t bits = 0;
    for (const uint8_t cell : cells) bits |= cell;
    if (space.encoding == Encoding::activity && bits > 127) refuse("{} holds activities above 127", name);
  }
  return {array.bytes.data(), element_of(space.encoding), array.shape[0], space.shape.cells()};
}

Features real_values(const Features& features) {
  Features real(features.shape, Encoding::real, features.rows);
  constexpr size_t kAtOnce = 64;
  parallel_for(divide_up(features.rows, kAtOnce), [&](size_t part) {
    for (size_t row = part * kAtOnce; row < std::min(features.rows, (part + 1) * kAtOnce); ++row) {
      features.values(row, real.real_row(row));
    }
  });
  return real;
}

}  // namespace hfm

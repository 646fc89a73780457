#include "hfm/data/vector_source.h"

#include <algorithm>
#include <cmath>
#include <limits>
#include <utility>

#include "hfm/data/array_rows.h"

namespace hfm {
namespace {

/// The narrowest that holds every value of the array's type.
Element element_for(const ArrayLayout& layout) {
  if (layout.item_bytes == 1 && layout.kind != 'i') return Element::uint8;
  return layout.item_bytes <= (layout.kind == 'f' ? 4U : 2U) ? Element::float32 : Element::float64;
}

class ArrayVectors final : public ArrayRows {
 public:
  ArrayVectors(ArrayReader values, RowFacts rows, VectorFormat format)
      : ArrayRows(std::move(values), std::move(rows)), format_(std::move(format)) {
    const size_t length = array().row_values();
    if (array().layout().is_text()) refuse("{}: holds text, not numbers", name());
    if (size() == 0) refuse("{}: has no rows", name());
    if (length == 0) refuse("{}: the rows have no features", name());
    if (length > size_t(std::numeric_limits<int>::max()))
      refuse("{}: rows of {} features are too long", name(), length);
    if (format_.shape.cells() == 0) format_.shape = {1, 1, int(length)};
    if (format_.element != Element::uint7) format_.element = element_for(array().layout());
  }

  const VectorFormat* vectors() const override { return &format_; }

  void read_vectors(std::span<const size_t> indices, uint8_t* out) const override {
    for_each_run(indices, [&](size_t place, Range rows) {
      uint8_t* const first = out + place * format_.row_bytes();
      if (format_.element == Element::float32) return array().read(rows, reinterpret_cast<float*>(first));
      if (format_.element == Element::float64) return array().read(rows, reinterpret_cast<double*>(first));
      array().read_raw(rows, first);
    });
  }

  std::vector<Unreadable> read(std::span<const size_t> /*indices*/, const InputSettings& /*input*/,
                               const Visitor& /*visit*/) const override {
    refuse("{}: holds vectors, but images are needed here; an array of them is N x H x W or N x H x W x 3", name());
  }

 private:
  VectorFormat format_;
};

template <class Real>
void require_finite_values(const Source& source, size_t dimensions, std::span<const size_t> indices,
                           const Real* values) {
  for (size_t row = 0; row < indices.size(); ++row, values += dimensions) {
    const auto is_bad = [](Real value) { return !std::isfinite(value); };
    int bad = 0;
    for (size_t i = 0; i < dimensions; ++i) bad |= int{is_bad(values[i])};
    if (bad == 0) continue;
    const Real* first = std::find_if(values, values + dimensions, is_bad);
    refuse("{}: row {}, column {} (counted from 0) holds {}", source.name(), indices[row], first - values, *first);
  }
}

}  // namespace

SharedSource array_vectors(ArrayReader array, RowFacts rows, VectorFormat format) {
  return std::make_shared<ArrayVectors>(std::move(array), std::move(rows), std::move(format));
}

SharedSource table_vectors(std::string name, NumberTable table) {
  const ArrayLayout layout = ArrayLayout::of(dtype_of<double>(), {table.rows(), table.columns.size()});
  const auto values = std::make_shared<const std::vector<double>>(std::move(table.values));
  const auto fetch = [values](uint64_t offset, void* out, size_t count) {
    std::memcpy(out, reinterpret_cast<const char*>(values->data()) + offset, count);
  };
  return array_vectors(
      {std::move(name), layout, {values->size() * sizeof(double), fetch}},
      {.labels = std::move(table.labels), .groups = std::move(table.groups), .ids = std::move(table.ids)},
      {.columns = table.has_header ? std::move(table.columns) : std::vector<std::string>()});
}

SharedSource array_source(ArrayReader array, RowFacts rows) {
  if (array.shape().size() >= 3) return array_images(std::move(array), std::move(rows));
  return array_vectors(std::move(array), std::move(rows));
}

void require_finite(const Source& source, std::span<const size_t> indices, const Rows& rows) {
  if (rows.element == Element::float32)
    require_finite_values(source, rows.length, indices, static_cast<const float*>(rows.data));
  if (rows.element == Element::float64)
    require_finite_values(source, rows.length, indices, static_cast<const double*>(rows.data));
}

}  // namespace hfm

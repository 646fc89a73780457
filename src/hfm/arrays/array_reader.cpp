#include "hfm/arrays/array_reader.h"

#include <algorithm>
#include <bit>
#include <utility>

#include "hfm/base/digest.h"

namespace hfm {
namespace {

/// IEEE 754's 16-bit number.
struct Half {
  uint16_t bits;
  explicit operator float() const {
    const uint32_t rest = bits & 0x7fffU;
    const float size =
        rest < 0x7c00 ? std::bit_cast<float>(rest << 13) * 0x1p112F : std::bit_cast<float>(rest << 13 | 0x7f800000U);
    return bits == rest ? size : -size;
  }
  explicit operator double() const { return double(float(*this)); }
};

template <class Stored, class Number>
void read_converted(const ArrayReader& array, Range rows, Number* out) {
  if constexpr (std::is_same_v<Stored, Number>) return array.read_raw(rows, out);
  const size_t step = 1 + (size_t{4} << 20) / (1 + array.layout().row_bytes());
  Buffer<Stored> stored;
  for (size_t begin = rows.begin; begin < rows.end; begin += step) {
    const Range part{begin, std::min(begin + step, rows.end)};
    stored.resize(part.size() * array.row_values());
    array.read_raw(part, stored.data());
    out = std::transform(stored.begin(), stored.end(), out, [](Stored value) { return Number(value); });
  }
}

template <class Number>
void read_numbers(const ArrayReader& array, Range rows, Number* out) {
  const std::string type = array.layout().dtype().substr(1);
  if (type == "u1" || type == "b1") return read_converted<uint8_t>(array, rows, out);
  if (type == "u2") return read_converted<uint16_t>(array, rows, out);
  if (type == "u4") return read_converted<uint32_t>(array, rows, out);
  if (type == "u8") return read_converted<uint64_t>(array, rows, out);
  if (type == "i1") return read_converted<int8_t>(array, rows, out);
  if (type == "i2") return read_converted<int16_t>(array, rows, out);
  if (type == "i4") return read_converted<int32_t>(array, rows, out);
  if (type == "i8") return read_converted<int64_t>(array, rows, out);
  if (type == "f2") return read_converted<Half>(array, rows, out);
  if (type == "f4") return read_converted<float>(array, rows, out);
  if (type == "f8") return read_converted<double>(array, rows, out);
  refuse("{}: holds text, not numbers", array.name());
}

}  // namespace

ArrayReader::ArrayReader(std::string name, ArrayLayout layout, ByteRange bytes)
    : name_(std::move(name)), layout_(std::move(layout)), bytes_(std::move(bytes)) {}

ArrayReader ArrayReader::in_memory(std::string name, const void* values, ArrayLayout layout) {
  ByteRange bytes = ByteRange::of(as_bytes(values, layout.rows() * layout.row_bytes()));
  return {std::move(name), std::move(layout), std::move(bytes)};
}

std::string ArrayReader::fingerprint() const {
  return bytes_.digest().add(layout_.dtype()).add(shape_text(shape())).add(layout_.fortran_order).hex();
}

void ArrayReader::read_raw(Range rows, void* out) const {
  if (rows.end > layout_.rows()) fail("{}: has no row {}", name_, rows.end - 1);
  layout_.read_rows(bytes_, rows, out);
}

void ArrayReader::read(Range rows, double* out) const { read_numbers(*this, rows, out); }

void ArrayReader::read(Range rows, float* out) const { read_numbers(*this, rows, out); }

}  // namespace hfm

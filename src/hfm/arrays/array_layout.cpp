#include "hfm/arrays/array_layout.h"

#include <algorithm>
#include <bit>
#include <charconv>
#include <cmath>
#include <limits>

#include "hfm/base/text.h"

namespace hfm {
namespace {

static_assert(std::endian::native == std::endian::little, "arrays are kept in memory as little-endian");

constexpr std::string_view kNpyMagic = "\x93NUMPY";
constexpr std::string_view kIdxTypes = "\x08\x09\x0b\x0c\x0d\x0e";
constexpr size_t kMostDimensions = 32;

size_t npy_count(std::string_view text) {
  if (text.ends_with('L')) text.remove_suffix(1);  // As Python 2 wrote them.
  size_t count = 0;
  const auto [end, error] = std::from_chars(text.data(), text.data() + text.size(), count);
  if (error != std::errc() || end != text.data() + text.size()) refuse("the .npy header is damaged");
  return count;
}

/// What follows a key in the header's Python dictionary.
std::string_view npy_field(std::string_view header, std::string_view key) {
  const size_t colon = header.find(':', header.find(key));
  if (colon == std::string_view::npos) refuse("the .npy header is damaged: it has no {}", key);
  return trimmed(header.substr(colon + 1));
}

void parse_npy_type(std::string_view field, ArrayLayout& layout) {
  if (field.starts_with('[')) refuse("holds records with named fields; save a plain array");
  if (field.size() < 4) refuse("the .npy header is damaged");
  const std::string_view type = field.substr(1, field.find(field[0], 1) - 1);
  if (type == "|O") refuse("holds Python objects; save numbers, or text with astype(str)");
  if (type.size() < 3 || std::string_view("buifSU").find(type[1]) == std::string_view::npos) {
    refuse("holds values of type {}, which are neither real numbers nor text", type.substr(0, 20));
  }
  const size_t size = npy_count(type.substr(2));
  layout.big_endian = type[0] == '>';
  layout.kind = type[1];
  layout.item_bytes = layout.kind == 'U' ? 4 * size : size;
  const bool known = layout.is_text() ? size >= 1 && size <= (1 << 16)
                                      : std::has_single_bit(size) && size <= (layout.kind == 'b' ? 1 : 8) &&
                                            (layout.kind != 'f' || size > 1);
  if (!known) refuse("holds values of type {}, which is not read", type);
}

ArrayLayout parse_npy(std::string_view head) {
  const uint64_t major = number_at(head, kNpyMagic.size(), 1);
  if (major < 1 || major > 3) refuse("is a .npy file of version {}, which is not read", major);
  const size_t start = major == 1 ? 10 : 12;
  const uint64_t length = number_at(head, 8, start - 8);
  const std::string_view header = head.substr(start, length);
  ArrayLayout layout;
  layout.offset = start + length;
  parse_npy_type(npy_field(header, "descr"), layout);
  layout.fortran_order = npy_field(header, "fortran_order").starts_with("True");
  std::string_view shape = npy_field(header, "shape");
  if (!shape.starts_with('(') || shape.find(')') == std::string_view::npos) refuse("the .npy header is damaged");
  for (shape = shape.substr(1, shape.find(')') - 1); !trimmed(shape).empty();) {
    const std::string_view extent = shape.substr(0, shape.find(','));
    layout.shape.push_back(npy_count(trimmed(extent)));
    shape.remove_prefix(std::min(extent.size() + 1, shape.size()));
  }
  return layout;
}

ArrayLayout parse_idx(std::string_view head) {
  const size_t type = kIdxTypes.find(head[2]);
  ArrayLayout layout{.kind = "uiiiff"[type], .item_bytes = size_t("112448"[type] - '0'), .big_endian = true};
  for (layout.offset = 4; layout.shape.size() < size_t(head[3]); layout.offset += 4) {
    layout.shape.push_back(number_at(head, layout.offset, 4, true));
  }
  return layout;
}

/// In Fortran order, the same value of neighbouring rows lies together, and the first extent counts fastest.
void read_fortran_rows(const ArrayLayout& layout, const ByteRange& file, Range rows, char* out) {
  const size_t item = layout.item_bytes;
  const size_t values = layout.row_values();
  std::string column(rows.size() * item, '\0');
  for (size_t stored = 0; stored < values; ++stored) {
    size_t place = 0;
    for (size_t axis = 1, rest = stored; axis < layout.shape.size(); rest /= layout.shape[axis++]) {
      place = place * layout.shape[axis] + rest % layout.shape[axis];
    }
    file.read(layout.offset + (stored * layout.rows() + rows.begin) * item, column.data(), column.size());
    for (size_t row = 0; row < rows.size(); ++row) column.copy(out + (row * values + place) * item, item, row * item);
  }
}

}  // namespace

bool looks_like_array(std::string_view head) {
  return head.starts_with(kNpyMagic) || (head.size() >= 8 && head[0] == 0 && head[1] == 0 && head[3] >= 1 &&
                                         head[3] <= 4 && kIdxTypes.find(head[2]) != std::string_view::npos);
}

ArrayLayout ArrayLayout::of(std::string_view dtype, std::vector<size_t> shape) {
  ArrayLayout layout{.shape = std::move(shape)};
  parse_npy_type(fmt::format("'{}'", dtype), layout);
  return layout;
}

ArrayLayout ArrayLayout::parse(std::string_view head) {
  if (!looks_like_array(head)) refuse("is neither a .npy nor an IDX file");
  ArrayLayout layout = head.starts_with(kNpyMagic) ? parse_npy(head) : parse_idx(head);
  double bytes = double(layout.item_bytes);
  for (const size_t extent : layout.shape) bytes *= double(std::max<size_t>(extent, 1));
  if (bytes > 0x1p60 || layout.shape.size() > kMostDimensions) refuse("the header gives an impossible shape");
  return layout;
}

size_t ArrayLayout::row_values() const {
  size_t values = 1;
  for (size_t axis = 1; axis < shape.size(); ++axis) values *= shape[axis];
  return values;
}

std::string ArrayLayout::dtype() const {
  return fmt::format("{}{}{}", item_bytes == 1 || kind == 'S' ? '|' : '<', kind, item_bytes / (kind == 'U' ? 4 : 1));
}

void ArrayLayout::read_rows(const ByteRange& file, Range wanted, void* out) const {
  char* const bytes = static_cast<char*>(out);
  const size_t count = wanted.size() * row_bytes();
  if (count == 0) return;
  if (fortran_order) {
    read_fortran_rows(*this, file, wanted, bytes);
  } else {
    file.read(offset + wanted.begin * row_bytes(), out, count);
  }
  const size_t word = kind == 'U' ? 4 : kind == 'S' ? 1 : item_bytes;
  if (!big_endian || word == 1) return;
  for (size_t at = 0; at < count; at += word) std::reverse(bytes + at, bytes + at + word);
}

std::string npy_header(std::string_view dtype, std::span<const size_t> shape) {
  constexpr size_t kPrefixBytes = 10;
  std::string fields =
      fmt::format("{{'descr': '{}', 'fortran_order': False, 'shape': {}, }}", dtype, shape_text(shape));
  fields.resize(round_up<size_t>(kPrefixBytes + fields.size() + 1, 64) - kPrefixBytes, ' ');
  fields.back() = '\n';
  std::string header = "\x93NUMPY";
  append_number(header, 1, 2);
  append_number(header, fields.size(), 2);
  return header + fields;
}

std::string shape_text(std::span<const size_t> shape) {
  std::string text;
  for (const size_t extent : shape) text += fmt::format("{}{}", text.empty() ? "" : ", ", extent);
  return fmt::format("({}{})", text, shape.size() == 1 ? "," : "");
}

}  // namespace hfm

#include "hfm/kernels/products_band.h"

#include <algorithm>
#include <array>
#include <cstring>
#include <type_traits>

#include "hfm/kernels/targets.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "hfm/kernels/products_band.cpp"
#include <hwy/foreach_target.h>

#include "hfm/kernels/dot-inl.h"

HWY_BEFORE_NAMESPACE();
namespace hfm::HWY_NAMESPACE {
namespace {

constexpr size_t kLine = PackedRows::kLineBytes;
constexpr size_t kLineVectors = kLine / (kLanes * sizeof(int32_t));
/// A block of this many rows and strips keeps its sums in registers.
constexpr size_t kBlockRows = kLanes >= 8 ? 6 : 2, kBlockStrips = kLanes == 16 ? 4 : 1;
/// Long rows go in stretches of this many words, which stay in the cache and whose sums fit 32 bits.
constexpr size_t kStretch = 1024;

/// Keeps a sum's update in its place. GCC would make all the products of a block first, and run out of registers.
HWY_INLINE Int32s in_order(Int32s sum) {
#if HWY_ARCH_X86
  asm volatile("" : "+v"(sum.raw));
#endif
  return sum;
}

template <bool kByteDots>
struct ByteDot {
  using Word = int32_t;
  static HWY_INLINE Int32s add(Int32s sum, Int32s a, Int32s b) { return in_order(add_dot4<kByteDots>(sum, a, b)); }
};

/// For pixels without byte dots, whose byte products would saturate: both sides are widened to 16 bits first.
struct WidenedDot {
  using Word = int32_t;
  static HWY_INLINE Int32s add(Int32s sum, Int32s a, Int32s b) { return in_order(add_dot2(sum, a, b)); }
};

template <class Real, Product kProduct>
struct RealProduct {
  using Word = Real;
  using Reals = hn::Vec<hn::ScalableTag<Real>>;
  static HWY_INLINE Reals add(Reals sum, Reals a, Reals b) {
    if constexpr (kProduct == Product::dot) return hn::MulAdd(a, b, sum);
    const Reals difference = hn::Sub(a, b);
    return hn::MulAdd(difference, difference, sum);
  }
};

/// One stretch of some neighbouring strips.
struct Panel {
  const uint8_t* first;
  size_t strip_bytes, strips, words;
};

/// One stretch of a band's rows.
struct RowStretch {
  const uint8_t* first;
  size_t row_bytes, count;
};

/// How sums enter the tile: the first stretch adds them to a term for the row and one for the column.
struct Accumulation {
  double factor;
  const double* row_terms;  ///< Null after the first stretch.
  const double* column_terms;
  double* out;
};

template <class Word>
HWY_INLINE void accumulate_row(const Word* sums, size_t count, const Accumulation& into, size_t row) {
  const hn::ScalableTag<double> tag;
  const hn::Rebind<Word, decltype(tag)> narrow;
  double* out = into.out + row * Tile::kMostColumns;
  const double* earlier = into.row_terms != nullptr ? into.column_terms : out;
  const auto row_term = hn::Set(tag, into.row_terms != nullptr ? into.row_terms[row] : 0.0);
  const auto factor = hn::Set(tag, into.factor);
  for (size_t i = 0; i < count; i += hn::Lanes(tag)) {
    const auto base = hn::Add(hn::LoadU(tag, earlier + i), row_term);
    if constexpr (std::is_same_v<Word, double>) {
      hn::Store(hn::Add(hn::Load(tag, sums + i), base), tag, out + i);
    } else {
      hn::Store(hn::MulAdd(hn::PromoteTo(tag, hn::Load(narrow, sums + i)), factor, base), tag, out + i);
    }
  }
}

/// The innermost loop. It also fetches `ahead`, a quarter of a line in each step.
template <class Op, size_t kStrips>
HWY_NOINLINE void multiply_block(const std::array<const uint8_t*, kBlockRows>& rows, const Panel& panel,
                                 const uint8_t* ahead, typename Op::Word* out) {
  using Word = typename Op::Word;
  constexpr hn::ScalableTag<Word> kTag;
  constexpr size_t kVectors = kStrips * kLineVectors;
  constexpr size_t kWidth = hn::MaxLanes(kTag);
  hn::Vec<decltype(kTag)> sums[kBlockRows * kVectors];  // NOLINT(*-avoid-c-arrays)
#pragma GCC unroll 32
  for (auto& sum : sums) sum = hn::Zero(kTag);
  const uint8_t* line = panel.first;
  size_t at = 0;
  do {
    hn::Vec<decltype(kTag)> columns[kVectors];  // NOLINT(*-avoid-c-arrays)
#pragma GCC unroll 32
    for (size_t v = 0; v < kVectors; ++v) {
      const auto* words = reinterpret_cast<const Word*>(line + v / kLineVectors * panel.strip_bytes);
      columns[v] = hn::Load(kTag, words + v % kLineVectors * kWidth);
    }
    __builtin_prefetch(ahead + at * (kLine / 4 / sizeof(Word)), 0, 2);
#pragma GCC unroll 32
    for (size_t r = 0; r < kBlockRows; ++r) {
      Word word;
      std::memcpy(&word, rows[r] + at, sizeof word);
      const auto repeated = hn::Set(kTag, word);
#pragma GCC unroll 32
      for (size_t v = 0; v < kVectors; ++v)
        sums[r * kVectors + v] = Op::add(sums[r * kVectors + v], repeated, columns[v]);
    }
    line += kLine;
    at += sizeof(Word);
  } while (at < panel.words * sizeof(Word));
#pragma GCC unroll 32
  for (size_t i = 0; i < kBlockRows * kVectors; ++i) hn::Store(sums[i], kTag, out + i * kWidth);
}

/// Takes all rows past one panel, and meanwhile fetches the one that comes next from memory.
template <class Op, size_t kStrips = kBlockStrips>
void multiply_panel(const RowStretch& rows, const Panel& panel, const Panel& next, const Accumulation& into) {
  if constexpr (kStrips > 1) {
    if (panel.strips < kStrips) return multiply_panel<Op, kStrips - 1>(rows, panel, next, into);
  }
  constexpr size_t kColumns = kStrips * kLine / sizeof(typename Op::Word);
  alignas(kLine) std::array<typename Op::Word, kBlockRows * kColumns> sums;
  for (size_t first = 0; first < rows.count; first += kBlockRows) {
    std::array<const uint8_t*, kBlockRows> block{};
    for (size_t r = 0; r < kBlockRows; ++r)
      block[r] = rows.first + std::min(first + r, rows.count - 1) * rows.row_bytes;
    const size_t quarter = std::min(first / kBlockRows, 4 * next.strips - 1);
    const uint8_t* ahead = next.first + quarter / 4 * next.strip_bytes + quarter % 4 * next.words * (kLine / 4);
    multiply_block<Op, kStrips>(block, panel, ahead, sums.data());
    for (size_t r = 0; r < std::min(kBlockRows, rows.count - first); ++r) {
      accumulate_row(sums.data() + r * kColumns, kColumns, into, first + r);
    }
  }
}

/// Makes each line into two: its words' lower pairs of bytes, and their upper pairs, as 16-bit numbers.
Panel widen_panel(const Panel& panel, uint8_t* room) {
  const hn::Repartition<int16_t, Int32Tag> halves;
  const Int32Tag tag;
  const auto widened = [&](Int32s pairs) {
    const Int32s high_bytes = hn::Or(hn::And(hn::ShiftLeft<8>(pairs), hn::Set(tag, 0xff00)), hn::ShiftLeft<16>(pairs));
    return hn::BitCast(tag, hn::ShiftRight<8>(hn::BitCast(halves, high_bytes)));
  };
  constexpr size_t kLineWords = kLine / sizeof(int32_t);
  auto* out = reinterpret_cast<int32_t*>(room);
  for (size_t strip = 0; strip < panel.strips; ++strip) {
    const auto* in = reinterpret_cast<const int32_t*>(panel.first + strip * panel.strip_bytes);
    for (size_t word = 0; word < panel.words; ++word, in += kLineWords, out += 2 * kLineWords) {
      for (size_t i = 0; i < kLineWords; i += kLanes) {
        const Int32s bytes = hn::Load(tag, in + i);
        hn::Store(widened(bytes), tag, out + i);
        hn::Store(widened(hn::ShiftRight<16>(bytes)), tag, out + kLineWords + i);
      }
    }
  }
  return {room, 2 * panel.words * kLine, panel.strips, 2 * panel.words};
}

ByteSums sum_bytes(const uint8_t* bytes, size_t count, bool is_signed) {
  const auto add_up = [count](const auto* numbers) {
    ByteSums total;
    for (size_t first = 0; first < count; first += 4 * kStretch) {
      int32_t sum = 0;
      int32_t squares = 0;
      for (size_t i = first, end = std::min(count, first + 4 * kStretch); i < end; ++i) {
        sum += numbers[i];
        squares += int16_t{numbers[i]} * int16_t{numbers[i]};
      }
      total = {total.sum + sum, total.squares + squares};
    }
    return total;
  };
  return is_signed ? add_up(reinterpret_cast<const int8_t*>(bytes)) : add_up(bytes);
}

/// The band's rows in whole words: as they lie if they can be, else copied to `room` as `Number`s and padded.
template <class Number>
RowStretch whole_words(const Band& band, Buffer<uint8_t>& room) {
  const Rows rows = band.rows.slice(band.range);
  if (sizeof(Number) == 1 && rows.row_bytes() % 4 == 0) return {rows.row(0), rows.row_bytes(), rows.count};
  const size_t padded = round_up(rows.length, size_t{4});
  room.resize(rows.count * padded * sizeof(Number));
  for (size_t row = 0; row < rows.count; ++row) {
    Number* out = reinterpret_cast<Number*>(room.data()) + row * padded;
    const uint8_t* in = rows.row(row);
    for (size_t i = 0; i < padded; ++i) out[i] = 0;
    for (size_t i = 0, length = rows.length; i < length; ++i) out[i] = in[i];
  }
  return {room.data(), padded * sizeof(Number), rows.count};
}

/// For bytes: ‖a − b‖² = ‖a‖² + ‖b‖² − 2a·b, and a·b = a·(b − 128) + 128 Σa where the packed side holds pixels.
std::array<double, Tile::kMostRows> row_terms_of(const Band& band, double factor) {
  std::array<double, Tile::kMostRows> terms{};
  const double shift = band.columns.element() == Element::uint8 ? 128 : 0;
  const bool with_norms = band.product == Product::squared_distance;
  if (element_bytes(band.rows.element) > 1 || (shift == 0 && !with_norms)) return terms;
  for (size_t row = 0; row < band.range.size(); ++row) {
    const ByteSums sums = HWY_NAMESPACE::sum_bytes(band.rows.row(band.range.begin + row), band.rows.length, false);
    terms[row] = factor * shift * sums.sum + (with_norms ? sums.squares : 0);
  }
  return terms;
}

template <class Op>
void multiply_tiles(const Band& band) {
  constexpr bool kWidens = std::is_same_v<Op, WidenedDot>;
  constexpr size_t kStripRows = kLine / sizeof(typename Op::Word);
  static constexpr std::array<double, Tile::kMostColumns> kZeros{};
  const PackedRows& columns = band.columns;
  const size_t words = columns.words();
  const size_t stretch = divide_up(words, divide_up(words, kWidens ? kStretch / 2 : kStretch));
  const size_t strips = divide_up(band.column_count, kStripRows);
  const auto panel_at = [&](size_t strip, size_t word) {
    return Panel{columns.strip(strip) + word * kLine, words * kLine, std::min(kBlockStrips, strips - strip),
                 std::min(stretch, words - word)};
  };

  Buffer<uint8_t> row_room;
  Buffer<uint8_t> panel_room(kWidens ? kBlockStrips * 2 * stretch * kLine : 0);
  Buffer<double> values(band.range.size() * Tile::kMostColumns);
  const RowStretch rows = whole_words<std::conditional_t<kWidens, int16_t, uint8_t>>(band, row_room);
  const bool with_norms = std::is_integral_v<typename Op::Word> && band.product == Product::squared_distance;
  const double factor = with_norms ? -2 : 1;
  const auto row_terms = row_terms_of(band, factor);

  for (size_t first = 0; first < band.column_count; first += Tile::kMostColumns) {
    const Range range{first, std::min(first + Tile::kMostColumns, band.column_count)};
    for (size_t column = range.begin; column < range.end; column += kBlockStrips * kStripRows) {
      const size_t strip = column / kStripRows;
      for (size_t word = 0; word < words; word += stretch) {
        const Panel panel = panel_at(strip, word);
        const Panel next = word + stretch < words ? panel_at(strip, word + stretch)
                                                  : panel_at(std::min(strip + kBlockStrips, strips - 1), 0);
        multiply_panel<Op>({rows.first + word * columns.word_bytes() * (kWidens ? 2 : 1), rows.row_bytes, rows.count},
                           kWidens ? widen_panel(panel, panel_room.data()) : panel, next,
                           {factor, word == 0 ? row_terms.data() : nullptr,
                            with_norms ? columns.norms() + column : kZeros.data(), values.data() + column - first});
      }
    }
    band.handle({band.range, range, values.data()});
  }
}

template <class Real>
void multiply_reals(const Band& band) {
  if (band.product == Product::dot) return multiply_tiles<RealProduct<Real, Product::dot>>(band);
  multiply_tiles<RealProduct<Real, Product::squared_distance>>(band);
}

void multiply_band(const Band& band) {
  if (band.rows.element == Element::float64) return multiply_reals<double>(band);
  if (band.rows.element == Element::float32) return multiply_reals<float>(band);
  if (has_byte_dots()) return multiply_tiles<ByteDot<kMaybeByteDots>>(band);
  if constexpr (!kAlwaysByteDots) {
    if (band.rows.element == Element::uint8) return multiply_tiles<WidenedDot>(band);
  }
  multiply_tiles<ByteDot<kAlwaysByteDots>>(band);
}

}  // namespace
}  // namespace hfm::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace hfm {

HWY_EXPORT(multiply_band);
HWY_EXPORT(sum_bytes);

void multiply_band(const Band& band) { HFM_KERNEL(multiply_band)(band); }

ByteSums sum_bytes(const uint8_t* bytes, size_t count, bool is_signed) {
  return HFM_KERNEL(sum_bytes)(bytes, count, is_signed);
}

}  // namespace hfm
#endif

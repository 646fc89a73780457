#include "hfm/annd/space.h"

#include <algorithm>
#include <cfloat>
#include <cmath>
#include <numeric>

#include "hfm/parallel/messages.h"
#include "hfm/parallel/threads.h"

namespace hfm {
namespace {

/// Calls `work` with the rows' numbers in their own type.
template <class Work>
void with_numbers(const Rows& rows, const Work& work) {
  if (rows.element == Element::float64) return work(static_cast<const double*>(rows.data));
  if (rows.element == Element::float32) return work(static_cast<const float*>(rows.data));
  work(static_cast<const uint8_t*>(rows.data));
}

struct ColumnRanges {
  size_t rows = 0;
  std::vector<double> least, most;
  std::vector<double> fraction;  ///< Above 0 where some value is not whole.

  explicit ColumnRanges(size_t dimensions = 0)
      : least(dimensions, HUGE_VAL), most(dimensions, -HUGE_VAL), fraction(dimensions) {}

  void add(const Rows& block) {
    rows += block.count;
    const auto parts = size_t(thread_count());
    parallel_for(parts, [&](size_t part) {
      const Range columns = share_of(block.length, part, parts);
      with_numbers(block, [&](const auto* numbers) { widen(numbers, block, columns); });
    });
  }

  template <class Number>
  void widen(const Number* row, const Rows& block, Range columns) {
    // Adding this and taking it away rounds to a whole number, in plain vector instructions.
    constexpr double kWhole = 0x1p52;
    ColumnRanges own(columns.size());
    for (size_t left = block.count; left > 0; --left, row += block.length) {
      for (size_t i = 0; i < columns.size(); ++i) {
        const auto value = double(row[columns.begin + i]);
        own.least[i] = value < own.least[i] ? value : own.least[i];
        own.most[i] = value > own.most[i] ? value : own.most[i];
        own.fraction[i] += std::abs(std::abs(value) + kWhole - kWhole - std::abs(value));
      }
    }
    merge(own, columns.begin);
  }

  void merge(const ColumnRanges& other, size_t first = 0) {
    for (size_t i = 0; i < other.least.size(); ++i) {
      least[first + i] = std::min(least[first + i], other.least[i]);
      most[first + i] = std::max(most[first + i], other.most[i]);
      fraction[first + i] += other.fraction[i];
    }
  }

  double width(size_t column) const { return most[column] - least[column]; }

  template <class Archive>
  void serialize(Archive& archive, unsigned /*version*/) {
    archive& rows& least& most& fraction;
  }
};

ColumnRanges column_ranges(const Group& team, size_t dimensions, const PointSpace::Pass& pass) {
  ColumnRanges own(dimensions);
  team.together([&] { pass([&](const Rows& block) { own.add(block); }); });
  ColumnRanges all(dimensions);
  for (const ColumnRanges& each : all_gather(team, own)) {
    all.rows += each.rows;
    all.merge(each);
  }
  return all;
}

/// Gives each column mean 0 and variance 1. Values are counted in steps of their range, as integers, whose sums are the
/// same in any order. The steps are a power of two, so whole numbers are counted exactly.
void standardize(const Group& team, const ColumnRanges& ranges, const PointSpace::Pass& pass,
                 std::vector<PointSpace::Column>& columns) {
  constexpr int kBits = 31;
  const size_t dimensions = columns.size();
  std::vector<double> steps_per_unit(dimensions);
  for (size_t i = 0; i < dimensions; ++i) {
    if (ranges.width(i) > 1e-290) steps_per_unit[i] = std::ldexp(1.0, kBits - 1 - std::ilogb(ranges.width(i)));
  }
  std::vector<int64_t> sums(3 * dimensions);  // Of the counts, and of the upper and lower bits of their squares.
  const auto add_block = [&](const Rows& block) {
    with_numbers(block, [&](const auto* value) {
      for (size_t row = 0; row < block.count; ++row) {
        for (size_t i = 0; i < dimensions; ++i) {
          const auto count = int64_t((double(*value++) - ranges.least[i]) * steps_per_unit[i]);
          sums[3 * i] += count;
          sums[3 * i + 1] += count * count >> kBits;
          sums[3 * i + 2] += count * count & ((int64_t{1} << kBits) - 1);
        }
      }
    });
  };
  team.together([&] { pass(add_block); });
  team.sum(sums);
  const auto rows = double(ranges.rows);
  for (size_t i = 0; i < dimensions; ++i) {
    const __int128_t squares = (__int128_t{sums[3 * i + 1]} << kBits) + sums[3 * i + 2];
    const double deviation = std::sqrt(double(squares * ranges.rows - __int128_t{sums[3 * i]} * sums[3 * i])) / rows;
    columns[i].gain = deviation > 0 ? steps_per_unit[i] / deviation : 0;
    columns[i].shift = ranges.least[i] + (deviation > 0 ? double(sums[3 * i]) / rows / steps_per_unit[i] : 0);
  }
}

}  // namespace

bool PointSpace::takes_as_is(Element element, const AnndSettings& settings) {
  return element_bytes(element) == 1 && !settings.standardize && settings.metric == Metric::euclidean;
}

PointSpace::PointSpace(const Group& team, const std::string& name, Element element, size_t dimensions,
                       const AnndSettings& settings, const Pass& pass)
    : element_(element), dimensions_(dimensions), cosine_(settings.metric == Metric::cosine) {
  if (takes_as_is(element, settings)) return;
  const ColumnRanges ranges = column_ranges(team, dimensions, pass);
  double widest = 0;
  for (size_t i = 0; i < dimensions; ++i) widest = std::max(widest, ranges.width(i));
  if (widest > 1e140 || (widest > 0 && widest < 1e-140)) {
    refuse("{}: the values span {:.3g}, which is too {} to square; scale them", name, widest,
           widest > 1 ? "much" : "little");
  }
  columns_.resize(dimensions);
  if (settings.standardize) standardize(team, ranges, pass, columns_);
  changes_values_ = settings.standardize || cosine_;

  const bool whole = !changes_values_ && std::ranges::max(ranges.fraction) == 0;
  // Floats take half the time and memory. Few dimensions make many ties, which need doubles, as do whole numbers.
  const bool large = dimensions > 32 && ranges.rows * dimensions > 1'000'000;
  const bool floats_reach = changes_values_ || (widest > 1e-9 && widest < 1e12);
  element_ = element != Element::float64 && large && floats_reach && !whole ? Element::float32 : Element::float64;
  if (whole && widest <= UINT8_MAX) element_ = widest <= INT8_MAX ? Element::uint7 : Element::uint8;

  for (size_t i = 0; i < dimensions; ++i) {
    Column& column = columns_[i];
    const bool was_rounded = ranges.fraction[i] > 0 && ranges.width(i) > 0;
    if (element_bytes(element_) == 1) column.shift = ranges.least[i];
    column.doubt = was_rounded || changes_values_ ? 1 : 0;
    column.doubt_offset = was_rounded && !cosine_ ? std::abs(column.shift * column.gain) : 0;
  }
}

template <class Stored>
PackedRows PointSpace::pack_as(const Rows& rows, const std::function<void(size_t)>& refuse_zero) const {
  Buffer<Stored> stored(rows.count * dimensions_);
  const auto parts = size_t(thread_count());
  parallel_for(parts, [&](size_t part) {
    std::vector<double> values(dimensions_);
    const Range range = share_of(rows.count, part, parts);
    for (size_t row = range.begin; row < range.end; ++row) {
      with_numbers(rows.slice({row, row + 1}), [&](const auto* numbers) {
        for (size_t i = 0; i < values.size(); ++i)
          values[i] = (double(numbers[i]) - columns_[i].shift) * columns_[i].gain;
      });
      const double norm =
          cosine_ ? std::sqrt(std::inner_product(values.begin(), values.end(), values.begin(), 0.0)) : 1;
      if (norm == 0) refuse_zero(row);
      std::ranges::transform(values, &stored[row * dimensions_], [norm](double value) { return Stored(value / norm); });
    }
  });
  return PackedRows({stored.data(), element_, rows.count, dimensions_});
}

PackedRows PointSpace::pack(const Rows& rows, const std::function<void(size_t)>& refuse_zero) const {
  if (rows.element == element_ && !changes_values_) return PackedRows(rows);
  if (element_ == Element::float64) return pack_as<double>(rows, refuse_zero);
  if (element_ == Element::float32) return pack_as<float>(rows, refuse_zero);
  return pack_as<uint8_t>(rows, refuse_zero);
}

Rounding PointSpace::rounding(const uint8_t* row) const {
  if (element_bytes(element_) == 1) return {};
  const double epsilons = 4 + std::sqrt(double(std::min(dimensions_, size_t{1024})));
  // Floats are taken for exact as they came: their own epsilon of a large offset would swallow real differences.
  if (element_ == Element::float32) return {epsilons * FLT_EPSILON / 4, cosine_ ? FLT_EPSILON : 0};
  double doubt = 0;
  for (size_t i = 0; i < dimensions_; ++i) {
    const double size = std::abs(reinterpret_cast<const double*>(row)[i]);
    doubt += std::pow(columns_[i].doubt * size + columns_[i].doubt_offset, 2);
  }
  return {2 * epsilons * DBL_EPSILON, (changes_values_ ? 4 : 2) * DBL_EPSILON * std::sqrt(doubt)};
}

double PointSpace::distance(double squared) const { return cosine_ ? squared / 2 : std::sqrt(squared); }

}  // namespace hfm

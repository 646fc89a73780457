#include "hfm/audit/row_index.h"

#include <algorithm>
#include <array>
#include <bit>
#include <numeric>
#include <queue>

#include "hfm/kernels/neighbours.h"
#include "hfm/parallel/threads.h"

namespace hfm {
namespace {

constexpr size_t kRowsAtOnce = 64;

/// The sum of the squares of `term(i)`, in a fixed order that the compiler may still vectorise.
template <class Sum, class Term>
double sum_of_squares(size_t count, const Term& term) {
  std::array<Sum, 16> sums{};
  size_t at = 0;
  for (; at + sums.size() <= count; at += sums.size()) {
    for (size_t i = 0; i < sums.size(); ++i) sums[i] += term(at + i) * term(at + i);
  }
  for (; at < count; ++at) sums[0] += term(at) * term(at);
  return std::accumulate(sums.begin(), sums.end(), 0.0);
}

template <class Number, class Sum>
double squared_difference(const uint8_t* one, const uint8_t* other, size_t count) {
  const auto *left = reinterpret_cast<const Number*>(one), *right = reinterpret_cast<const Number*>(other);
  return sum_of_squares<Sum>(count, [=](size_t i) { return Sum(left[i]) - Sum(right[i]); });
}

/// Calls `visit(column, squared)` for those of a row's distances that are at most `limit`.
template <class Visit>
void for_each_within(const Tile& tile, size_t row, double limit, const Visit& visit) {
  constexpr int64_t kColumnBits = Tile::kMostColumns - 1;
  static constexpr auto kColumns = [] {
    std::array<int64_t, Tile::kMostColumns> columns{};
    std::iota(columns.begin(), columns.end(), 0);
    return columns;
  }();
  std::array<int64_t, Tile::kMostColumns + kKeyOverrun> keys;  // NOLINT(*-member-init)
  const size_t count = append_near_keys({tile.row(row), tile.columns.size()}, kColumns.data(), kColumnBits,
                                        std::bit_cast<int64_t>(limit) | kColumnBits, keys.data());
  for (const int64_t key : std::span(keys).first(count)) {
    const auto column = size_t(key & kColumnBits);
    visit(tile.columns.begin + column, tile.row(row)[column]);
  }
}

template <class Real>
void round_rows(const Rows& rows, std::span<const double> centres, double step, uint8_t* bytes, double* errors) {
  const std::vector<Real> centre(centres.begin(), centres.end());
  const auto gain = Real(1 / step);
  const size_t length = rows.length;
  parallel_for(divide_up(rows.count, kRowsAtOnce), [&](size_t part) {
    Buffer<Real> room(length);
    for (size_t row = part * kRowsAtOnce; row < std::min(rows.count, (part + 1) * kRowsAtOnce); ++row) {
      const Real* __restrict values = reinterpret_cast<const Real*>(rows.row(row));
      const Real* __restrict middle = centre.data();
      Real* __restrict moved = room.data();
      uint8_t* __restrict out = bytes + row * length;
      for (size_t i = 0, end = length; i < end; ++i) {
        const Real level = (values[i] - middle[i]) * gain + Real(128), above = level > 0 ? level : 0;
        const int whole = int(above < 255 ? above : 255);
        out[i] = uint8_t(whole);
        moved[i] = level - Real(0.5) - Real(whole);
      }
      // The margin covers the rounding of these very sums, and of the exact distances.
      errors[row] = 1.01 * std::sqrt(sum_of_squares<Real>(length, [=](size_t i) { return moved[i]; })) +
                    1e-3 * std::sqrt(double(length));
    }
  });
}

}  // namespace

void Shortlist::offer(size_t row, double squared) {
  if (squared > limit()) return;
  const auto is_before = [](const Neighbour& one, const Neighbour& other) {
    return std::pair(one.distance, one.item) < std::pair(other.distance, other.item);
  };
  const Neighbour offered{row, squared};
  if (rows_per_item_ > 1) {
    const size_t run = row - row % rows_per_item_;
    const auto same =
        std::ranges::find_if(nearest_, [&](const auto& each) { return each.item - run < rows_per_item_; });
    if (same != nearest_.end() && is_before(*same, offered)) return;
    if (same != nearest_.end()) nearest_.erase(same);
  }
  nearest_.insert(std::ranges::upper_bound(nearest_, offered, is_before), offered);
  if (nearest_.size() > wanted_) nearest_.pop_back();
}

double squared_distance(const Rows& rows, size_t row, const Rows& others, size_t other) {
  const uint8_t *left = rows.row(row), *right = others.row(other);
  if (rows.element == Element::float64) return squared_difference<double, double>(left, right, rows.length);
  if (rows.element != Element::float32) {
    const auto square = [](int one, int two) { return int64_t{(one - two) * (one - two)}; };
    return double(std::inner_product(left, left + rows.length, right, int64_t{0}, std::plus(), square));
  }
  const double squared = squared_difference<float, float>(left, right, rows.length);
  const bool fits_floats = squared > 1e-25 && squared < 1e35;
  return fits_floats ? squared : squared_difference<float, double>(left, right, rows.length);
}

/// The rows that may yet be among one query's nearest. Distances are in steps, and not squared.
class RowIndex::Candidates {
 public:
  Candidates(const RowIndex& index, const Rows& query, double error, Shortlist& list)
      : index_(&index), query_(query), error_(error), list_(&list), reach_(exact_reach()) {}

  void take(const Tile& tile, size_t query) {
    constexpr size_t kMostWaiting = 2048;
    const double limit = reach_ + error_ + index_->largest_error_in_tile_[tile.columns.begin / Tile::kMostColumns];
    for_each_within(tile, query, limit * limit, [&](size_t row, double squared) {
      const double rough = std::sqrt(squared), error = error_ + index_->errors_[row];
      if (rough - error > reach_) return;
      waiting_.push_back({row, rough - error});
      if (rough + error >= reach_) return;
      upper_bounds_.push(rough + error);
      if (upper_bounds_.size() > list_->wanted()) upper_bounds_.pop();
      if (upper_bounds_.size() == list_->wanted()) reach_ = std::min(reach_, upper_bounds_.top());
    });
    if (waiting_.size() > kMostWaiting || tile.columns.end == index_->rows_.count) compare_exactly();
  }

 private:
  double exact_reach() const { return std::sqrt(list_->limit()) / index_->step_; }

  void compare_exactly() {
    constexpr size_t kMostFetched = 2048;
    std::erase_if(waiting_, [this](const Neighbour& each) { return each.distance > reach_; });
    std::ranges::sort(waiting_, {}, &Neighbour::distance);
    const Rows& rows = index_->rows_;
    for (size_t place = 0; place < waiting_.size() && waiting_[place].distance <= reach_; ++place) {
      // The rows lie anywhere in memory, so a later one is fetched meanwhile.
      const uint8_t* later = rows.row(waiting_[std::min(place + 2, waiting_.size() - 1)].item);
      for (size_t at = 0; at < std::min(rows.row_bytes(), kMostFetched); at += PackedRows::kLineBytes)
        __builtin_prefetch(later + at);
      list_->offer(index_->first_ + waiting_[place].item, squared_distance(query_, 0, rows, waiting_[place].item));
      reach_ = std::min(reach_, exact_reach());
    }
    waiting_ = std::vector<Neighbour>();
  }

  const RowIndex* index_;
  Rows query_;
  double error_;
  Shortlist* list_;
  double reach_;  ///< The wanted rows are known to lie within it.
  std::priority_queue<double> upper_bounds_;
  std::vector<Neighbour> waiting_;
};

RowIndex::RowIndex(const Rows& rows, size_t first) : rows_(rows), first_(first) {
  if (element_bytes(rows.element) == 1) {
    packed_ = PackedRows(rows);
    return;
  }
  choose_steps();
  Rounded own = rounded(rows);
  packed_ = PackedRows({own.bytes.data(), Element::uint8, rows.count, rows.length});
  errors_ = std::move(own.errors);
  largest_error_in_tile_.resize(divide_up(rows.count, Tile::kMostColumns));
  for (size_t row = 0; row < rows.count; ++row) {
    double& largest = largest_error_in_tile_[row / Tile::kMostColumns];
    largest = std::max(largest, errors_[row]);
  }
}

/// From a sample. A value beyond its range is clipped, which adds to its row's error.
void RowIndex::choose_steps() {
  const size_t sample = std::min(rows_.count, size_t{1024});
  std::vector<double> least(rows_.length, HUGE_VAL), most(rows_.length, -HUGE_VAL);
  for (size_t place = 0; place < sample; ++place) {
    const uint8_t* row = rows_.row(place * rows_.count / sample);
    for (size_t i = 0; i < rows_.length; ++i) {
      const double value = rows_.element == Element::float32 ? reinterpret_cast<const float*>(row)[i]
                                                             : reinterpret_cast<const double*>(row)[i];
      least[i] = std::min(least[i], value);
      most[i] = std::max(most[i], value);
    }
  }
  step_ = 1e-30;
  for (size_t i = 0; i < rows_.length; ++i) {
    centre_.push_back(std::midpoint(least[i], most[i]));
    step_ = std::max(step_, (most[i] - least[i]) / 255);
  }
}

RowIndex::Rounded RowIndex::rounded(const Rows& rows) const {
  Rounded result{Buffer<uint8_t>(rows.count * rows.length), std::vector<double>(rows.count)};
  const auto round = rows.element == Element::float32 ? round_rows<float> : round_rows<double>;
  round(rows, centre_, step_, result.bytes.data(), result.errors.data());
  return result;
}

void RowIndex::search(const Rows& queries, std::span<Shortlist> lists) const {
  if (element_bytes(rows_.element) == 1) {
    for_each_tile(Product::squared_distance, queries, packed_, [&](const Tile& tile) {
      for (size_t query = tile.rows.begin; query < tile.rows.end; ++query) {
        for_each_within(tile, query, lists[query].limit(),
                        [&](size_t row, double squared) { lists[query].offer(first_ + row, squared); });
      }
    });
    return;
  }
  const Rounded rough = rounded(queries);
  std::vector<Candidates> candidates;
  for (size_t query = 0; query < queries.count; ++query) {
    candidates.emplace_back(*this, queries.slice({query, query + 1}), rough.errors[query], lists[query]);
  }
  for_each_tile(Product::squared_distance, {rough.bytes.data(), Element::uint8, queries.count, queries.length}, packed_,
                [&](const Tile& tile) {
                  for (size_t query = tile.rows.begin; query < tile.rows.end; ++query) {
                    candidates[query].take(tile, query);
                  }
                });
}

void search_directly(const Rows& rows, size_t first, const Rows& queries, std::span<Shortlist> lists) {
  Buffer<double> squares(rows.count * queries.count);
  parallel_for(divide_up(rows.count, kRowsAtOnce), [&](size_t part) {
    for (size_t row = part * kRowsAtOnce; row < std::min(rows.count, (part + 1) * kRowsAtOnce); ++row) {
      for (size_t query = 0; query < queries.count; ++query) {
        squares[query * rows.count + row] = squared_distance(queries, query, rows, row);
      }
    }
  });
  for (size_t query = 0; query < queries.count; ++query) {
    for (size_t row = 0; row < rows.count; ++row) lists[query].offer(first + row, squares[query * rows.count + row]);
  }
}

}  // namespace hfm

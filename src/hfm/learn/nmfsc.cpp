#include "hfm/learn/nmfsc.h"

#include <algorithm>
#include <armadillo>
#include <cmath>
#include <limits>

#include "hfm/learn/factor.h"
#include "hfm/parallel/threads.h"

// Both factors are held with a column for each component, so H is transposed. Nearly all the work is in their products
// with V. Those are exact products of bytes, with a copy of the factor that is rounded as finely as profiles will be.
// H is updated in blocks that depend on its size alone. The ranks sum its products as integers, and rank 0 updates W.

namespace hfm {
namespace {

using Matrix = arma::fmat;

constexpr size_t kMostInBlock = 320;

/// The largest value in each column.
arma::fvec column_maxima(const Matrix& factor) {
  arma::fvec maxima(factor.n_cols, arma::fill::none);
  for (size_t column = 0; column < factor.n_cols; ++column) {
    const float* values = factor.colptr(column);
    float largest = Factor::kTiny;
#pragma omp simd reduction(max : largest) simdlen(16)
    for (size_t i = 0; i < factor.n_rows; ++i) largest = values[i] > largest ? values[i] : largest;
    maxima[column] = largest;
  }
  return maxima;
}

/// A factor in bytes, or this rank's part of it.
struct RoundedFactor {
  size_t length;
  Buffer<uint8_t> bytes;
  arma::fvec maxima;  ///< What 255 stands for in each component.

  RoundedFactor(size_t rows, size_t components) : length(rows), bytes(rows * components), maxima(components) {}
  Rows rows() const { return {bytes.data(), Element::uint8, maxima.n_elem, length}; }
  arma::fvec steps() const { return maxima / 255; }

  /// Rounds `part` into the rows from `first` on.
  void take(const Matrix& part, size_t first) {
    const size_t count = part.n_rows;
    for (size_t column = 0; column < part.n_cols; ++column) {
      const float* __restrict values = part.colptr(column);
      uint8_t* __restrict out = bytes.data() + column * length + first;
      const float gain = 255 / maxima[column];
      for (size_t i = 0; i < count; ++i) out[i] = uint8_t(int(values[i] * gain + 0.5F));  // NOLINT(*-roundings)
    }
  }
};

/// Turns the products of two rounded columns into those of their values.
void scale_both_ways(Matrix& gram, const arma::fvec& steps) {
  gram.each_col() %= steps;
  gram.each_row() %= steps.t();
}

PackedRows packed_transpose(const Rows& rows) {
  Buffer<uint8_t> turned(rows.count * rows.length);
  for (size_t row = 0; row < rows.count; ++row) {
    for (size_t i = 0; i < rows.length; ++i) turned[i * rows.count + row] = rows.row(row)[i];
  }
  return PackedRows({turned.data(), rows.element, rows.length, rows.count});
}

/// This rank's blocks of H, and the columns of V that belong to them.
class Uses {
 public:
  /// It takes the blocks `mine` of `count`.
  Uses(const Rows& columns, const Factor& whole, Range mine, size_t count)
      : first_(share_of(columns.count, mine.begin, count).begin),
        rounded_(share_of(columns.count, mine.end, count).begin - first_, whole.values.n_cols),
        turned_(packed_transpose(columns.slice({first_, first_ + rounded_.length}))) {
    for (size_t index = mine.begin; index < mine.end; ++index) {
      const Range range = share_of(columns.count, index, count);
      // Packing may be cancelled, and GCC 12 frees a nested aggregate twice if a later member throws.
      PackedRows packed(columns.slice(range));
      Factor part{whole.values.rows(range.begin, range.end - 1), whole.sparse, whole.sparseness, whole.unit_norm};
      blocks_.push_back({std::move(part), std::move(packed), range.begin});
    }
  }

  /// Divides each component by its `norms`, and lowers the error with W held. Collective.
  void update(const Group& team, const RoundedFactor& w, const arma::fvec& norms) {
    const arma::fvec steps = w.steps();
    Matrix gram(steps.n_elem, steps.n_elem, arma::fill::none), maxima(steps.n_elem, blocks_.size(), arma::fill::none);
    product_matrix(Product::dot, w.rows(), PackedRows(w.rows()), gram.memptr());
    scale_both_ways(gram, steps);
    parallel_for(blocks_.size(), [&](size_t index) {
      Block& block = blocks_[index];
      divide(block.h.values, norms);
      block.h.update(gram, [&](const auto& use) {
        for_each_tile(Product::dot, w.rows(), block.v, [&](const Tile& tile) {
          for (size_t row = tile.rows.begin; row < tile.rows.end; ++row) {
            use(row, tile.columns, tile.row(row), steps[row] / 127);
          }
        });
      });
      maxima.col(index) = column_maxima(block.h.values);
    });
    rounded_.maxima = arma::max(maxima, 1);
    team.maximum({rounded_.maxima.memptr(), rounded_.maxima.n_elem});
    parallel_for(blocks_.size(),
                 [&](size_t index) { rounded_.take(blocks_[index].h.values, blocks_[index].first - first_); });
  }

  /// Lowers the error with H held, and gives the norms of H's rows, which W takes over: that evens out its gradient.
  /// `Sum` must hold a product of two whole rows of bytes. Collective; only rank 0 gets the results.
  template <class Sum>
  void update_w(const Group& team, Factor& w, arma::fvec& norms) const {
    const size_t components = w.values.n_cols, length = w.values.n_rows;
    // For each component, its products with the rows of V, and then with the components up to itself.
    const auto start = [=](size_t component) { return component * length + component * (component + 1) / 2; };
    Buffer<Sum> sums(start(components));
    const auto copy_to = [&](size_t offset) {
      return [&, offset](const Tile& tile) {
        for (size_t row = tile.rows.begin; row < tile.rows.end; ++row) {
          Sum* out = sums.data() + start(row) + offset;
          const size_t end = std::min(tile.columns.end, length + row + 1 - offset);
          for (size_t i = tile.columns.begin; i < end; ++i) out[i] = Sum(tile.row(row)[i - tile.columns.begin]);
        }
      };
    };
    for_each_tile(Product::dot, rounded_.rows(), turned_, copy_to(0));
    for_each_tile(Product::dot, rounded_.rows(), PackedRows(rounded_.rows()), copy_to(length), Coverage::lower);
    team.sum_on(0, std::span(sums));
    if (!team.is_root()) return;

    Matrix gram(components, components, arma::fill::none);
    for (size_t i = 0; i < components; ++i) std::copy_n(&sums[start(i) + length], i + 1, gram.colptr(i));
    gram = arma::symmatu(gram);
    const arma::fvec steps = 1 / arma::sqrt(arma::clamp(gram.diag(), 1, arma::fdatum::inf));
    norms = rounded_.steps() / steps;
    scale_both_ways(gram, steps);
    w.values.each_row() %= norms.t();
    w.update(gram, [&](const auto& use) {
      for (size_t i = 0; i < components; ++i) use(i, Range{0, length}, &sums[start(i)], steps[i] / 127);
    });
  }

  void copy_into(Matrix& whole, const arma::fvec& norms) const {
    for (const Block& block : blocks_) whole.submat(block.first, 0, arma::size(block.h.values)) = block.h.values;
    divide(whole, norms);
  }

 private:
  struct Block {
    Factor h;
    PackedRows v;
    size_t first;
  };

  static void divide(Matrix& values, const arma::fvec& norms) {
    for (size_t column = 0; column < values.n_cols; ++column) {
      const float gain = 1 / norms[column];
      for (float& value : std::span(values.colptr(column), values.n_rows)) value *= gain;
    }
  }

  size_t first_;
  RoundedFactor rounded_;
  PackedRows turned_;
  std::vector<Block> blocks_;
};

/// Collective; only rank 0 gets W.
void run_rounds(const Group& team, const Rows& columns, size_t blocks, int rounds, Factor& w, Factor& h) {
  const bool fits_32_bits = columns.count <= std::numeric_limits<uint32_t>::max() / (255 * 255);
  const auto update_w = fits_32_bits ? &Uses::update_w<uint32_t> : &Uses::update_w<int64_t>;
  Uses uses(columns, h, team.share(blocks), blocks);
  RoundedFactor rounded(w.values.n_rows, w.values.n_cols);
  arma::fvec norms(w.values.n_cols, arma::fill::ones);
  const auto share = [&](arma::fvec& values) { team.broadcast(values.memptr(), values.n_elem * sizeof(float), 0); };
  for (int round = 0; round < rounds; ++round) {
    if (team.is_root()) {
      rounded.maxima = column_maxima(w.values);
      rounded.take(w.values, 0);
    }
    team.broadcast(rounded.bytes.data(), rounded.bytes.size(), 0);
    share(rounded.maxima);
    uses.update(team, rounded, norms);
    (uses.*update_w)(team, w, norms);
    share(norms);
  }
  h.values.zeros();
  uses.copy_into(h.values, norms);
}

}  // namespace

Factors nmfsc(const Rows& columns, size_t components, const LearnSettings& settings, Random& random,
              const Group& group) {
  const bool both = settings.sparse == Sparse::both;
  Factor w{.sparse = both || settings.sparse == Sparse::w, .sparseness = settings.sparseness_w};
  Factor h{.sparse = both || settings.sparse == Sparse::h, .sparseness = settings.sparseness_h, .unit_norm = true};
  w.start(columns.length, components, random);
  h.start(columns.count, components, random);
  // Sparseness belongs to a whole row of H, which then cannot be divided.
  const size_t blocks = h.sparse ? 1 : divide_up(columns.count, kMostInBlock);
  // Ranks meet in every round, so no more of them take part than it needs to give each block a thread.
  auto ranks = int(divide_up(blocks, size_t(thread_count())));
  group.broadcast(&ranks, sizeof ranks, 0);
  const Group team = group.split(group.rank() < ranks ? 0 : 1);
  if (group.rank() < ranks) {
    run_rounds(team, columns, blocks, settings.rounds, w, h);
  } else {
    h.values.zeros();
  }
  group.broadcast(w.values.memptr(), w.values.n_elem * sizeof(float), 0);
  return {{w.values.begin(), w.values.end()}, {h.values.begin(), h.values.end()}};
}

}  // namespace hfm

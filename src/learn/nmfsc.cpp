#include "learn/nmfsc.h"

#include <algorithm>
#include <armadillo>
#include <cmath>

#include "learn/sparseness.h"
#include "parallel/threads.h"

// Both factors are held with a column for each component, so H is transposed. Nearly all the work is in their products
// with V. Those are exact products of bytes, with a copy of the factor that is rounded as finely as profiles will be.

namespace hfm {
namespace {

using Matrix = arma::fmat;

// Multiplicative updates shrink values for ever, and denormal numbers are slow.
constexpr float kTiny = 1e-12F;
constexpr int kMostHalvings = 40;

/// OpenBLAS's rounding depends on its threads, and inside a parallel loop it has only one.
template <class Work>
void on_one_thread(const Work& work) {
  parallel_for(2, [&](size_t index) {
    if (index == 0) work();
  });
}

float norm_of(const Matrix& factor, size_t column) {
  const float* values = factor.colptr(column);
  float squares = 0;
#pragma omp simd reduction(+ : squares) simdlen(16)
  for (size_t i = 0; i < factor.n_rows; ++i) squares += values[i] * values[i];
  return std::sqrt(squares);
}

/// A factor in bytes.
class RoundedFactor {
 public:
  void round(const Matrix& factor) {
    bytes_.resize(factor.n_elem);
    steps_.set_size(factor.n_cols);
    rows_ = {bytes_.data(), Element::uint8, factor.n_cols, factor.n_rows};
    parallel_for(factor.n_cols, [&](size_t column) {
      const size_t count = factor.n_rows;
      const float* __restrict values = factor.colptr(column);
      uint8_t* __restrict out = bytes_.data() + column * count;
      float largest = kTiny;
#pragma omp simd reduction(max : largest) simdlen(16)
      for (size_t i = 0; i < count; ++i) largest = values[i] > largest ? values[i] : largest;
      const float gain = 255 / largest;
      for (size_t i = 0; i < count; ++i) out[i] = uint8_t(int(values[i] * gain + 0.5F));  // NOLINT(*-roundings)
      steps_[column] = 1 / gain;
    });
  }

  /// Its product with itself.
  Matrix gram() const {
    Matrix result(rows_.count, rows_.count, arma::fill::none);
    product_matrix(Product::dot, rows_, PackedRows(rows_), result.memptr());
    return result % (steps_ * steps_.t());
  }

  /// Its product with V, or with V transposed, in runs: `use(component, places, sums, their factor)`.
  template <class Use>
  void cross(const PackedRows& v, const Use& use) const {
    for_each_tile(Product::dot, rows_, v, [&](const Tile& tile) {
      for (size_t row = tile.rows.begin; row < tile.rows.end; ++row)
        use(row, tile.columns, tile.row(row), steps_[row] / 127);
    });
  }

 private:
  Buffer<uint8_t> bytes_;
  arma::fvec steps_;
  Rows rows_;
};

/// W or H.
struct Factor {
  Matrix values;
  PackedRows v;  ///< The part of V that belongs to each row of `values`.
  bool sparse = false;
  double sparseness = 0;
  bool unit_norm = false;  ///< Whether projection gives each column the norm 1, or keeps its own.
  double step = 1;
  RoundedFactor rounded;
  Matrix fitted;

  void project(Matrix& matrix) const {
    for (size_t column = 0; column < matrix.n_cols; ++column) {
      project_to_sparseness({matrix.colptr(column), matrix.n_rows}, unit_norm ? 1 : norm_of(matrix, column),
                            sparseness);
    }
  }

  /// Lowers the error, with the other factor held.
  void update(Factor& other) {
    other.rounded.round(other.values);
    const Matrix gram = other.rounded.gram();
    on_one_thread([&] { fitted = values * gram; });
    if (sparse) {
      other.rounded.cross(v, [&](size_t column, Range range, const double* sums, float factor) {
        float* out = fitted.colptr(column) + range.begin;
        for (size_t i = 0; i < range.size(); ++i) out[i] -= float(sums[i]) * factor;
      });
      on_one_thread([&] { descend(fitted, gram); });
      return;
    }
    other.rounded.cross(v, [&](size_t column, Range range, const double* sums, float factor) {
      float* __restrict out = values.colptr(column) + range.begin;
      const float* below = fitted.colptr(column) + range.begin;
      for (size_t i = 0; i < range.size(); ++i) out[i] = out[i] * factor * float(sums[i]) / (below[i] + kTiny) + kTiny;
    });
  }

  /// One projected gradient step. It halves until the error does not rise, and then grows.
  void descend(const Matrix& gradient, const Matrix& gram) {
    for (int halvings = 0; halvings < kMostHalvings; ++halvings, step /= 2) {
      Matrix next = values - float(step) * gradient;
      project(next);
      // The change in the error is found directly, since the difference of two errors would drown in rounding.
      const Matrix change = next - values;
      if (arma::dot(change, Matrix(2 * gradient + change * gram)) <= 0) {
        values = std::move(next);
        step *= 1.2;
        return;
      }
      if (arma::abs(change).max() < 1e-5F * values.max()) return;
    }
  }

  void start(size_t components, Random& random) {
    values.set_size(v.count(), components);
    values.imbue([&] { return float(std::abs(random.normal())); });
    for (size_t column = 0; column < components; ++column) values.col(column) /= norm_of(values, column);
    if (sparse) project(values);
  }
};

PackedRows packed_transpose(const Rows& rows) {
  Buffer<uint8_t> turned(rows.count * rows.length);
  for (size_t row = 0; row < rows.count; ++row) {
    for (size_t i = 0; i < rows.length; ++i) turned[i * rows.count + row] = rows.row(row)[i];
  }
  return PackedRows({turned.data(), rows.element, rows.length, rows.count});
}

}  // namespace

Factors nmfsc(const Rows& columns, size_t components, const LearnSettings& settings, Random& random) {
  const bool both = settings.sparse == Sparse::both;
  Factor w{.v = packed_transpose(columns),
           .sparse = both || settings.sparse == Sparse::w,
           .sparseness = settings.sparseness_w};
  Factor h{.v = PackedRows(columns),
           .sparse = both || settings.sparse == Sparse::h,
           .sparseness = settings.sparseness_h,
           .unit_norm = true};
  w.start(components, random);
  h.start(components, random);
  for (int round = 0; round < settings.rounds; ++round) {
    h.update(w);
    // W takes over the norms of H's rows, which evens out its gradient.
    parallel_for(components, [&](size_t column) {
      const float norm = norm_of(h.values, column);
      for (float& value : std::span(h.values.colptr(column), h.values.n_rows)) value *= 1 / norm;
      w.values.col(column) *= norm;
    });
    w.update(h);
  }
  return {{w.values.begin(), w.values.end()}, {h.values.begin(), h.values.end()}};
}

}  // namespace hfm

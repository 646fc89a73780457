#include "learn/nmfsc.h"

#include <algorithm>
#include <armadillo>
#include <cmath>

#include "base/features.h"
#include "parallel/threads.h"

namespace hfm {
namespace {

using Matrix = arma::fmat;

// Threads take fixed blocks of V's columns, whose sums are added in order. A block stays in cache for both products.
constexpr size_t kBlockColumns = 256, kMostLanes = 16;
// Multiplicative updates shrink values for ever, and denormal numbers are slow.
constexpr float kTiny = 1e-12F;
constexpr int kMostHalvings = 40;

Matrix columns_of(const float* data, size_t length, Range range) {
  return {const_cast<float*>(data) + range.begin * length, length, range.size(), false, true};
}

double inner_product(const Matrix& a, const Matrix& b) {
  double sum = 0;
  const float *left = a.memptr(), *right = b.memptr();
#pragma omp simd reduction(+ : sum)
  for (size_t i = 0; i < a.n_elem; ++i) sum += double(left[i]) * right[i];
  return sum;
}

void multiply_update(Matrix& factor, const Matrix& above, const Matrix& below) {
  float* __restrict values = factor.memptr();
  const float *numerators = above.memptr(), *denominators = below.memptr();
  for (size_t i = 0; i < factor.n_elem; ++i) {
    const float value = values[i] * numerators[i] / (denominators[i] + kTiny);
    values[i] = value > kTiny ? value : kTiny;
  }
}

void project_columns(Matrix& factor, const arma::frowvec& norms, double sparseness) {
  for (size_t column = 0; column < factor.n_cols; ++column) {
    project_to_sparseness({factor.colptr(column), factor.n_rows}, norms[column], sparseness);
  }
}

arma::frowvec column_norms(const Matrix& factor) { return arma::sqrt(arma::sum(arma::square(factor))); }

/// One projected gradient step on the error ‖V − X Yᵀ‖², given `cross` = V Y and `gram` = Yᵀ Y.
/// The columns of X keep their norms. The step halves until the error does not rise, and then grows.
void constrained_update(Matrix& factor, const Matrix& cross, const Matrix& gram, double sparseness, double& step) {
  const arma::frowvec norms = column_norms(factor);
  const Matrix gradient = factor * gram - cross;
  for (int halvings = 0; halvings < kMostHalvings; ++halvings) {
    Matrix next = factor - float(step) * gradient;
    project_columns(next, norms, sparseness);
    // The change in the error is found directly, since the difference of two errors would drown in rounding.
    const Matrix change = next - factor;
    if (inner_product(change, 2 * gradient + change * gram) <= 0) {
      factor = std::move(next);
      step *= 1.2;
      return;
    }
    if (arma::abs(change).max() < 1e-6F * norms.max()) return;
    step /= 2;
  }
}

class Factoriser {
 public:
  Factoriser(std::span<const float> v, size_t length, size_t components, const LearnSettings& settings, Random& random)
      : v_(v),
        settings_(settings),
        sparse_w_(settings.sparse == Sparse::w || settings.sparse == Sparse::both),
        sparse_h_(settings.sparse == Sparse::h || settings.sparse == Sparse::both),
        w_(length, components),
        h_(components, v.size() / length),
        blocks_(divide_up(size_t(h_.n_cols), kBlockColumns)),
        crosses_(std::min(blocks_, kMostLanes)),
        grams_(crosses_.size()) {
    w_.imbue([&] { return float(std::abs(random.normal())); });
    h_.imbue([&] { return float(std::abs(random.normal())); });
    if (sparse_w_) project_columns(w_, arma::frowvec(components, arma::fill::ones), settings.sparseness_w);
    Matrix rows = h_.t();
    rows.each_row() /= column_norms(rows);
    if (sparse_h_) project_columns(rows, arma::frowvec(components, arma::fill::ones), settings.sparseness_h);
    h_ = rows.t();
  }

  void round() {
    const Matrix wt = w_.t(), w_gram = wt * w_;
    if (sparse_h_) update_sparse_h(wt, w_gram);
    for_blocks([&](size_t lane, bool first, Range range, const Matrix& v) {
      Matrix h = columns_of(h_.memptr(), h_.n_rows, range);
      if (!sparse_h_) {
        if (!h_norms_.empty()) h.each_col() /= h_norms_;
        multiply_update(h, wt * v, w_gram * h);
      }
      const Matrix ht = h.t();
      if (first) {
        crosses_[lane] = v * ht;
        grams_[lane] = h * ht;
      } else {
        crosses_[lane] += v * ht;
        grams_[lane] += h * ht;
      }
    });
    Matrix &cross = crosses_[0], &gram = grams_[0];
    for (size_t lane = 1; lane < crosses_.size(); ++lane) {
      cross += crosses_[lane];
      gram += grams_[lane];
    }
    // W takes over the norms of H's rows, which evens out the gradient. H itself is divided in the next round.
    h_norms_ = arma::sqrt(gram.diag());
    w_.each_row() %= h_norms_.t();
    cross.each_row() /= h_norms_.t();
    gram /= h_norms_ * h_norms_.t();
    if (sparse_w_) {
      constrained_update(w_, cross, gram, settings_.sparseness_w, w_step_);
    } else {
      multiply_update(w_, cross, w_ * gram);
    }
  }

  Factors result() {
    h_.each_col() /= h_norms_;
    const Matrix v = columns_of(v_.data(), w_.n_rows, {0, h_.n_cols});
    return {{w_.begin(), w_.end()},
            {h_.begin(), h_.end()},
            1 + inner_product(w_, w_ * grams_[0] - 2 * crosses_[0]) / inner_product(v, v)};
  }

 private:
  template <class Work>
  void for_blocks(const Work& work) {
    parallel_for(crosses_.size(), [&](size_t lane) {
      const Range blocks = share_of(blocks_, lane, crosses_.size());
      for (size_t block = blocks.begin; block < blocks.end; ++block) {
        const Range range = share_of(h_.n_cols, block, blocks_);
        work(lane, block == blocks.begin, range, columns_of(v_.data(), w_.n_rows, range));
      }
    });
  }

  void update_sparse_h(const Matrix& wt, const Matrix& w_gram) {
    Matrix rows = h_.t(), cross(arma::size(rows));
    for_blocks(
        [&](size_t, bool, Range range, const Matrix& v) { cross.rows(range.begin, range.end - 1) = (wt * v).t(); });
    constrained_update(rows, cross, w_gram, settings_.sparseness_h, h_step_);
    h_ = rows.t();
  }

  std::span<const float> v_;
  const LearnSettings& settings_;
  bool sparse_w_, sparse_h_;
  Matrix w_, h_;
  size_t blocks_;
  std::vector<Matrix> crosses_, grams_;  // V Hᵀ and H Hᵀ, for each lane of blocks
  arma::fvec h_norms_;
  double w_step_ = 1, h_step_ = 1;
};

}  // namespace

void project_to_sparseness(std::span<float> values, double norm, double sparseness) {
  const double root = std::sqrt(double(values.size())), l1 = norm * (root - (root - 1) * sparseness);
  // Each pass of Hoyer's method maps the values that are still free by v → centre + gain · (v − mean), and pins those
  // that turn negative. That keeps their order, so a rising cut on the original values says which are free.
  float cut = std::ranges::min(values);
  const float* data = values.data();
  for (;;) {
    double count = 0, sum = 0, squares = 0;
#pragma omp simd reduction(+ : count, sum, squares)
    for (size_t i = 0; i < values.size(); ++i) {
      const float is_free = data[i] >= cut ? 1.0F : 0.0F;
      const double value = data[i] * is_free;
      count += is_free;
      sum += value;
      squares += value * value;
    }
    const double mean = sum / count, spread = squares - sum * mean, centre = l1 / count;
    const double wanted = std::max(0.0, norm * norm - l1 * centre);
    if (spread <= 1e-12 * squares && wanted > 1e-9 * norm * norm) {
      // Equal values leave no direction in which to move, so the first ones are preferred.
      float rank = float(count);
      for (float& value : values) value = value >= cut ? rank-- : -1;
      cut = 0;
      continue;
    }
    const double gain = spread > 0 ? std::sqrt(wanted / spread) : 0;
    const float next_cut = gain > 0 ? std::min(float(mean - centre / gain), float(mean)) : cut;
    if (std::ranges::none_of(values, [&](float value) { return (value >= cut) & (value < next_cut); })) {
      for (float& value : values) value = value >= cut ? std::max(0.0F, float(centre + gain * (value - mean))) : 0;
      return;
    }
    cut = next_cut;
  }
}

Factors nmfsc(std::span<const float> v, size_t length, size_t components, const LearnSettings& settings,
              Random& random) {
  Factoriser factoriser(v, length, components, settings, random);
  for (int round = 0; round < settings.rounds; ++round) factoriser.round();
  return factoriser.result();
}

}  // namespace hfm

#pragma once

#include <armadillo>

#include "hfm/base/features.h"
#include "hfm/base/random.h"
#include "hfm/parallel/threads.h"

namespace hfm {

/// NMFSC's W, or some rows of H transposed: a column for each component.
struct Factor {
  /// Multiplicative updates shrink values for ever, and denormal numbers are slow.
  static constexpr float kTiny = 1e-12F;

  arma::fmat values;
  bool sparse = false;
  double sparseness = 0;
  bool unit_norm = false;  ///< Whether projection gives each column the norm 1, or keeps its own.
  double step = 1;

  /// Draws the first values.
  void start(size_t rows, size_t components, Random& random);

  /// Lowers the error, with the other factor held. `gram` is that one's product with itself, and `cross` hands over its
  /// product with V in runs: `use(component, rows, sums, their factor)`.
  template <class Cross>
  void update(const arma::fmat& gram, const Cross& cross) {
    arma::fmat fitted;
    fitted = values * gram;
    if (sparse) {
      cross([&](size_t column, Range range, const auto* sums, float factor) {
        float* out = fitted.colptr(column) + range.begin;
        for (size_t i = 0; i < range.size(); ++i) out[i] -= float(sums[i]) * factor;
      });
      descend(fitted, gram);
      return;
    }
    cross([&](size_t column, Range range, const auto* sums, float factor) {
      float* __restrict out = values.colptr(column) + range.begin;
      const float* below = fitted.colptr(column) + range.begin;
      for (size_t i = 0; i < range.size(); ++i) out[i] = out[i] * factor * float(sums[i]) / (below[i] + kTiny) + kTiny;
    });
  }

 private:
  void project(arma::fmat& matrix) const;
  /// One projected gradient step. It halves until the error does not rise, and then grows.
  void descend(const arma::fmat& gradient, const arma::fmat& gram);
};

}  // namespace hfm

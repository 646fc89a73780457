#pragma once

#include <armadillo>
#include <span>
#include <utility>
#include <vector>

#include "hfm/heads/examples.h"

namespace hfm {

/// What least squares aims at: for each example, the columns that differ from `base`, and by how much.
struct Targets {
  size_t columns;
  std::vector<std::vector<std::pair<size_t, double>>> rows;
  double base = 0;

  /// `given` has a row for each example. Without it, an example has 0.9 for its class and 0.1 for the others.
  explicit Targets(const Examples& examples, std::span<const float> given = {})
      : columns(given.empty() ? size_t(examples.classes) : given.size() / examples.size()), rows(examples.size()) {
    constexpr double kOwn = 0.9, kOther = 0.1;
    for (size_t place = 0; place < given.size(); ++place) {
      if (given[place] != 0) rows[place / columns].emplace_back(place % columns, given[place]);
    }
    if (!given.empty()) return;
    base = kOther;
    for (size_t row = 0; row < rows.size(); ++row) {
      if (examples.labels[row] != Examples::kClutter) rows[row].emplace_back(examples.labels[row], kOwn - kOther);
    }
  }

  /// A row for each of these examples, without the base.
  arma::fmat matrix(std::span<const size_t> examples) const {
    arma::fmat dense(examples.size(), columns, arma::fill::zeros);
    for (size_t i = 0; i < examples.size(); ++i) {
      for (const auto& [column, target] : rows[examples[i]]) dense(i, column) = float(target);
    }
    return dense;
  }
};

}  // namespace hfm

#pragma once

#include <armadillo>
#include <memory>

#include "hfm/heads/linear.h"
#include "hfm/heads/scores.h"
#include "hfm/heads/targets.h"

namespace hfm {

/// Ridge regression in its primal form: an equation for each cell, summed over examples, which the ranks divide.
/// Copies of one object can be added and subtracted, so a fit without one fold is `all` less that fold.
/// All but those two operators is collective. The context and the examples must outlive it.
class NormalEquations {
 public:
  /// It holds no example yet. `targets` are as for `fit_linear`.
  NormalEquations(const Context& context, const Examples& examples, std::span<const float> targets = {});

  void add(std::span<const size_t> indices);
  NormalEquations& operator+=(const NormalEquations& other);
  NormalEquations& operator-=(const NormalEquations& other);

  /// The ridge term is `ridge` times the mean squared norm of the centred examples. Above 0, `cells` keeps to the
  /// first cells.
  LinearFunctions solve(double ridge, size_t cells = 0) const;
  /// Once all examples are added: the same, and for each tested row what a fit without its group would give.
  std::pair<LinearFunctions, Scores> solve_leaving_out(double ridge, const Grouping& grouping) const;

 private:
  struct Solution;

  template <class Cell>
  void add_block(const Features& block, std::span<const size_t> indices);
  Solution solution(double ridge, size_t cells, bool with_inverse) const;
  arma::fmat centred_examples(const Solution& fit, std::span<const size_t> indices) const;
  void score_small_groups(const Solution& fit, std::span<const Grouping::Members> groups, Scores& scores) const;
  void score_large_group(double ridge, const Grouping::Members& group, Scores& scores) const;

  const Context* context_;
  const Examples* examples_;
  std::shared_ptr<const Targets> targets_;
  arma::fvec offset_;
  // Each over this rank's examples.
  arma::mat gram_;
  arma::mat sums_;         ///< Of the examples times each column of targets, and last of the examples alone.
  arma::vec target_sums_;  ///< And last the count of examples.
};

/// Floats lose this offset before they are multiplied, or their mean would take the precision. Bytes need none.
/// Collective.
arma::fvec rough_mean(const Context& context, const Examples& examples);

/// Takes weights on stored cells, a column for each function, and the means of the cells and of the targets.
LinearFunctions functions_from(const arma::fmat& weights, const arma::vec& mean, const arma::vec& mean_target,
                               Encoding encoding);

}  // namespace hfm

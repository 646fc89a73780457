#pragma once

// Leave-group-out in closed form: what a fit without one group of rows would answer for them.

#include <armadillo>

#include "hfm/heads/examples.h"
#include "hfm/heads/scores.h"
#include "hfm/heads/targets.h"

namespace hfm {

/// Writes a group's tested rows of `targets` − `terms` × `matrix`⁻¹, where each of its rows has a column.
void write_left_out(const arma::fmat& matrix, const arma::fmat& terms, const arma::fmat& targets,
                    const Grouping::Members& group, Scores& scores);

struct DualFit {
  arma::fmat weights;  ///< A column for each of the targets'.
  Scores held_out;
};

/// Ridge regression with an equation for each example, on one rank. `kernel` is the upper triangle of their kernel
/// matrix. The functions' bias is the targets' base.
DualFit solve_dual(arma::fmat kernel, double ridge, const Targets& targets, const Grouping& grouping);

}  // namespace hfm

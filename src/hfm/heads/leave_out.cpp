#include "hfm/heads/leave_out.h"

#include <algorithm>
#include <numeric>

#include "hfm/heads/cholesky.h"
#include "hfm/parallel/threads.h"

namespace hfm {

void write_left_out(const arma::fmat& matrix, const arma::fmat& terms, const arma::fmat& targets,
                    const Grouping::Members& group, Scores& scores) {
  arma::fmat wanted(matrix.n_rows, group.tested.size(), arma::fill::zeros);
  for (size_t i = 0; i < group.tested.size(); ++i) wanted(group.tested[i].member, i) = 1;
  const arma::fmat residuals =
      terms * (matrix.n_rows == 1 ? arma::fmat(wanted / matrix[0]) : arma::solve(matrix, wanted));
  for (size_t i = 0; i < group.tested.size(); ++i) {
    const auto [member, place] = group.tested[i];
    std::transform(targets.begin_col(member), targets.end_col(member), residuals.colptr(i), scores.row(place).begin(),
                   std::minus());
  }
}

DualFit solve_dual(arma::fmat kernel, double ridge, const Targets& targets, const Grouping& grouping) {
  std::vector<size_t> all(kernel.n_rows);
  std::iota(all.begin(), all.end(), 0);
  kernel.diag() += float(ridge);
  Cholesky factor(std::move(kernel));
  DualFit fit{targets.matrix(all), Scores(grouping.tested.size(), targets.columns)};
  factor.solve(fit.weights);
  if (grouping.tested.empty()) return fit;

  // With A the inverse of the matrix, a group's residuals without it are A[g, g]⁻¹ times its weights.
  const arma::fmat inverse_factor = std::move(factor).inverse_factor(), weights = fit.weights.t();
  const std::vector<Grouping::Members> groups = grouping.tested_groups();
  parallel_for(groups.size(), [&](size_t index) {
    const auto rows = arma::conv_to<arma::uvec>::from(groups[index].rows);
    const arma::fmat columns = inverse_factor.cols(rows);
    write_left_out(columns.t() * columns, weights.cols(rows),
                   targets.matrix(groups[index].rows).t() + float(targets.base), groups[index], fit.held_out);
  });
  return fit;
}

}  // namespace hfm

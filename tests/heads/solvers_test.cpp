// The heads' numerical parts against literal versions of their formulas.

#include <armadillo>
#include <numbers>
#include <numeric>
#include <set>

#include "heads/blobs.h"
#include "hfm/base/random.h"
#include "hfm/heads/condensed.h"
#include "hfm/heads/linear.h"
#include "hfm/kernels/exponentials.h"
#include "hfm/learn/normalized_cut.h"

namespace hfm {
namespace {

/// A column for each example.
arma::mat matrix_of(const Features& features) {
  const Features values = real_values(features);
  return arma::conv_to<arma::mat>::from(arma::fmat(values.real_row(0), values.shape.cells(), values.rows));
}

void expect_ridge_regression(const LinearFunctions& found, const arma::mat& x, const arma::mat& targets, double ridge) {
  const arma::mat centred = x.each_col() - arma::mean(x, 1);
  const double added = ridge * arma::accu(arma::square(centred)) / double(x.n_cols);
  const arma::mat weights =
      arma::solve(centred * centred.t() + added * arma::eye(x.n_rows, x.n_rows), centred * targets.t());
  arma::mat expected = weights.t() * centred;
  expected.each_col() += arma::mean(targets, 1);
  arma::mat outputs = arma::reshape(arma::conv_to<arma::vec>::from(found.weights), x.n_rows, targets.n_rows).t() * x;
  outputs.each_col() += arma::conv_to<arma::vec>::from(found.bias);
  EXPECT_LT(arma::abs(outputs - expected).max(), 1e-3);
}

TEST(LinearRanks, BothFormsMatchRidgeRegression) {
  for (const Encoding encoding : kEncodings) {
    for (const auto& [count, cells] :
         {std::pair{40, 300}, {210, 220}, {300, 150}, {4200, 19}, {600, 700}, {800, 530}}) {
      SCOPED_TRACE(fmt::format("encoding {}, {} examples of {} cells", int(encoding), count, cells));
      Examples examples = blobs(encoding, size_t(count), cells, 4, 8, 1);
      arma::mat targets(4, size_t(count), arma::fill::value(0.1));
      for (size_t row = 0; row < examples.size(); ++row) {
        if (row % 7 == 0) examples.labels[row] = Examples::kClutter;
        if (row % 7 != 0) targets(size_t(examples.labels[row]), row) = 0.9;
        examples.held_out.push_back(row % 5 == 0);
      }
      const arma::mat x = matrix_of(rows_in(examples));
      const auto kept = arma::conv_to<arma::uvec>::from(examples.part(false));
      const LinearFit fit = fit_linear(world_context(), examples, 0.5, size_t(cells));
      expect_ridge_regression(fit.all, x, targets, 0.5);
      expect_ridge_regression(fit.trial, x.cols(kept), targets.cols(kept), 0.5);

      const arma::fmat free = arma::conv_to<arma::fmat>::from(x.head_rows(2) - x.tail_rows(2));
      expect_ridge_regression(fit_linear(world_context(), examples, 2, 0, {free.memptr(), free.n_elem}).all, x,
                              arma::conv_to<arma::mat>::from(free), 2);
    }
  }
}

/// The part that holds point 0, from a full eigendecomposition and every threshold tried in full.
std::set<size_t> literal_cut(const arma::mat& distances) {
  const arma::mat weights = arma::exp(-distances / (distances.max() / (2 * std::numbers::ln2)));
  const arma::vec degrees = arma::sum(weights, 1);
  const arma::mat scale = arma::diagmat(1 / arma::sqrt(degrees));
  arma::vec values;
  arma::mat vectors;
  arma::eig_sym(values, vectors, arma::symmatu(scale * (arma::diagmat(degrees) - weights) * scale));
  const arma::uvec order = arma::sort_index(scale * vectors.col(1));
  std::set<size_t> best;
  double least = 1e300;
  for (size_t count = 1; count < order.n_elem; ++count) {
    const arma::uvec first = order.head(count), second = order.tail(order.n_elem - count);
    const double cut = arma::accu(weights(first, second));
    const double ncut = cut / arma::accu(degrees(first)) + cut / arma::accu(degrees(second));
    if (ncut >= least) continue;
    least = ncut;
    const arma::uvec& part = arma::any(first == 0) ? first : second;
    best = {part.begin(), part.end()};
  }
  return best;
}

TEST(ExponentialsIsa, MatchTheLibrarysAndEndInZero) {
  for (const size_t count : {1, 17, 128, 301}) {
    std::vector<double> values(count);
    std::iota(values.begin(), values.end(), 0);
    std::vector<float> found(count + 1, -1);
    exponentials(values, -0.25, found.data());
    for (size_t i = 0; i < count; ++i) {
      const double expected = i < 240 ? std::exp(-0.25 * values[i]) : 0;
      EXPECT_NEAR(found[i], expected, 3e-7 * expected) << i;
    }
    EXPECT_EQ(found.back(), -1);
  }
}

TEST(NormalizedCut, MatchesAFullEigendecomposition) {
  for (const size_t count : {3, 4, 9, 40, 150}) {
    const arma::mat x = matrix_of(rows_in(blobs(Encoding::real, count, 12, 1, 25, count)));
    arma::mat distances(count, count);
    for (size_t i = 0; i < count; ++i) {
      for (size_t j = 0; j < count; ++j) distances(i, j) = arma::norm(x.col(i) - x.col(j));
    }
    std::vector<size_t> members(count);
    std::iota(members.begin(), members.end(), 0);
    const auto middle = members.begin() + std::ptrdiff_t(normalized_cut(
                                              arma::conv_to<arma::fmat>::from(distances).memptr(), count, members));
    const std::set<size_t> first(members.begin(), middle), second(middle, members.end());
    EXPECT_EQ(first.contains(0) ? first : second, literal_cut(distances)) << count;
  }
}

TEST(CondensedRanks, SplitsTheLargestClusterAndKeepsTheMeans) {
  // Class 0 has two patterns and twice the views of class 1, so it gets the one split.
  const Examples examples = blobs(Encoding::real, 90, 20, 2, 3, 1);
  const Units units = condensed_units(world_context(), examples, 3);
  ASSERT_THAT(units.labels, testing::ElementsAre(0, 0, 1));
  const arma::mat x = matrix_of(rows_in(examples)), means = matrix_of(units.features);
  for (size_t pattern = 0; pattern < 3; ++pattern) {
    const arma::vec planted = arma::mean(x.cols(arma::regspace<arma::uvec>(pattern, 3, 89)), 1);
    EXPECT_LT(arma::sum(arma::abs(means.each_col() - planted)).eval().min(), 1e-4);
  }
}

TEST(CondensedRanks, AreTheSameBytesAsOnOneRank) {
  for (const Encoding encoding : kEncodings) {
    const Examples examples = blobs(encoding, 500, 30, 5, 23, 1);
    const Units alone = condensed_units(Context(), examples, 61),
                shared = condensed_units(world_context(), examples, 61);
    EXPECT_EQ(alone.labels.size(), 61U);
    EXPECT_EQ(alone.labels, shared.labels);
    EXPECT_TRUE(alone.features.bytes == shared.features.bytes);
  }
}

TEST(Condensed, NeverSplitsEqualViews) {
  const Examples examples = blobs(Encoding::activity, 4, 9, 2, 4, 1).subset({0, 0, 0, 0, 2, 2, 1, 3});
  EXPECT_THAT(condensed_units(Context(), examples, 100).labels, testing::ElementsAre(0, 0, 1, 1));
}

}  // namespace
}  // namespace hfm

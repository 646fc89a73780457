// Kernel ridge, its leave-group-out and its scaling, against fits made again without each group.

#include "hfm/heads/kernel_ridge.h"

#include <armadillo>
#include <numeric>

#include "heads/blobs.h"
#include "hfm/heads/cholesky.h"
#include "hfm/heads/normal_equations.h"
#include "hfm/heads/scaler.h"

namespace hfm {
namespace {

arma::mat columns_of(const Features& features) {
  const Features values = real_values(features);
  return arma::conv_to<arma::mat>::from(arma::fmat(values.real_row(0), values.shape.cells(), values.rows));
}

/// Groups of one, two or three runs. The first example of each second run is tested.
Grouping uneven_groups(size_t examples, size_t copies) {
  Grouping grouping{.copies = copies};
  for (size_t example = 0; example < examples; ++example) {
    const size_t run = example / copies;
    grouping.of_example.push_back(run / 6 * 3 + std::array{0, 1, 2, 1, 2, 2}[run % 6]);
    if (example % (2 * copies) == 0) grouping.tested.push_back(example);
  }
  return grouping;
}

TEST(KernelRidgeRanks, HeldOutScoresAreThoseOfAFitWithoutTheGroup) {
  for (const auto& [encoding, runs, copies] : {std::tuple{Encoding::real, 60U, 1U}, {Encoding::activity, 110U, 4U}}) {
    const Examples examples = blobs(encoding, size_t{runs} * copies, 20, 3, 7, 1);
    const Grouping grouping = uneven_groups(examples.size(), copies);
    const HeadSettings settings{.kind = HeadKind::kernel, .centres = Centres::all, .ridge = 3};
    const FittedHead fitted = fit_head(world_context(), settings, examples, 1, false, grouping);

    const arma::mat x = columns_of(rows_in(examples));
    const double width = fitted.head->arrays().array("head/width", {1}).values<float>()[0];
    arma::mat kernel(x.n_cols, x.n_cols), targets(x.n_cols, 3, arma::fill::zeros);
    for (size_t i = 0; i < x.n_cols; ++i) {
      kernel.row(i) = arma::exp(-arma::sum(arma::square(x.each_col() - x.col(i))) / width);
      targets(i, size_t(examples.labels[i])) = 0.8;
    }
    const arma::mat ridged = kernel + exact_ridge(settings, copies) * arma::eye(arma::size(kernel));
    const arma::mat outputs = 0.1 + kernel * arma::solve(ridged, targets);
    const auto found = arma::conv_to<arma::vec>::from(fitted.head->scores(rows_in(examples)).values);
    EXPECT_LT(arma::abs(arma::vectorise(outputs.t()) - found).max(), 1e-3);
    for (size_t place = 0; place < grouping.tested.size(); place += 5) {
      const size_t example = grouping.tested[place];
      const arma::uvec kept =
          arma::find(arma::conv_to<arma::uvec>::from(grouping.of_example) != grouping.of_example[example]);
      const arma::mat expected =
          0.1 + kernel(arma::uvec{example}, kept) * arma::solve(ridged(kept, kept), targets.rows(kept));
      for (size_t label = 0; label < 3; ++label) EXPECT_NEAR(fitted.held_out.row(place)[label], expected[label], 1e-3);
    }
  }
}

TEST(NormalEquationsRanks, HeldOutScoresAreThoseOfAFitWithoutTheGroup) {
  const Context context = world_context();
  const Examples examples = blobs(Encoding::real, 4400, 30, 3, 40, 1);
  Grouping grouping = uneven_groups(examples.size(), 2);
  std::fill(grouping.of_example.begin() + 1200, grouping.of_example.end(), SIZE_MAX);  // Too large for the closed form.
  grouping.centres = {0, 4, 5, 1300};  // Each of these cells goes with that example.
  const NormalEquations none(context, examples);
  NormalEquations all = none;
  all.add(examples.all());
  // With hardly any ridge it does not matter that each fit scales it by its own examples.
  const Scores scores = all.solve_leaving_out(1e-4, grouping).second;
  const arma::mat x = columns_of(rows_in(examples));
  for (const size_t place : {0, 1, 2, 299, 300, 1099}) {
    const size_t example = grouping.tested[place];
    std::vector<size_t> others = examples.all();
    std::erase_if(others, [&](size_t other) { return grouping.of_example[other] == grouping.of_example[example]; });
    Examples rest = examples.subset(others);
    rest.read = [&, read = rest.read](std::span<const size_t> indices) {
      Features rows = read(indices);
      for (size_t cell = 0; cell < grouping.centres.size(); ++cell) {
        if (grouping.of_example[grouping.centres[cell]] != grouping.of_example[example]) continue;
        for (size_t row = 0; row < rows.rows; ++row) rows.real_row(row)[cell] = 0;
      }
      return rows;
    };
    const LinearFunctions without = fit_linear(context, rest, 1e-4, 0).all;
    for (size_t label = 0; label < 3; ++label) {
      const double expected = std::inner_product(x.begin_col(example), x.end_col(example),
                                                 &without.weights[label * x.n_rows], double(without.bias[label]));
      EXPECT_NEAR(scores.row(place)[label], expected, 2e-4) << place;
    }
  }
}

TEST(KernelRidgeRanks, ArbitraryLabelsOfGroupsAreNotLearnedFromTheirCopies) {
  // Each of 60 patterns is a group, and says nothing about the others' labels.
  const Examples examples = blobs(Encoding::activity, 600, 40, 2, 60, 1);
  Grouping grouping{.tested = examples.all()};
  for (size_t example = 0; example < examples.size(); ++example) grouping.of_example.push_back(example % 60);
  for (const int units : {0, 200}) {
    const FittedHead fitted =
        fit_head(world_context(),
                 {.kind = HeadKind::kernel, .units = units, .centres = Centres::all, .scaling = Scaling::standard_unit},
                 examples, 1, false, grouping);
    EXPECT_EQ(fitted.head->units(), units > 0 ? 200 : 600);
    EXPECT_EQ(accuracy_of(*fitted.head, examples), 1);
    int right = 0;
    for (size_t row = 0; row < examples.size(); ++row)
      right += fitted.held_out.best(row).label == examples.labels[row] ? 1 : 0;
    EXPECT_LT(right, 420) << units;
  }
}

TEST(Scaler, GivesEachBlockItsShareOfTheDistance) {
  for (const Encoding encoding : {Encoding::activity, Encoding::real}) {
    Examples examples = blobs(encoding, 200, 300, 2, 200, 1);
    examples.blocks = {100, 200};
    const Features rows = rows_in(examples);
    const Bundle arrays = fit_scaler(Scaling::standard_unit, {3, 1}, examples, rows);
    const arma::vec variances = arma::var(columns_of(Scaler(arrays, examples)(rows)), 0, 1);
    EXPECT_NEAR(arma::accu(variances.head(100)) / arma::accu(variances.tail(200)), 3, 0.05);
    EXPECT_THAT(refusal([&] { fit_scaler(Scaling::unit, {1}, examples, rows); }), HasSubstr("head.blend needs 2"));
  }
}

TEST(Cholesky, FallsBackOnDoublesAndNeverChangesTheMatrix) {
  const arma::mat close{{1, 1}, {1, 1 + 1e-9}}, indefinite{{1, 2}, {2, 1}};
  const auto factor = [](const arma::mat& matrix) {
    return Cholesky([&] { return arma::conv_to<arma::fmat>::from(matrix); }, [&] { return matrix; });
  };
  arma::fmat solution(arma::fvec{0, 1e-9F});
  factor(close).solve(solution);
  EXPECT_TRUE(arma::approx_equal(solution, arma::fvec{-1, 1}, "absdiff", 1e-4F));
  EXPECT_THAT(refusal([&] { factor(indefinite); }), HasSubstr("raise head.ridge"));
}

}  // namespace
}  // namespace hfm

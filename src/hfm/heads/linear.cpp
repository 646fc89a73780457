#include "hfm/heads/linear.h"

#include <algorithm>

#include "hfm/heads/gram.h"
#include "hfm/heads/normal_equations.h"
#include "hfm/parallel/threads.h"

namespace hfm {
namespace {

/// The dual form: an equation for each example. The ranks divide the Gram matrix.
class ExampleEquations {
 public:
  ExampleEquations(const Context& context, const Examples& examples, const Targets& targets,
                   const std::vector<size_t>& order)
      : context_(context),
        features_(examples.gather(context, order)),
        targets_(targets),
        order_(order),
        offset_(rough_mean(context, examples)) {
    context.group.together([&] {
      if (features_.encoding == Encoding::real) {
        arma::fmat(features_.real_row(0), offset_.n_elem, features_.rows, false, true).each_col() -= offset_;
      }
      gram_.zeros(order.size(), order.size());
      add_gram(rows_of(features_), gram_, context.group);
    });
    context.group.sum(std::span(gram_.memptr(), gram_.n_elem));
    gram_ = arma::symmatu(gram_);
  }

  /// For the first `count` examples.
  LinearFunctions solve(size_t count, double ridge) const {
    arma::fmat dual = targets_.matrix(std::span(order_).first(count));
    const arma::frowvec mean_target = arma::mean(dual);
    dual.each_row() -= mean_target;
    context_.group.on_root([&] {
      const arma::vec means = arma::sum(gram_.submat(0, 0, count - 1, count - 1)).t() / double(count);
      factor_centred(gram_, means - arma::mean(means) / 2, arma::ones(count), ridge / double(count)).solve(dual);
    });
    context_.group.broadcast(dual.memptr(), dual.n_elem * sizeof(float), 0);
    // Coefficients that sum to 0 give the same weights on plain as on centred examples. A last column gives the mean.
    dual.each_row() -= arma::mean(dual);
    dual.insert_cols(targets_.columns, arma::fvec(count, arma::fill::value(1 / float(count))));
    const arma::fmat sums = combine(dual);
    return functions_from(sums.head_cols(targets_.columns),
                          arma::conv_to<arma::vec>::from(sums.col(targets_.columns) + offset_),
                          arma::conv_to<arma::vec>::from(mean_target) + targets_.base, features_.encoding);
  }

 private:
  /// The sums of the examples, weighted by each column. Ranks and threads divide the cells.
  arma::fmat combine(const arma::fmat& coefficients) const {
    constexpr size_t kStrip = 128;
    const Range mine = context_.group.share(offset_.n_elem);
    arma::fmat sums(coefficients.n_cols, offset_.n_elem, arma::fill::none);
    context_.group.together([&] {
      parallel_for(divide_up(mine.size(), kStrip), [&](size_t part) {
        const size_t first = mine.begin + part * kStrip, width = std::min(kStrip, mine.end - first);
        arma::fmat strip(width, coefficients.n_rows, arma::fill::none);
        for (size_t row = 0; row < strip.n_cols; ++row) {
          if (features_.encoding == Encoding::real) {
            std::copy_n(features_.real_row(row) + first, width, strip.colptr(row));
          } else {
            std::copy_n(features_.row(row) + first, width, strip.colptr(row));
          }
        }
        sums.cols(first, first + width - 1) = coefficients.t() * strip.t();
      });
    });
    context_.group.join_shares(sums.memptr(), sums.n_cols, sums.n_rows * sizeof(float));
    return sums.t();
  }

  const Context& context_;
  Features features_;
  const Targets& targets_;
  std::vector<size_t> order_;
  arma::fvec offset_;
  arma::mat gram_;
};

}  // namespace

Bundle LinearFunctions::arrays() const {
  Bundle bundle;
  bundle.arrays["head/weights"] = Array::of(weights.data(), {bias.size(), weights.size() / bias.size()});
  bundle.arrays["head/bias"] = Array::of(bias.data(), {bias.size()});
  return bundle;
}

LinearFit fit_linear(const Context& context, const Examples& examples, double ridge, size_t trial_cells,
                     std::span<const float> targets) {
  const size_t cells = examples.shape.cells(), count = examples.size();
  std::vector<size_t> kept = examples.part(false);
  const std::vector<size_t> held = examples.part(true);
  LinearFit fit;
  if (count >= cells) {
    NormalEquations equations(context, examples, targets);
    equations.add(kept);
    if (trial_cells > 0) fit.trial = equations.solve(ridge, trial_cells);
    equations.add(held);
    fit.all = equations.solve(ridge);
    return fit;
  }
  if (trial_cells != 0 && trial_cells != cells) fail("a trial on some of the cells needs as many examples as cells");
  const Targets wanted(examples, targets);
  context.group.together([&] {
    require_memory(double(count) * (12.0 * double(count) + 2.0 * double(examples.row_bytes())) +
                       32.0 * double(cells) * double(wanted.columns),
                   fmt::format("least squares on {} views of {} features", count, cells),
                   "lower views.count, head.units or the last layer's size");
  });
  kept.insert(kept.end(), held.begin(), held.end());
  const ExampleEquations equations(context, examples, wanted, kept);
  if (trial_cells > 0) fit.trial = equations.solve(count - held.size(), ridge);
  fit.all = equations.solve(count, ridge);
  return fit;
}

}  // namespace hfm

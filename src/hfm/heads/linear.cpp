#include "hfm/heads/linear.h"

#include <algorithm>
#include <array>
#include <numeric>

#include "hfm/heads/arrays.h"
#include "hfm/heads/gram.h"
#include "hfm/parallel/threads.h"

namespace hfm {
namespace {

/// What the functions are fitted to: for each example, the columns that are not 0.
struct Targets {
  size_t columns;
  std::vector<std::vector<std::pair<size_t, double>>> rows;
  double base = 0;  ///< Added to them all.

  Targets(const Examples& examples, std::span<const float> given)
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
};

/// Floats lose this offset before they are multiplied, or their mean would take the precision. Bytes need none.
arma::fvec rough_mean(const Context& context, const Examples& examples, const std::vector<size_t>& indices) {
  constexpr size_t kSample = 64;
  if (examples.encoding != Encoding::real) return arma::zeros<arma::fvec>(examples.shape.cells());
  std::vector<size_t> spread(std::min(kSample, indices.size()));
  for (size_t i = 0; i < spread.size(); ++i) spread[i] = indices[i * indices.size() / spread.size()];
  Features sample = examples.gather(context, spread);
  return arma::mean(arma::fmat(sample.real_row(0), examples.shape.cells(), sample.rows, false), 1);
}

/// Takes weights on stored cells, a column for each function, and the means of the cells and of the targets.
LinearFunctions functions_from(arma::fmat weights, const arma::vec& mean, const arma::vec& mean_target,
                               Encoding encoding) {
  LinearFunctions functions;
  for (size_t column = 0; column < weights.n_cols; ++column) {
    const double at_mean = std::inner_product(mean.begin(), mean.end(), weights.colptr(column), 0.0);
    functions.bias.push_back(float(mean_target[column] - at_mean));
  }
  weights /= float(scale_of(encoding));
  functions.weights.assign(weights.begin(), weights.end());
  return functions;
}

/// The primal form: an equation for each cell, summed over blocks of examples, which the ranks divide.
class CellEquations {
 public:
  CellEquations(const Context& context, const FeatureSpace& space, const Targets& targets, arma::fvec offset)
      : context_(context),
        space_(space),
        targets_(targets),
        offset_(std::move(offset)),
        gram_(context.group, space.shape.cells(), Gram::Division::terms),
        sums_(space.shape.cells(), targets.columns + 1, arma::fill::zeros),
        target_sums_(targets.columns + 1, arma::fill::zeros) {}

  void add(const Examples& examples, std::span<const size_t> indices) {
    const size_t most = space_.encoding == Encoding::real ? 1024 : 4096;
    context_.group.together([&] {
      const Range mine = context_.group.share(indices.size());
      const size_t blocks = divide_up(mine.size(), most);
      Progress progress(context_, "fitting the head", mine.size());
      for (size_t block = 0; block < blocks; ++block) {
        const Range range = share_of(mine.size(), block, blocks);
        const std::span<const size_t> chosen = indices.subspan(mine.begin + range.begin, range.size());
        const auto add =
            space_.encoding == Encoding::real ? &CellEquations::add_block<float> : &CellEquations::add_block<uint8_t>;
        (this->*add)(examples.read(chosen), chosen);
        progress.advance(chosen.size());
      }
    });
  }

  LinearFunctions solve(size_t cells, double ridge) const {
    const size_t last = targets_.columns;
    arma::mat sums = sums_.head_rows(cells);
    arma::vec target_sums = target_sums_;
    context_.group.sum(std::span(sums.memptr(), sums.n_elem));
    context_.group.sum(std::span(target_sums.memptr(), target_sums.n_elem));
    const double count = target_sums[last];
    const arma::vec mean = sums.col(last) / count;
    for (size_t column = 0; column < last; ++column) sums.col(column) -= mean * target_sums[column];
    const arma::vec own_part = sums_.col(last).head(cells) - mean * (target_sums_[last] / 2);
    return functions_from(gram_.solve(mean, own_part, ridge / count, sums.head_cols(last)),
                          mean + arma::conv_to<arma::vec>::from(offset_.head(cells)),
                          target_sums.head(last) / count + targets_.base, space_.encoding);
  }

 private:
  template <class Cell>
  void add_block(const Features& block, std::span<const size_t> indices) {
    // A thread takes a strip of cells, and turns it in parts whose columns each fill a cache line.
    constexpr size_t kStrip = 128, kHeight = 64 / sizeof(Cell);
    const size_t cells = space_.shape.cells(), count = block.rows;
    auto* turned = reinterpret_cast<Cell*>(at_least(turned_, block.bytes.size()));
    parallel_for(divide_up(cells, kStrip), [&](size_t strip) {
      const size_t first = strip * kStrip, width = std::min(kStrip, cells - first);
      std::array<std::array<Cell, kStrip>, kHeight> lines;
      for (size_t top = 0; top < count; top += kHeight) {
        const size_t height = std::min(kHeight, count - top);
        for (size_t row = 0; row < height; ++row) {
          const Cell* values = reinterpret_cast<const Cell*>(block.row(top + row)) + first;
          if constexpr (std::is_same_v<Cell, float>) {
            std::transform(values, values + width, offset_.begin() + first, lines[row].begin(), std::minus());
          } else {
            std::copy_n(values, width, lines[row].begin());
          }
        }
        for (size_t row = 0; row < height; ++row) {
          const auto add_to = [&](size_t column, double factor) {
            double* sums = sums_.colptr(column) + first;
            for (size_t i = 0; i < width; ++i) sums[i] += factor * lines[row][i];
          };
          add_to(targets_.columns, 1);
          for (const auto& [column, target] : targets_.rows[indices[top + row]]) add_to(column, target);
        }
        for (size_t i = 0; i < width; ++i) {
          Cell* out = turned + (first + i) * count + top;
          for (size_t row = 0; row < height; ++row) out[row] = lines[row][i];
        }
      }
    });
    gram_.add({turned, element_of(space_.encoding), cells, count});
    target_sums_[targets_.columns] += double(count);
    for (const size_t index : indices) {
      for (const auto& [column, target] : targets_.rows[index]) target_sums_[column] += target;
    }
  }

  const Context& context_;
  FeatureSpace space_;
  const Targets& targets_;
  arma::fvec offset_;
  Gram gram_;
  arma::mat sums_;         ///< Of this rank's examples times each column of targets, and last of the examples alone.
  arma::vec target_sums_;  ///< Of this rank's targets, and last its count of examples.
  Buffer<uint8_t> turned_;
};

/// The dual form: an equation for each example. The ranks divide the Gram matrix.
class ExampleEquations {
 public:
  ExampleEquations(const Context& context, const Examples& examples, const Targets& targets,
                   const std::vector<size_t>& order, arma::fvec offset)
      : context_(context),
        features_(examples.gather(context, order)),
        targets_(targets),
        order_(order),
        offset_(std::move(offset)),
        gram_(context.group, order.size(), Gram::Division::panels) {
    context.group.together([&] {
      if (features_.encoding == Encoding::real) {
        arma::fmat(features_.real_row(0), offset_.n_elem, features_.rows, false, true).each_col() -= offset_;
      }
      gram_.add(rows_of(features_));
    });
  }

  /// For the first `count` examples.
  LinearFunctions solve(size_t count, double ridge) const {
    const arma::vec row_means = gram_.row_sums(count) / double(count);
    arma::mat targets(count, targets_.columns, arma::fill::zeros);
    for (size_t i = 0; i < count; ++i) {
      for (const auto& [column, target] : targets_.rows[order_[i]]) targets(i, column) = target;
    }
    const arma::rowvec mean_target = arma::mean(targets);
    targets.each_row() -= mean_target;
    arma::fmat dual =
        gram_.solve(row_means - arma::mean(row_means) / 2, arma::ones(count), ridge / double(count), targets);
    // Coefficients that sum to 0 give the same weights on plain as on centred examples. A last column gives the mean.
    dual.each_row() -= arma::mean(dual);
    dual.insert_cols(targets_.columns, arma::fvec(count, arma::fill::value(1 / float(count))));
    const arma::fmat sums = combine(dual);
    return functions_from(sums.head_cols(targets_.columns),
                          arma::conv_to<arma::vec>::from(sums.col(targets_.columns) + offset_),
                          mean_target.t() + targets_.base, features_.encoding);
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
  Gram gram_;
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
  const Targets wanted(examples, targets);
  const size_t cells = examples.shape.cells(), count = examples.size();
  const std::vector<size_t> kept = examples.part(false), held = examples.part(true);
  const bool dual = count < cells;
  context.group.together([&] {
    const double rows = dual ? 2.0 * double(count) : 3.0 * double(std::min<size_t>(count, 4096));
    require_memory(Gram::bytes(std::min(count, cells)) + rows * double(examples.row_bytes()) +
                       32.0 * double(cells) * double(wanted.columns),
                   fmt::format("least squares on {} views of {} features", count, cells),
                   "lower views.count, head.units or the last layer's size");
  });
  LinearFit fit;
  if (dual) {
    if (trial_cells != 0 && trial_cells != cells) fail("a trial on some of the cells needs as many examples as cells");
    std::vector<size_t> order = kept;
    order.insert(order.end(), held.begin(), held.end());
    const ExampleEquations equations(context, examples, wanted, order, rough_mean(context, examples, kept));
    if (trial_cells > 0) fit.trial = equations.solve(kept.size(), ridge);
    fit.all = equations.solve(count, ridge);
  } else {
    CellEquations equations(context, examples, wanted, rough_mean(context, examples, kept));
    equations.add(examples, kept);
    if (trial_cells > 0) fit.trial = equations.solve(trial_cells, ridge);
    if (!held.empty()) equations.add(examples, held);
    fit.all = equations.solve(cells, ridge);
  }
  return fit;
}

}  // namespace hfm

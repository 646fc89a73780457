#include "hfm/heads/normal_equations.h"

#include <algorithm>
#include <array>
#include <cstring>
#include <numeric>
#include <optional>
#include <utility>

#include "hfm/base/digest.h"
#include "hfm/heads/gram.h"
#include "hfm/heads/leave_out.h"
#include "hfm/parallel/threads.h"

namespace hfm {
namespace {

/// Groups up to this size are left out in closed form, this many rows at a time. A larger one is cheaper to refit.
constexpr size_t kRowsAtOnce = 512, kLargestSmallGroup = 3000;

void broadcast_matrix(const Group& group, arma::fmat& matrix, size_t rows, size_t columns) {
  group.together([&] { matrix.set_size(rows, columns); });
  group.broadcast(matrix.memptr(), matrix.n_elem * sizeof(float), 0);
}

}  // namespace

arma::fvec rough_mean(const Context& context, const Examples& examples) {
  constexpr size_t kSample = 64;
  if (examples.encoding != Encoding::real) return arma::zeros<arma::fvec>(examples.shape.cells());
  std::vector<size_t> spread(std::min(kSample, examples.size()));
  for (size_t i = 0; i < spread.size(); ++i) spread[i] = i * examples.size() / spread.size();
  Features sample = examples.gather(context, spread);
  return arma::mean(arma::fmat(sample.real_row(0), examples.shape.cells(), sample.rows, false), 1);
}

LinearFunctions functions_from(const arma::fmat& weights, const arma::vec& mean, const arma::vec& mean_target,
                               Encoding encoding) {
  LinearFunctions functions{{weights.begin(), weights.end()}, {}};
  for (size_t column = 0; column < weights.n_cols; ++column) {
    const double at_mean = std::inner_product(mean.begin(), mean.end(), weights.colptr(column), 0.0);
    functions.bias.push_back(float(mean_target[column] - at_mean));
  }
  for (float& weight : functions.weights) weight /= float(scale_of(encoding));
  return functions;
}

/// The same on every rank, and in stored cells.
struct NormalEquations::Solution {
  arma::fmat weights;  ///< A column for each function.
  arma::vec mean, mean_target;
  double count = 0;
  arma::fmat inverse_factor;

  LinearFunctions functions(Encoding encoding) const { return functions_from(weights, mean, mean_target, encoding); }
  /// For centred examples in columns, a column of outputs each.
  arma::fmat outputs(const arma::fmat& centred) const {
    arma::fmat values = weights.t() * centred;
    values.each_col() += arma::conv_to<arma::fvec>::from(mean_target);
    return values;
  }
};

NormalEquations::NormalEquations(const Context& context, const Examples& examples, std::span<const float> targets)
    : context_(&context),
      examples_(&examples),
      targets_(std::make_shared<const Targets>(examples, targets)),
      offset_(rough_mean(context, examples)) {
  const size_t cells = examples.shape.cells();
  context.group.together([&] {
    require_memory(double(cells) * (20.0 * double(cells) + 20.0 * double(targets_->columns)) +
                       12288.0 * double(examples.row_bytes()),
                   fmt::format("least squares on {} views of {} features", examples.size(), cells),
                   "lower head.units or the last layer's size");
    gram_.zeros(cells, cells);
    sums_.zeros(cells, targets_->columns + 1);
    target_sums_.zeros(targets_->columns + 1);
  });
}

void NormalEquations::add(std::span<const size_t> indices) {
  const Range mine = context_->group.share(indices.size());
  const bool real = examples_->encoding == Encoding::real;
  const size_t blocks = divide_up<size_t>(mine.size(), real ? 1024 : 4096);
  context_->group.together([&] {
    Progress progress(*context_, "fitting the head", mine.size());
    size_t shown = 0;
    // The count of examples tells what was added before.
    ResumableLoop loop =
        examples_->loop_over(fmt::format("equations after {}", target_sums_.back()), context_->group, indices);
    loop.steps = blocks;
    loop.state = [&](size_t /*done*/) {
      return std::vector{writable_bytes(gram_.memptr(), gram_.n_elem), writable_bytes(sums_.memptr(), sums_.n_elem),
                         writable_bytes(target_sums_.memptr(), target_sums_.n_elem)};
    };
    loop.step = [&](size_t block) {
      const Range range = share_of(mine.size(), block, blocks);
      const std::span<const size_t> chosen = indices.subspan(mine.begin + range.begin, range.size());
      real ? add_block<float>(examples_->read(chosen), chosen) : add_block<uint8_t>(examples_->read(chosen), chosen);
      progress.advance(range.end - std::exchange(shown, range.end));
    };
    run_resumable(*context_, loop);
  });
}

template <class Cell>
void NormalEquations::add_block(const Features& block, std::span<const size_t> indices) {
  // A thread takes a strip of cells, and transposes it in parts whose columns each fill a cache line.
  constexpr size_t kStrip = 128, kHeight = 64 / sizeof(Cell);
  const size_t cells = examples_->shape.cells(), count = block.rows;
  Buffer<Cell> transposed(cells * count);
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
        add_to(targets_->columns, 1);
        for (const auto& [column, target] : targets_->rows[indices[top + row]]) add_to(column, target);
      }
      for (size_t i = 0; i < width; ++i) {
        Cell* out = transposed.data() + (first + i) * count + top;
        for (size_t row = 0; row < height; ++row) out[row] = lines[row][i];
      }
    }
  });
  add_gram({transposed.data(), element_of(examples_->encoding), cells, count}, gram_);
  target_sums_[targets_->columns] += double(count);
  for (const size_t index : indices) {
    for (const auto& [column, target] : targets_->rows[index]) target_sums_[column] += target;
  }
}

NormalEquations& NormalEquations::operator+=(const NormalEquations& other) {
  gram_ += other.gram_;
  sums_ += other.sums_;
  target_sums_ += other.target_sums_;
  return *this;
}

NormalEquations& NormalEquations::operator-=(const NormalEquations& other) {
  gram_ -= other.gram_;
  sums_ -= other.sums_;
  target_sums_ -= other.target_sums_;
  return *this;
}

NormalEquations::Solution NormalEquations::solution(double ridge, size_t cells, bool with_inverse) const {
  const Group& group = context_->group;
  const size_t last = targets_->columns;
  std::optional<NormalEquations> summed;
  if (group.size() > 1) {
    group.together([&] { summed.emplace(*this); });
    // Half of the Gram matrix means nothing, so its upper triangle travels packed.
    double* const gram = summed->gram_.memptr();
    const auto packed = [gram](size_t column) { return gram + column * (column + 1) / 2; };
    for (size_t column = 1; column < cells; ++column) std::copy_n(gram_.colptr(column), column + 1, packed(column));
    group.sum(std::span(gram, packed(cells)));
    for (size_t column = cells; column-- > 1;)
      std::memmove(summed->gram_.colptr(column), packed(column), (column + 1) * sizeof(double));
    group.sum(std::span(summed->sums_.memptr(), sums_.n_elem));
    group.sum(std::span(summed->target_sums_.memptr(), target_sums_.n_elem));
  }
  const NormalEquations& whole = summed ? *summed : *this;
  Solution fit{.count = whole.target_sums_[last]};
  const arma::vec mean = whole.sums_.col(last).head(cells) / fit.count;
  fit.mean = mean + arma::conv_to<arma::vec>::from(offset_.head(cells));
  fit.mean_target = whole.target_sums_.head(last) / fit.count + targets_->base;
  group.on_root([&] {
    fit.weights.set_size(cells, last);
    for (size_t column = 0; column < last; ++column) {
      const arma::vec centred = whole.sums_.col(column).head(cells) - mean * whole.target_sums_[column];
      std::ranges::copy(centred, fit.weights.colptr(column));
    }
    Cholesky factor = factor_centred(whole.gram_, mean, mean * (fit.count / 2), ridge / fit.count);
    factor.solve(fit.weights);
    if (with_inverse) fit.inverse_factor = std::move(factor).inverse_factor();
  });
  broadcast_matrix(group, fit.weights, cells, last);
  if (with_inverse) broadcast_matrix(group, fit.inverse_factor, cells, cells);
  return fit;
}

LinearFunctions NormalEquations::solve(double ridge, size_t cells) const {
  return solution(ridge, cells > 0 ? cells : gram_.n_rows, false).functions(examples_->encoding);
}

arma::fmat NormalEquations::centred_examples(const Solution& fit, std::span<const size_t> indices) const {
  const Features rows = examples_->read(indices);
  arma::fmat columns(rows.shape.cells(), rows.rows, arma::fill::none);
  for (size_t row = 0; row < rows.rows; ++row) rows.values(row, columns.colptr(row));
  columns /= float(scale_of(rows.encoding));
  columns.each_col() -= arma::conv_to<arma::fvec>::from(fit.mean);
  return columns;
}

void NormalEquations::score_small_groups(const Solution& fit, std::span<const Grouping::Members> groups,
                                         Scores& scores) const {
  std::vector<size_t> rows;
  for (const Grouping::Members& group : groups) rows.insert(rows.end(), group.rows.begin(), group.rows.end());
  arma::fmat examples = centred_examples(fit, rows);
  const arma::fmat targets = targets_->matrix(rows).t() + float(targets_->base);
  const arma::fmat residuals = targets - fit.outputs(examples);
  // With H the group's part of the hat matrix, its residuals without it are (I − H)⁻¹ times those with it.
  constexpr size_t kStrips = 8;
  for (size_t strip = kStrips; strip-- > 0;) {
    const auto [first, end] = share_of(examples.n_rows, strip, kStrips);
    if (first == end) continue;
    examples.rows(first, end - 1) = fit.inverse_factor.submat(first, 0, end - 1, end - 1) * examples.head_rows(end);
  }
  size_t first = 0;
  for (const Grouping::Members& group : groups) {
    const arma::span own(first, first + group.rows.size() - 1);
    // Leaving out a cell is adding an example of infinite weight, which holds that cell's weights at 0.
    const auto cells = arma::conv_to<arma::uvec>::from(group.cells);
    const arma::fmat columns = arma::join_rows(examples.cols(own), fit.inverse_factor.cols(cells));
    arma::fmat matrix = -columns.t() * columns;
    const arma::span real(0, group.rows.size() - 1);
    matrix(real, real) += arma::eye<arma::fmat>(group.rows.size(), group.rows.size()) - float(1 / fit.count);
    write_left_out(matrix, arma::join_rows(residuals.cols(own), -fit.weights.rows(cells).t()), targets.cols(own), group,
                   scores);
    first += group.rows.size();
  }
}

void NormalEquations::score_large_group(double ridge, const Grouping::Members& group, Scores& scores) const {
  NormalEquations rest = *this, own = *this;
  own -= *this;
  own.add(group.rows);
  rest -= own;
  for (const size_t cell : group.cells) {
    rest.gram_.row(cell).zeros();
    rest.gram_.col(cell).zeros();
    rest.sums_.row(cell).zeros();
  }
  const Solution fit = rest.solution(ridge, gram_.n_rows, false);
  const Range mine = context_->group.share(group.tested.size());
  context_->group.together([&] {
    parallel_for(divide_up(mine.size(), kRowsAtOnce), [&](size_t part) {
      const size_t first = mine.begin + part * kRowsAtOnce;
      const auto tested = std::span(group.tested).subspan(first, std::min(kRowsAtOnce, mine.end - first));
      std::vector<size_t> rows;
      for (const Grouping::Tested& each : tested) rows.push_back(group.rows[each.member]);
      const arma::fmat outputs = fit.outputs(centred_examples(fit, rows));
      for (size_t i = 0; i < tested.size(); ++i)
        std::copy_n(outputs.colptr(i), scores.classes, scores.row(tested[i].place).begin());
    });
  });
}

std::pair<LinearFunctions, Scores> NormalEquations::solve_leaving_out(double ridge, const Grouping& grouping) const {
  const Group& ranks = context_->group;
  const Solution fit = solution(ridge, gram_.n_rows, !grouping.tested.empty());
  Scores scores(grouping.tested.size(), targets_->columns);
  std::vector<Grouping::Members> groups = grouping.tested_groups();
  for (const Grouping::Members& group : groups) {
    if (group.rows.size() > kLargestSmallGroup) score_large_group(ridge, group, scores);
  }
  std::erase_if(groups, [](const Grouping::Members& group) { return group.rows.size() > kLargestSmallGroup; });
  std::vector<size_t> starts{0};
  for (size_t group = 0, rows = 0; group < groups.size(); ++group) {
    rows += groups[group].rows.size();
    if (rows < kRowsAtOnce && group + 1 < groups.size()) continue;
    starts.push_back(group + 1);
    rows = 0;
  }
  const Range mine = ranks.share(starts.size() - 1);
  const size_t parts_in_step = 8 * size_t(thread_count());
  ranks.together([&] {
    Digest purpose;
    purpose.add(parts_in_step).add(grouping.of_example.data(), grouping.of_example.size() * sizeof(size_t));
    ResumableLoop loop = examples_->loop_over("leaving out " + purpose.hex(), ranks, grouping.tested);
    loop.steps = divide_up(mine.size(), parts_in_step);
    loop.state = [&](size_t /*done*/) {
      return std::vector{writable_bytes(scores.values.data(), scores.values.size())};
    };
    loop.step = [&](size_t step) {
      const size_t begin = mine.begin + step * parts_in_step;
      parallel_for(std::min(parts_in_step, mine.end - begin), [&](size_t part) {
        const size_t first = starts[begin + part], end = starts[begin + part + 1];
        score_small_groups(fit, std::span(groups).subspan(first, end - first), scores);
      });
    };
    run_resumable(*context_, loop);
  });
  ranks.sum_on(0, scores.values);
  ranks.broadcast(scores.values.data(), scores.values.size() * sizeof(float), 0);
  return {fit.functions(examples_->encoding), std::move(scores)};
}

}  // namespace hfm

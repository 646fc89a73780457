#include "hfm/train/choose_head.h"

#include <algorithm>
#include <cmath>
#include <limits>
#include <map>
#include <numeric>

#include "hfm/base/number_list.h"
#include "hfm/heads/kernel_ridge.h"
#include "hfm/heads/leave_out.h"
#include "hfm/heads/scaler.h"
#include "hfm/kernels/exponentials.h"
#include "hfm/parallel/messages.h"
#include "hfm/parallel/threads.h"

namespace hfm {
namespace {

/// The squared distances between all rows, for each block, over their mean.
std::vector<arma::fmat> block_distances(Scaling scaling, const FeatureSpace& space, const Features& features) {
  const bool apart = !space.blocks.empty() && (scaling == Scaling::unit || scaling == Scaling::standard_unit);
  const std::vector<size_t> blocks = apart ? space.blocks : std::vector{space.shape.cells()};
  const Bundle arrays = fit_scaler(scaling, {blocks.begin(), blocks.end()}, space, features);
  const Features scaled = Scaler(arrays, space)(features);
  std::vector<arma::fmat> distances;
  size_t first_byte = 0;
  for (const size_t cells : blocks) {
    Features part({1, 1, int(cells)}, scaled.encoding, scaled.rows);
    for (size_t row = 0; row < part.rows; ++row)
      std::copy_n(scaled.row(row) + first_byte, part.row_bytes(), part.row(row));
    first_byte += part.row_bytes();
    arma::fmat& matrix = distances.emplace_back(part.rows, part.rows, arma::fill::none);
    product_matrix(Product::squared_distance, rows_of(part), PackedRows(rows_of(part)), matrix.memptr(),
                   Coverage::lower);
    const double mean = std::accumulate(matrix.begin(), matrix.end(), 0.0) / double(matrix.n_elem - part.rows);
    if (mean > 0) matrix /= float(mean);
  }
  return distances;
}

/// A search along one setting after the other. The blocks' distances add, so a step costs one small factorisation.
class HeadSearch {
 public:
  using Step = std::function<void(HeadChoice&)>;

  HeadSearch(HeadChoice prior, const FeatureSpace& space, const Features& features, const TrialSet& trial)
      : space_(space),
        features_(features),
        trial_(trial),
        targets_(Examples{{.classes = int(trial.classes)}, repeated(trial.labels, features.rows / trial.items.size())}),
        grouping_(Grouping::of_runs(trial.groups.of_item, trial.tested, features.rows / trial.items.size())),
        best_(std::move(prior)) {
    measure(best_.head.scaling);
    best_.losses = losses_of(best_);
  }

  const HeadChoice& best() const { return best_; }

  /// Takes the best of the steps that win by `errors` standard errors, and tells which that was.
  std::optional<size_t> take_best(const std::vector<Step>& steps, double errors) {
    std::vector<HeadChoice> tried(steps.size(), best_);
    for (size_t i = 0; i < steps.size(); ++i) {
      steps[i](tried[i]);
      measure(tried[i].head.scaling);
    }
    parallel_for(tried.size(), [&](size_t i) { tried[i].losses = losses_of(tried[i]); });
    std::optional<size_t> taken;
    for (size_t i = 0; i < tried.size(); ++i) {
      if (!tried[i].losses.beats(best_.losses, errors)) continue;
      if (!taken || tried[i].losses.mean() < tried[*taken].losses.mean()) taken = i;
    }
    if (taken) best_ = std::move(tried[*taken]);
    return taken;
  }

  /// Multiplies or divides a setting by `factor` for as long as that helps. Returns whether it moved.
  bool slide(double HeadSettings::*setting, double factor) {
    constexpr double kErrors = 0.5, kLeast = 1.0 / 64, kMost = 256, kLeastAdded = 2e-4;
    const double start = best_.head.*setting;
    for (std::vector<double> factors{factor, 1 / factor};;) {
      std::erase_if(factors, [&](double each) {
        HeadSettings head = best_.head;
        head.*setting *= each;
        return head.*setting < kLeast || head.*setting > kMost || exact_ridge(head) < kLeastAdded;
      });
      std::vector<Step> steps;
      for (const double each : factors) steps.emplace_back([=](HeadChoice& choice) { choice.head.*setting *= each; });
      const std::optional<size_t> taken = take_best(steps, kErrors);
      if (!taken) return best_.head.*setting != start;
      factors = {factors[*taken]};
    }
  }

 private:
  void measure(Scaling scaling) {
    if (!distances_.contains(scaling)) distances_[scaling] = block_distances(scaling, space_, features_);
  }

  Losses losses_of(const HeadChoice& choice) const {
    const std::vector<arma::fmat>& distances = distances_.at(choice.head.scaling);
    std::vector<double> weights =
        choice.blend.paths.empty() ? parse_number_list(choice.head.blend) : choice.blend.of_blocks();
    if (weights.size() != distances.size()) weights.assign(distances.size(), 1);
    const double rate = -1 / (choice.head.width * std::accumulate(weights.begin(), weights.end(), 0.0));
    arma::fmat kernel(features_.rows, features_.rows, arma::fill::zeros);
    std::vector<double> sums;
    for (size_t column = 0; column < features_.rows; ++column) {
      sums.assign(column + 1, 0);
      for (size_t block = 0; block < weights.size(); ++block) {
        const float* const from = distances[block].colptr(column);
        const double weight = weights[block];
        for (size_t i = 0; weight > 0 && i < sums.size(); ++i) sums[i] += weight * from[i];
      }
      exponentials(sums, rate, kernel.colptr(column));
    }
    return {solve_dual(std::move(kernel), exact_ridge(choice.head, grouping_.copies), targets_, grouping_).held_out,
            trial_.tested_labels};
  }

  const FeatureSpace& space_;
  const Features& features_;
  const TrialSet& trial_;
  Targets targets_;
  Grouping grouping_;
  std::map<Scaling, std::vector<arma::fmat>> distances_;
  HeadChoice best_;
};

void choose_blend(HeadSearch& search) {
  std::vector<HeadSearch::Step> steps;
  for (const double fineness : {-std::numeric_limits<double>::infinity(), -1.0, 2.0}) {
    steps.emplace_back([=](HeadChoice& choice) { choice.blend.fineness = fineness; });
  }
  search.take_best(steps, 1);
  for (size_t path = search.best().blend.paths.size(); path-- > 0;) {
    const std::vector<double>& weights = search.best().blend.paths;
    const double own = weights[path], others = std::accumulate(weights.begin(), weights.end(), 0.0) - own;
    if (others == 0) continue;
    steps.clear();
    for (const double weight : own > 0 ? std::vector{0.0, 3 * own} : std::vector{others / 4, 2 * others}) {
      steps.emplace_back([=](HeadChoice& choice) { choice.blend.paths[path] = weight; });
    }
    search.take_best(steps, 1);
  }
}

HeadChoice search_head(const ChoiceSettings& choose, HeadChoice prior, const FeatureSpace& space,
                       const Features& features, const TrialSet& trial) {
  constexpr int kMostRounds = 3;
  HeadSearch search(std::move(prior), space, features, trial);
  if (!search.best().blend.paths.empty()) choose_blend(search);
  for (int round = 0; round < kMostRounds; ++round) {
    const bool widened = choose.width && search.slide(&HeadSettings::width, 2);
    bool moved = choose.ridge && search.slide(&HeadSettings::ridge, 4);
    if (choose.scaling) {
      std::vector<HeadSearch::Step> steps;
      for (const Scaling scaling : {Scaling::none, Scaling::standard, Scaling::unit, Scaling::standard_unit}) {
        if (scaling != search.best().head.scaling)
          steps.emplace_back([=](HeadChoice& choice) { choice.head.scaling = scaling; });
      }
      moved |= search.take_best(steps, 1).has_value();
    }
    if (!moved && !(widened && choose.scaling)) break;
  }
  return search.best();
}

}  // namespace

std::vector<double> Blend::of_blocks() const {
  // A grid with less than this share of its path is not worth its cost.
  constexpr double kLeastShare = 0.05;
  std::vector<double> weights;
  for (size_t path = 0; path < paths.size(); ++path) {
    std::vector<double> shares;
    for (const int side : grids[path]) shares.push_back(std::pow(double(side) / grids[path].front(), fineness));
    if (shares.empty()) shares = {1};
    const double sum = std::accumulate(shares.begin(), shares.end(), 0.0);
    for (const double share : shares) weights.push_back(share < kLeastShare * sum ? 0 : paths[path] * share / sum);
  }
  return weights;
}

HeadChoice choose_head(const Group& group, const ChoiceSettings& choose, HeadChoice prior, const FeatureSpace& space,
                       const Features& features, const TrialSet& trial) {
  HeadChoice best = std::move(prior);
  group.on_root([&] { best = search_head(choose, best, space, features, trial); });
  for (double* number : {&best.head.width, &best.head.ridge, &best.blend.fineness})
    group.broadcast(number, sizeof *number, 0);
  broadcast(group, best.head.scaling);
  broadcast(group, best.blend.paths);
  broadcast(group, best.losses);
  return best;
}

}  // namespace hfm

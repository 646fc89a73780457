#include "hfm/audit/label_errors.h"

#include <algorithm>
#include <armadillo>
#include <map>

#include "hfm/heads/head.h"
#include "hfm/heads/softmax.h"
#include "hfm/parallel/threads.h"

namespace hfm {
namespace {

/// The rows that can be judged, whose classes are numbered anew.
struct JudgedRows {
  Rows all;
  std::vector<size_t> rows, groups;
  std::vector<int> labels, class_numbers;

  size_t classes() const { return class_numbers.size(); }
  arma::fmat columns(std::span<const size_t> places) const {
    arma::fmat values(all.length, places.size());
    for (size_t i = 0; i < places.size(); ++i) std::memcpy(values.colptr(i), all.row(rows[places[i]]), all.row_bytes());
    return values;
  }
};

/// Takes the rows of those classes among `wanted` that have two groups or more.
JudgedRows judged_rows(const Rows& rows, const Classes& classes, const Groups& groups, std::span<const size_t> wanted) {
  std::vector<size_t> first_group(classes.names.size(), SIZE_MAX);
  std::vector<int> numbers(classes.names.size(), -1);
  JudgedRows judged{rows};
  for (const size_t row : wanted) {
    const auto label = size_t(classes.of_item[row]);
    if (first_group[label] == SIZE_MAX) first_group[label] = groups.of_item[row];
    if (first_group[label] == groups.of_item[row] || numbers[label] >= 0) continue;
    numbers[label] = int(judged.classes());
    judged.class_numbers.push_back(int(label));
  }
  for (const size_t row : wanted) {
    if (numbers[size_t(classes.of_item[row])] < 0) continue;
    judged.rows.push_back(row);
    judged.groups.push_back(groups.of_item[row]);
    judged.labels.push_back(numbers[size_t(classes.of_item[row])]);
  }
  return judged;
}

Scores ridge_scores(const Context& context, const JudgedRows& judged, uint64_t seed) {
  // Wrong labels must not be learned, so the ridge is far stronger than a classifier's, where there are enough rows.
  constexpr double kRidge = 75, kRowsForRidge = 3000;
  constexpr int kMostExact = 5000, kCentres = 2048;
  const size_t count = judged.rows.size();
  Examples examples{{{1, 1, int(judged.all.length)}, Encoding::real, int(judged.classes())}, judged.labels};
  examples.read = [&](std::span<const size_t> places) {
    Features some(examples.shape, Encoding::real, places.size());
    std::ranges::copy(judged.columns(places), some.real_row(0));
    return some;
  };
  const HeadSettings settings{.kind = HeadKind::kernel,
                              .units = count > kMostExact ? kCentres : kMostExact,
                              .centres = Centres::all,
                              .ridge = count > kMostExact ? 1 : kRidge * std::sqrt(double(count) / kRowsForRidge)};
  return fit_head(context, settings, examples, seed, false, {1, judged.groups, examples.all()}).held_out;
}

/// Minus the squared Mahalanobis distance to each class's mean, which is taken without the row's group. Each row counts
/// by its `trust`.
Scores discriminant_scores(const JudgedRows& judged, std::span<const float> trust) {
  constexpr size_t kSample = 10'000, kAtOnce = 2048;
  constexpr float kShrinkage = 3, kLeastCount = 1e-3F;
  const size_t count = judged.rows.size(), length = judged.all.length;
  arma::fmat sums(length, judged.classes(), arma::fill::zeros);
  arma::frowvec counts(judged.classes(), arma::fill::value(kLeastCount));
  std::map<size_t, std::vector<size_t>> members;
  for (size_t place = 0; place < count; ++place) {
    sums.col(size_t(judged.labels[place])) += trust[place] * judged.columns({&place, 1});
    counts[size_t(judged.labels[place])] += trust[place];
    members[judged.groups[place]].push_back(place);
  }
  const arma::fmat means = sums.each_row() / counts;
  const std::vector<size_t> sample = spread_indices(kSample, count);
  arma::fmat residuals = judged.columns(sample);
  for (size_t i = 0; i < sample.size(); ++i) {
    residuals.col(i) = (residuals.col(i) - means.col(size_t(judged.labels[sample[i]]))) * std::sqrt(trust[sample[i]]);
  }
  arma::fmat scatter = residuals * residuals.t() / float(sample.size());
  // The scatter is not held out, so it is shrunk well, and the more where rows are few for its size.
  scatter.diag() += kShrinkage * arma::trace(scatter) / float(std::min(length, count / 4 + 1)) + 1e-6F;
  const arma::fmat whitening = arma::inv(arma::trimatu(arma::chol(scatter))).t(), centres = whitening * means;
  const arma::fvec norms = arma::sum(arma::square(centres)).t();

  std::vector<std::vector<size_t>> blocks(1);
  for (const auto& [group, places] : members) {
    if (blocks.back().size() >= kAtOnce) blocks.emplace_back();
    blocks.back().insert(blocks.back().end(), places.begin(), places.end());
  }
  Scores scores(count, judged.classes());
  parallel_for(blocks.size(), [&](size_t block) {
    const std::vector<size_t>& places = blocks[block];
    const arma::fmat white = whitening * judged.columns(places), products = centres.t() * white;
    for (size_t first = 0, end = 0; first < places.size(); first = end) {
      end = first + members.at(judged.groups[places[first]]).size();
      std::map<size_t, std::pair<arma::fvec, float>> without_group;
      for (size_t i = first; i < end; ++i) {
        const auto label = size_t(judged.labels[places[i]]);
        auto& [sum, weight] =
            without_group.try_emplace(label, centres.col(label) * counts[label], counts[label]).first->second;
        sum -= trust[places[i]] * white.col(i);
        weight -= trust[places[i]];
      }
      for (size_t i = first; i < end; ++i) {
        const std::span<float> row = scores.row(places[i]);
        for (size_t label = 0; label < row.size(); ++label) row[label] = 2 * products(label, i) - norms[label];
        for (const auto& [label, rest] : without_group) {
          const arma::fvec centre = rest.first / std::max(rest.second, kLeastCount);
          row[label] = arma::dot(2 * white.col(i) - centre, centre);
        }
      }
    }
  });
  return scores;
}

Scores neighbour_scores(const JudgedRows& judged, const NeighbourGraph& graph) {
  constexpr float kNoVote = 0.05F;
  std::vector<size_t> place_of(judged.all.count, SIZE_MAX);
  for (size_t place = 0; place < judged.rows.size(); ++place) place_of[judged.rows[place]] = place;
  Scores votes(judged.rows.size(), judged.classes());
  for (size_t place = 0; place < judged.rows.size(); ++place) {
    float rank = 1;
    for (const Neighbour& each : graph.of(judged.rows[place])) {
      const size_t other = place_of[each.item];
      if (other == SIZE_MAX || judged.groups[other] == judged.groups[place]) continue;
      votes.row(place)[size_t(judged.labels[other])] += 1 / ++rank;
    }
  }
  for (float& vote : votes.values) vote = vote > 0 ? std::log1p(vote / kNoVote) : 0;
  return votes;
}

/// The scores times the row's best, which lets a clear case be surer than a doubtful one.
Scores sharpened(Scores scores) {
  for (size_t place = 0; place < scores.rows(); ++place) {
    const std::span<float> row = scores.row(place);
    const float lead = scores.best(place).score - std::accumulate(row.begin(), row.end(), 0.F) / float(row.size());
    for (float& score : row) score *= lead;
  }
  return scores;
}

/// Where classes lie apart, a softmax that is never quite sure fits wrong labels as well as noise does. But honest
/// mistakes gather among the closest calls, while wrong labels fall anywhere. So this takes the share of disagreements
/// among the clear calls, less what the close ones lead one to expect there.
double noise_among_clear_calls(const Scores& scores, std::span<const int> labels) {
  std::vector<std::pair<float, bool>> calls;
  for (size_t place = 0; place < labels.size(); ++place) {
    std::vector<float> best(scores.row(place).begin(), scores.row(place).end());
    std::ranges::partial_sort(best, best.begin() + 2, std::greater());
    calls.emplace_back(best[0] - best[1], scores.best(place).label != labels[place]);
  }
  std::ranges::sort(calls);
  const auto disagreeing = [](std::span<const std::pair<float, bool>> some) {
    return double(std::ranges::count(some, true, &std::pair<float, bool>::second)) / double(some.size());
  };
  const size_t close_calls = divide_up(calls.size(), size_t{5});
  const double close = disagreeing(std::span(calls).first(close_calls)),
               clear = disagreeing(std::span(calls).subspan(close_calls));
  const double by_chance = 1 - 1 / double(scores.classes);
  return clear > by_chance / 3 ? 0 : clear - close / by_chance * std::max(close - clear, 0.0);
}

/// Replaces by -1 this share of the labels, those whose scores lie farthest below the best.
void drop_least_likely(const Scores& scores, double share, std::span<int> labels) {
  std::vector<std::pair<float, size_t>> gaps;
  for (size_t place = 0; place < labels.size(); ++place) {
    gaps.emplace_back(scores.row(place)[size_t(labels[place])] - scores.best(place).score, place);
  }
  std::ranges::sort(gaps);
  for (const auto& each : std::span(gaps).first(size_t(share * double(labels.size())))) labels[each.second] = -1;
}

std::vector<LabelVerdict> verdicts_of(const JudgedRows& judged, std::span<const Scores> signals,
                                      const SoftmaxFit& fit) {
  std::vector<LabelVerdict> verdicts;
  std::vector<float> shares(judged.classes());
  for (size_t place = 0; place < judged.rows.size(); ++place) {
    fit.probabilities(signals, place, shares);
    verdicts.push_back({judged.rows[place],
                        judged.class_numbers[size_t(std::ranges::max_element(shares) - shares.begin())],
                        float(fit.chance_wrong(shares[size_t(judged.labels[place])], judged.classes()))});
  }
  return verdicts;
}

std::vector<LabelVerdict> judge_rows(const Context& context, const JudgedRows& judged, const NeighbourGraph& graph,
                                     uint64_t seed) {
  constexpr double kPenalty = 0.02;
  if (judged.classes() < 2) return {};
  std::vector<Scores> signals;
  signals.push_back(ridge_scores(context, judged, seed));
  // A richer blend could explain wrong labels away, so their share is taken from this plain one.
  SoftmaxFit first = fit_softmax(signals, judged.labels, {.fits_noise = true});
  std::vector<int> fitted = judged.labels;
  if (const double noise = noise_among_clear_calls(signals[0], judged.labels); noise > first.noise) {
    drop_least_likely(signals[0], noise, fitted);
    first = fit_softmax(signals, fitted, {.noise = noise, .penalty = kPenalty});
  }
  std::vector<float> trust;
  for (const LabelVerdict& verdict : verdicts_of(judged, signals, first)) trust.push_back(1 - verdict.suspicion);
  signals.push_back(sharpened(signals[0]));
  signals.push_back(discriminant_scores(judged, trust));
  signals.push_back(neighbour_scores(judged, graph));
  return verdicts_of(judged, signals, fit_softmax(signals, fitted, {.noise = first.noise, .penalty = kPenalty}));
}

}  // namespace

std::vector<LabelVerdict> judge_labels(const Context& context, const Rows& rows, const Classes& classes,
                                       const Groups& groups, const NeighbourGraph& graph, uint64_t seed) {
  // Every row has a few scores for every class, so a set that is large in both is judged in parts, each of whole
  // classes.
  constexpr double kMostScores = 4e7;
  std::vector<size_t> labelled = indices_in({0, rows.count});
  std::erase_if(labelled, [&](size_t row) { return classes.of_item[row] < 0; });
  const auto parts = size_t(std::ceil(std::sqrt(double(labelled.size() * classes.names.size()) / kMostScores)));
  std::vector<LabelVerdict> verdicts;
  for (const size_t row : labelled) verdicts.push_back({row, classes.of_item[row]});
  for (size_t part = 0; part < parts; ++part) {
    std::vector<size_t> wanted = labelled;
    std::erase_if(wanted, [&](size_t row) { return size_t(classes.of_item[row]) % parts != part; });
    for (const LabelVerdict& verdict : judge_rows(context, judged_rows(rows, classes, groups, wanted), graph, seed)) {
      *std::ranges::lower_bound(verdicts, verdict.item, {}, &LabelVerdict::item) = verdict;
    }
  }
  return verdicts;
}

}  // namespace hfm

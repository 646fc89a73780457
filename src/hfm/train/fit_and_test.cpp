#include "hfm/train/fit_and_test.h"

#include <algorithm>

namespace hfm {
namespace {

constexpr size_t kMostExemplars = 1500, kMostExemplarsForClasses = 8192, kMostMeasuredTests = 1000;

/// The first example of each item, for as many items as are kept, with the classes taking turns.
std::vector<size_t> exemplar_rows(const ExemplarSource& training) {
  const size_t run = training.examples.size() / training.shown.size();
  std::vector<bool> seen(training.items.labels.size());
  std::vector<size_t> firsts;
  for (size_t place = 0; place < training.shown.size(); ++place) {
    const size_t item = training.shown[place];
    if (item >= seen.size() || seen[item]) continue;
    seen[item] = true;
    firsts.push_back(place * run);
  }
  const size_t most = std::clamp(2 * size_t(training.examples.classes), kMostExemplars, kMostExemplarsForClasses);
  std::vector<size_t> rows = training.examples.subset(firsts).balanced(most);
  for (size_t& row : rows) row = firsts[row];
  std::ranges::sort(rows);
  return rows;
}

}  // namespace

Scores scores_of(const Context& context, const Head& head, const Examples& examples) {
  constexpr size_t kBlock = 384;
  Scores scores(examples.size(), head.classes());
  const std::vector<size_t> all = examples.all();
  context.group.together([&] {
    const Range mine = context.group.share(all.size());
    for (size_t first = mine.begin; first < mine.end; first += kBlock) {
      const Features rows = examples.read(std::span(all).subspan(first, std::min(kBlock, mine.end - first)));
      std::ranges::copy(head.scores(rows).values, scores.row(first).data());
    }
  });
  context.group.join_shares(scores.values.data(), all.size(), scores.classes * sizeof(float));
  return scores;
}

void fit_and_test(const Context& context, const TrainingItems& items, const Examples& examples,
                  const Grouping& grouping, const TestRows& tests, TrainResult& result) {
  Model& model = result.model;
  FittedHead fitted = fit_head(context, model.recipe.head, examples, model.seed, !tests.items.empty(), grouping);
  model.head = fitted.head;
  result.used = items.labels.size();
  result.views = examples.size() - size_t(std::ranges::count(examples.labels, Examples::kClutter));
  result.held_out = {tests.items, tests.examples.labels,
                     fitted.trial ? scores_of(context, *fitted.trial, tests.examples) : std::move(fitted.held_out)};
  result.estimate = estimate_from(result.held_out, items.labels, items.groups);
  for (size_t& item : result.held_out.items) item = items.indices[item];
}

SharedConfidence fit_confidence(const Context& context, const ExemplarSource& training, const TestRows& tests,
                                const Scores& scores, bool scores_are_held_out) {
  const Examples& examples = training.examples;
  const std::vector<size_t>&group_of = training.items.groups.of_item, rows = exemplar_rows(training);
  std::vector<size_t> items, groups;
  std::vector<std::string> ids;
  for (const size_t row : rows) {
    const size_t item = training.shown[row / (examples.size() / training.shown.size())];
    groups.push_back(group_of[item]);
    ids.push_back(training.source.id(training.items.indices[item]));
    items.push_back(item);
  }
  HeldOutEvidence evidence{
      .scores = scores, .labels = tests.examples.labels, .scores_are_held_out = scores_are_held_out};
  const size_t measured = std::min(tests.items.size(), kMostMeasuredTests);
  for (size_t place = 0; place < measured; ++place) evidence.measured.push_back(place * tests.items.size() / measured);
  const Features kept = examples.gather(context, rows), tested = tests.examples.gather(context, evidence.measured);

  SharedConfidence confidence;
  context.group.together([&] {
    Bundle arrays = Exemplars::arrays_of(kept, examples.labels_at(rows), ids,
                                         training.pictures ? training.pictures(items) : std::vector<Image>());
    evidence.nearest = Exemplars(arrays, examples).nearest(tested, [&](size_t row, size_t exemplar) {
      return groups[exemplar] != group_of[tests.items[evidence.measured[row]]];
    });
    Confidence::calibrate(evidence, arrays);
    confidence = std::make_shared<Confidence>(std::move(arrays), examples);
  });
  return confidence;
}

}  // namespace hfm

#include "hfm/train/fit_and_test.h"

#include <algorithm>

namespace hfm {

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

}  // namespace hfm

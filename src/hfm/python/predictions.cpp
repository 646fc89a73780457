#include "hfm/model/predict.h"
#include "hfm/python/binding.h"

namespace hfm::python {
namespace {

/// Items × `top` classes with their probabilities, and each item's score and novelty.
nb::dict top_answers(const Model& model, const SourceHandle& source, size_t top, int threads) {
  const std::vector<size_t> shape{source.source->size(), std::min(top, model.labels.size())};
  std::vector<int> labels;
  std::vector<float> probabilities, scores, novelties;
  call(threads, [&](const Context& context) {
    return predict(context, *source.source, model, {.top = top}, [&](size_t /*item*/, const Answer& answer) {
      labels.push_back(answer.label);
      probabilities.push_back(answer.probability);
      for (const Answer::RunnerUp& next : answer.runners_up) {
        labels.push_back(next.label);
        probabilities.push_back(next.probability);
      }
      scores.push_back(answer.score);
      novelties.push_back(answer.novelty);
    });
  });
  if (labels.size() != shape[0] * shape[1]) fail("{} of {} items got an answer", scores.size(), shape[0]);
  nb::dict table;
  table["labels"] = numpy_array(std::move(labels), shape);
  table["probabilities"] = numpy_array(std::move(probabilities), shape);
  table["score"] = numpy_array(std::move(scores));
  table["novelty"] = numpy_array(std::move(novelties));
  return table;
}

nb::object every_class(const Model& model, const SourceHandle& source, bool probabilities, int threads) {
  if (probabilities && !model.confidence) {
    refuse("the model has no probabilities: an earlier release trained it, or training could hold nothing out");
  }
  ClassScores all = call(threads, [&](const Context& context) { return class_scores(context, *source.source, model); });
  return numpy_array(std::move((probabilities ? all.probabilities : all.scores).values),
                     {source.source->size(), model.labels.size()});
}

}  // namespace

void bind_predictions(nb::module_& module) {
  module.def("answers", top_answers);
  module.def("class_scores", every_class);
}

}  // namespace hfm::python

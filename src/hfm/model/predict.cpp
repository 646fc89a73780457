#include "hfm/model/predict.h"

#include <cstring>

#include "hfm/heads/arrays.h"
#include "hfm/model/stage.h"

namespace hfm {
namespace {

/// `key` is that of the features in the store.
std::vector<Prediction> answers_in_piece(const Context& context, const Source& source, Range items, const Model& model,
                                         Store* store, const std::string& key, std::vector<Unreadable>& unreadable) {
  const Extractor& extractor = *model.extractor;
  if (store == nullptr) return model.predict(extractor.read(source, items, unreadable));
  const auto stored = staged(context.alone(), store, fmt::format("{} {} {}", key, items.begin, items.end), [&] {
    Bundle bundle;
    bundle.arrays["rows"] = array_of(extractor.forward(extractor.read(source, items, unreadable), model.head_layer()));
    put_unreadable(bundle, unreadable);
    return bundle;
  });
  unreadable = unreadable_in(*stored);
  return model.head->predict(rows_from(stored->arrays.at("rows"), model.head_space().encoding));
}

}  // namespace

void check_classifiable(const Source& source, const Model& model) {
  if (!model.head) {
    refuse("the model has no classifier: {}",
           model.is_detector() ? "it is a detector, for 'hfm detect'" : "it was trained with head.kind = none");
  }
  model.extractor->check(source);
}

ImageCount predict(const Context& context, const Source& source, const Model& model, const PredictOptions& options,
                   const PredictionSink& sink) {
  check_classifiable(source, model);
  const std::string key =
      options.store == nullptr ? "" : source.fingerprint() + model.extractor->fingerprint(model.head_layer());
  ImagePass pass{
      .title = options.title,
      .piece_size = images_in_piece(source, std::max(model.head_space().row_bytes(), model.extractor->row_bytes(0))),
      .side = options.side};
  pass.compute = [&](const Piece& piece, std::vector<Unreadable>& unreadable) {
    const std::vector<Prediction> answers =
        answers_in_piece(context, source, piece.items, model, options.store, key, unreadable);
    return std::string(as_bytes(answers.data(), answers.size() * sizeof(Prediction)));
  };
  pass.collect = [&](const Piece& /*piece*/, const std::vector<size_t>& readable, const std::string& bytes) {
    for (size_t place = 0; place < readable.size(); ++place) {
      Prediction answer;
      std::memcpy(&answer, bytes.data() + place * sizeof answer, sizeof answer);
      sink(readable[place], answer);
    }
  };
  return run_image_pass(context, source, pass);
}

std::vector<std::optional<Prediction>> predict(const Context& context, const Source& source, const Model& model) {
  std::vector<std::optional<Prediction>> answers(context.group.is_root() ? source.size() : 0);
  predict(context, source, model, {}, [&](size_t item, const Prediction& answer) { answers[item] = answer; });
  return answers;
}

}  // namespace hfm

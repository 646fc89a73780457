#include "hfm/model/predict.h"

#include <algorithm>
#include <numeric>

#include "hfm/heads/arrays.h"
#include "hfm/model/stage.h"
#include "hfm/parallel/threads.h"

namespace hfm {
namespace {

/// `key` is that of the features in the store.
Features features_in_piece(const Context& context, const Source& source, Range items, const Model& model, Store* store,
                           const std::string& key, std::vector<Unreadable>& unreadable) {
  const Extractor& extractor = *model.extractor;
  const auto compute = [&] { return extractor.forward(extractor.read(source, items, unreadable), model.head_layer()); };
  if (store == nullptr) return compute();
  const auto stored = staged(context.alone(), store, fmt::format("{} {} {}", key, items.begin, items.end), [&] {
    Bundle bundle;
    bundle.arrays["rows"] = array_of(compute());
    put_unreadable(bundle, unreadable);
    return bundle;
  });
  unreadable = unreadable_in(*stored);
  return rows_from(stored->arrays.at("rows"), model.head_space().encoding);
}

/// Rank 0 hands `take` the floats that `compute` made for each readable item, of which it makes equally many for all.
ImageCount run_on_features(const Context& context, const Source& source, const Model& model,
                           const PredictOptions& options,
                           const std::function<std::vector<float>(const Features&)>& compute,
                           const std::function<void(size_t item, std::span<const float>)>& take) {
  check_classifiable(source, model);
  const std::string key =
      options.store == nullptr ? "" : source.fingerprint() + model.extractor->fingerprint(model.head_layer());
  const size_t bytes_for_item =
      std::max({model.head_space().row_bytes(), model.extractor->row_bytes(0), model.labels.size()});
  ImagePass pass{.title = options.title, .piece_size = images_in_piece(source, bytes_for_item), .side = options.side};
  pass.side.key += fmt::format(" top {}", options.top);
  pass.compute = [&](const Piece& piece, std::vector<Unreadable>& unreadable) {
    const std::vector<float> values =
        compute(features_in_piece(context, source, piece.items, model, options.store, key, unreadable));
    return std::string(as_bytes(values.data(), values.size() * sizeof(float)));
  };
  pass.collect = [&](const Piece& /*piece*/, const std::vector<size_t>& readable, const std::string& bytes) {
    std::vector<float> values(bytes.size() / sizeof(float));
    std::ranges::copy(bytes, reinterpret_cast<char*>(values.data()));
    for (size_t place = 0; place < readable.size(); ++place) {
      const size_t each = values.size() / readable.size();
      take(readable[place], std::span(values).subspan(place * each, each));
    }
  };
  return run_image_pass(context, source, pass);
}

}  // namespace

std::vector<Answer> answers_for(const Model& model, const Features& features, size_t top) {
  std::vector<Answer> answers(features.rows);
  const size_t blocks =
      std::min(features.rows, round_up(divide_up(features.rows, Tile::kMostRows), size_t(thread_count())));
  parallel_for(blocks, [&](size_t block) {
    const Range range = share_of(features.rows, block, blocks);
    const Features some = features.slice(range);
    const Scores scores = model.head->scores(some);
    const Scores shares = model.confidence ? model.confidence->probabilities(scores) : Scores();
    const std::vector<float> novelties =
        model.confidence ? model.confidence->novelties(some, scores) : std::vector(some.rows, NAN);
    std::vector<int> order(top > 1 ? scores.classes : 0);
    for (size_t row = 0; row < some.rows; ++row) {
      const auto probability = [&](int label) { return model.confidence ? shares.row(row)[size_t(label)] : NAN; };
      const Prediction best = scores.best(row);
      Answer& answer = answers[range.begin + row] = {best, probability(best.label), novelties[row]};
      std::iota(order.begin(), order.end(), 0);
      const size_t named = std::min(top, order.size());
      std::ranges::partial_sort(order, order.begin() + ptrdiff_t(named), {},
                                [&](int label) { return std::pair(-scores.row(row)[size_t(label)], label); });
      for (size_t rank = 1; rank < named; ++rank) answer.runners_up.push_back({order[rank], probability(order[rank])});
    }
  });
  return answers;
}

void check_classifiable(const Source& source, const Model& model) {
  if (!model.head) {
    refuse("the model has no classifier: {}",
           model.is_detector() ? "it is a detector, for 'hfm detect'" : "it was trained with head.kind = none");
  }
  model.extractor->check(source);
}

ImageCount predict(const Context& context, const Source& source, const Model& model, const PredictOptions& options,
                   const PredictionSink& sink) {
  static_assert(Model::kMostClasses < 1 << 24, "a float holds any label");
  const auto pack = [&](const Features& features) {
    std::vector<float> values;
    for (const Answer& answer : answers_for(model, features, options.top)) {
      values.insert(values.end(), {float(answer.label), answer.score, answer.probability, answer.novelty});
      for (const auto& [label, probability] : answer.runners_up)
        values.insert(values.end(), {float(label), probability});
    }
    return values;
  };
  return run_on_features(context, source, model, options, pack, [&](size_t item, std::span<const float> values) {
    Answer answer{{int(values[0]), values[1]}, values[2], values[3]};
    for (size_t at = 4; at < values.size(); at += 2) answer.runners_up.push_back({int(values[at]), values[at + 1]});
    sink(item, answer);
  });
}

std::vector<std::optional<Answer>> predict(const Context& context, const Source& source, const Model& model) {
  std::vector<std::optional<Answer>> answers(context.group.is_root() ? source.size() : 0);
  predict(context, source, model, {}, [&](size_t item, const Answer& answer) { answers[item] = answer; });
  return answers;
}

ClassScores class_scores(const Context& context, const Source& source, const Model& model) {
  check_classifiable(source, model);
  Scores unread(context.group.is_root() ? source.size() : 0, model.labels.size());
  std::ranges::fill(unread.values, NAN);
  ClassScores all{unread, model.confidence ? unread : Scores(0, unread.classes)};
  const auto score = [&](const Features& features) { return model.head->scores(features).values; };
  run_on_features(context, source, model, {}, score, [&](size_t item, std::span<const float> values) {
    std::ranges::copy(values, all.scores.row(item).begin());
    if (!model.confidence) return;
    Scores one(1, values.size());
    std::ranges::copy(values, one.values.begin());
    std::ranges::copy(model.confidence->probabilities(one).values, all.probabilities.row(item).begin());
  });
  return all;
}

}  // namespace hfm

#include "hfm/tasks/classify.h"

#include <algorithm>
#include <nlohmann/json.hpp>
#include <set>

#include "hfm/base/text.h"
#include "hfm/model/predict.h"
#include "hfm/tasks/csv_file.h"

namespace hfm {
namespace {

constexpr size_t kFirstAnswers = 20;

/// Whether the source's labels say what its images show. Folders may be mere dates or cameras.
bool has_truth(const Source& source, const Model& model) {
  const std::set<std::string> known(model.labels.begin(), model.labels.end());
  for (size_t index = 0; index < source.size(); ++index) {
    const std::string label = source.label(index);
    if (source.labels_are_folders() ? known.contains(label) : !label.empty()) return true;
  }
  return false;
}

/// The columns of the predictions, as text and as JSON.
class PredictionRows {
 public:
  PredictionRows(const Source& source, const Model& model, const ClassifyOptions& options, bool rejects, bool truth)
      : source_(source), model_(model), options_(options), rejects_(rejects), truth_(truth) {}

  void add(size_t item, const Answer& answer, bool rejected) {
    if (options_.take_row) {
      nlohmann::ordered_json row;
      for_each_cell(item, answer, rejected,
                    [&](const std::string& name, const auto& value) { row[name] = json_of(value); });
      options_.take_row(std::move(row));
    }
    if (!options_.output) return;
    std::vector<std::string> cells;
    if (!file_) {
      for_each_cell(item, answer, rejected,
                    [&](const std::string& name, const auto& /*value*/) { cells.push_back(name); });
      file_.emplace(options_.output.path, std::exchange(cells, {}));
    }
    for_each_cell(item, answer, rejected,
                  [&](const std::string& /*name*/, const auto& value) { cells.push_back(text_of(value)); });
    file_->add(cells);
  }

  void commit() {
    if (file_) file_->commit();
  }

 private:
  static std::string text_of(const std::string& text) { return text; }
  static std::string text_of(bool flag) { return flag ? "1" : "0"; }
  static std::string text_of(float number) { return std::isnan(number) ? "" : fmt::format("{}", number); }
  static nlohmann::ordered_json json_of(const std::string& text) { return text; }
  static nlohmann::ordered_json json_of(bool flag) { return flag; }
  /// With the digits of the text, which a float that is widened would not have.
  static nlohmann::ordered_json json_of(float number) { return parse_number(text_of(number)).value_or(NAN); }

  template <class Visit>
  void for_each_cell(size_t item, const Answer& answer, bool rejected, const Visit& visit) const {
    visit("id", source_.id(item));
    visit("label", model_.labels.at(size_t(answer.label)));
    visit("score", answer.score);
    if (rejects_) visit("rejected", rejected);
    if (truth_) visit("truth", source_.label(item));
    visit("probability", answer.probability);
    visit("novelty", answer.novelty);
    for (size_t place = 0; place < answer.runners_up.size(); ++place) {
      visit(fmt::format("label_{}", place + 2), model_.labels.at(size_t(answer.runners_up[place].label)));
      visit(fmt::format("probability_{}", place + 2), answer.runners_up[place].probability);
    }
  }

  const Source& source_;
  const Model& model_;
  const ClassifyOptions& options_;
  bool rejects_, truth_;
  std::optional<CsvFile> file_;
};

/// Keeps the few answers that are the surest, or else the least sure, in that order.
void keep_extreme(std::vector<ItemAnswer>& kept, size_t item, const Answer& answer, bool surest) {
  constexpr size_t kKept = 24;
  const auto rank = [surest](const Answer& each) {
    return (std::isnan(each.probability) ? each.score : each.probability) * (surest ? -1.F : 1.F);
  };
  const auto place =
      std::ranges::upper_bound(kept, rank(answer), {}, [&](const ItemAnswer& each) { return rank(each.second); });
  if (size_t(place - kept.begin()) < kKept) kept.insert(place, {item, answer});
  if (kept.size() > kKept) kept.pop_back();
}

/// A result that holds the rule for rejecting, and nothing else yet.
ClassifyResult empty_result(const Model& model, const ClassifyOptions& options) {
  ClassifyResult result{.threshold = options.threshold, .answers = std::vector<size_t>(model.labels.size())};
  if (options.threshold && options.keep) refuse("give `threshold` or `keep`, not both");
  if (options.threshold || !(options.reject || options.keep)) return result;
  if (model.confidence) {
    result.novelty_limit = model.confidence->novelty_limit(options.keep.value_or(Confidence::kUsualShareKept));
  } else if (model.threshold && !options.keep) {
    result.threshold = model.threshold;
  } else {
    refuse("the model cannot tell what is novel, since {}: give `threshold`",
           model.threshold ? "an earlier release trained it" : "training held no items out");
  }
  return result;
}

/// A row for each true label: its images, its accuracy, and a count for each of the model's labels.
void write_confusion(const Path& path, const Confusion& confusion, const std::vector<std::string>& labels) {
  AtomicFile file(path);
  std::vector<std::string> cells{"truth", "images", "accuracy"};
  cells.insert(cells.end(), labels.begin(), labels.end());
  file.write(csv_row(cells));
  for (const auto& [truth, images, correct] : confusion.classes()) {
    cells = {truth, std::to_string(images), fmt::format("{:.6g}", double(correct) / double(images))};
    for (const std::string& answer : labels) cells.push_back(std::to_string(confusion.count(truth, answer)));
    file.write(csv_row(cells));
  }
  file.commit();
}

void check_request(const Source& source, const Model& model, const ClassifyOptions& options, bool truth) {
  check_classifiable(source, model);
  if (options.curve && !options.unknown) refuse("`curve` needs `unknown`");
  if (!truth && (options.unknown || options.confusion)) {
    refuse("{} needs the true classes, but no image of {} has {}", options.unknown ? "`unknown`" : "`confusion`",
           source.name(), source.labels_are_folders() ? "a folder named as one of the model's labels" : "a label");
  }
  std::set<Path> paths;
  for (const Destination& each : {options.output, options.confusion, options.curve}) {
    if (each && !paths.insert(std::filesystem::absolute(each.path).lexically_normal()).second) {
      refuse("{} is named for two outputs", each.path.string());
    }
  }
}

void note_foreign_labels(const Context& context, const Confusion& confusion, const Model& model) {
  const std::set<std::string> known(model.labels.begin(), model.labels.end());
  std::vector<Confusion::Class> foreign = confusion.classes();
  std::erase_if(foreign, [&](const Confusion::Class& each) { return known.contains(each.label); });
  if (foreign.empty()) return;
  size_t images = 0;
  for (const Confusion::Class& each : foreign) images += each.images;
  context.note(fmt::format("images with a label that the model lacks, such as '{}', count as wrong: {}",
                           foreign[0].label, images));
}

}  // namespace

bool ClassifyResult::is_rejected(const Answer& answer) const {
  // Scores are floats, and one that is printed as the threshold must pass it.
  return (threshold && answer.score < float(*threshold)) || (novelty_limit && answer.novelty > *novelty_limit);
}

nlohmann::ordered_json ClassifyResult::measures() const {
  nlohmann::ordered_json all = count.measures();
  if (const std::optional<double> accuracy = confusion.accuracy()) all["accuracy"] = *accuracy;
  if (rejection) {
    all["rejection_ap"] = rejection->average_precision;
    all["rejection_ap_lenient"] = rejection->lenient_average_precision;
    all["unknown_images"] = unknown_count.images;
    all["unknown_unreadable"] = unknown_count.unreadable;
  }
  if (reliability) all["calibration_error"] = reliability->error;
  if (threshold) all["threshold"] = *threshold;
  if (novelty_limit) all["novelty_limit"] = *novelty_limit;
  if (rejects()) {
    all["rejected"] = rejected;
    if (rejection) all["unknown_rejected"] = unknown_rejected;
  }
  return all;
}

ClassifyResult classify(const Context& context, const Source& source, const Model& model,
                        const ClassifyOptions& options) {
  const bool truth = has_truth(source, model);
  check_request(source, model, options, truth);
  ClassifyResult result = empty_result(model, options);

  const bool writes = options.output || options.confusion || options.curve || options.report;
  const Provenance answers{"classify",
                           {{"model", writes ? model.fingerprint() : ""}, {"images", source.fingerprint()}}};
  const auto with = [&answers](const std::string& fact, const std::string& value) {
    Provenance more = answers;
    more.facts[fact] = value;
    return more;
  };
  Provenance predictions = with("threshold", result.threshold ? fmt::format("{}", *result.threshold) : "");
  predictions.facts["share kept"] = result.novelty_limit ? fmt::format("{}", *result.novelty_limit) : "";
  const FolderOutput report(context, options.report, {"classify `report`", predictions.facts}, {"report.html"});
  predictions.facts["top"] = std::to_string(options.top);
  const FileOutput output(context, options.output, predictions);
  const FileOutput confusion(context, options.confusion, {"classify `confusion`", answers.facts});
  const FileOutput curve(context, options.curve,
                         with("unknown images", options.curve ? options.unknown->fingerprint() : ""));

  std::vector<ScoredAnswer> scored;
  const auto beside_output = [&options](const char* suffix) {
    const Path& file = options.output ? options.output.path : options.curve.path;
    return file.empty() ? Path() : Path(file.string() + suffix);
  };
  const Path unknown_checkpoint = options.unknown ? beside_output(".unknown.pieces") : Path();
  if (options.unknown) {
    const PredictOptions pass{
        .title = "classifying unknown images",
        .store = options.store,
        .side = side_files(context, unknown_checkpoint, with("images", options.unknown->fingerprint()).key(),
                           beside_output(".unknown.unreadable.csv"))};
    result.unknown_count = predict(context, *options.unknown, model, pass, [&](size_t, const Answer& answer) {
      scored.push_back({answer.score});
      result.unknown_rejected += result.is_rejected(answer) ? 1 : 0;
    });
  }
  PredictionRows rows(source, model, options, result.rejects(), truth);
  std::vector<std::pair<float, bool>> forecasts;
  PredictOptions pass{.top = options.top, .store = options.store, .side = output.side(context)};
  pass.side.key = answers.key();
  result.count = predict(context, source, model, pass, [&](size_t image, const Answer& answer) {
    const std::string &label = model.labels.at(size_t(answer.label)), true_label = truth ? source.label(image) : "";
    ++(result.is_rejected(answer) ? result.rejected : result.answers[size_t(answer.label)]);
    if (result.first.size() < kFirstAnswers) result.first.emplace_back(image, answer);
    rows.add(image, answer, result.is_rejected(answer));
    if (!truth) keep_extreme(result.doubtful, image, answer, false);
    if (true_label.empty()) return;
    result.confusion.add(true_label, label);
    if (label != true_label) keep_extreme(result.doubtful, image, answer, true);
    if (model.confidence) forecasts.emplace_back(answer.probability, label == true_label);
    if (options.unknown) scored.push_back({answer.score, label == true_label, label != true_label});
  });

  context.group.on_root([&] {
    note_foreign_labels(context, result.confusion, model);
    if (options.unknown) result.rejection = precision_recall(std::move(scored), result.confusion.total());
    if (options.confusion) write_confusion(options.confusion.path, result.confusion, model.labels);
    confusion.finish();
    if (options.curve) write_file(options.curve.path, result.rejection->csv(true));
    curve.finish();
    if (!forecasts.empty()) result.reliability = reliability_of(std::move(forecasts));
    if (options.report) write_file(options.report.path / "report.html", options.page(result));
    rows.commit();
    output.finish();
    if (!unknown_checkpoint.empty()) remove_checkpoint(unknown_checkpoint);
  });
  return result;
}

}  // namespace hfm

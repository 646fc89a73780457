#include "hfm/tasks/classify.h"

#include <algorithm>
#include <nlohmann/json.hpp>
#include <set>

#include "hfm/base/text.h"
#include "hfm/model/predict.h"
#include "hfm/tables/csv.h"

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

class PredictionTable {
 public:
  PredictionTable(const Path& path, bool with_rejected, bool with_truth)
      : file_(path), with_rejected_(with_rejected), with_truth_(with_truth) {
    add_cells("id", "label", "score", "rejected", "truth");
  }

  void add(const std::string& id, const std::string& label, float score, bool rejected, const std::string& truth) {
    constexpr size_t kWriteAt = 1 << 20;
    add_cells(id, label, fmt::format("{}", score), rejected ? "1" : "0", truth);
    if (pending_.size() > kWriteAt) file_.write(std::exchange(pending_, {}));
  }

  void commit() {
    file_.write(pending_);
    file_.commit();
  }

 private:
  void add_cells(const std::string& id, const std::string& label, const std::string& score, const char* rejected,
                 const std::string& truth) {
    std::vector<std::string> cells{id, label, score};
    if (with_rejected_) cells.emplace_back(rejected);
    if (with_truth_) cells.push_back(truth);
    pending_ += csv_row(cells);
  }

  AtomicFile file_;
  bool with_rejected_, with_truth_;
  std::string pending_;
};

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
  if (options.reject && !options.threshold && !model.threshold)
    refuse("the model has no threshold, since training held no images out: give `threshold`");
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

nlohmann::ordered_json ClassifyResult::measures() const {
  nlohmann::ordered_json all = count.measures();
  if (const std::optional<double> accuracy = confusion.accuracy()) all["accuracy"] = *accuracy;
  if (rejection) {
    all["rejection_ap"] = rejection->average_precision;
    all["rejection_ap_lenient"] = rejection->lenient_average_precision;
    all["unknown_images"] = unknown_count.images;
    all["unknown_unreadable"] = unknown_count.unreadable;
  }
  if (threshold) {
    all["threshold"] = *threshold;
    all["rejected"] = rejected;
    if (rejection) all["unknown_rejected"] = unknown_rejected;
  }
  return all;
}

ClassifyResult classify(const Context& context, const Source& source, const Model& model,
                        const ClassifyOptions& options) {
  const bool truth = has_truth(source, model);
  check_request(source, model, options, truth);
  ClassifyResult result{.threshold = options.threshold ? options.threshold
                                     : options.reject  ? model.threshold
                                                       : std::nullopt,
                        .answers = std::vector<size_t>(model.labels.size())};
  // Scores are floats, and one that is printed as the threshold must pass it.
  const auto is_rejected = [&](Prediction answer) {
    return result.threshold && answer.score < float(*result.threshold);
  };

  const bool writes = options.output || options.confusion || options.curve;
  const Provenance answers{"classify",
                           {{"model", writes ? model.fingerprint() : ""}, {"images", source.fingerprint()}}};
  const auto with = [&answers](const std::string& fact, const std::string& value) {
    Provenance more = answers;
    more.facts[fact] = value;
    return more;
  };
  const FileOutput output(context, options.output,
                          with("threshold", result.threshold ? fmt::format("{}", *result.threshold) : ""));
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
    result.unknown_count = predict(context, *options.unknown, model, pass, [&](size_t, Prediction answer) {
      scored.push_back({answer.score});
      result.unknown_rejected += is_rejected(answer) ? 1 : 0;
    });
  }
  std::optional<PredictionTable> table;
  PredictOptions pass{.store = options.store, .side = output.side(context)};
  pass.side.key = answers.key();
  result.count = predict(context, source, model, pass, [&](size_t image, Prediction answer) {
    const std::string &label = model.labels.at(size_t(answer.label)), true_label = truth ? source.label(image) : "";
    ++(is_rejected(answer) ? result.rejected : result.answers[size_t(answer.label)]);
    if (result.first.size() < kFirstAnswers) result.first.emplace_back(image, answer);
    if (!true_label.empty()) result.confusion.add(true_label, label);
    if (!true_label.empty() && options.unknown)
      scored.push_back({answer.score, label == true_label, label != true_label});
    if (!options.output) return;
    if (!table) table.emplace(options.output.path, result.threshold.has_value(), truth);
    table->add(source.id(image), label, answer.score, is_rejected(answer), true_label);
  });

  context.group.on_root([&] {
    note_foreign_labels(context, result.confusion, model);
    if (options.unknown) result.rejection = precision_recall(std::move(scored), result.confusion.total());
    if (options.confusion) write_confusion(options.confusion.path, result.confusion, model.labels);
    confusion.finish();
    if (options.curve) write_file(options.curve.path, result.rejection->csv(true));
    curve.finish();
    if (table) table->commit();
    output.finish();
    if (!unknown_checkpoint.empty()) remove_checkpoint(unknown_checkpoint);
  });
  return result;
}

}  // namespace hfm

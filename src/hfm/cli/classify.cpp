#include "hfm/tasks/classify.h"

#include <algorithm>

#include "hfm/base/text.h"
#include "hfm/cli/command.h"
#include "hfm/outputs/model_file.h"
#include "hfm/report/classify_page.h"

namespace hfm::cli {
namespace {

std::string first_answers(const ClassifyResult& result, const Source& source, const Model& model) {
  std::string text;
  for (const auto& [image, answer] : result.first) {
    text += fmt::format("{}  {}  {:.3f}", printable(source.id(image)), printable(model.labels[size_t(answer.label)]),
                        answer.score);
    if (model.confidence)
      text += fmt::format("  probability {:.3f}, novelty {:.2f}", answer.probability, answer.novelty);
    for (const auto& [label, probability] : answer.runners_up) {
      text += fmt::format("; {}{}", printable(model.labels[size_t(label)]),
                          model.confidence ? fmt::format(" {:.3f}", probability) : "");
    }
    text += result.is_rejected(answer) ? "  rejected\n" : "\n";
  }
  if (result.count.images > result.first.size()) text += "... (-o FILE writes them all)\n";
  return text;
}

/// Few classes are all listed; of many, those with the most errors.
std::string accuracy_lines(const Confusion& confusion, std::string_view noun) {
  constexpr size_t kMostListed = 12;
  const auto accuracy = [](const Confusion::Class& each) { return 100 * double(each.correct) / double(each.images); };
  std::vector<Confusion::Class> classes = confusion.classes();
  std::string text =
      fmt::format("Accuracy: {:.2f}% of {} labelled {}s\n", 100 * *confusion.accuracy(), confusion.total(), noun);
  if (classes.size() > kMostListed) {
    std::ranges::stable_sort(classes, {}, accuracy);
    classes.resize(kMostListed);
    std::erase_if(classes, [](const Confusion::Class& each) { return each.correct == each.images; });
    if (!classes.empty()) text += "The weakest classes (--confusion FILE writes them all):\n";
  }
  for (const Confusion::Class& each : classes) {
    text += fmt::format("  {:5.1f}% of {:<6} {}\n", accuracy(each), each.images, printable(each.label));
  }
  return text;
}

Reply run_classify(const Invocation& invocation) {
  const Context& context = invocation.context();
  ClassifyOptions options{.reject = invocation.has("--reject"),
                          .threshold = invocation.real("--threshold", -1e30, 1e30),
                          .keep = invocation.real("--keep", 0.01, 0.9999),
                          .top = size_t(invocation.whole("--top", 1, Model::kMostClasses).value_or(1)),
                          .output = invocation.destination(),
                          .confusion = invocation.destination("--confusion"),
                          .curve = invocation.destination("--curve"),
                          .report = invocation.destination("--report")};
  const Model model = read_model(context, invocation.text("--model"));
  const SourceOptions named = invocation.source_options(model);
  const SharedSource source = open_source(context, named);
  if (invocation.has("--unknown")) {
    options.unknown = open_source(context, {.paths = invocation.list("--unknown"),
                                            .max_unreadable = named.max_unreadable,
                                            .expected = named.expected,
                                            .uses_labels = false});
  }
  options.page = [&](const ClassifyResult& found) { return classify_page(*source, model, found); };
  nlohmann::ordered_json predictions = nlohmann::ordered_json::array();
  if (!options.output && invocation.has("--json")) {
    options.take_row = [&](nlohmann::ordered_json row) { predictions.push_back(std::move(row)); };
  }
  const ClassifyResult result = classify(context, *source, model, options);

  const std::string noun = source->vectors() != nullptr ? "vector" : "image";
  Reply reply{.json = result.measures()};
  const bool labelled = result.confusion.total() > 0;
  if (!options.output && (!labelled || result.count.images == result.first.size())) {
    reply.text = first_answers(result, *source, model);
  }
  reply.text += fmt::format("Classified {}{}\n", counted(result.count.images, noun),
                            options.output ? ", and wrote " + options.output.path.string() : "");
  if (labelled) reply.text += accuracy_lines(result.confusion, noun);
  for (const auto& [label, images, correct] : result.confusion.classes()) {
    reply.json["class_accuracy"][label] = double(correct) / double(images);
  }
  if (result.rejects()) {
    const std::string rule =
        result.threshold ? fmt::format("a score below {:.4g}", *result.threshold)
                         : fmt::format("a novelty above {:.3g}, which keeps about {:.4g}% of known items",
                                       *result.novelty_limit, 100 * options.keep.value_or(Confidence::kUsualShareKept));
    reply.text +=
        fmt::format("Rejected with {}: {}{}\n", rule, result.rejected,
                    options.unknown ? fmt::format(", and {} of the unknown images", result.unknown_rejected) : "");
  }
  if (result.rejection) {
    reply.text += fmt::format("Area under the precision–recall curve, with {} unknown images: {:.4f}\n",
                              result.unknown_count.images, result.rejection->average_precision);
  }
  if (options.report)
    reply.text += fmt::format("report: {}\n", printable((options.report.path / "report.html").string()));
  if (options.take_row) reply.json["predictions"] = std::move(predictions);
  return reply;
}

const Registration kClassify(
    {.name = "classify",
     .summary = "Give each image a label, its probability and a novelty",
     .reads_source = true,
     .resumable = true,
     .options = {{"--model", "MODEL", "A model from 'hfm train'", true},
                 {"--output", "FILE", "Write the predictions, as CSV"},
                 {"--top", "K", "Name the K likeliest classes of each image (1)"},
                 {"--report", "DIR", "Write a page with the confusion matrix and the surest mistakes"},
                 {"--reject", "", "Mark images that are too novel to be of a known class"},
                 {"--keep", "SHARE", "Reject so that this share of known images is kept (0.95)"},
                 {"--threshold", "T", "Reject below this score instead"},
                 {"--unknown", "SOURCE", "Images of no class, to measure how well they are rejected", false, true},
                 {"--curve", "FILE", "With --unknown: write the precision-recall curve, as CSV"},
                 {"--confusion", "FILE", "Write each class's accuracy and the confusion matrix, as CSV"}},
     .run = run_classify});

}  // namespace
}  // namespace hfm::cli

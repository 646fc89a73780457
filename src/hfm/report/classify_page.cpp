#include "hfm/report/classify_page.h"

#include <algorithm>

#include "hfm/base/text.h"
#include "hfm/report/pictures.h"

namespace hfm {
namespace {

std::string percent_text(double share) { return std::isnan(share) ? "" : fmt::format("{:.1f}%", 100 * share); }

Page::Item nearest_training_item(const Model& model, const Features& features, const std::string& label) {
  const Exemplars& exemplars = model.confidence->exemplars();
  const auto of_class = [&](size_t /*row*/, size_t exemplar) {
    return model.labels[size_t(exemplars.label(exemplar))] == label;
  };
  const size_t nearest = exemplars.nearest(features, of_class)[0].exemplar;
  if (nearest == SIZE_MAX) return {{}, "no training item of " + shortened(label, 40)};
  return {exemplars.picture(nearest), "nearest " + shortened(label, 40) + " in training", exemplars.id(nearest)};
}

void add_answers(Page& page, const Source& source, const Model& model, std::span<const ItemAnswer> answers,
                 bool truth) {
  std::vector<size_t> items;
  for (const auto& each : answers) items.push_back(each.first);
  const InputSettings* input = model.extractor->image_input();
  std::map<size_t, Image> pictures =
      input != nullptr ? read_pictures(source, items, *input) : std::map<size_t, Image>();
  for (const auto& [item, answer] : answers) {
    const std::string &label = model.labels[size_t(answer.label)], true_label = truth ? source.label(item) : "";
    std::vector<Page::Item> shown{
        {pictures[item],
         model.confidence ? fmt::format("probability {:.3f}, novelty {:.2f}", answer.probability, answer.novelty)
                          : fmt::format("score {:.3f}", answer.score),
         source.id(item)}};
    std::vector<Unreadable> unreadable;
    const Features features =
        model.extractor->forward(model.extractor->read(source, Range{item, item + 1}, unreadable), model.head_layer());
    if (model.confidence && features.rows > 0) {
      shown.push_back(nearest_training_item(model, features, label));
      if (!true_label.empty() && true_label != label)
        shown.push_back(nearest_training_item(model, features, true_label));
    }
    page.card(true_label.empty() || true_label == label
                  ? shortened(label, 40)
                  : fmt::format("{}, taken for {}", shortened(true_label, 40), shortened(label, 40)),
              shown);
  }
}

void add_reliability(Page& page, const Reliability& reliability) {
  page.heading("How well the probabilities hold");
  page.paragraph(
      fmt::format("The answers are put in ten bins of equal count. On average, a bin's accuracy is {:.3f} from its "
                  "mean probability, which is the expected calibration error.",
                  reliability.error));
  page.chart(LineChart{.title = "Accuracy against probability",
                       .x = {.title = "mean probability", .low = 0, .high = 1},
                       .y = {.title = "accuracy", .low = 0, .high = 1},
                       .series = {{"these answers", reliability.probabilities, reliability.accuracies},
                                  {.name = "ideal", .x = {0, 1}, .y = {0, 1}, .dashed = true}}});
}

}  // namespace

void add_confusion(Page& page, const Confusion& confusion) {
  constexpr size_t kMostInMatrix = 30, kMostListed = 2000;
  std::map<std::string, size_t> answered;
  std::map<std::string, std::pair<size_t, std::string>> commonest_mistake;
  for (const auto& [labels, count] : confusion.counts) {
    answered[labels.second] += count;
    auto& most = commonest_mistake[labels.first];
    if (labels.first != labels.second && count > most.first) most = {count, labels.second};
  }
  std::vector<Confusion::Class> classes = confusion.classes();
  const auto recall = [](const Confusion::Class& each) { return double(each.correct) / double(each.images); };
  std::ranges::stable_sort(classes, {}, recall);

  PageTable table{.header = {"class", "items", "recall", "precision", "most often taken for"}};
  std::vector<std::string> shown;
  const auto show = [&shown](const std::string& label) {
    if (!label.empty() && shown.size() < kMostInMatrix && std::ranges::count(shown, label) == 0) shown.push_back(label);
  };
  for (const Confusion::Class& each : std::span(classes).first(std::min(classes.size(), kMostListed))) {
    const auto& [count, rival] = commonest_mistake[each.label];
    table.rows.push_back(
        {each.label, std::to_string(each.images), percent_text(recall(each)),
         percent_text(answered[each.label] > 0 ? double(each.correct) / double(answered[each.label]) : NAN),
         count > 0 ? fmt::format("{} ({})", rival, count) : ""});
    show(each.label);
    show(rival);
  }
  std::ranges::sort(shown, natural_less);
  HeatMap map{.title = classes.size() > kMostInMatrix
                           ? "Counts among the weakest classes and those that they are taken for"
                           : "Counts",
              .column_title = "answer",
              .row_title = "truth",
              .columns = shown,
              .rows = shown,
              .low = 0};
  for (const std::string& truth : shown) {
    for (const std::string& answer : shown) {
      const size_t count = confusion.count(truth, answer);
      map.values.push_back(count > 0 ? double(count) : NAN);
    }
  }
  page.chart(map);
  page.table(table);
}

std::string classify_page(const Source& source, const Model& model, const ClassifyResult& result) {
  Page page("Classification of " + source.name(), fmt::format("A model of {} classes", model.labels.size()));
  const std::optional<double> accuracy = result.confusion.accuracy();
  std::vector<Page::Headline> figures{{"classified", std::to_string(result.count.images)}};
  if (accuracy) figures.push_back({"accuracy", percent_text(*accuracy)});
  if (result.reliability) figures.push_back({"calibration error", fmt::format("{:.3f}", result.reliability->error)});
  if (result.rejects()) figures.push_back({"rejected", std::to_string(result.rejected)});
  if (result.count.unreadable > 0) figures.push_back({"unreadable", std::to_string(result.count.unreadable)});
  page.headlines(figures);
  if (!model.confidence)
    page.warning("This model has no probabilities and no training images to show. Train it again to get them.");

  if (accuracy) {
    page.heading("Confusion, precision and recall");
    add_confusion(page, result.confusion);
  } else {
    PageTable table{.header = {"answer", "items"}};
    for (size_t label = 0; label < model.labels.size(); ++label) {
      if (result.answers[label] > 0) table.rows.push_back({model.labels[label], std::to_string(result.answers[label])});
    }
    page.table(table);
  }
  if (!result.doubtful.empty()) {
    page.heading(accuracy ? "The surest mistakes" : "The least sure answers");
    if (accuracy) page.paragraph("A sure mistake often shows a wrong label, here or in the training data.");
    add_answers(page, source, model, result.doubtful, accuracy.has_value());
  }
  if (result.reliability) add_reliability(page, *result.reliability);
  return page.html();
}

}  // namespace hfm

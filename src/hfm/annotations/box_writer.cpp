#include "hfm/annotations/box_files.h"
#include "hfm/base/json.h"
#include "hfm/data/labels.h"
#include "hfm/tables/csv.h"

namespace hfm {
namespace {

constexpr size_t kWriteAtOnce = 1 << 20;

nlohmann::ordered_json json_of(const CocoIds::Id& id) {
  return std::visit([](const auto& value) { return nlohmann::ordered_json(value); }, id);
}

/// The next number after `last` that `taken` lacks. It is text if they are, since pycocotools sorts ids together.
CocoIds::Id unused_id(const std::set<CocoIds::Id>& taken, int64_t& last) {
  do ++last;
  while (taken.contains(last) || taken.contains(std::to_string(last)));
  const bool as_text = !taken.empty() && std::holds_alternative<std::string>(*taken.begin());
  return as_text ? CocoIds::Id(std::to_string(last)) : CocoIds::Id(last);
}

/// The shortest decimal that reads back as this float.
double as_printed(float value) { return parse_number(fmt::format("{}", value)).value_or(0); }

}  // namespace

bool is_coco_file(const Path& path) { return lower_case(path.extension().string()) == ".json"; }

BoxWriter::BoxWriter(const Path& path, std::vector<std::string> labels, bool with_scores, const Truth* truth)
    : file_(path), labels_(std::move(labels)), with_scores_(with_scores) {
  static const CocoIds none;
  known_ = truth != nullptr ? &truth->coco : &none;
  const bool results = with_scores && lower_case(path.string()).ends_with(".bbox.json");
  form_ = results ? Form::coco_results : is_coco_file(path) ? Form::coco_data_set : Form::csv;
  if (form_ == Form::csv) {
    std::vector<std::string> header = {"image", "label", "x", "y", "width", "height"};
    if (with_scores) header.emplace_back("score");
    pending_ = csv_row(header);
    return;
  }
  nlohmann::ordered_json head = {{"info", {{"description", "Written by hfm"}}}};
  int64_t last_number = 0;
  for (const std::string& label : labels_) {
    const std::string name = typed_label(label);
    const auto found = known_->of_label.find(name);
    label_ids_.push_back(found != known_->of_label.end() ? found->second : unused_id(known_->categories, last_number));
    head["categories"].push_back({{"id", json_of(label_ids_.back())}, {"name", name}});
  }
  // The entries of the two long lists are written one by one, so that millions need not be held as JSON.
  head["annotations"] = nlohmann::ordered_json::array();
  pending_ = json_text(results ? head["annotations"] : head);
  pending_.resize(pending_.rfind(']'));
}

void BoxWriter::add_rows(const std::string& image, std::span<const Detection> boxes) {
  // True boxes must mention an empty image, or it would count as unannotated.
  if (boxes.empty() && !with_scores_) pending_ += csv_row({image, "", "", "", "", ""});
  for (const auto& [box, label, score] : boxes) {
    std::vector<std::string> row = {image, labels_[size_t(label)]};
    for (const double value : {box.x, box.y, box.width, box.height}) row.push_back(fmt::format("{}", value));
    if (with_scores_) row.push_back(fmt::format("{}", score));
    pending_ += csv_row(row);
  }
}

void BoxWriter::add_entries(size_t index, const std::string& image, Shape shape, std::span<const Detection> boxes) {
  const auto found = known_->of_image.find(index);
  const bool is_known = found != known_->of_image.end();
  // pycocotools refuses results for images that the truth lacks.
  if (form_ == Form::coco_results && !is_known && !known_->images.empty()) return;
  const nlohmann::ordered_json id = json_of(is_known ? found->second : unused_id(known_->images, last_image_number_));
  images_ += images_.empty() ? "\n" : ",\n";
  images_ += json_text({{"id", id}, {"file_name", image}, {"width", shape.width}, {"height", shape.height}});
  for (const auto& [box, label, score] : boxes) {
    nlohmann::ordered_json entry = {{"id", ++box_count_},
                                    {"image_id", id},
                                    {"category_id", json_of(label_ids_[size_t(label)])},
                                    {"bbox", {box.x, box.y, box.width, box.height}},
                                    {"area", box.area()},
                                    {"iscrowd", 0}};
    if (with_scores_) entry["score"] = as_printed(score);
    pending_ += (box_count_ > 1 ? ",\n" : "\n") + json_text(entry);
  }
}

void BoxWriter::add(size_t index, const std::string& image, Shape shape, std::span<const Detection> boxes) {
  if (form_ == Form::csv) {
    add_rows(image, boxes);
  } else {
    add_entries(index, image, shape, boxes);
  }
  if (pending_.size() >= kWriteAtOnce) file_.write(std::exchange(pending_, {}));
}

void BoxWriter::commit() {
  file_.write(pending_);
  if (form_ == Form::coco_data_set) file_.write("],\n\"images\":[" + images_ + "]}\n");
  if (form_ == Form::coco_results) file_.write("]\n");
  file_.commit();
}

}  // namespace hfm

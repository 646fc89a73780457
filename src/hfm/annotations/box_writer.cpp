#include <nlohmann/json.hpp>

#include "hfm/annotations/box_files.h"
#include "hfm/tables/csv.h"

namespace hfm {
namespace {

constexpr size_t kWriteAtOnce = 1 << 20;

std::string json_text(const std::string& text) {
  return nlohmann::json(text).dump(-1, ' ', false, nlohmann::json::error_handler_t::replace);
}

}  // namespace

BoxWriter::BoxWriter(const Path& path, std::vector<std::string> labels, bool with_scores, const Truth* truth)
    : file_(path), labels_(std::move(labels)), with_scores_(with_scores), is_json_(is_coco_file(path)), truth_(truth) {
  if (!is_json_) {
    std::vector<std::string> header = {"image", "label", "x", "y", "width", "height"};
    if (with_scores) header.emplace_back("score");
    pending_ = csv_row(header);
    return;
  }
  std::map<std::string, int64_t> known;
  int64_t last_label_number = 0;
  if (truth != nullptr) {
    for (const auto& [label, id] : truth->coco.of_label) {
      if (std::get<int64_t>(id) >= 0) known[label] = std::get<int64_t>(id);
      last_label_number = std::max(last_label_number, std::get<int64_t>(id));
    }
    for (const auto& [image, id] : truth->coco.of_image) {
      last_image_number_ = std::max(last_image_number_, std::get<int64_t>(id));
    }
  }
  pending_ = "{\"info\": {\"description\": \"Written by hfm\"},\n\"categories\": [";
  for (const std::string& label : labels_) {
    label_numbers_.push_back(known.contains(label) ? known[label] : ++last_label_number);
    pending_ += fmt::format("{}\n{{\"id\": {}, \"name\": {}}}", label_numbers_.size() > 1 ? "," : "",
                            label_numbers_.back(), json_text(label));
  }
  pending_ += "],\n\"annotations\": [";
}

void BoxWriter::add(size_t index, const std::string& image, Shape shape, std::span<const Detection> boxes) {
  const bool known = truth_ != nullptr && truth_->coco.of_image.contains(index);
  const int64_t number = known ? std::get<int64_t>(truth_->coco.of_image.at(index)) : ++last_image_number_;
  if (is_json_) {
    images_ += fmt::format("{}\n{{\"id\": {}, \"file_name\": {}, \"width\": {}, \"height\": {}}}",
                           images_.empty() ? "" : ",", number, json_text(image), shape.width, shape.height);
  }
  for (const auto& [box, label, score] : boxes) {
    if (is_json_) {
      pending_ += box_count_++ > 0 ? ",\n" : "\n";
      pending_ += fmt::format(
          R"({{"id": {}, "image_id": {}, "category_id": {}, "bbox": [{}, {}, {}, {}], "area": {:.2f})", box_count_,
          number, label_numbers_[size_t(label)], box.x, box.y, box.width, box.height, box.area());
      pending_ += with_scores_ ? fmt::format(R"(, "iscrowd": 0, "score": {}}})", score) : R"(, "iscrowd": 0})";
    } else {
      std::vector<std::string> row = {image, labels_[size_t(label)]};
      for (const double value : {box.x, box.y, box.width, box.height}) row.push_back(fmt::format("{}", value));
      if (with_scores_) row.push_back(fmt::format("{}", score));
      pending_ += csv_row(row);
    }
  }
  if (pending_.size() >= kWriteAtOnce) file_.write(std::exchange(pending_, {}));
}

void BoxWriter::commit() {
  file_.write(pending_);
  if (is_json_) file_.write("],\n\"images\": [" + images_ + "]}\n");
  file_.commit();
}

}  // namespace hfm

#include <algorithm>
#include <cmath>
#include <nlohmann/json.hpp>

#include "hfm/annotations/box_list.h"
#include "hfm/data/labels.h"

namespace hfm {
namespace {

using CocoJson = nlohmann::json;

std::string_view cause_of(const CocoJson::exception& error) {
  const std::string_view message = error.what();
  return message.substr(message.find("] ") + 2);
}

/// Some tools write numbers as text.
std::optional<double> coco_number(const CocoJson& value) {
  if (value.is_string()) return parse_number(trimmed(value.get_ref<const std::string&>()));
  return value.is_number() ? std::optional(value.get<double>()) : std::nullopt;
}

const CocoJson& member_or_null(const CocoJson& entry, const char* name) {
  static const CocoJson null;
  return entry.contains(name) ? entry[name] : null;
}

CocoIds::Id coco_id(const CocoJson& value) {
  if (value.is_string()) return value.get<std::string>();
  if (value.is_number_integer()) return value.get<int64_t>();
  const double number = coco_number(value).value_or(NAN);
  if (number != std::floor(number) || std::abs(number) > 1e18) refuse("an id must be a whole number or text");
  return int64_t(number);
}

/// The id 7 and the id "7" are the same.
std::string id_text(const CocoJson& value) {
  return std::visit([](const auto& id) { return fmt::format("{}", id); }, coco_id(value));
}

std::vector<double> coco_numbers(const CocoJson& list) {
  std::vector<double> numbers;
  if (!list.is_array()) return numbers;
  for (const CocoJson& value : list) numbers.push_back(coco_number(value).value_or(NAN));
  return numbers;
}

void take_coco_shape(const CocoJson& annotation, ListedBox& listed) {
  const std::vector<double> box = coco_numbers(member_or_null(annotation, "bbox"));
  std::vector<double> points;
  if (const CocoJson& polygons = member_or_null(annotation, "segmentation"); box.empty() && polygons.is_array()) {
    for (const CocoJson& polygon : polygons) std::ranges::copy(coco_numbers(polygon), std::back_inserter(points));
  }
  if (box.size() != 4 && points.empty()) listed.fault = "has no bbox of four numbers";
  listed.box = box.size() == 4 ? Box{box[0], box[1], box[2], box[3]} : box_around(points);
}

class CocoReader {
 public:
  explicit CocoReader(const Path& file) : list_{.format = "COCO", .origin = file} {}

  BoxList read(const CocoJson& all) {
    for_each(all, "images", "image", &CocoReader::add_image);
    for_each(all, "categories", "category", &CocoReader::add_category);
    for_each(all, "annotations", "annotation", &CocoReader::add_annotation);
    // Roboflow adds an unused category with the name of a real one, so the one that has most boxes gives the id.
    std::map<std::string, size_t> most_boxes;
    for (const auto& [text, category] : categories_) {
      const auto [most, is_new] = most_boxes.try_emplace(category.name, category.boxes);
      if (most->second > 0 && category.boxes > 0 && !is_new) {
        list_.remarks.push_back(fmt::format("the categories that are named '{}' count as one", category.name));
      }
      if (is_new || category.boxes > most->second) list_.coco.of_label[category.name] = category.id;
      most->second = std::max(most->second, category.boxes);
    }
    if (largest_ > 0 && largest_ <= 1) refuse("its boxes are shares of the image's size, but must be in pixels");
    if (unlisted_ > 0) {
      list_.remarks.push_back(
          fmt::format("left out {} of images that are not among its images", counted(unlisted_, "annotation")));
    }
    return std::move(list_);
  }

 private:
  struct Category {
    std::string name;
    CocoIds::Id id;
    size_t boxes = 0;
  };

  void for_each(const CocoJson& all, const char* member, const char* noun, void (CocoReader::*add)(const CocoJson&)) {
    if (!member_or_null(all, member).is_array()) refuse("not a COCO data set: it has no list of {}", member);
    size_t number = 0;
    for (const CocoJson& entry : all[member]) {
      place_ = fmt::format("{} {}", noun, ++number);
      try {
        naming(place_, [&] { (this->*add)(entry); });
      } catch (const CocoJson::exception& error) {
        refuse("{}: {}", place_, cause_of(error));
      }
    }
  }

  void add_image(const CocoJson& image) {
    const CocoJson& id = image.at("id");
    if (!images_.emplace(id_text(id), list_.images.size()).second) refuse("the id {} stands twice", id_text(id));
    list_.coco.images.insert(coco_id(id));
    const bool has_only_address = !image.contains("file_name") && image.contains("coco_url");  // As in LVIS.
    list_.images.push_back({.file = list_.origin,
                            .name = image.at(has_only_address ? "coco_url" : "file_name").get<std::string>(),
                            .width = coco_number(member_or_null(image, "width")).value_or(0),
                            .height = coco_number(member_or_null(image, "height")).value_or(0),
                            .id = coco_id(id)});
  }

  void add_category(const CocoJson& category) {
    const CocoJson &id = category.at("id"), &name = category.at("name");
    const std::string label = typed_label(name.is_number() ? name.dump() : name.get<std::string>());
    if (!categories_.emplace(id_text(id), Category{label, coco_id(id)}).second) {
      refuse("the id {} stands twice", id_text(id));
    }
    list_.coco.categories.insert(coco_id(id));
  }

  void add_annotation(const CocoJson& annotation) {
    const auto image = images_.find(id_text(annotation.at("image_id")));
    if (image == images_.end()) {
      ++unlisted_;
      return;
    }
    ListedBox listed{.place = place_};
    take_coco_shape(annotation, listed);
    if (const auto category = categories_.find(id_text(annotation.at("category_id"))); category != categories_.end()) {
      listed.label = category->second.name;
      ++category->second.boxes;
    } else {
      listed.fault = "has an unknown category_id";
    }
    const CocoJson& crowd = member_or_null(annotation, "iscrowd");
    if (crowd == true || (crowd.is_string() ? is_set(crowd.get<std::string>()) : coco_number(crowd) > 0)) {
      listed.kind = ListedBox::Kind::crowd;
    }
    list_.has_scores |= member_or_null(annotation, "score").is_number();
    largest_ = std::max({largest_, listed.box.width, listed.box.height});
    list_.images[image->second].boxes.push_back(std::move(listed));
  }

  BoxList list_;
  std::map<std::string, size_t> images_;
  std::map<std::string, Category> categories_;
  std::string place_;
  size_t unlisted_ = 0;
  double largest_ = 0;
};

/// Python writes NaN and Infinity, which are no JSON, and reads them back.
std::string with_null_for_non_numbers(std::string_view text) {
  std::string json;
  bool is_quoted = false;
  for (size_t at = 0; at < text.size(); ++at) {
    constexpr std::array<std::string_view, 3> kWords{"NaN", "Infinity", "-Infinity"};
    const auto word = std::ranges::find_if(kWords, [&](auto each) { return text.substr(at).starts_with(each); });
    if (!is_quoted && word != kWords.end()) {
      json += "null";
      at += word->size() - 1;
      continue;
    }
    json += text[at];
    if (text[at] == '"') is_quoted = !is_quoted;
    if (text[at] == '\\' && at + 1 < text.size()) json += text[++at];
  }
  return json;
}

CocoJson parsed_as_in_python(const std::string& text) {
  const bool is_plain = text.find("NaN") == std::string::npos && text.find("Infinity") == std::string::npos;
  return is_plain ? CocoJson::parse(text) : CocoJson::parse(with_null_for_non_numbers(text));
}

/// Whether the text has a key under which some labelling tool keeps its shapes.
bool mentions_shapes(const std::string& text) {
  constexpr std::array kKeys{"bbox",   "segmentation", "shapes",      "regions",         "coordinates",
                             "bndbox", "box2d",        "boundingBox", "rectanglelabels", "geometryType"};
  return std::ranges::any_of(
      kKeys, [&](const char* key) { return text.find(fmt::format("\"{}\"", key)) != std::string::npos; });
}

}  // namespace

std::optional<BoxList> read_coco(const Path& file, const std::string& text, bool if_boxes) {
  if (if_boxes && !mentions_shapes(text)) return std::nullopt;
  return naming(shown_path(file), [&] {
    try {
      return CocoReader(file).read(parsed_as_in_python(text));
    } catch (const CocoJson::exception& error) {
      refuse("not a COCO data set: {}", cause_of(error));
    }
  });
}

}  // namespace hfm

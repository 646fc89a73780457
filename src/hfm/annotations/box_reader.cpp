#include <cmath>
#include <map>
#include <nlohmann/json.hpp>
#include <set>
#include <unordered_map>

#include "hfm/annotations/box_files.h"
#include "hfm/base/text.h"
#include "hfm/data/labels.h"
#include "hfm/files/paths.h"
#include "hfm/synth/scenes.h"
#include "hfm/tables/csv.h"
#include "hfm/tables/label_files.h"

namespace hfm {
namespace {

constexpr uint64_t kLargestBoxFile = uint64_t{2} << 30;
constexpr double kFarthestCorner = 1e7;

/// What a file says of one image.
struct ListedImage {
  std::vector<std::pair<std::string, Box>> boxes;
  int64_t number = -1;
};

struct BoxList {
  std::map<std::string, ListedImage> images;
  std::map<std::string, int64_t> label_numbers;
};

bool is_sound(const Box& box) {
  return box.width > 0 && box.height > 0 &&
         std::max({std::abs(box.x), std::abs(box.y), box.width, box.height}) < kFarthestCorner;
}

BoxList read_csv_boxes(const Context& context, const Path& path) {
  CsvReader csv(path.string(), read_file(path, kLargestBoxFile));
  csv.note_if_not_utf8(context);
  const auto any_of = [&](std::initializer_list<const char*> names) -> std::optional<size_t> {
    for (const char* name : names) {
      if (const auto found = csv.find_column(name)) return found;
    }
    return std::nullopt;
  };
  const auto named = any_of({"image", "filename", "file_name", "file", "path"});
  const size_t image = named ? *named : csv.column("image");
  const auto label = any_of({"label", "class", "category"});
  // Beside corners, "width" and "height" are usually the image's.
  const bool corners = csv.find_column("xmin").has_value();
  const std::array columns = {csv.column(corners ? "xmin" : "x"), csv.column(corners ? "ymin" : "y"),
                              csv.column(corners ? "xmax" : "width"), csv.column(corners ? "ymax" : "height")};
  BoxList list;
  while (csv.next()) {
    if (csv.text(image).empty()) csv.reject(image, "the image is not named");
    ListedImage& listed = list.images[csv.text(image)];
    const bool unlabelled = label && csv.text(*label).empty();
    const bool boxless = std::ranges::all_of(columns, [&](size_t column) { return csv.text(column).empty(); });
    if (boxless && (unlabelled || !label)) continue;
    if (unlabelled) csv.reject(*label, "the box has no label");
    Box box{csv.number(columns[0]), csv.number(columns[1]), csv.number(columns[2]), csv.number(columns[3])};
    if (corners) box = {box.x, box.y, box.width - box.x, box.height - box.y};
    if (!is_sound(box)) csv.reject(columns[box.width > 0 ? 3 : 2], "the box has no area, or lies beyond any image");
    listed.boxes.emplace_back(label ? typed_label(csv.text(*label)) : kPlainLabel, box);
  }
  return list;
}

/// `place` follows the reading, for messages.
BoxList coco_boxes(const Context& context, const Path& path, std::string& place) {
  const auto file = nlohmann::json::parse(read_file(path, kLargestBoxFile));
  if (!file.is_object()) refuse("{} must be a COCO data set, with images, categories and annotations", path.string());
  BoxList list;
  std::map<nlohmann::json, std::string> names, labels;
  const auto enter = [&](auto& table, const nlohmann::json& entry, const char* field) {
    const nlohmann::json& id = entry.at("id");
    if (!table.emplace(id, with_accents(entry.at(field).get<std::string>())).second)
      refuse("{}: the id {} stands twice", path.string(), id.dump());
    return std::pair(table[id], id.is_number_integer() ? id.get<int64_t>() : -1);
  };
  const auto for_each = [&](const char* member, const char* noun, const auto& take) {
    size_t number = 0;
    for (const auto& entry : file.at(member)) {
      place = fmt::format("{} {}", noun, ++number);
      take(entry);
    }
    place.clear();
  };
  for_each("images", "image", [&](const nlohmann::json& image) {
    const auto [name, number] = enter(names, image, "file_name");
    list.images[name].number = number;
  });
  for_each("categories", "category", [&](const nlohmann::json& category) {
    const auto [label, number] = enter(labels, category, "name");
    list.label_numbers.emplace(typed_label(label), number);
  });
  size_t crowds = 0;
  for_each("annotations", "annotation", [&](const nlohmann::json& annotation) {
    const auto image = names.find(annotation.at("image_id")), label = labels.find(annotation.at("category_id"));
    if (image == names.end() || label == labels.end()) {
      refuse("{}: {} has an unknown {}", path.string(), place, image == names.end() ? "image_id" : "category_id");
    }
    if (annotation.value("iscrowd", 0) != 0) {
      ++crowds;
      return;
    }
    const auto& numbers = annotation.at("bbox");
    const Box box{numbers.at(0), numbers.at(1), numbers.at(2), numbers.at(3)};
    if (!is_sound(box)) refuse("{}: the box of {} has no area, or lies beyond any image", path.string(), place);
    list.images[image->second].boxes.emplace_back(typed_label(label->second), box);
  });
  if (crowds > 0) context.note(fmt::format("{}: left out {} boxes of crowds", path.string(), crowds));
  return list;
}

BoxList read_coco_boxes(const Context& context, const Path& path) {
  std::string place;
  try {
    return coco_boxes(context, path, place);
  } catch (const nlohmann::json::exception& error) {
    const std::string_view cause = error.what();
    refuse("{} is not a COCO data set: {}{}", path.string(), place.empty() ? "" : place + ": ",
           cause.substr(cause.find("] ") + 2));
  }
}

/// Finds images by the names that box files give them: with more or fewer folders in front, or with no extension.
class ImageNames {
 public:
  explicit ImageNames(const Source& source) : source_(source) {
    for (size_t index = 0; index < source.size(); ++index)
      by_stem_.emplace(Path(with_accents(source.id(index))).stem(), index);
  }

  /// The images whose ids are `name`, or else those that it could stand for.
  std::vector<size_t> find(std::string name) const {
    std::vector<size_t> exact, near;
    const std::string given = name = with_accents(name);
    std::ranges::replace(name, '\\', '/');
    const Path path = Path(name).lexically_normal();
    const auto ends = [](const Path& whole, const Path& end) {
      return ("/" + whole.string()).ends_with("/" + end.string());
    };
    for (const std::string& stem : std::set<std::string>{path.stem(), path.filename(), Path(given).stem()}) {
      for (auto [at, end] = by_stem_.equal_range(stem); at != end; ++at) {
        const Path id = with_accents(source_.id(at->second)), bare = Path(id).replace_extension();
        if (id == given || id == path) exact.push_back(at->second);
        if (ends(id, path) || ends(path, id) || ends(bare, path)) near.push_back(at->second);
      }
    }
    return exact.empty() ? near : exact;
  }

 private:
  const Source& source_;
  std::unordered_multimap<std::string, size_t> by_stem_;
};

void number_labels(const BoxList& list, Truth& truth) {
  std::set<std::string> labels;
  double largest = 0;
  for (const auto& [name, image] : list.images) {
    for (const auto& [label, box] : image.boxes) {
      labels.insert(label);
      largest = std::max({largest, box.width, box.height});
    }
  }
  if (largest > 0 && largest <= 1) refuse("its boxes are shares of the image's size, but must be in pixels");
  truth.labels.assign(labels.begin(), labels.end());
  std::ranges::stable_sort(truth.labels, natural_less);
  if (list.label_numbers.empty()) return;
  for (const auto& [label, number] : list.label_numbers) truth.coco.of_label[label] = number;
}

/// Returns the names of images that are not in the source.
std::vector<std::string> assign_boxes(const BoxList& list, const Source& source, Truth& truth) {
  std::map<std::string, int> label_places;
  for (const std::string& label : truth.labels) label_places.emplace(label, int(label_places.size()));
  truth.of_image.resize(source.size());
  const ImageNames names(source);
  std::map<size_t, std::string> named_as;
  std::vector<std::string> strangers;
  for (const auto& [name, image] : list.images) {
    std::vector<size_t> found = names.find(name);
    std::ranges::sort(found);
    if (found.size() > 1) refuse("'{}' could be {} or {}", name, source.id(found[0]), source.id(found[1]));
    if (found.empty()) {
      strangers.push_back(name);
      continue;
    }
    if (!named_as.emplace(found[0], name).second) {
      refuse("both '{}' and '{}' could be {}", named_as[found[0]], name, source.id(found[0]));
    }
    for (const auto& [label, box] : image.boxes) truth.of_image[found[0]].push_back({box, label_places[label]});
    if (image.number >= 0) truth.coco.of_image[found[0]] = image.number;
  }
  if (list.images.empty()) refuse("it names no image");
  if (named_as.empty()) {
    refuse("it names no image of {}: it has '{}', and the source has '{}'", source.name(), strangers[0], source.id(0));
  }
  return strangers;
}

}  // namespace

bool is_coco_file(const Path& path) { return lower_case(path.extension().string()) == ".json"; }

std::shared_ptr<const Truth> read_boxes(const Context& context, const Path& path, const Source& source) {
  auto truth = std::make_shared<Truth>(Truth{.files = {path.string()}});
  context.group.together([&] {
    const BoxList list = is_coco_file(path) ? read_coco_boxes(context, path) : read_csv_boxes(context, path);
    try {
      number_labels(list, *truth);
      if (const auto strangers = assign_boxes(list, source, *truth); !strangers.empty()) {
        context.note(fmt::format("{}: left out the boxes of {} images that are not in {}, such as {}", path.string(),
                                 strangers.size(), source.name(), strangers[0]));
      }
    } catch (const InputError& error) {
      refuse("{}: {}", path.string(), error.what());
    }
  });
  return truth;
}

}  // namespace hfm

#include <algorithm>
#include <cmath>
#include <numbers>
#include <pugixml.hpp>

#include "hfm/annotations/box_list.h"
#include "hfm/data/labels.h"
#include "hfm/files/encodings.h"

namespace hfm {
namespace {

double xml_number(std::string_view text) { return parse_number(trimmed(text)).value_or(NAN); }

/// Zero, which stands for an unknown size, if it is no number.
double xml_size(std::string_view text) { return parse_number(trimmed(text)).value_or(0); }

/// The box around a rectangle, or an ellipse, that is turned about its centre.
Box turned(const Box& box, double degrees, bool is_ellipse) {
  if (degrees == 0) return box;
  const double angle = degrees * std::numbers::pi / 180;
  const double cosine = std::abs(std::cos(angle)), sine = std::abs(std::sin(angle));
  const auto extent = [&](double a, double b) { return is_ellipse ? std::hypot(a, b) : a + b; };
  return Box::around(box.centre_x(), box.centre_y(), extent(box.width * cosine, box.height * sine),
                     extent(box.width * sine, box.height * cosine));
}

BoxList read_voc(const Path& file, pugi::xml_node annotation) {
  const pugi::xml_node size = annotation.child("size");
  ListedImage image{.file = file,
                    .name = std::string(trimmed(annotation.child_value("filename"))),
                    .width = xml_size(size.child_value("width")),
                    .height = xml_size(size.child_value("height"))};
  for (const pugi::xml_node object : annotation.children("object")) {
    const auto at = [&](const char* name) { return xml_number(object.child("bndbox").child_value(name)); };
    image.boxes.push_back(
        {.label = typed_label(object.child_value("name")),
         .box = {at("xmin"), at("ymin"), at("xmax") - at("xmin"), at("ymax") - at("ymin")},
         .kind = is_set(object.child_value("difficult")) ? ListedBox::Kind::difficult : ListedBox::Kind::object,
         .place = fmt::format("object {}", image.boxes.size() + 1)});
  }
  return {.format = "Pascal VOC", .origin = file, .file_for_each = true, .images = {std::move(image)}};
}

/// Nothing for a shape that outlines no object, such as a line or a point.
std::optional<Box> cvat_box(pugi::xml_node shape) {
  const std::string_view kind = shape.name();
  const auto at = [&](const char* name) { return xml_number(shape.attribute(name).value()); };
  const double rotation = xml_size(shape.attribute("rotation").value());
  if (kind == "box")
    return turned({at("xtl"), at("ytl"), at("xbr") - at("xtl"), at("ybr") - at("ytl")}, rotation, false);
  if (kind == "ellipse") return turned(Box::around(at("cx"), at("cy"), 2 * at("rx"), 2 * at("ry")), rotation, true);
  if (kind == "mask") return Box{at("left"), at("top"), at("width"), at("height")};
  if (kind != "polygon") return std::nullopt;
  return box_around(numbers_in(shape.attribute("points").value(), ",;").value_or(std::vector<double>()));
}

ListedBox::Kind cvat_kind(pugi::xml_node shape) {
  for (const pugi::xml_node attribute : shape.children("attribute")) {
    const std::string name = lower_case(attribute.attribute("name").value());
    if (!is_set(attribute.child_value())) continue;
    if (name == "difficult") return ListedBox::Kind::difficult;
    if (name == "iscrowd" || name == "is_crowd") return ListedBox::Kind::crowd;
  }
  return ListedBox::Kind::object;
}

BoxList read_cvat(const Path& file, pugi::xml_node annotations) {
  if (!annotations.child("track").empty()) refuse("it holds tracks; export the task as 'CVAT for images'");
  BoxList list{.format = "CVAT", .origin = file};
  size_t others = 0;
  for (const pugi::xml_node node : annotations.children("image")) {
    ListedImage image{.file = file,
                      .name = std::string(trimmed(node.attribute("name").value())),
                      .width = xml_size(node.attribute("width").value()),
                      .height = xml_size(node.attribute("height").value())};
    for (const pugi::xml_node shape : node.children()) {
      const std::optional<Box> box = cvat_box(shape);
      others += !box && shape.type() == pugi::node_element ? 1 : 0;
      if (!box) continue;
      image.boxes.push_back({typed_label(shape.attribute("label").value()), *box, cvat_kind(shape),
                             fmt::format("shape {}", image.boxes.size() + 1)});
    }
    list.images.push_back(std::move(image));
  }
  if (others > 0)
    list.remarks.push_back(
        fmt::format("left out {} with no outline, such as points, lines and tags", counted(others, "shape")));
  return list;
}

/// pugixml knows few of the encodings that a file may declare.
std::string in_utf8(std::string text) {
  if (is_utf8(text)) return text;
  pugi::xml_document document;
  document.load_buffer(text.data(), text.size(), pugi::parse_declaration, pugi::encoding_utf8);
  const std::string declared = document.child("xml").attribute("encoding").as_string("UTF-8");
  // labelImg on Windows leaves local bytes in the folder's name, which is not needed.
  return to_utf8(declared.c_str(), text).value_or(text);
}

}  // namespace

std::optional<BoxList> read_box_xml(const Path& file, std::string text, bool if_boxes) {
  text = in_utf8(std::move(text));
  pugi::xml_document document;
  const pugi::xml_parse_result parsed =
      document.load_buffer(text.data(), text.size(), pugi::parse_default, pugi::encoding_utf8);
  const pugi::xml_node root = document.document_element();
  const std::string_view kind = root.name();
  const bool has_boxes = kind.starts_with("annotation") || text.find("<box ") != std::string::npos;
  if (if_boxes && !has_boxes) return std::nullopt;
  return naming(shown_path(file), [&] {
    if (!parsed) {
      const std::string_view before = std::string_view(text).substr(0, size_t(parsed.offset));
      refuse("damaged XML in line {}: {}", std::ranges::count(before, '\n') + 1, parsed.description());
    }
    if (kind == "annotation" && root.child("imagesize").empty()) return read_voc(file, root);
    if (kind != "annotations") refuse("it is neither Pascal VOC nor CVAT XML");
    return read_cvat(file, root);
  });
}

}  // namespace hfm

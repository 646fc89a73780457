#include <algorithm>
#include <cctype>
#include <cmath>
#include <regex>

#include "hfm/annotations/box_list.h"
#include "hfm/data/file_names.h"
#include "hfm/files/encodings.h"
#include "hfm/synth/scenes.h"
#include "hfm/tables/columns.h"
#include "hfm/tables/csv.h"

namespace hfm {
namespace {

struct BoxColumns {
  enum class Form { corners, corner_and_size, centre_and_size };

  Form form = Form::corners;
  std::array<size_t, 4> numbers{};
  bool headed = true;
  std::optional<size_t> image, label, image_width, image_height, difficult, crowd, score;
};

/// The column with the first of `names`, which are separated by spaces. Case and punctuation do not count.
std::optional<size_t> column_named(const CsvReader& csv, std::string_view names) {
  for (const std::string_view name : split_at(names, ' ')) {
    for (const std::string& heading : csv.header()) {
      std::string letters = lower_case(heading);
      std::erase_if(letters, [](uint8_t letter) { return std::isalnum(letter) == 0; });
      if (letters == name) return csv.find_column(trimmed(heading));
    }
  }
  return std::nullopt;
}

std::optional<BoxColumns> columns_by_heading(const CsvReader& csv) {
  using Form = BoxColumns::Form;
  constexpr std::string_view kLeft = "xmin x1 left xtl bboxx boxx x", kTop = "ymin y1 top ytl bboxy boxy y";
  constexpr std::string_view kWidth = "bboxwidth boxwidth bboxw w width",
                             kHeight = "bboxheight boxheight bboxh h height";
  constexpr std::array<std::pair<Form, std::array<std::string_view, 4>>, 3> kForms{
      {{Form::corners, {kLeft, kTop, "xmax x2 right xbr", "ymax y2 bottom ybr"}},
       {Form::corner_and_size, {kLeft, kTop, kWidth, kHeight}},
       {Form::centre_and_size,
        {"xcenter xcentre centerx centrex cx xc", "ycenter ycentre centery centrey cy yc", kWidth, kHeight}}}};
  for (const auto& [form, names] : kForms) {
    if (!std::ranges::all_of(names, [&](std::string_view name) { return column_named(csv, name).has_value(); }))
      continue;
    BoxColumns columns{.form = form};
    for (size_t index = 0; index < names.size(); ++index) columns.numbers[index] = *column_named(csv, names[index]);
    columns.image =
        column_named(csv, "image filename file path imagepath imagename filepath imgpath imgname imageid img");
    columns.label = column_named(
        csv, "label class category classname labelname categoryname classid categoryid labels labelid cls");
    columns.image_width = column_named(csv, "imagewidth imgwidth width");
    columns.image_height = column_named(csv, "imageheight imgheight height");
    if (columns.image_width == columns.numbers[2]) columns.image_width.reset();
    columns.difficult = column_named(csv, "difficult");
    columns.crowd = column_named(csv, "iscrowd crowd isgroupof");
    columns.score = column_named(csv, "score confidence");
    return columns;
  }
  return std::nullopt;
}

/// The table of keras-retinanet has no header: a path, two corners and a label. Sizes would not always exceed places.
std::optional<BoxColumns> columns_without_heading(CsvReader& csv) {
  if (csv.header().size() != 6 || kind_of_name(csv.header()[0]) != NameKind::image) return std::nullopt;
  size_t boxes = 0, ordered = 0;
  for (csv.restart(false); csv.next();) {
    if (csv.text(1).empty()) continue;
    const auto at = [&](size_t column) { return cell_number(csv.text(column)).value_or(NAN); };
    ++boxes;
    ordered += at(1) > at(3) || at(2) > at(4) ? 0 : 1;
  }
  if (boxes == 0 || ordered < boxes) return std::nullopt;
  return BoxColumns{.numbers = {1, 2, 3, 4}, .headed = false, .image = 0, .label = 5};
}

/// With no column of labels, one whose few words repeat may be that column under another name, or something else.
/// Numbers count only under a heading that speaks of classes, since frames and tracks are numbered too.
void refuse_unclaimed_labels(CsvReader& csv, const BoxColumns& columns) {
  std::vector<std::set<std::string>> words(csv.header().size());
  static const std::regex classes("class|label|categor|species|target|type|kind", std::regex::icase);
  std::vector<bool> speaks_of_classes;
  for (const std::string& heading : csv.header()) speaks_of_classes.push_back(std::regex_search(heading, classes));
  size_t rows = 0;
  for (csv.restart(); csv.next();) {
    if (csv.label(columns.numbers[0]).empty()) continue;
    ++rows;
    for (size_t column = 0; column < words.size(); ++column) {
      const std::string& cell = csv.text(column);
      if (cell.empty() || is_fraction(cell)) continue;
      if (speaks_of_classes[column] || !cell_number(cell)) words[column].insert(cell);
    }
  }
  for (size_t column = 0; column < words.size(); ++column) {
    if (column == columns.image || column == columns.difficult || column == columns.crowd) continue;
    if (words[column].size() < 2 || words[column].size() == rows) continue;
    refuse("{}: {} may hold the labels; give `label_column` {}, or `label_column` none for one class", csv.name(),
           column_text(csv, true, column), csv.header()[column]);
  }
}

ListedBox box_of_row(CsvReader& csv, const BoxColumns& columns) {
  ListedBox listed{.label = columns.label ? csv.label(*columns.label) : kPlainLabel,
                   .place = fmt::format("line {}", csv.line())};
  const auto [a, b, c, d] = columns.numbers;
  const Box box{csv.number(a), csv.number(b), csv.number(c), csv.number(d)};
  listed.box = columns.form == BoxColumns::Form::corner_and_size ? box
               : columns.form == BoxColumns::Form::corners ? Box{box.x, box.y, box.width - box.x, box.height - box.y}
                                                           : Box::around(box.x, box.y, box.width, box.height);
  if (columns.difficult && is_set(csv.text(*columns.difficult))) listed.kind = ListedBox::Kind::difficult;
  if (columns.crowd && is_set(csv.text(*columns.crowd))) listed.kind = ListedBox::Kind::crowd;
  if (!is_utf8(listed.label)) csv.reject(*columns.label, "the label is not in UTF-8; save the file as CSV in UTF-8");
  return listed;
}

/// Beside corners, "width" and "height" are the image's in some tools and the box's in others.
void take_stated_size(const CsvReader& csv, const BoxColumns& columns, const Box& box, ListedImage& image) {
  if (!columns.image_width || !columns.image_height) return;
  const double width = cell_number(csv.text(*columns.image_width)).value_or(0);
  const double height = cell_number(csv.text(*columns.image_height)).value_or(0);
  if (std::abs(width - box.width) <= 1 && std::abs(height - box.height) <= 1) return;
  image.width = width;
  image.height = height;
}

void read_rows(CsvReader& csv, const BoxColumns& columns, BoxList& list) {
  std::map<std::string, size_t> places;
  double largest = 0;
  for (csv.restart(columns.headed); csv.next();) {
    const std::string& name = csv.text(*columns.image);
    if (name.empty()) csv.reject(*columns.image, "the image is not named");
    const auto [place, is_new] = places.try_emplace(name, list.images.size());
    if (is_new) list.images.push_back({.file = list.origin, .name = name});
    if (std::ranges::all_of(columns.numbers, [&](size_t column) { return csv.label(column).empty(); })) continue;
    ListedImage& image = list.images[place->second];
    const Box& box = image.boxes.emplace_back(box_of_row(csv, columns)).box;
    take_stated_size(csv, columns, box, image);
    largest = std::max({largest, box.width, box.height});
  }
  list.in_shares = largest > 0 && largest <= 1;
}

}  // namespace

std::optional<BoxList> read_box_table(const Path& file, std::string text, const std::string& label_column,
                                      bool if_boxes) {
  std::optional<CsvReader> reader;
  std::optional<BoxColumns> found;
  try {
    // Only the reader of tables unpacks gzip.
    text.starts_with("\x1f\x8b") ? reader.emplace(file) : reader.emplace(shown_path(file), std::move(text));
    found = columns_by_heading(*reader);
    if (!found) found = columns_without_heading(*reader);
  } catch (const InputError&) {
    if (!if_boxes) throw;
  }
  if (if_boxes && (!found || !found->image)) return std::nullopt;
  CsvReader& csv = *reader;
  if (!found || !found->image) {
    refuse("{}: boxes need the columns image,x,y,width,height or image,xmin,ymin,xmax,ymax; the first row has: {:.200}",
           csv.name(), joined(csv.header(), ", "));
  }
  BoxColumns& columns = *found;
  if (label_column == "none") {
    columns.label.reset();
  } else if (!label_column.empty()) {
    columns.label = named_column(csv, columns.headed, label_column);
  } else if (!columns.label) {
    refuse_unclaimed_labels(csv, columns);
  }
  BoxList list{.format = "CSV", .origin = file, .has_scores = columns.score.has_value()};
  read_rows(csv, columns, list);
  if (list.in_shares && columns.form == BoxColumns::Form::corner_and_size) {
    refuse(
        "{}: its boxes are shares of the image's size; give them in pixels, or as xmin,ymin,xmax,ymax or "
        "x_center,y_center,width,height",
        csv.name());
  }
  if (list.in_shares) list.remarks.emplace_back("the boxes are read as shares of each image's size");
  if (!columns.headed)
    list.remarks.emplace_back("with no header, the columns are read as image,xmin,ymin,xmax,ymax,label");
  if (columns.label) list.format += ", labels from " + column_text(csv, columns.headed, *columns.label);
  return list;
}

}  // namespace hfm

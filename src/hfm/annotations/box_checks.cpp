#include <algorithm>
#include <cmath>
#include <tuple>

#include "hfm/annotations/box_list.h"
#include "hfm/files/encodings.h"
#include "hfm/parallel/messages.h"
#include "hfm/parallel/threads.h"

namespace hfm {
namespace {

constexpr double kFarthestCorner = 1e7;
constexpr size_t kNamedFaults = 3, kNamedClasses = 12, kLeastForPercent = 10;

/// Whether faults are so common that the file as a whole must be wrong.
bool are_many(size_t faults, size_t all) { return 2 * faults > all || (faults > 3 && 20 * faults > all); }

/// Each image's frame. An unreadable image has an empty one; whoever reads it later will say why.
std::vector<Box> frames_of(const Context& context, const JoinedBoxes& boxes, const Source& source) {
  std::vector<size_t> images;
  for (const auto& [index, image] : boxes.images) images.push_back(index);
  const Range share = context.group.share(images.size());
  std::vector<int> sides(2 * share.size());
  const auto measure = [&](size_t place) {
    try {
      const Traits traits = source.traits(images[share.begin + place]);
      sides[2 * place] = traits.width;
      sides[2 * place + 1] = traits.height;
    } catch (const InputError&) {
      sides[2 * place] = 0;
    }
  };
  run_in(context, [&] { context.group.together([&] { parallel_for(share.size(), measure); }); });
  std::vector<Box> frames;
  for (const std::vector<int>& some : all_gather(context.group, std::move(sides))) {
    for (size_t at = 0; at < some.size(); at += 2) frames.push_back({0, 0, double(some[at]), double(some[at + 1])});
  }
  return frames;
}

/// Shares are written with few decimals, so a whole pixel comes back a little off.
Box in_pixels(const Box& shares, const Box& frame) {
  const auto rounded = [](double pixels) { return std::round(pixels * 100) / 100; };
  return {rounded(shares.x * frame.width), rounded(shares.y * frame.height), rounded(shares.width * frame.width),
          rounded(shares.height * frame.height)};
}

/// Why a box is unusable; empty if it is not.
std::string fault_of(const ListedBox& listed, const Box& frame) {
  const Box& box = listed.box;
  const auto is_number = [](double value) { return std::abs(value) < kFarthestCorner; };
  if (!listed.fault.empty()) return listed.fault;
  if (!std::ranges::all_of(std::array{box.x, box.y, box.width, box.height}, is_number)) return "lacks a usable number";
  if (listed.label.empty()) return "has no label";
  if (box.width <= 0 || box.height <= 0) return "has no area";
  return frame.area() > 0 && shared_area(box, frame) == 0 ? "lies outside the image" : "";
}

bool looks_like_percent(const Box& box, const Box& frame) {
  return std::min(frame.width, frame.height) >= 200 && std::max(box.x + box.width, box.y + box.height) <= 101;
}

class TruthChecker {
 public:
  explicit TruthChecker(const Source& source) : source_(source) {}

  void add(size_t index, const BoxList& list, const ListedImage& image, const Box& frame) {
    ++images_;
    if (list.in_shares && frame.area() == 0) return;
    const bool states_size = !list.in_shares && image.width > 0 && image.height > 0 && frame.area() > 0;
    if (states_size && (image.width != frame.width || image.height != frame.height)) {
      resized_.push_back(fmt::format("{} says that {} is {:g}×{:g}, but it is {:g}×{:g}", shown_path(image.file),
                                     source_.id(index), image.width, image.height, frame.width, frame.height));
      return;
    }
    std::vector<ListedBox>& usable = usable_[index];
    // Ultralytics drops a repeated line, and joined tables repeat rows. The judges of COCO and VOC count each box.
    const bool drops_repeats = list.format.starts_with("YOLO") || list.format.starts_with("CSV");
    std::set<std::tuple<std::string, ListedBox::Kind, double, double, double, double>> seen;
    for (ListedBox listed : image.boxes) {
      ++boxes_;
      if (!is_utf8(listed.label))
        refuse("{}, {}: the label is not in UTF-8; save the files as UTF-8", shown_path(image.file), listed.place);
      if (list.in_shares) listed.box = in_pixels(listed.box, frame);
      const auto described = [&](std::string_view fault) {
        return fmt::format("{}, {}: the box {} ({}, {:g}×{:g})", shown_path(image.file), listed.place, fault,
                           source_.id(index), frame.width, frame.height);
      };
      if (const std::string fault = fault_of(listed, frame); !fault.empty()) {
        unusable_.push_back(described(fault));
        continue;
      }
      const Box& box = listed.box;
      if (drops_repeats && !seen.emplace(listed.label, listed.kind, box.x, box.y, box.width, box.height).second) {
        repeated_.push_back(described("repeats an earlier one"));
        continue;
      }
      if (frame.area() > 0 && shared_area(listed.box, frame) < 0.25 * listed.box.area()) {
        overhanging_.push_back(described("lies mostly outside the image"));
      }
      if (list.format.starts_with("CSV") && !list.in_shares && looks_like_percent(box, frame)) ++like_percent_;
      usable.push_back(std::move(listed));
    }
  }

  void refuse_many_faults() const {
    if (boxes_ >= kLeastForPercent && like_percent_ == boxes_) {
      refuse(
          "all {} boxes lie within 100 pixels of the corner of far larger images; if they are in percent, give them in "
          "pixels",
          boxes_);
    }
    if (are_many(resized_.size(), images_)) {
      refuse("{}; {} of {} differ so. Were they resized or turned after the boxes were drawn?", resized_[0],
             resized_.size(), counted(images_, "image"));
    }
    if (const size_t faults = unusable_.size() + overhanging_.size(); are_many(faults, boxes_)) {
      refuse("{}; {} of {} boxes are unusable", unusable_.empty() ? overhanging_[0] : unusable_[0], faults, boxes_);
    }
  }

  Truth truth() const {
    std::map<std::string, int> numbers;
    Truth truth;
    for (const auto& [index, boxes] : usable_) {
      for (const ListedBox& listed : boxes) {
        if (listed.kind == ListedBox::Kind::object && numbers.emplace(listed.label, 0).second)
          truth.labels.push_back(listed.label);
      }
    }
    std::ranges::sort(truth.labels);
    std::ranges::stable_sort(truth.labels, natural_less);
    for (size_t number = 0; number < truth.labels.size(); ++number) numbers[truth.labels[number]] = int(number);
    truth.of_image.resize(source_.size());
    for (size_t index = 0; index < source_.size(); ++index) {
      if (!usable_.contains(index)) truth.unannotated.insert(index);
    }
    for (const auto& [index, boxes] : usable_) {
      for (const ListedBox& listed : boxes) {
        if (listed.kind == ListedBox::Kind::object) {
          truth.of_image[index].push_back({listed.box, numbers[listed.label]});
        } else {
          truth.ignored[index].push_back({listed.box, listed.label, listed.kind == ListedBox::Kind::crowd});
        }
      }
    }
    return truth;
  }

  std::vector<std::string> left_out() const {
    std::vector<std::string> lines;
    for (const auto& [faults, noun] :
         {std::pair{&resized_, "an image"}, {&unusable_, "a box"}, {&repeated_, "a box"}}) {
      for (size_t index = 0; index < std::min(faults->size(), kNamedFaults); ++index) {
        lines.push_back(fmt::format("left out {}: {}", noun, (*faults)[index]));
      }
      if (faults->size() > kNamedFaults) lines.back() += fmt::format(", and {} more", faults->size() - kNamedFaults);
    }
    return lines;
  }

 private:
  const Source& source_;
  std::map<size_t, std::vector<ListedBox>> usable_;
  std::vector<std::string> resized_, unusable_, overhanging_, repeated_;
  size_t images_ = 0, boxes_ = 0, like_percent_ = 0;
};

std::vector<std::string> summary_of(const Truth& truth, const JoinedBoxes& boxes, const Source& source,
                                    const std::string& heading) {
  std::vector<size_t> counts(truth.labels.size());
  size_t objects = 0, ignored = 0;
  for (const std::vector<Detection>& some : truth.of_image) {
    objects += some.size();
    for (const Detection& object : some) ++counts[size_t(object.label)];
  }
  for (const auto& [image, regions] : truth.ignored) ignored += regions.size();
  std::vector<std::string> classes;
  for (size_t label = 0; label < std::min(counts.size(), kNamedClasses); ++label) {
    classes.push_back(fmt::format("{} {}", truth.labels[label], counts[label]));
  }
  if (counts.size() > kNamedClasses)
    classes.push_back(fmt::format("and {} more classes", counts.size() - kNamedClasses));
  std::vector<std::string> lines = {fmt::format("{}: {} in {}{}{}", heading, counted(objects, "object"),
                                                counted(source.size() - truth.unannotated.size(), "image"),
                                                classes.empty() ? "" : ": ", joined(classes, ", "))};
  if (ignored > 0)
    lines.push_back(fmt::format("difficult and crowd boxes are neither objects nor background: {}", ignored));
  std::vector<size_t> unknown;
  std::ranges::set_difference(truth.unannotated, boxes.of_other_parts, std::back_inserter(unknown));
  if (!unknown.empty()) {
    lines.push_back(fmt::format("unannotated images, such as {}, are neither learned from nor scored: {}",
                                source.id(unknown[0]), unknown.size()));
  }
  return lines;
}

}  // namespace

Truth checked_truth(const Context& context, const JoinedBoxes& boxes, const Source& source, const std::string& origin) {
  const std::vector<Box> frames = frames_of(context, boxes, source);
  TruthChecker checker(source);
  std::set<const BoxList*> lists;
  size_t place = 0;
  context.group.together([&] {
    for (const auto& [index, image] : boxes.images) {
      checker.add(index, *image.list, *image.listed, frames[place++]);
      lists.insert(image.list);
    }
    checker.refuse_many_faults();
  });
  Truth truth = checker.truth();
  const BoxList& first = **lists.begin();
  // The ids of several files would collide.
  if (lists.size() == 1) {
    truth.coco = first.coco;
    for (const auto& [index, image] : boxes.images) {
      if (image.listed->id) truth.coco.of_image[index] = *image.listed->id;
    }
  }
  std::set<std::string> formats;
  for (const BoxList* list : lists) formats.insert(list->format);
  const std::string heading =
      fmt::format("{} ({})", lists.size() == 1 && !first.file_for_each ? shown_path(first.origin) : origin,
                  joined({formats.begin(), formats.end()}, "; "));
  for (const auto& lines : {summary_of(truth, boxes, source, heading), boxes.remarks, checker.left_out()}) {
    for (const std::string& line : lines) context.describe_input("boxes", printable(line));
  }
  return truth;
}

}  // namespace hfm

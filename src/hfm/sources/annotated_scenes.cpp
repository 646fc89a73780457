#include "hfm/sources/annotated_scenes.h"

#include <unordered_set>

#include "hfm/files/paths.h"

namespace hfm {
namespace {

AnnotatedScenes only_annotated(const AnnotatedScenes& scenes) {
  const Truth& all = *scenes.truth;
  if (all.unannotated.empty()) return scenes;
  const std::vector<size_t> kept = all.annotated_images();
  Truth truth{.labels = all.labels, .coco = all.coco, .files = all.files};
  truth.coco.of_image.clear();
  for (size_t place = 0; place < kept.size(); ++place) {
    truth.of_image.push_back(all.of_image[kept[place]]);
    if (all.ignored.contains(kept[place])) truth.ignored[place] = all.ignored.at(kept[place]);
    if (all.coco.of_image.contains(kept[place])) truth.coco.of_image[place] = all.coco.of_image.at(kept[place]);
  }
  return {subset_source(scenes.source, kept), std::make_shared<const Truth>(std::move(truth))};
}

/// A table of boxes that serves as the list of images names each once for every box.
SharedSource without_repeats(const SharedSource& source) {
  std::unordered_set<std::string> seen;
  std::vector<size_t> first;
  for (size_t index = 0; index < source->size(); ++index) {
    if (seen.insert(source->id(index)).second) first.push_back(index);
  }
  return first.size() == source->size() ? source : subset_source(source, std::move(first));
}

}  // namespace

AnnotatedScenes open_scenes(const Context& context, SourceOptions options, std::string boxes, SceneUse use) {
  if (options.paths.size() == 1 && is_box_index(options.paths[0])) {
    if (!boxes.empty() && !is_box_index(boxes)) {
      refuse("{} selects scenes with their boxes, for a detector; otherwise name the folder of images",
             options.paths[0]);
    }
    if (boxes.empty()) boxes = options.paths[0];
    context.group.together([&] { options.paths = images_of_index(options.paths[0], use); });
  }
  if (boxes == "none" || (boxes.empty() && use != SceneUse::training)) return {open_source(context, options)};

  const BoxOptions box_options{options.labels.empty() ? options.label_column : "", use};
  SourceOptions unlabelled = options;
  unlabelled.uses_labels = false;
  if (options.labels.empty()) unlabelled.label_column.clear();
  AnnotatedScenes scenes{without_repeats(open_source(boxes.empty() ? context.silent() : context, unlabelled))};
  if (boxes.empty()) {
    std::vector<std::string> places;
    context.group.together([&] { places = expand_paths(options.paths); });
    scenes.truth = boxes_beside(context, places, *scenes.source, box_options);
    if (!scenes.truth) return {open_source(context, options)};
  } else {
    scenes.truth = read_boxes(context, boxes, *scenes.source, box_options);
  }
  if (!options.labels.empty() || !options.label_pattern.empty()) {
    refuse("the boxes bring their own labels, so `labels` and `label_pattern` would have no effect");
  }
  return use == SceneUse::training || is_box_index(boxes) ? only_annotated(scenes) : scenes;
}

}  // namespace hfm

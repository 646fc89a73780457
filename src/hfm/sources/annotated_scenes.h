#pragma once

#include "hfm/annotations/box_files.h"
#include "hfm/sources/open_source.h"

namespace hfm {

struct AnnotatedScenes {
  SharedSource source;
  std::shared_ptr<const Truth> truth;  ///< Null if there are no boxes.
};

/// Opens images with the boxes that `boxes` names; "none" means that there are none. A VOC split file or a `data.yaml`
/// may stand for both. For training, an empty `boxes` takes those that lie beside the images, and only annotated images
/// are kept. Where there are boxes, `label_column` is theirs. Collective.
AnnotatedScenes open_scenes(const Context& context, SourceOptions options, std::string boxes, SceneUse use);

}  // namespace hfm

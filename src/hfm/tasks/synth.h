#pragma once

#include "hfm/data/image_pass.h"
#include "hfm/data/source.h"
#include "hfm/outputs/output.h"
#include "hfm/synth/scenes.h"

namespace hfm {

struct SynthOptions {
  InputSettings input;  ///< The objects' size; what it leaves open is chosen as in training.
  ViewSettings views;
  SharedSource clutter;  ///< The photographs, if `views.clutter` asks for some.
  uint64_t seed = 1;
  Destination output;  ///< A tar file of PNG images.
};

struct SynthResult {
  ImageCount count;  ///< Of the source.
  size_t made = 0;
};

/// Writes `views.count` views, in a folder for each class. Collective.
SynthResult synth_views(const Context& context, const Source& source, const SynthOptions& options);

/// Writes scenes, and their boxes as CSV or COCO JSON. Collective.
SynthResult synth_scenes(const Context& context, const SharedSource& source, const SynthOptions& options,
                         const SceneSettings& settings, const Path& boxes);

/// `text` as one harmless part of a path: short, not hidden, and without separators or control characters.
std::string safe_file_name(std::string_view text);

}  // namespace hfm

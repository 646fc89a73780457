#pragma once

#include <nlohmann/json_fwd.hpp>
#include <optional>

#include "hfm/arrays/store.h"
#include "hfm/data/source.h"
#include "hfm/learn/wiring.h"
#include "hfm/model/recipe.h"

namespace hfm {

enum class TemplatePooling { wired, learned, shuffled };

/// The settings in `[invariance]`.
struct InvarianceSettings {
  int object = 100, background = 64;
  int shift = 40;
  double octaves = 0;
  int template_classes = 10, views = 10, examples = 1, placements = 1;
  TemplatePooling pooling = TemplatePooling::wired;

  void declare(Settings& settings) {
    settings.whole("object", object, 1, 8192, "Width of an object on the field, in pixels");
    settings.whole("background", background, 0, 255, "Grey level of the field");
    settings.whole("shift", shift, 0, 8192, "Test images lie up to this many pixels from the centre on each axis");
    settings.real("octaves", octaves, 0, 4, "Test images are up to this many octaves larger or smaller");
    settings.whole("template_classes", template_classes, 1, 100000, "The first classes, which give the templates");
    settings.whole("views", views, 2, 1000000, "Images of each class that are used: its first");
    settings.whole("examples", examples, 1, 1000, "Of those, how many are learned, at the centre");
    settings.whole("placements", placements, 1, 1000, "How often each test image is shown");
    settings.choice("pooling", pooling, {"wired", "learned", "shuffled"},
                    "The last pooling: as the layer says, learned by the trace rule, or that with shuffled frames");
  }
};

struct InvarianceOptions {
  Recipe recipe;  ///< With no layers, the pixels are the signature.
  InvarianceSettings invariance;
  TraceSettings trace;
  uint64_t seed = 1;       ///< It draws the templates. The placements are the same for all seeds.
  SharedSource templates;  ///< Optional. Otherwise the first classes of the source give them, and are not tested.
  Store* store = nullptr;  ///< Optional.
};

struct InvarianceResult {
  double roc_area = 0;  ///< The mean over the tested classes.
  size_t classes = 0, images = 0;
  size_t signature_cells = 0;
  /// With learned pooling: the share of the primal simple cells that lie in the cell which holds most of their
  /// template, counting one template for each cell.
  std::optional<double> purity;
  Image example;  ///< A test image as it was placed. On rank 0 alone.

  nlohmann::ordered_json measures() const;
};

/// Refuses what cannot work, without doing the work.
void check_invariance(const Source& source, const InvarianceOptions& options);

/// Leibo's experiment: how well the correlation of signatures tells each class, learned from a centred example, from
/// all others when the test images are moved or scaled. Collective; every rank gets the measures.
InvarianceResult invariance(const Context& context, const Source& source, const InvarianceOptions& options);

}  // namespace hfm

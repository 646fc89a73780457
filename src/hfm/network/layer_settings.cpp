#include "hfm/network/layer_settings.h"

#include "hfm/base/error.h"

namespace hfm {

void LayerSettings::declare(Settings& settings) {
  settings.whole("planes", planes, 1, 100000, "How many profiles, and so output planes");
  settings.whole("size", size, 1, 255, "Side of a profile in cells; odd for a padded layer");
  settings.choice("profiles", profiles, {"nmfsc", "gabor", "random", "imprint", "dots", "hmax-gabor"},
                  "Where the profiles come from");
  settings.choice("cell", cell, {"linear", "abs", "normalized", "rbf"}, "The response of a simple cell");
  settings.choice("competition", competition, {"wtm", "none"}, "Winner-takes-most between the planes, or none");
  settings.real("gamma", gamma, 0, 1, "Strength of the competition: at 1 only the winner fires");
  settings.real("theta", theta, -1000, 1000, "The least response that fires");
  settings.real("faint", faint, 0, 0.9,
                "Training raises theta to silence this share, by strength, of the responses to clean views");
  settings.choice("pooling", pooling, {"gaussian", "max", "global-max", "none"}, "How complex cells pool");
  settings.real("sigma", sigma, 0.17, 32, "Standard deviation of Gaussian pooling, in input cells");
  settings.whole("width", width, 0, 8192, "Output cells across; 0 follows from the ratio");
  settings.whole("height", height, 0, 8192, "Output cells down; 0 follows from the ratio");
  settings.real("ratio", ratio, 1, 8192, "Input cells for each output cell, where no size is given");
  settings.flag("padded", padded, "Take all outside the plane as 0; else apply profiles only where they fit");
  settings.whole("sizes", sizes, 1, 16, "Profiles come in this many sizes: size, twice that, and so on");
  settings.whole("scales", scales, 1, 32, "The first layer sees the image at this many scales, four to an octave");
  settings.whole("pool", pool, 0, 8192, "Side of the square of max pooling; 0 takes the ratio");
  settings.whole("pool_scales", pool_scales, 1, 32, "Neighbouring scales that max pooling joins");
}

void LayerSettings::check(const std::string& name) const {
  if (padded && size % 2 == 0) {
    refuse("{}.size is {}, but a padded layer needs an odd size, such as {}", name, size, size + 1);
  }
  if (sizes > 1 && (padded || pooling != Pooling::global_max || competition != Competition::none)) {
    refuse("{0}.sizes is {1}, which needs {0}.pooling = global-max, competition = none and padded = false", name,
           sizes);
  }
  if (sizes > planes) refuse("{0}.planes is {1}, fewer than the {2} of {0}.sizes", name, planes, sizes);
  if (scales > 1 && name != "layer1") refuse("{}.scales is {}, but only layer1 can scale its input", name, scales);
}

}  // namespace hfm

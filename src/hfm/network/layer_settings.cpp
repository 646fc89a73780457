#include "hfm/network/layer_settings.h"

#include <cmath>

#include "hfm/base/error.h"
#include "hfm/base/number_list.h"

namespace hfm {

void LayerSettings::declare(Settings& settings) {
  settings.whole("planes", planes, 1, 100000, "How many profiles, and so output planes");
  settings.whole("size", size, 1, 255, "Side of a profile in cells; odd for a padded layer");
  settings.choice("profiles", profiles,
                  {"nmfsc", "gabor", "random", "imprint", "dots", "hmax-gabor", "kmeans", "gradient"},
                  "Where the profiles come from");
  settings.choice("cell", cell, {"linear", "abs", "normalized", "rbf", "cosine", "pearson"},
                  "The response of a simple cell");
  settings.choice("competition", competition, {"wtm", "none", "graded"},
                  "Winner-takes-most between the planes in bits, none, or the same with graded responses");
  settings.real("gamma", gamma, 0, 1, "Strength of the competition: at 1 only the winner fires");
  settings.real("theta", theta, -1000, 1000, "The least response that fires");
  settings.real("faint", faint, 0, 0.9,
                "Training raises theta to silence this share, by strength, of the responses to clean views");
  settings.choice("pooling", pooling, {"gaussian", "max", "global-max", "none", "grids"}, "How complex cells pool");
  settings.real("sigma", sigma, 0.17, 32, "Standard deviation of Gaussian pooling, in input cells");
  settings.whole("width", width, 0, 8192, "Output cells across; 0 follows from the ratio");
  settings.whole("height", height, 0, 8192, "Output cells down; 0 follows from the ratio");
  settings.real("ratio", ratio, 1, 8192, "Input cells for each output cell, where no size is given");
  settings.flag("padded", padded, "Take all outside the plane as 0; else apply profiles only where they fit");
  settings.whole("sizes", sizes, 1, 16, "Profiles come in this many sizes: size, twice that, and so on");
  settings.whole("scales", scales, 1, 32, "The first layer sees the image at this many scales, four to an octave");
  settings.whole("pool", pool, 0, 8192, "Side of the square of max pooling; 0 takes the ratio");
  settings.whole("pool_scales", pool_scales, 1, 32, "Neighbouring scales that max pooling joins");
  settings.whole("from", from, -1, 63,
                 "The layer that this one reads: -1 is the one before, and 0 starts a path at the pixels");
  settings.whole("shrink", shrink, 1, 256, "Over the pixels: first take the means of squares of this side");
  settings.flag("gray", gray, "Over the pixels: first take the mean of their planes");
  settings.real("floor", floor, 1e-6, 1e6, "For cosine and pearson cells: added to the squared norm of a patch");
  settings.real("whitening", whitening, 1e-6, 1e6,
                "For kmeans: added to each variance, as a share of their mean; less whitens more");
  settings.flag("squares", squares, "After a graded competition: pool to the root mean square, not the mean");
  settings.flag("root", root, "After a graded competition: take the square root of what is pooled");
  settings.text("grids", grids, "For pooling to grids: their sides, each a multiple of the one before");
}

std::vector<int> LayerSettings::grid_sides() const {
  constexpr int kLargest = 64;
  std::vector<int> sides;
  for (const double side : parse_number_list(grids)) {
    if (!(side >= 1 && side <= kLargest) || side != std::floor(side)) return {};
    if (!sides.empty() && (side <= sides.back() || int(side) % sides.back() != 0)) return {};
    sides.push_back(int(side));
  }
  return sides;
}

void LayerSettings::check(int number) const {
  const std::string name = fmt::format("layer{}", number);
  if (padded && size % 2 == 0) {
    refuse("{}.size is {}, but a padded layer needs an odd size, such as {}", name, size, size + 1);
  }
  if (sizes > 1 && (padded || pooling != Pooling::global_max || competition != Competition::none)) {
    refuse("{0}.sizes is {1}, which needs {0}.pooling = global-max, competition = none and padded = false", name,
           sizes);
  }
  if (sizes > planes) refuse("{0}.planes is {1}, fewer than the {2} of {0}.sizes", name, planes, sizes);
  if (scales > 1 && number != 1) refuse("{}.scales is {}, but only layer1 can scale its input", name, scales);
  if (from >= number) refuse("{}.from is {}, but a layer can only read an earlier one", name, from);
  if ((shrink > 1 || gray) && (source(number) != 0 || scales > 1)) {
    refuse("{0}.shrink and {0}.gray need a layer that reads the pixels at one scale", name);
  }
  if (profiles == ProfileKind::kmeans && sizes > 1)
    refuse("{}.sizes is {}, but kmeans profiles have one size", name, sizes);
  if (profiles == ProfileKind::gradient && size != 3) refuse("{}.size is {}, but gradient profiles need 3", name, size);
  if (pooling == Pooling::grids && grid_sides().empty()) {
    refuse("{}.grids is '{}', but needs rising sides up to 64, each a multiple of the last, such as 1,2,4", name,
           printable(grids));
  }
  if (competition != Competition::graded) {
    if (!normalises_patches() && pooling != Pooling::grids && !squares && !root) return;
    refuse("{}.competition must be graded for cosine or pearson cells, pooling to grids, squares and root", name);
  }
  if (gamma == 1) refuse("{}.gamma is 1, which leaves nothing after a graded competition", name);
  if ((cell != Cell::linear && !normalises_patches()) || pooling == Pooling::max || pooling == Pooling::global_max ||
      scales > 1) {
    refuse("{} has a graded competition, which needs linear, cosine or pearson cells, one scale, and no max pooling",
           name);
  }
}

}  // namespace hfm

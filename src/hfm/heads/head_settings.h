#pragma once

#include <string>

#include "hfm/base/settings.h"

namespace hfm {

enum class HeadKind { tvtu, cvtu, rbf, ldf, kernel, vpl, correlation, none };
enum class Centres { sample, cvtu, all };
enum class Scaling { none, standard, unit, standard_unit };

/// The settings in `[head]`.
struct HeadSettings {
  HeadKind kind = HeadKind::tvtu;
  int layer = -1;
  int units = 0;
  Centres centres = Centres::cvtu;
  double ridge = 1, width = 1;
  int clusters = 5, components = 5, nodes = 20;
  double empty = 0, holdout = 0.2;
  Scaling scaling = Scaling::none;
  std::string blend;

  /// Whether its held-out scores follow from the one fit in closed form. Other heads need a trial fit.
  bool leaves_groups_out() const { return kind == HeadKind::kernel && centres == Centres::all; }

  bool has_unit_blocks() const { return scaling == Scaling::unit || scaling == Scaling::standard_unit; }

  void declare(Settings& settings) {
    settings.choice("kind", kind, {"tvtu", "cvtu", "rbf", "ldf", "kernel", "vpl", "correlation", "none"},
                    "The classifier");
    settings.whole("layer", layer, -1, 64,
                   "The layer that the head reads: 0 is the pixels, -1 the last (for vpl, the pixels)");
    settings.whole(
        "units", units, 0, 100000000,
        "Stored units; 0 is every view for tvtu and correlation, 400 for cvtu and rbf, and automatic for kernel");
    settings.choice("centres", centres, {"sample", "cvtu", "all"},
                    "For kernel: some of the views, condensed units, or all views up to head.units");
    settings.real("ridge", ridge, 1e-6, 1e6,
                  "For ldf and kernel: the ridge term, as a multiple of the one chosen from the data");
    settings.real("width", width, 1e-3, 1e3,
                  "For kernel: the Gaussians' width, as a multiple of the mean squared distance");
    settings.whole("clusters", clusters, 1, 1000, "For vpl: clusters (V)");
    settings.whole("components", components, 1, 1000, "For vpl: principal components in each cluster (P)");
    settings.whole("nodes", nodes, 1, 1000, "For vpl: nodes of each local linear map (L)");
    settings.real("empty", empty, 0, 10, "For ldf and kernel: patches of clutter alone, as a share of the views");
    settings.real(
        "holdout", holdout, 0, 0.5,
        "The share of the images that a trial fit leaves out, to estimate accuracy and set the rejection threshold");
    settings.choice("scaling", scaling, {"none", "standard", "unit", "standard-unit"},
                    "For kernel: divide each centred feature by its spread, bring each block to unit length, or both");
    settings.text("blend", blend,
                  "With unit scaling: the weight of each grid of each path, such as 1,1,3; empty is equal");
  }
};

}  // namespace hfm

#pragma once

#include <cstdint>
#include <functional>
#include <nlohmann/json_fwd.hpp>
#include <optional>
#include <string>
#include <vector>

#include "hfm/annd/annd_settings.h"
#include "hfm/annd/class_counts.h"
#include "hfm/annd/points.h"
#include "hfm/data/image_pass.h"

namespace hfm {

/// What one query point adds. Points are numbered as in their `Points`.
struct Hardness {
  size_t point = 0;
  double value = 0;          ///< Its own ANND. The mean over all points is the set's.
  size_t nearest_other = 0;  ///< The nearest point of another class; the first of equals.
  double distance = 0;       ///< To that point, in the units of the input, or as 1 − cosine.
};

/// Every rank gets the figures; the lists are on rank 0 alone.
struct AnndResult {
  enum class Kind { exact, bounded, sampled };

  Kind kind = Kind::exact;
  Estimate annd;  ///< With guaranteed bounds, or if sampled a 95% interval.
  double chance = 0;
  size_t points = 0, queries = 0, dimensions = 0, unlabelled = 0;
  size_t neighbours = 0;  ///< How many were ranked for each query.
  std::optional<ImageCount> count;
  std::vector<std::string> labels;
  std::vector<size_t> class_sizes;

  std::vector<CagPoint> cag;
  /// With `AnndOptions::details`: each query, the hardest first.
  std::vector<Hardness> hardness;
  /// Likewise: row by row, how each class's neighbour weight divides among the classes. A class with no query has NaN.
  /// Empty past `kMostConfusedClasses`.
  std::vector<double> confusion;

  /// `annd`, `low`, `high`, `points`, `classes` and more, all single numbers; `images` and `unreadable` for images.
  nlohmann::ordered_json measures() const;
  /// How far the value can be trusted, in words.
  std::string statement() const;
};

struct AnndOptions {
  AnndSettings settings;
  uint64_t seed = 1;     ///< For the sample.
  bool details = false;  ///< Find hardness and confusion too.
  SideOutputs side;
};

/// The Average Nearest Neighbour Descriptor. Collective; each rank holds only its share of the points.
AnndResult annd(const Context& context, const Points& points, const AnndOptions& options);

}  // namespace hfm

#pragma once

#include "hfm/detect/detector_settings.h"
#include "hfm/detect/level.h"
#include "hfm/detect/peaks.h"
#include "hfm/heads/linear.h"

namespace hfm {

/// The side of the tiles, in pixels, in which large scenes are computed. The results do not depend on it.
constexpr int kTileSide = 768;

/// A network as a detector runs it over scenes, and once they are fitted, the linear functions as its last layer.
class Scanner {
 public:
  /// Refuses a network that cannot run over scenes.
  Scanner(const Network& network, const DetectorSettings& settings, int tile = kTileSide);
  /// The same with a last layer.
  Scanner with(const LinearFunctions& functions) const;

  const Grid& grid() const { return grid_; }
  FeatureSpace space(int classes) const { return {grid_.window(), network_.encoding(network_.depth()), classes}; }

  Level level(const Image& scene, int width, int height) const;
  /// The planes that the linear functions read.
  Features features(const Level& level) const { return scene_features(network_, level.image, tile_); }
  /// A plane for each class.
  Features responses(const Features& features) const;
  /// The same in tiles, keeping only the best at each place.
  BestResponses best_responses(const Features& features) const;

 private:
  Features responses(const Features& features, Window window) const;

  Network network_;
  DetectorSettings settings_;
  int tile_;
  Grid grid_;
  std::shared_ptr<const Layer> last_;
};

}  // namespace hfm

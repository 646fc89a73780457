#pragma once

#include <array>
#include <optional>

#include "hfm/detect/detector_settings.h"
#include "hfm/detect/kernel_head.h"
#include "hfm/detect/proposer.h"

namespace hfm {

/// The way from one box to another: the shift of its centre as shares of its size, and the logarithms of its growth.
using BoxOffsets = std::array<float, 4>;
BoxOffsets offsets_between(const Box& from, const Box& to);
Box moved(const Box& box, const BoxOffsets& offsets);

/// The default detector. Linear functions propose windows, a kernel head (the refiner) moves them onto their objects,
/// and another (the rescorer) scores each class there and corrects the box once more. Any thread may use it.
class WindowDetector {
 public:
  static constexpr const char* kRefiner = "detector/refiner";
  static constexpr const char* kRescorer = "detector/rescorer";
  /// After its scores, the rescorer gives that of any class, and the offsets to the object multiplied by that.
  static constexpr size_t kBoxOutputs = 1 + BoxOffsets().size();

  /// Refuses arrays that do not suit the network. Either kernel head may be missing.
  WindowDetector(const Network& network, const DetectorSettings& settings, const Bundle& arrays, size_t classes,
                 int tile);

  /// As `Detector::find`.
  std::vector<Detection> find(const Image& scene, const Scales& scales, const Image* attention) const;
  Features responses(const Image& scene, double scale) const;

  // The first two stages, on an image at the working size.
  std::vector<Box> proposals(const Pyramid& pyramid, Shape image) const;
  /// Boxes that come to coincide are merged.
  std::vector<Box> refined(const Pyramid& pyramid, Shape image, std::vector<Box> boxes) const;

 private:
  /// The scene at the size where objects `magnification` times their trained size have the working size.
  Image working_image(const Image& scene, double magnification) const;
  std::vector<float> outputs_of(const KernelHead& head, const Pyramid& pyramid, std::span<const Box> boxes) const;
  Box corrected(const Box& box, const float* offsets, float factor, Shape image) const;
  std::vector<Detection> rescored(const Pyramid& pyramid, Shape image, std::span<const Box> boxes) const;
  std::vector<Detection> candidates(const Image& image, Scales sizes) const;

  DetectorSettings settings_;
  BoxDescriber describer_;
  Proposer proposer_;
  std::optional<KernelHead> refiner_, rescorer_;
};

}  // namespace hfm

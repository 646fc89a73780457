// OpenCV's bicubic filter has another shape than Pillow's, and does not widen when it shrinks.

#include "hfm/pretrained/resizing.h"

#include <algorithm>
#include <cmath>
#include <opencv2/core.hpp>
#include <vector>

namespace hfm {
namespace {

double filter_at(Interpolation kind, double distance) {
  if (kind == Interpolation::bilinear) return std::max(1 - distance, 0.0);
  if (distance < 1) return (1.5 * distance - 2.5) * distance * distance + 1;
  return distance < 2 ? ((2.5 - 0.5 * distance) * distance - 4) * distance + 2 : 0;
}

/// Resamples one axis from `from` pixels to `whole`, of which the `kept` in the middle are made.
class AxisFilter {
 public:
  AxisFilter(int from, double whole, int kept, Interpolation kind) : taps_(size_t(kept)) {
    const double step = from / whole, widening = std::max(step, 1.0), margin = std::nearbyint((whole - kept) / 2);
    const double reach = widening * (kind == Interpolation::bicubic ? 2 : 1);
    for (int place = 0; place < kept; ++place) {
      const double centre = (margin + place + 0.5) * step;
      Taps& taps = taps_[size_t(place)];
      taps.first = std::max(int(std::floor(centre - reach + 0.5)), 0);
      const int end = std::min(int(std::floor(centre + reach + 0.5)), from);
      float sum = 0;
      for (int old = taps.first; old < end; ++old) {
        sum += taps.weights.emplace_back(float(filter_at(kind, std::abs(old + 0.5 - centre) / widening)));
      }
      for (float& weight : taps.weights) weight /= sum;
    }
  }

  /// The old pixels that count.
  cv::Range span() const { return {taps_.front().first, taps_.back().first + int(taps_.back().weights.size())}; }

  /// `from` has the rows of `span`. Whole rows are mixed, which vectorises.
  void mix_rows(const cv::Mat& from, cv::Mat& to) const {
    to.create(int(taps_.size()), from.cols, CV_8U);
    const int columns = from.cols;
    cv::Mat sums(1, columns, CV_32F);
    for (int row = 0; row < to.rows; ++row) {
      const Taps& taps = taps_[size_t(row)];
      float* __restrict const sum = sums.ptr<float>();
      std::fill_n(sum, columns, 0.0F);
      int old_row = taps.first - taps_.front().first;
      for (const float weight : taps.weights) {
        const uint8_t* __restrict const old = from.ptr(old_row++);
        for (int x = 0; x < columns; ++x) sum[x] += weight * float(old[x]);
      }
      sums.convertTo(to.row(row), CV_8U);
    }
  }

 private:
  struct Taps {
    int first = 0;
    std::vector<float> weights;
  };
  std::vector<Taps> taps_;
};

}  // namespace

Image resized_for_network(const Image& image, const PretrainedSettings& settings) {
  const Shape old = image.shape;
  double width = std::floor(settings.width / settings.crop), height = std::floor(settings.height / settings.crop);
  if (settings.fit == NetworkFit::crop && old.width * height > old.height * width) {
    width = std::floor(height * old.width / old.height);
  } else if (settings.fit == NetworkFit::crop) {
    height = std::floor(width * old.height / old.width);
  }
  const AxisFilter across(old.width, width, settings.width, settings.interpolation);
  const AxisFilter down(old.height, height, settings.height, settings.interpolation);

  Image result({old.planes, settings.height, settings.width});
  cv::Mat turned, narrowed, upright;
  for (int plane = 0; plane < old.planes; ++plane) {
    const cv::Mat from(old.height, old.width, CV_8U, const_cast<uint8_t*>(image.plane(plane)));
    cv::Mat to(settings.height, settings.width, CV_8U, result.plane(plane));
    cv::transpose(from(down.span(), across.span()), turned);
    across.mix_rows(turned, narrowed);
    cv::transpose(narrowed, upright);
    down.mix_rows(upright, to);
  }
  return result;
}

}  // namespace hfm

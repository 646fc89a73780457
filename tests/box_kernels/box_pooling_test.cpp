#include "hfm/box_kernels/box_pooling.h"

#include <algorithm>
#include <cmath>

#include "hfm/base/random.h"
#include "support/testing.h"

namespace hfm {
namespace {

/// The share of a triangle's whole weight that falls on one position.
double naive_weight(double peak, double step, int position) {
  const double reach = std::max(step, 1.0);
  const auto height = [&](int at) { return std::max(0.0, reach - std::abs(at - peak)); };
  double total = 0;
  for (int at = -200; at < 200; ++at) total += height(at);
  return height(position) / total;
}

TEST(BoxPoolingIsa, GivesTheMeansOfANaiveSum) {
  constexpr int kHeight = 13, kWidth = 17, kBins = 4;
  Random random(1, "pooling");
  for (const size_t channels : {32, 96}) {
    std::vector<uint8_t> values(channels * kHeight * kWidth), out(channels * kBins * kBins);
    for (uint8_t& value : values) value = uint8_t(std::min<size_t>(127, random.below(200)));
    for (int trial = 0; trial < 12; ++trial) {
      const double x = random.uniform(-12, 20), y = random.uniform(-12, 16), step = random.uniform(0.4, 7);
      pool_channels({values.data(), kHeight, kWidth, channels}, {y, step, 0, kBins, kHeight},
                    {x, step, 0, kBins, kWidth}, out.data());
      for (size_t place = 0; place < out.size(); place += 37) {
        const size_t bin = place / channels, bin_row = bin / kBins;
        double mean = 0;
        for (int row = 0; row < kHeight; ++row) {
          const double down = naive_weight(y + double(bin_row) * step, step, row);
          for (int column = 0; down > 0 && column < kWidth; ++column) {
            mean += down * naive_weight(x + double(bin % kBins) * step, step, column) *
                    values[size_t(row * kWidth + column) * channels + place % channels];
          }
        }
        ASSERT_NEAR(out[place] * out[place] / 127.0, mean, 1.5) << x << " " << y << " " << step;
      }
    }
  }
}

}  // namespace
}  // namespace hfm

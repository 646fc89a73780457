// Times the product kernels, and loops of nothing but the same instructions, which give one core's peak.
// Prints operations a second as one JSON object.

#include <fmt/format.h>

#include <algorithm>
#include <vector>

#include "hfm/kernels/products.h"
#include "hfm/kernels/targets.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "benchmarks/kernels.cpp"
#include <hwy/foreach_target.h>

#include "hfm/base/stopwatch.h"
#include "hfm/kernels/layer-inl.h"

HWY_BEFORE_NAMESPACE();
namespace hfm::HWY_NAMESPACE {

/// Enough separate sums to hide the latency. Returns the operations done.
template <bool kByteDots>
HWY_FLATTEN double spin_with(bool bytes) {
  constexpr size_t kSums = 12;
  constexpr int kRounds = 10000000;
  Int32s sums[kSums];
  unrolled<kSums>([&](size_t i) { sums[i] = settled(hn::Zero(Int32Tag())); });
  Int32s factor = hn::Zero(Int32Tag());
  for (int round = 0; bytes && round < kRounds; ++round) {
    unrolled<kSums>([&](size_t i) {
      factor = settled(factor);
      sums[i] = add_dot4<kByteDots>(sums[i], factor, factor);
    });
  }
  const Reals real_factor = hn::BitCast(RealTag(), settled(factor));
  Reals real_sums[kSums];
  unrolled<kSums>([&](size_t i) { real_sums[i] = hn::BitCast(RealTag(), settled(sums[i])); });
  for (int round = 0; !bytes && round < kRounds; ++round) {
    unrolled<kSums>([&](size_t i) { real_sums[i] = hn::MulAdd(real_factor, real_factor, real_sums[i]); });
  }
  unrolled<kSums>([&](size_t i) { settled(hn::BitCast(Int32Tag(), real_sums[i])); });
  return double{kRounds} * kSums * kLanes * (bytes ? 8 : 2);
}

double spin(bool bytes) {
  // NOLINTNEXTLINE(misc-redundant-expression): the two differ for some instruction sets only
  return has_byte_dots() ? spin_with<kMaybeByteDots>(bytes) : spin_with<kAlwaysByteDots>(bytes);
}

}  // namespace hfm::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace hfm {

HWY_EXPORT(spin);

template <class Work>
double best_rate(Work work) {
  double best = 0;
  for (int round = 0; round < 5; ++round) {
    const Stopwatch clock;
    const double operations = work();
    best = std::max(best, operations / clock.seconds());
  }
  return best;
}

double product_rate(Element element) {
  constexpr size_t kRows = 2048, kLength = 2048;
  const std::vector<float> zeros(kRows * kLength);
  const Rows rows{zeros.data(), element, kRows, kLength};
  const PackedRows columns(rows);
  return best_rate([&] {
    for_each_tile(Product::dot, rows, columns, [](const Tile& /*tile*/) {});
    return 2.0 * kRows * kRows * kLength;
  });
}

double peak_rate(bool bytes) {
  return best_rate([bytes] { return HFM_KERNEL(spin)(bytes); });
}

}  // namespace hfm

int main() {
  fmt::print("{{\"peak_bytes\": {}, \"peak_floats\": {}, \"bytes\": {}, \"floats\": {}}}\n", hfm::peak_rate(true),
             hfm::peak_rate(false), hfm::product_rate(hfm::Element::uint7), hfm::product_rate(hfm::Element::float32));
}
#endif

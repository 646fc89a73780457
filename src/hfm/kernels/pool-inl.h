// What the kinds of pooling share. Compiled once for each instruction set.
#if defined(HFM_KERNELS_POOL_INL_H) == defined(HWY_TARGET_TOGGLE)
#ifdef HFM_KERNELS_POOL_INL_H
#undef HFM_KERNELS_POOL_INL_H
#else
#define HFM_KERNELS_POOL_INL_H
#endif

#include <algorithm>
#include <array>

#include "hfm/kernels/layer-inl.h"
#include "hfm/kernels/pool.h"

HWY_BEFORE_NAMESPACE();
namespace hfm::HWY_NAMESPACE {

/// Calls `pool(first plane, a constant count)` for four planes at once, and at the end perhaps for two.
/// The last call may reach one plane too far.
template <class Pool>
HWY_INLINE void in_batches(Range planes, Pool pool) {
  static_assert(kPlanesAtOnce == 4);
  size_t first = planes.begin;
  for (; first + 2 < planes.end; first += 4) pool(first, std::integral_constant<size_t, 4>());
  if (first < planes.end) pool(first, std::integral_constant<size_t, 2>());
}

/// Calls `sum(x, a constant count)` for two vectors of kCells at once, and at the end perhaps for one.
template <size_t kCells, class Sum>
HWY_INLINE void in_vectors(size_t width, Sum sum) {
  size_t x = 0;
  for (; x + kCells < width; x += 2 * kCells) sum(x, std::integral_constant<size_t, 2>());
  if (x < width) sum(x, std::integral_constant<size_t, 1>());
}

/// Calls `run(from, to)`, which maps kRun cells, without writing past `count`. It may read that far.
template <size_t kRun, class From, class To, class Run>
HWY_INLINE void map_cells(const From* from, size_t count, To* to, Run run) {
  alignas(64) std::array<To, kRun> last;
  for (size_t at = 0; at < count; at += kRun) run(from + at, at + kRun <= count ? to + at : last.data());
  std::copy_n(last.data(), count % kRun, to + count / kRun * kRun);
}

using ShortTag = hn::ScalableTag<int16_t>;
using Shorts = hn::Vec<ShortTag>;
using ByteTag = hn::ScalableTag<uint8_t>;
constexpr size_t kShorts = 2 * size_t{kLanes};
constexpr size_t kSquashed = kLanes == 16 ? 8 : 4;

HWY_INLINE Shorts shorts(int value) { return hn::Set(ShortTag(), int16_t(value)); }

/// Turns sums into activities. It reads whole runs of kSquashed vectors.
HWY_INLINE void squash(const int16_t* sums, size_t count, int headroom, uint8_t* out) {
  // The best polynomial of degree 6 for tanh over its range, taken as −1 to 1, is within 0.0007. The coefficients are
  // times 127 × 256, with 128 added for rounding, so that the upper bytes are the activities.
  static constexpr std::array<int, 7> kTanh{3118, -3221, -5257, 11762, -11627, 7681, 29968 + 128};
  const ByteTag bytes;
  const Shorts limit = shorts(32767 / headroom);
  const Shorts widen = shorts(2 * headroom);
  // Several vectors at once, since each step of the polynomial waits for the one before.
  map_cells<kSquashed * kShorts>(sums, count, out, [&](const int16_t* from, uint8_t* to) {
    std::array<Shorts, kSquashed> x{};
    std::array<Shorts, kSquashed> y{};
    unrolled<kSquashed>([&](size_t i) {
      x[i] = (hn::Min(hn::Load(ShortTag(), from + i * kShorts), limit) * widen) ^ shorts(-32768);
      y[i] = shorts(kTanh[0]);
    });
    unrolled<kTanh.size() - 1>([&](size_t power) {
      unrolled<kSquashed>([&](size_t i) { y[i] = hn::MulFixedPoint15(y[i], x[i]) + shorts(kTanh[power + 1]); });
    });
    unrolled<kSquashed / 2>([&](size_t i) {
      const auto upper_bytes = hn::ConcatOdd(bytes, hn::BitCast(bytes, y[2 * i + 1]), hn::BitCast(bytes, y[2 * i]));
      hn::StoreU(upper_bytes, bytes, to + 2 * i * kShorts);
    });
  });
}

}  // namespace hfm::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif

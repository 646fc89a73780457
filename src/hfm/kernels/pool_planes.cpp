// Pooling of many planes to few cells, where rows would leave most lanes idle. Here each lane holds a plane.

#include "hfm/kernels/pool.h"

#include <algorithm>
#include <array>
#include <cstring>
#include <span>

#include "hfm/kernels/targets.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "hfm/kernels/pool_planes.cpp"
#include <hwy/foreach_target.h>

#include "hfm/kernels/pool-inl.h"

HWY_BEFORE_NAMESPACE();
namespace hfm::HWY_NAMESPACE {
namespace {

constexpr size_t kPairsAtOnce = 6;

/// Sums down the columns for one row of outputs. A lane takes two neighbouring columns, in its two halves.
HWY_INLINE void sum_column_pairs(const uint16_t* words, size_t in_row, std::span<const int32_t> weights, Shorts bits,
                                 size_t pairs, int16_t* out) {
  for (size_t first = 0; first < pairs; first += kPairsAtOnce, out += kPairsAtOnce * kShorts) {
    auto sums = zero_vectors<Shorts, kPairsAtOnce>();
    const uint16_t* row = words + 2 * first;
    for (const int32_t twice : weights) {
      const Shorts weight = hn::BitCast(ShortTag(), hn::Set(Int32Tag(), twice));
      unrolled<kPairsAtOnce>([&](size_t i) {
        int32_t pair = 0;
        std::memcpy(&pair, row + 2 * i, sizeof pair);
        sums[i] = add_where(hn::TestBit(hn::BitCast(ShortTag(), hn::Set(Int32Tag(), pair)), bits), sums[i], weight);
      });
      row += in_row;
    }
    unrolled<kPairsAtOnce>([&](size_t i) { hn::Store(sums[i], ShortTag(), out + i * kShorts); });
  }
}

/// Sums along the row, and stores kLanes planes for each output.
HWY_INLINE void sum_pairs(const BitPooling& plan, const int16_t* columns, int16_t* out) {
  const hn::Rebind<int16_t, Int32Tag> narrow;
  const int32_t* weight = plan.pair_weights.data();
  for (const Range span : plan.pair_spans) {
    Int32s sum = hn::Zero(Int32Tag());
    for (size_t pair = span.begin; pair < span.end; ++pair) {
      const Int32s cells = hn::BitCast(Int32Tag(), hn::Load(ShortTag(), columns + pair * kShorts));
      sum = sum + dot2(cells, hn::Set(Int32Tag(), *weight++));
    }
    hn::Store(hn::DemoteTo(narrow, hn::ShiftRight<16>(sum)), narrow, std::exchange(out, out + kLanes));
  }
}

}  // namespace

HWY_FLATTEN void gauss_across_planes(const BitPooling& plan, const uint16_t* bits, PoolStrides strides, Range planes,
                                     uint8_t* out) {
  const size_t pairs = round_up(divide_up<size_t>(plan.in_width, 2), kPairsAtOnce);
  const size_t cells = plan.height * plan.width;
  thread_local Buffer<int16_t> storage;
  thread_local Buffer<uint8_t> more_storage;
  int16_t* const columns = at_least(storage, pairs * kShorts + round_up(cells * kLanes, kSquashed * kShorts));
  int16_t* const sums = columns + pairs * kShorts;
  uint8_t* const activities = at_least(more_storage, cells * kLanes);
  for (size_t first = planes.begin / kLanes * kLanes; first < planes.end; first += kLanes) {
    const Shorts lane_bits =
        hn::BitCast(ShortTag(), hn::Set(Int32Tag(), 0x10001) << hn::Iota(Int32Tag(), int(first % 16)));
    const uint16_t* const words = bits + first / 16 * strides.in_plane;
    const int32_t* weights = plan.row_weights.data();
    for (size_t y = 0; y < plan.height; ++y) {
      const Range span = plan.row_spans[y];
      sum_column_pairs(words + span.begin * strides.in_row, strides.in_row, {weights, span.size()}, lane_bits, pairs,
                       columns);
      sum_pairs(plan, columns, sums + y * plan.width * kLanes);
      weights += span.size();
    }
    squash(sums, cells * kLanes, plan.headroom, activities);
    for (size_t plane = std::max(first, planes.begin); plane < std::min(first + kLanes, planes.end); ++plane) {
      uint8_t* const place = out + plane * strides.out_plane;
#pragma GCC unroll 8
      for (size_t cell = 0; cell < cells; ++cell) place[cell] = activities[cell * kLanes + plane - first];
    }
  }
}

}  // namespace hfm::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace hfm {

HWY_EXPORT(gauss_across_planes);

void pool_bits_across_planes(const BitPooling& plan, const uint16_t* bits, PoolStrides strides, Range planes,
                             uint8_t* out) {
  HFM_KERNEL(gauss_across_planes)(plan, bits, strides, planes, out);
}

}  // namespace hfm
#endif

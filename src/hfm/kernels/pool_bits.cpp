#include "hfm/kernels/pool.h"

#include <algorithm>
#include <array>

#include "hfm/kernels/targets.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "hfm/kernels/pool_bits.cpp"
#include <hwy/foreach_target.h>

#include "hfm/kernels/pool-inl.h"

HWY_BEFORE_NAMESPACE();
namespace hfm::HWY_NAMESPACE {
namespace {

HWY_INLINE Int32s load_pairs(const int16_t* from) { return hn::BitCast(Int32Tag(), hn::LoadU(ShortTag(), from)); }

/// Sums down the columns for kPlanes planes, whose rows are stored in turn, each `stride` long.
template <size_t kPlanes>
HWY_INLINE void sum_columns(const BitPooling& plan, const int16_t* words, size_t in_row, size_t first_bit,
                            size_t stride, int16_t* out) {
  std::array<Shorts, kPlanes> bits{};
  unrolled<kPlanes>([&](size_t plane) { bits[plane] = shorts(1 << (first_bit + plane)); });
  const int32_t* weights = plan.row_weights.data();
  for (const Range span : plan.row_spans) {
    in_vectors<kShorts>(stride, [&](size_t x, auto vectors) {
      auto sums = zero_vectors<Shorts, kPlanes * vectors>();
      const int16_t* row = words + span.begin * in_row + x;
      for (size_t tap = 0; tap < span.size(); ++tap, row += in_row) {
        const Shorts weight = hn::BitCast(ShortTag(), hn::Set(Int32Tag(), weights[tap]));
        unrolled<kPlanes * vectors>([&](size_t i) {
          const Shorts word = hn::LoadU(ShortTag(), row + i / kPlanes * kShorts);
          sums[i] = add_where(hn::TestBit(word, bits[i % kPlanes]), sums[i], weight);
        });
      }
      unrolled<kPlanes * vectors>(
          [&](size_t i) { hn::Store(sums[i], ShortTag(), out + i % kPlanes * stride + x + i / kPlanes * kShorts); });
    });
    weights += span.size();
    out += kPlanes * stride;
  }
}

/// Sums one stretch along every row. Each store reaches past its stretch, and a later one overwrites that.
template <size_t kPlanes, bool kInterleaved>
HWY_INLINE void sum_stretch(BitPooling::Stretch stretch, const int16_t* weights, const int16_t* in, size_t rows,
                            PoolStrides strides, int16_t* out) {
  for (; rows > 0; --rows, in += strides.in_row, out += strides.out_row) {
    Int32s sums[2 * kPlanes];
    unrolled<2 * kPlanes>([&](size_t i) { sums[i] = hn::Zero(Int32Tag()); });
    for (size_t step = 0; step < size_t(stretch.steps); ++step) {
      const Int32s first_weight = load_pairs(weights + 2 * step * kShorts);
      const Int32s second_weight = load_pairs(weights + (2 * step + 1) * kShorts);
      unrolled<kPlanes>([&](size_t plane) {
        const int16_t* row = in + plane * strides.in_plane + 2 * step;
        const Int32s pairs = load_pairs(row + stretch.starts[0]);
        sums[2 * plane] = add_dot2(sums[2 * plane], pairs, first_weight);
        sums[2 * plane + 1] =
            add_dot2(sums[2 * plane + 1], kInterleaved ? pairs : load_pairs(row + stretch.starts[1]), second_weight);
      });
    }
    unrolled<kPlanes>([&](size_t plane) {
      const Int32s first = settled(sums[2 * plane]);
      const Shorts second = hn::BitCast(ShortTag(), settled(sums[2 * plane + 1]));
      const Shorts upper_halves = kInterleaved ? hn::OddEven(second, hn::BitCast(ShortTag(), hn::ShiftRight<16>(first)))
                                               : hn::ConcatOdd(ShortTag(), second, hn::BitCast(ShortTag(), first));
      hn::StoreU(upper_halves, ShortTag(), out + plane * strides.out_plane);
    });
  }
}

/// The last stretch goes first, since it spills into the next row.
template <size_t kPlanes>
HWY_INLINE void sum_rows(const BitPooling& plan, const int16_t* in, size_t stride, size_t out_plane, int16_t* out) {
  const PoolStrides strides{kPlanes * stride, stride, plan.width, out_plane};
  const int16_t* weights = plan.column_weights.data() + plan.column_weights.size();
  for (size_t index = plan.stretches.size(); index-- > 0;) {
    const BitPooling::Stretch stretch = plan.stretches[index];
    weights -= size_t(stretch.steps) * 2 * kShorts;
    stretch.interleaved
        ? sum_stretch<kPlanes, true>(stretch, weights, in, plan.height, strides, out + index * kShorts)
        : sum_stretch<kPlanes, false>(stretch, weights, in, plan.height, strides, out + index * kShorts);
  }
}

}  // namespace

HWY_FLATTEN void gauss_over_bits(const BitPooling& plan, const uint16_t* bits, PoolStrides strides, Range planes,
                                 uint8_t* out) {
  const size_t stride = round_up(plan.in_width, kShorts);
  const size_t cells = plan.height * plan.width;
  const size_t column_sums_size = kPlanesAtOnce * plan.height * stride + 2 * plan.margin;
  const size_t sums_size = round_up(cells, kSquashed * kShorts) + kShorts;
  thread_local Buffer<int16_t> storage;
  int16_t* const column_sums = at_least(storage, column_sums_size + kPlanesAtOnce * sums_size) + plan.margin;
  int16_t* const sums = storage.data() + column_sums_size;
  in_batches(planes, [&](size_t first, auto count) {
    const auto* words = reinterpret_cast<const int16_t*>(bits + first / 16 * strides.in_plane);
    sum_columns<count>(plan, words, strides.in_row, first % 16, stride, column_sums);
    sum_rows<count>(plan, column_sums, stride, sums_size, sums);
    for (size_t plane = first; plane < std::min(first + count, planes.end); ++plane) {
      squash(sums + (plane - first) * sums_size, cells, plan.headroom, out + plane * strides.out_plane);
    }
  });
}

}  // namespace hfm::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace hfm {

HWY_EXPORT(gauss_over_bits);

void pool_bits(const BitPooling& plan, const uint16_t* bits, PoolStrides strides, Range planes, uint8_t* out) {
  if (!plan.sum_for_counts.empty()) {
    pool_bits_by_counts(plan, bits, strides, planes, out);
  } else if (!plan.pair_spans.empty()) {
    pool_bits_across_planes(plan, bits, strides, planes, out);
  } else {
    HFM_KERNEL(gauss_over_bits)(plan, bits, strides, planes, out);
  }
  spread_rows(plan.height, plan.width, strides, planes, out);
}

}  // namespace hfm
#endif

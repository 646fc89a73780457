#include "kernels/pool.h"

#include <algorithm>
#include <array>
#include <cstring>
#include <limits>

#include "kernels/targets.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "kernels/pool.cpp"
#include <hwy/foreach_target.h>

#include "kernels/layer-inl.h"

HWY_BEFORE_NAMESPACE();
namespace hfm::HWY_NAMESPACE {
namespace {

using ShortTag = hn::ScalableTag<int16_t>;
using Shorts = hn::Vec<ShortTag>;
constexpr size_t kShorts = 2 * size_t{kLanes};
constexpr size_t kPlanes = BitPooling::kPlanesAtOnce;

constexpr size_t kSquashed = kLanes == 16 ? 8 : 4;

/// The best polynomial of degree 6 for tanh over its range, taken as −1 to 1, is within 0.0007. The coefficients are
/// times 127 × 256, with 128 added for rounding, so that the upper bytes are the activities.
constexpr std::array<int, 7> kTanh{3118, -3221, -5257, 11762, -11627, 7681, 29968 + 128};

HWY_INLINE Shorts shorts(int value) { return hn::Set(ShortTag(), int16_t(value)); }
HWY_INLINE Int32s load_pairs(const int16_t* from) { return hn::BitCast(Int32Tag(), hn::LoadU(ShortTag(), from)); }

/// Sums down the columns for kPlanes planes, whose rows are stored in turn, each `stride` long.
HWY_INLINE void sum_columns(const BitPooling& plan, const int16_t* words, size_t in_row, size_t first_bit,
                            size_t stride, int16_t* out) {
  std::array<Shorts, kPlanes> bits{};
  unrolled<kPlanes>([&](size_t plane) { bits[plane] = shorts(1 << (first_bit + plane)); });
  const int32_t* weights = plan.row_weights.data();
  for (const Range span : plan.row_spans) {
    for (size_t x = 0; x < stride; x += kShorts) {
      std::array<Shorts, kPlanes> sums{};
      const int16_t* row = words + span.begin * in_row + x;
      for (size_t tap = 0; tap < span.size(); ++tap, row += in_row) {
        const Shorts word = hn::LoadU(ShortTag(), row);
        const Shorts weight = hn::BitCast(ShortTag(), hn::Set(Int32Tag(), weights[tap]));
        unrolled<kPlanes>(
            [&](size_t plane) { sums[plane] = add_where(hn::TestBit(word, bits[plane]), sums[plane], weight); });
      }
      unrolled<kPlanes>([&](size_t plane) { hn::Store(sums[plane], ShortTag(), out + plane * stride + x); });
    }
    weights += span.size();
    out += kPlanes * stride;
  }
}

/// Sums one stretch along every row. Each store reaches past its stretch, and a later one overwrites that.
template <bool kInterleaved>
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
HWY_INLINE void sum_rows(const BitPooling& plan, const int16_t* in, size_t stride, size_t out_plane, int16_t* out) {
  const PoolStrides strides{kPlanes * stride, stride, plan.width, out_plane};
  const int16_t* weights = plan.column_weights.data() + plan.column_weights.size();
  for (size_t index = plan.stretches.size(); index-- > 0;) {
    const BitPooling::Stretch stretch = plan.stretches[index];
    weights -= size_t(stretch.steps) * 2 * kShorts;
    stretch.interleaved ? sum_stretch<true>(stretch, weights, in, plan.height, strides, out + index * kShorts)
                        : sum_stretch<false>(stretch, weights, in, plan.height, strides, out + index * kShorts);
  }
}

/// Turns sums into activities.
HWY_INLINE void squash(const int16_t* sums, size_t count, int headroom, uint8_t* out) {
  const hn::Repartition<uint8_t, ShortTag> bytes;
  const Shorts limit = shorts(32767 / headroom);
  const Shorts widen = shorts(2 * headroom);
  // Several vectors at once, since each step of the polynomial waits for the one before.
  const auto run = [&](const int16_t* from, uint8_t* to) {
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
  };
  size_t at = 0;
  for (; at + kSquashed * kShorts <= count; at += kSquashed * kShorts) run(sums + at, out + at);
  if (at == count) return;
  alignas(64) std::array<uint8_t, kSquashed * kShorts> last{};
  run(sums + at, last.data());
  std::memcpy(out + at, last.data(), count - at);
}

}  // namespace

HWY_FLATTEN void gauss_over_bits(const BitPooling& plan, const uint16_t* bits, PoolStrides strides, Range planes,
                                 uint8_t* out) {
  const size_t stride = round_up(plan.in_width, kShorts);
  const size_t cells = plan.height * plan.width;
  const size_t column_sums_size = kPlanes * plan.height * stride + 2 * plan.margin;
  const size_t sums_size = round_up(cells, kSquashed * kShorts) + kShorts;
  thread_local Buffer<int16_t> storage;
  storage.resize(std::max(storage.size(), column_sums_size + kPlanes * sums_size));
  int16_t* const column_sums = storage.data() + plan.margin;
  int16_t* const sums = storage.data() + column_sums_size;
  for (size_t first = planes.begin; first < planes.end; first += kPlanes) {
    const auto* words = reinterpret_cast<const int16_t*>(bits + first / 16 * strides.in_plane);
    sum_columns(plan, words, strides.in_row, first % 16, stride, column_sums);
    sum_rows(plan, column_sums, stride, sums_size, sums);
    for (size_t plane = first; plane < std::min(first + kPlanes, planes.end); ++plane) {
      uint8_t* const place = out + plane * strides.out_plane;
      squash(sums + (plane - first) * sums_size, cells, plan.headroom, place);
      // The rows of a smaller scale are moved apart, to the width of the largest.
      for (size_t y = plan.height - 1; strides.out_row > plan.width && y > 0; --y) {
        std::memmove(place + y * strides.out_row, place + y * plan.width, plan.width);
        std::fill(place + (y - 1) * strides.out_row + plan.width, place + y * strides.out_row, 0);
      }
    }
  }
}

void gauss_over_reals(const RealPooling& plan, const float* in, PoolStrides strides, Range planes, float* out) {
  // A whole plane goes through each step, so that no load has to wait for the store just before it.
  const size_t height = plan.rows.spans.size();
  const size_t stride = round_up<size_t>(plan.in_width, kLanes);
  const size_t sums_size = height * stride + 2 * plan.margin;
  thread_local Buffer<float> storage;
  storage.resize(std::max(storage.size(), sums_size + height * plan.width + kLanes));
  std::fill_n(storage.begin(), sums_size, 0);  // What lies outside a row gets a weight of 0, so it must be finite.
  float* const column_sums = storage.data() + plan.margin;
  float* const results = storage.data() + sums_size;
  for (size_t plane = planes.begin; plane < planes.end; ++plane) {
    for (size_t y = 0; y < height; ++y) {
      for (size_t x = 0; x < plan.in_width; x += kLanes) {
        Reals sum = reals(0);
        const float* row = in + plane * strides.in_plane + plan.rows.spans[y].begin * strides.in_row + x;
        for (const double weight : plan.rows.weights[y]) {
          sum = sum + hn::LoadU(RealTag(), std::exchange(row, row + strides.in_row)) * reals(float(weight));
        }
        if (x + kLanes > plan.in_width) sum = hn::IfThenElseZero(hn::FirstN(RealTag(), plan.in_width - x), sum);
        hn::Store(sum, RealTag(), column_sums + y * stride + x);
      }
    }
    for (size_t y = 0; y < height; ++y) {
      const float* weights = plan.column_weights.data();
      float* place = results + y * plan.width;
      for (const RealPooling::Stretch stretch : plan.stretches) {
        Reals sum = reals(0);
        const float* first = column_sums + y * stride + stretch.start;
        for (const float* cell = first; cell < first + stretch.steps; ++cell, weights += kLanes) {
          Reals cells = hn::LoadU(RealTag(), cell);
          if (stretch.pitch == 2) cells = hn::ConcatEven(RealTag(), hn::LoadU(RealTag(), cell + kLanes), cells);
          sum = sum + cells * hn::Load(RealTag(), weights);
        }
        hn::StoreU(sum, RealTag(), std::exchange(place, place + kLanes));
      }
    }
    for (size_t at = 0; at < height * plan.width; at += kLanes) {
      const Reals sum = hn::Load(RealTag(), results + at);
      const Reals fall = decay(hn::Abs(sum) * reals(-2));
      hn::Store(hn::CopySign((reals(1) - fall) / (reals(1) + fall), sum), RealTag(), results + at);
    }
    const size_t rows = strides.out_row == plan.width ? 1 : height;
    for (size_t y = 0; y < rows; ++y) {
      std::copy_n(results + y * plan.width, height / rows * plan.width,
                  out + plane * strides.out_plane + y * strides.out_row);
    }
  }
}

void max_over_reals(const PoolAxis& rows, const PoolAxis& columns, const float* in, PoolStrides strides, Range planes,
                    float* out) {
  size_t in_width = 0;
  for (const Range span : columns.spans) in_width = std::max(in_width, span.end);
  thread_local Buffer<float> storage;
  storage.resize(std::max(storage.size(), round_up<size_t>(in_width, kLanes)));
  float* const column_maxima = storage.data();
  for (size_t plane = planes.begin; plane < planes.end; ++plane) {
    for (size_t y = 0; y < rows.spans.size(); ++y) {
      for (size_t x = 0; x < in_width; x += kLanes) {
        Reals best = reals(-std::numeric_limits<float>::infinity());
        for (size_t row = rows.spans[y].begin; row < rows.spans[y].end; ++row) {
          best = hn::Max(best, hn::LoadU(RealTag(), in + plane * strides.in_plane + row * strides.in_row + x));
        }
        hn::Store(best, RealTag(), column_maxima + x);
      }
      float* place = out + plane * strides.out_plane + y * strides.out_row;
      for (const Range span : columns.spans) {
        float best = *place;
        for (size_t x = span.begin; x < span.end; ++x) best = std::max(best, column_maxima[x]);
        *place++ = best;
      }
    }
  }
}

}  // namespace hfm::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace hfm {

HWY_EXPORT(gauss_over_bits);
HWY_EXPORT(gauss_over_reals);
HWY_EXPORT(max_over_reals);

void pool_bits(const BitPooling& plan, const uint16_t* bits, PoolStrides strides, Range planes, uint8_t* out) {
  HFM_KERNEL(gauss_over_bits)(plan, bits, strides, planes, out);
}

void pool_reals(const RealPooling& plan, const float* in, PoolStrides strides, Range planes, float* out) {
  HFM_KERNEL(gauss_over_reals)(plan, in, strides, planes, out);
}

void pool_maxima(const PoolAxis& rows, const PoolAxis& columns, const float* in, PoolStrides strides, Range planes,
                 float* out) {
  HFM_KERNEL(max_over_reals)(rows, columns, in, strides, planes, out);
}

}  // namespace hfm
#endif

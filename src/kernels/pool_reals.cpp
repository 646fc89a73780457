#include "kernels/pool.h"

#include <algorithm>
#include <array>
#include <limits>

#include "kernels/targets.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "kernels/pool_reals.cpp"
#include <hwy/foreach_target.h>

#include "kernels/pool-inl.h"

HWY_BEFORE_NAMESPACE();
namespace hfm::HWY_NAMESPACE {
namespace {

constexpr size_t kTanhAtOnce = 4;

/// Sums down the columns of some planes, whose rows are stored in turn, each `stride` long.
template <size_t kPlanes>
HWY_INLINE void sum_columns(const RealPooling& plan, std::array<const float*, kPlanes> planes, size_t in_row,
                            size_t stride, float* out) {
  const float* weights = plan.row_weights.data();
  const size_t width = plan.in_width;
  for (const Range span : plan.row_spans) {
    for (size_t x = 0; x < width; x += kLanes) {
      std::array<Reals, kPlanes> sums{};
      for (size_t tap = 0, at = span.begin * in_row + x; tap < span.size(); ++tap, at += in_row) {
        const Reals weight = reals(weights[tap]);
        unrolled<kPlanes>([&](size_t i) { sums[i] = sums[i] + hn::LoadU(RealTag(), planes[i] + at) * weight; });
      }
      // What lies outside a row gets a weight of 0, so it must be finite.
      if (x + kLanes > width) {
        unrolled<kPlanes>([&](size_t i) { sums[i] = hn::IfThenElseZero(hn::FirstN(RealTag(), width - x), sums[i]); });
      }
      unrolled<kPlanes>([&](size_t i) { hn::Store(sums[i], RealTag(), out + i * stride + x); });
    }
    weights += span.size();
    out += kPlanes * stride;
  }
}

/// Each store reaches past its stretch, and the next one overwrites that.
template <size_t kPlanes>
HWY_INLINE void sum_rows(const RealPooling& plan, const float* in, size_t stride, size_t out_plane, float* out) {
  for (size_t y = plan.row_spans.size(); y > 0; --y, in += kPlanes * stride, out += plan.width) {
    const float* weights = plan.column_weights.data();
    float* place = out;
    for (const RealPooling::Stretch stretch : plan.stretches) {
      std::array<Reals, kPlanes> sums{};
      const float* const first = in + stretch.start;
      for (const float* cell = first; cell < first + stretch.steps; ++cell, weights += kLanes) {
        const Reals weight = hn::Load(RealTag(), weights);
        unrolled<kPlanes>([&](size_t i) {
          const float* from = cell + i * stride;
          Reals cells = hn::LoadU(RealTag(), from);
          if (stretch.pitch == 2) cells = hn::ConcatEven(RealTag(), hn::LoadU(RealTag(), from + kLanes), cells);
          sums[i] = sums[i] + cells * weight;
        });
      }
      unrolled<kPlanes>([&](size_t i) { hn::StoreU(sums[i], RealTag(), place + i * out_plane); });
      place += kLanes;
    }
  }
}

HWY_INLINE void tanh_of_run(const float* sums, float* out) {
  std::array<Reals, kTanhAtOnce> falls{};
  unrolled<kTanhAtOnce>([&](size_t i) { falls[i] = hn::Abs(hn::Load(RealTag(), sums + i * kLanes)) * reals(-2); });
  falls = decay(falls);
  unrolled<kTanhAtOnce>([&](size_t i) {
    const Reals magnitude = (reals(1) - falls[i]) / (reals(1) + falls[i]);
    hn::StoreU(hn::CopySign(magnitude, hn::Load(RealTag(), sums + i * kLanes)), RealTag(), out + i * kLanes);
  });
}

}  // namespace

HWY_FLATTEN void gauss_over_reals(const RealPooling& plan, const float* in, PoolStrides strides, Range planes,
                                  float* out) {
  // Whole planes go through each step, so that no load has to wait for the store just before it.
  const size_t height = plan.row_spans.size();
  const size_t cells = height * plan.width;
  const size_t stride = round_up<size_t>(plan.in_width, kLanes);
  const size_t column_sums_size = kPlanesAtOnce * height * stride + 2 * plan.margin;
  const size_t sums_size = round_up(cells, kTanhAtOnce * kLanes) + kLanes;
  thread_local Buffer<float> storage;
  float* const column_sums = at_least(storage, column_sums_size + kPlanesAtOnce * sums_size) + plan.margin;
  float* const sums = storage.data() + column_sums_size;
  std::fill_n(storage.data(), plan.margin, 0);
  in_batches(planes, [&](size_t first, auto count) {
    std::array<const float*, count> from{};
    for (size_t i = 0; i < count; ++i) from[i] = in + std::min(first + i, planes.end - 1) * strides.in_plane;
    sum_columns(plan, from, strides.in_row, stride, column_sums);
    std::fill_n(column_sums + count * height * stride, plan.margin, 0);
    sum_rows<count>(plan, column_sums, stride, sums_size, sums);
    for (size_t plane = first; plane < std::min(first + count, planes.end); ++plane) {
      map_cells<kTanhAtOnce * kLanes>(sums + (plane - first) * sums_size, cells, out + plane * strides.out_plane,
                                      [](const float* run, float* to) { tanh_of_run(run, to); });
    }
  });
  spread_rows(height, plan.width, strides, planes, out);
}

void max_over_reals(const PoolAxis& rows, const PoolAxis& columns, const float* in, PoolStrides strides, Range planes,
                    float* out) {
  size_t in_width = 0;
  for (const Range span : columns.spans) in_width = std::max(in_width, span.end);
  thread_local Buffer<float> storage;
  float* const column_maxima = at_least(storage, round_up<size_t>(in_width, kLanes));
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

HWY_EXPORT(gauss_over_reals);
HWY_EXPORT(max_over_reals);

void pool_reals(const RealPooling& plan, const float* in, PoolStrides strides, Range planes, float* out) {
  HFM_KERNEL(gauss_over_reals)(plan, in, strides, planes, out);
}

void pool_maxima(const PoolAxis& rows, const PoolAxis& columns, const float* in, PoolStrides strides, Range planes,
                 float* out) {
  HFM_KERNEL(max_over_reals)(rows, columns, in, strides, planes, out);
}

}  // namespace hfm
#endif

#include "hfm/kernels/pool.h"

#include <algorithm>
#include <array>
#include <limits>

#include "hfm/kernels/targets.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "hfm/kernels/pool_reals.cpp"
#include <hwy/foreach_target.h>

#include "hfm/kernels/pool-inl.h"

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
    in_vectors<kLanes>(width, [&](size_t x, auto vectors) {
      auto sums = zero_vectors<Reals, kPlanes * vectors>();
      for (size_t tap = 0, at = span.begin * in_row + x; tap < span.size(); ++tap, at += in_row) {
        const Reals weight = reals(weights[tap]);
        unrolled<kPlanes * vectors>([&](size_t i) {
          sums[i] = sums[i] + hn::LoadU(RealTag(), planes[i % kPlanes] + at + i / kPlanes * kLanes) * weight;
        });
      }
      // What lies outside a row gets a weight of 0, so it must be finite.
      if (x + vectors * kLanes > width) {
        const auto inside = hn::FirstN(RealTag(), width % kLanes);
        unrolled<kPlanes>(
            [&](size_t i) { sums[sums.size() - 1 - i] = hn::IfThenElseZero(inside, sums[sums.size() - 1 - i]); });
      }
      unrolled<kPlanes * vectors>(
          [&](size_t i) { hn::Store(sums[i], RealTag(), out + i % kPlanes * stride + x + i / kPlanes * kLanes); });
    });
    weights += span.size();
    out += kPlanes * stride;
  }
}

/// Sums one stretch along every row. Each store reaches past its stretch, and a later one overwrites that.
template <size_t kPlanes, int kPitch>
HWY_INLINE void sum_stretch(int steps, const float* weights, const float* in, size_t rows, PoolStrides strides,
                            float* out) {
  for (; rows > 0; --rows, in += strides.in_row, out += strides.out_row) {
    auto sums = zero_vectors<Reals, kPlanes>();
    for (size_t step = 0; step < size_t(steps); ++step) {
      const Reals weight = hn::Load(RealTag(), weights + step * kLanes);
      unrolled<kPlanes>([&](size_t i) {
        const float* from = in + i * strides.in_plane + step;
        Reals cells = hn::LoadU(RealTag(), from);
        if constexpr (kPitch == 2) cells = hn::ConcatEven(RealTag(), hn::LoadU(RealTag(), from + kLanes), cells);
        sums[i] = sums[i] + cells * weight;
      });
    }
    unrolled<kPlanes>([&](size_t i) { hn::StoreU(sums[i], RealTag(), out + i * strides.out_plane); });
  }
}

/// The last stretch goes first, since it spills into the next row.
template <size_t kPlanes>
HWY_INLINE void sum_rows(const RealPooling& plan, const float* in, size_t stride, size_t out_plane, float* out) {
  const PoolStrides strides{kPlanes * stride, stride, plan.width, out_plane};
  const float* weights = plan.column_weights.data() + plan.column_weights.size();
  for (size_t index = plan.stretches.size(); index-- > 0;) {
    const auto [steps, start, pitch] = plan.stretches[index];
    weights -= size_t(steps) * kLanes;
    pitch == 2
        ? sum_stretch<kPlanes, 2>(steps, weights, in + start, plan.row_spans.size(), strides, out + index * kLanes)
        : sum_stretch<kPlanes, 1>(steps, weights, in + start, plan.row_spans.size(), strides, out + index * kLanes);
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
      const float* const pooled = sums + (plane - first) * sums_size;
      if (!plan.with_tanh) {
        std::copy_n(pooled, cells, out + plane * strides.out_plane);
        continue;
      }
      map_cells<kTanhAtOnce * kLanes>(pooled, cells, out + plane * strides.out_plane,
                                      [](const float* run, float* to) { tanh_of_run(run, to); });
    }
  });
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
  spread_rows(plan.row_spans.size(), plan.width, strides, planes, out);
}

void pool_maxima(const PoolAxis& rows, const PoolAxis& columns, const float* in, PoolStrides strides, Range planes,
                 float* out) {
  HFM_KERNEL(max_over_reals)(rows, columns, in, strides, planes, out);
}

}  // namespace hfm
#endif

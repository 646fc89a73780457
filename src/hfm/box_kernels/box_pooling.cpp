#include "hfm/box_kernels/box_pooling.h"

#include <algorithm>

#include "hfm/base/features.h"
#include "hfm/kernels/targets.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "hfm/box_kernels/box_pooling.cpp"
#include <hwy/foreach_target.h>

#include "hfm/kernels/layer-inl.h"

HWY_BEFORE_NAMESPACE();
namespace hfm::HWY_NAMESPACE {
namespace {

using HalfTag = hn::CappedTag<uint16_t, kChannelBlock>;
constexpr size_t kHalves = hn::MaxLanes(HalfTag());

/// Sums `kVectors` vectors of bytes down the rows. Seven bits times the total weight fit sixteen.
template <size_t kVectors>
HWY_INLINE void sum_down(const uint8_t* in, size_t stride, const uint16_t* weights, int count, uint16_t* out) {
  const HalfTag tag;
  const hn::Rebind<uint8_t, HalfTag> bytes;
  std::array<hn::Vec<HalfTag>, kVectors> sums;
  sums.fill(hn::Zero(tag));
  for (int row = 0; row < count; ++row, in += stride) {
    const auto weight = hn::Set(tag, weights[row]);
    unrolled<kVectors>([&](size_t i) { sums[i] += weight * hn::PromoteTo(tag, hn::LoadU(bytes, in + i * kHalves)); });
  }
  unrolled<kVectors>([&](size_t i) { hn::Store(sums[i], tag, out + i * kHalves); });
}

HWY_INLINE void sum_across(const uint16_t* in, size_t channels, const uint16_t* weights, int count, uint16_t* out) {
  const HalfTag tag;
  for (size_t channel = 0; channel < channels; channel += kHalves) {
    auto sum = hn::Zero(tag);
    for (size_t column = 0; column < size_t(count); ++column) {
      sum += hn::MulHigh(hn::Load(tag, in + column * channels + channel), hn::Set(tag, uint16_t(weights[column] << 7)));
    }
    hn::Store(sum, tag, out + channel);
  }
}

HWY_INLINE void take_roots(const uint16_t* sums, size_t count, uint8_t* out) {
  constexpr float kMeanOfOne = TriangularBins::kTotalWeight * TriangularBins::kTotalWeight / 512.0F;
  const hn::Rebind<uint16_t, Int32Tag> halves;
  const hn::Rebind<uint8_t, Int32Tag> bytes;
  for (size_t i = 0; i < count; i += kLanes) {
    const Reals sum = hn::ConvertTo(RealTag(), hn::PromoteTo(Int32Tag(), hn::Load(halves, sums + i)));
    hn::StoreU(hn::DemoteTo(bytes, hn::NearestInt(hn::Sqrt(sum * reals(127 / kMeanOfOne)))), bytes, out + i);
  }
}

HWY_FLATTEN void pool_channels(const ChannelView& planes, const TriangularBins& rows, const TriangularBins& columns,
                               uint8_t* out) {
  const size_t channels = planes.channels, stride = size_t(planes.width) * channels;
  const int left = columns.bins.front().first, right = columns.bins.back().first + columns.bins.back().count;
  const size_t length = size_t(right - left) * channels, out_length = columns.bins.size() * channels;
  thread_local Buffer<uint16_t> storage;
  uint16_t* const line = at_least(storage, length + out_length);
  uint16_t* const sums = line + length;
  for (const TriangularBins::Bin& row : rows.bins) {
    const uint8_t* const in = planes.data + (row.count > 0 ? size_t(row.first) * stride : 0) + size_t(left) * channels;
    const uint16_t* const weights = rows.weights.data() + row.offset;
    size_t done = 0;
    for (; done + 4 * kHalves <= length; done += 4 * kHalves) {
      sum_down<4>(in + done, stride, weights, row.count, line + done);
    }
    for (; done < length; done += kHalves) sum_down<1>(in + done, stride, weights, row.count, line + done);
    for (size_t index = 0; index < columns.bins.size(); ++index) {
      const TriangularBins::Bin& column = columns.bins[index];
      sum_across(line + size_t(column.first - left) * channels, channels, columns.weights.data() + column.offset,
                 column.count, sums + index * channels);
    }
    take_roots(sums, out_length, out);
    out += out_length;
  }
}

template <size_t kWindows, bool kByteDots>
HWY_INLINE void correlate_windows(const uint8_t* in, size_t stride, size_t channels, const int8_t* filter, size_t rows,
                                  size_t run, int32_t* out) {
  const auto load = [](const void* from) {
    return hn::BitCast(Int32Tag(), hn::LoadU(hn::ScalableTag<uint8_t>(), static_cast<const uint8_t*>(from)));
  };
  std::array<Int32s, kWindows> sums;
  sums.fill(hn::Zero(Int32Tag()));
  for (size_t row = 0; row < rows; ++row, in += stride, filter += run) {
    for (size_t i = 0; i < run; i += size_t{4} * kLanes) {
      const Int32s weights = load(filter + i);
      unrolled<kWindows>(
          [&](size_t x) { sums[x] = add_dot4<kByteDots>(sums[x], load(in + x * channels + i), weights); });
    }
  }
  unrolled<kWindows>([&](size_t x) { out[x] = hn::GetLane(hn::SumOfLanes(Int32Tag(), sums[x])); });
}

template <bool kByteDots>
HWY_FLATTEN void correlate_row(const ChannelView& planes, const int8_t* filter, size_t rows, size_t run, int32_t* sums,
                               size_t count) {
  constexpr size_t kTogether = 6;
  const size_t channels = planes.channels, stride = size_t(planes.width) * channels;
  if (count < kTogether) {
    for (size_t x = 0; x < count; ++x) {
      correlate_windows<1, kByteDots>(planes.data + x * channels, stride, channels, filter, rows, run, sums + x);
    }
    return;
  }
  for (size_t next = 0; next < count; next += kTogether) {
    const size_t x = std::min(next, count - kTogether);
    correlate_windows<kTogether, kByteDots>(planes.data + x * channels, stride, channels, filter, rows, run, sums + x);
  }
}

void correlate_channels(const ChannelView& planes, const int8_t* filter, size_t rows, size_t run, int32_t* sums,
                        size_t count) {
  // NOLINTNEXTLINE(misc-redundant-expression): the two differ for some instruction sets only
  const auto correlate = has_byte_dots() ? correlate_row<kMaybeByteDots> : correlate_row<kAlwaysByteDots>;
  correlate(planes, filter, rows, run, sums, count);
}

}  // namespace
}  // namespace hfm::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace hfm {

HWY_EXPORT(pool_channels);
HWY_EXPORT(correlate_channels);

void pool_channels(const ChannelView& planes, const TriangularBins& rows, const TriangularBins& columns, uint8_t* out) {
  HFM_KERNEL(pool_channels)(planes, rows, columns, out);
}

void correlate_channels(const ChannelView& planes, const int8_t* filter, size_t rows, size_t run,
                        std::span<int32_t> sums) {
  HFM_KERNEL(correlate_channels)(planes, filter, rows, run, sums.data(), sums.size());
}

}  // namespace hfm
#endif

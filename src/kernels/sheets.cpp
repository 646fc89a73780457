#include <algorithm>
#include <array>
#include <cmath>
#include <cstring>

#include "kernels/correlate.h"
#include "kernels/targets.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "kernels/sheets.cpp"
#include <hwy/foreach_target.h>

#include "kernels/layer-inl.h"

HWY_BEFORE_NAMESPACE();
namespace hfm::HWY_NAMESPACE {
namespace {

/// Short rows are common, and a call to memcpy for each would cost more than the copying.
HWY_INLINE void copy_row(const uint8_t* from, size_t count, float /*step*/, uint8_t* to) {
  constexpr size_t kChunk = 16;
  if (count < kChunk) {
    std::memcpy(to, from, count);
    return;
  }
  const hn::Full128<uint8_t> tag;
  for (size_t at = 0; at < count; at += kChunk) {
    const size_t start = std::min(at, count - kChunk);
    hn::StoreU(hn::LoadU(tag, from + start), tag, to + start);
  }
}

HWY_INLINE void copy_row(const float* from, size_t count, float step, uint16_t* to) {
  const float inverse = 1 / step;
  for (size_t at = 0; at < count; ++at) to[at] = uint16_t(int(from[at] * inverse + std::copysign(0.5F, from[at])));
}

template <class Stored, class Integer, int kParts>
void pack(const Correlation& plan, const PlaneView& input, int top, int left, int32_t* sheets) {
  const Filters& filters = *plan.filters;
  const size_t stride = plan.in_stride;
  const size_t size = plan.sheet_size;

  // First the input with its border of zeros, so that the packing can ignore rows.
  thread_local Buffer<Integer> storage;
  storage.resize(std::max(storage.size(), size * size_t(input.shape.planes) + kParts * (stride + 1)));
  Integer* const padded = storage.data();
  std::fill_n(padded, size * size_t(input.shape.planes), 0);
  const int first_column = std::max(left, 0);
  const int columns = std::min(left + int(stride), input.shape.width) - first_column;
  const int first_row = std::max(top, 0);
  const int rows = std::min(top + plan.height + filters.shape.height - 1, input.shape.height) - first_row;
  const size_t row_stride = input.row_stride;
  const float step = filters.input_step;
  for (size_t plane = 0; plane < size_t(input.shape.planes); ++plane) {
    const Stored* from = reinterpret_cast<const Stored*>(input.data) + plane * input.plane_stride +
                         size_t(first_row) * row_stride + first_column;
    Integer* to = padded + plane * size + size_t(first_row - top) * stride + (first_column - left);
    for (int y = 0; y < rows; ++y, from += row_stride, to += stride) copy_row(from, size_t(columns), step, to);
  }

  for (const std::vector<Slot>& sheet : filters.sheets) {
    std::array<const Integer*, kParts> parts{};
    for (size_t i = 0; i < kParts; ++i) {
      parts[i] = padded + size_t(sheet[i].plane) * size + size_t(sheet[i].y) * stride + sheet[i].x;
    }
    for (size_t at = 0; at < size; at += kLanes) {
      const auto part = [&](size_t i) {
        return hn::PromoteTo(Int32Tag(), hn::LoadU(hn::Rebind<Integer, Int32Tag>(), parts[i] + at));
      };
      Int32s word = part(0) | hn::ShiftLeft<32 / kParts>(part(1));
      if constexpr (kParts == 4) word = word | hn::ShiftLeft<16>(part(2)) | hn::ShiftLeft<24>(part(3));
      hn::Store(word, Int32Tag(), sheets + at);
    }
    sheets += size;
  }
}

}  // namespace

void pack_any(const Correlation& plan, const PlaneView& input, int top, int left, int32_t* sheets) {
  switch (plan.filters->input) {
    case Encoding::pixel:
      return pack<uint8_t, uint8_t, 2>(plan, input, top, left, sheets);
    case Encoding::activity:
      return pack<uint8_t, uint8_t, 4>(plan, input, top, left, sheets);
    case Encoding::real:
      return pack<float, uint16_t, 2>(plan, input, top, left, sheets);
  }
}

int lanes_in_vector() { return kLanes; }

}  // namespace hfm::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace hfm {

HWY_EXPORT(pack_any);
HWY_EXPORT(lanes_in_vector);

int vector_lanes() { return HFM_KERNEL(lanes_in_vector)(); }

void pack_sheets(const Correlation& plan, const PlaneView& input, int top, int left, Buffer<int32_t>& sheets) {
  sheets.resize(std::max(sheets.size(), plan.sheet_size * plan.filters->sheets.size()));
  HFM_KERNEL(pack_any)(plan, input, top, left, sheets.data());
}

}  // namespace hfm
#endif

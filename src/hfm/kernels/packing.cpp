#include <algorithm>
#include <array>
#include <cmath>

#include "hfm/kernels/correlate.h"
#include "hfm/kernels/targets.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "hfm/kernels/packing.cpp"
#include <hwy/foreach_target.h>

#include "hfm/kernels/layer-inl.h"

HWY_BEFORE_NAMESPACE();
namespace hfm::HWY_NAMESPACE {
namespace {

/// Short rows are common, and a call to memcpy for each would cost more than the copying.
template <class Integer, size_t kMost = 64>
HWY_INLINE void copy_row(const uint8_t* from, size_t count, float step, Integer* to) {
  const hn::CappedTag<Integer, kMost> tag;
  constexpr size_t kChunk = hn::MaxLanes(tag);
  if (count < kChunk) {
    if constexpr (kChunk > 8) return copy_row<Integer, kChunk / 2>(from, count, step, to);
    std::copy_n(from, count, to);
    return;
  }
  for (size_t at = 0; at < count; at += kChunk) {
    const size_t start = std::min(at, count - kChunk);
    const auto bytes = hn::LoadU(hn::Rebind<uint8_t, decltype(tag)>(), from + start);
    if constexpr (sizeof(Integer) == 1) {
      hn::StoreU(bytes, tag, to + start);
    } else {
      hn::StoreU(hn::PromoteTo(tag, bytes), tag, to + start);
    }
  }
}

HWY_INLINE void copy_row(const float* from, size_t count, float step, uint16_t* to) {
  const float inverse = 1 / step;
  for (size_t at = 0; at < count; ++at) to[at] = uint16_t(int(from[at] * inverse + std::copysign(0.5F, from[at])));
}

/// Copies the input into its border of zeros, so that the next steps can ignore rows. The planes are `size` apart.
template <class Stored, class Integer>
void add_border(const Correlation& plan, const PlaneView& input, int top, int left, size_t size, Integer* bordered) {
  const size_t stride = plan.in_stride;
  std::fill_n(bordered, size * size_t(input.shape.planes), 0);
  const int first_column = std::max(left, 0);
  const int columns = std::min(left + int(stride), input.shape.width) - first_column;
  const int first_row = std::max(top, 0);
  const int rows = std::min(top + plan.height + plan.filters->shape.height - 1, input.shape.height) - first_row;
  const size_t row_stride = input.row_stride;
  const float step = plan.filters->input_step;
  for (size_t plane = 0; plane < size_t(input.shape.planes); ++plane) {
    const Stored* from = reinterpret_cast<const Stored*>(input.data) + plane * input.plane_stride +
                         size_t(first_row) * row_stride + first_column;
    Integer* to = bordered + plane * size + size_t(first_row - top) * stride + (first_column - left);
    for (int y = 0; y < rows; ++y, from += row_stride, to += stride) copy_row(from, size_t(columns), step, to);
  }
}

/// Stores the words that a vector of each part makes.
template <class Integer, class Part>
HWY_INLINE void interleave(Part part, int32_t* words) {
  const hn::ScalableTag<Integer> tag;
  if constexpr (sizeof(Integer) == 1) {
    hn::StoreInterleaved4(part(0), part(1), part(2), part(3), tag, reinterpret_cast<Integer*>(words));
  } else {
    hn::StoreInterleaved2(part(0), part(1), tag, reinterpret_cast<Integer*>(words));
  }
}

template <class Stored, class Integer>
HWY_FLATTEN void pack(const Correlation& plan, const PlaneView& input, int top, int left, int32_t* words) {
  constexpr size_t kParts = 4 / sizeof(Integer);
  const hn::ScalableTag<Integer> tag;
  constexpr size_t kCells = hn::MaxLanes(tag);
  const size_t stride = plan.in_stride;
  const int planes = input.shape.planes;
  const size_t size = round_up((plan.in_rows + 1) * stride + kCells, kCells);
  thread_local Buffer<Integer> storage;
  Integer* const bordered = at_least(storage, size * size_t(planes) + kParts * (stride + 1));
  add_border<Stored>(plan, input, top, left, size, bordered);

  const auto raise = hn::Set(tag, Integer(kParts == 4 ? Cover::kByteRaise : 0));
  const size_t terms = 1 + size_t(plan.filters->shape.height / 2);
  const std::span<const Correlation::Difference> differences = plan.differences;
  for (const std::vector<Slot>& packed_plane : plan.cover->packed_planes) {
    std::array<const Integer*, kParts> parts{};
    std::array<size_t, kParts> term{};
    unrolled<kParts>([&](size_t i) {
      parts[i] = bordered + size_t(packed_plane[i].plane % planes) * size + size_t(packed_plane[i].y) * stride +
                 packed_plane[i].x;
      term[i] = size_t(packed_plane[i].plane / planes);
    });
    for (size_t at = 0, end = differences.empty() ? plan.in_rows * stride : 0; at < end; at += kCells) {
      interleave<Integer>([&](size_t i) { return hn::LoadU(tag, parts[i] + at); }, words + at);
    }
    // The last store of a row reaches past its end, and the next row overwrites that.
    int32_t* row = words;
    for (size_t first = 0; first < differences.size(); first += terms, row += stride) {
      for (size_t x = 0; x < stride; x += kCells) {
        const auto difference = [&](size_t i) {
          const auto [from, less] = differences[first + term[i]];
          return hn::LoadU(tag, parts[i] + from + x) - hn::LoadU(tag, parts[i] + less + x) + raise;
        };
        interleave<Integer>(difference, row + x);
      }
    }
    words += plan.packed_plane_size;
  }
}

}  // namespace

void pack_any(const Correlation& plan, const PlaneView& input, int top, int left, int32_t* packed_planes) {
  const auto chosen = plan.filters->input == Encoding::real ? pack<float, uint16_t>
                      : plan.cover->parts == 4              ? pack<uint8_t, uint8_t>
                                                            : pack<uint8_t, uint16_t>;
  chosen(plan, input, top, left, packed_planes);
}

int lanes_in_vector() { return kLanes; }

}  // namespace hfm::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace hfm {

HWY_EXPORT(pack_any);
HWY_EXPORT(lanes_in_vector);

int vector_lanes() { return HFM_KERNEL(lanes_in_vector)(); }

void pack_input(const Correlation& plan, const PlaneView& input, int top, int left, Buffer<int32_t>& packed_planes) {
  HFM_KERNEL(pack_any)
  (plan, input, top, left, at_least(packed_planes, plan.packed_plane_size * plan.cover->packed_planes.size()));
}

}  // namespace hfm
#endif

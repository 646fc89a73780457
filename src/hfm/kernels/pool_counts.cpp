// Pooling over the 3×3 cells around each one, where a table of counts stands in for the sums and for tanh.

#include "hfm/kernels/pool.h"

#include <algorithm>
#include <array>
#include <cstring>

#include "hfm/kernels/targets.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "hfm/kernels/pool_counts.cpp"
#include <hwy/foreach_target.h>

#include "hfm/kernels/pool-inl.h"

HWY_BEFORE_NAMESPACE();
namespace hfm::HWY_NAMESPACE {
namespace {

using Bytes = hn::Vec<ByteTag>;
constexpr size_t kBytes = 4 * size_t{kLanes};

/// Shifts 16-bit lanes, which is one instruction. Bits cross between bytes, so the caller masks them.
HWY_INLINE Bytes shifted(Bytes bytes, int right) {
  const auto wide = hn::BitCast(hn::ScalableTag<uint16_t>(), bytes);
  return hn::BitCast(ByteTag(), right >= 0 ? hn::ShiftRightSame(wide, right) : hn::ShiftLeftSame(wide, -right));
}

/// Indices are below 96.
HWY_INLINE Bytes look_up(const uint8_t* table, Bytes index) {
#if HWY_TARGET == HWY_AVX3_DL
  return {_mm512_permutex2var_epi8(hn::Load(ByteTag(), table).raw, index.raw, hn::Load(ByteTag(), table + 64).raw)};
#else
  // An index with its top bit set finds 0, so each further row of 16 gives its change from the row before.
  const auto row_of = [&](size_t row) { return hn::LoadDup128(ByteTag(), table + 16 * row); };
  const auto find = [&](Bytes row) {
    return hn::TableLookupBytesOr0(row, HWY_ARCH_X86 ? index : index & hn::Set(ByteTag(), 0x8f));
  };
  Bytes found = find(row_of(0));
  unrolled<5>([&](size_t row) {
    index = index - hn::Set(ByteTag(), 16);
    found = found ^ find(row_of(row + 1) ^ row_of(row));
  });
  return found;
#endif
}

/// The upper halves of the bytes of one, and the lower halves of the other.
HWY_INLINE Bytes joined(Bytes upper, Bytes lower) {
  const Bytes half = hn::Set(ByteTag(), 15);
  return hn::AndNot(half, upper) | (half & lower);
}

/// The bits of eight planes, as a byte for each cell, with no gaps between the rows.
HWY_INLINE void narrow_bits(const BitPooling& plan, const uint16_t* words, size_t in_row, int shift, uint8_t* bytes) {
  const hn::ScalableTag<uint16_t> tag;
  const hn::Rebind<uint8_t, decltype(tag)> narrow;
  const size_t width = plan.width;
  for (size_t y = plan.height; y > 0; --y, words += in_row, bytes += width) {
    for (size_t x = 0; x < width; x += kShorts) {
      hn::StoreU(hn::TruncateTo(narrow, hn::ShiftRightSame(hn::LoadU(tag, words + x), shift)), narrow, bytes + x);
    }
  }
}

/// Counts the bits around one vector of cells, for two planes in each byte, and looks up the activities.
/// `store(plane, activities)` is called for eight planes.
template <class Store>
HWY_INLINE void pool_counts(const uint8_t* cells, size_t width, const uint8_t* has_left, const uint8_t* table,
                            Store store) {
  Bytes around[9];
  unrolled<9>([&](size_t i) {
    around[i] = hn::LoadU(ByteTag(), cells - width - 1 + i / 3 * width + i % 3);
    if (i % 3 != 1) around[i] = around[i] & hn::LoadU(ByteTag(), has_left + i % 3 / 2);
  });
  unrolled<4>([&](size_t plane) {
    const auto bit = [&](size_t i) { return shifted(around[i], int(plane)) & hn::Set(ByteTag(), 0x11); };
    const Bytes beside = bit(3) + bit(5);
    const Bytes middle = (bit(1) + bit(7)) + (bit(4) + shifted(bit(4), -1));
    const Bytes sides = ((bit(0) + bit(2)) + (bit(6) + bit(8))) + (beside + shifted(beside, -2));
    store(plane, look_up(table, joined(shifted(middle, -4), sides)));
    store(plane + 4, look_up(table, joined(middle, shifted(sides, 4))));
  });
}

}  // namespace

HWY_FLATTEN void gauss_by_counts(const BitPooling& plan, const uint16_t* bits, PoolStrides strides, Range planes,
                                 uint8_t* out) {
  alignas(64) std::array<int16_t, std::max(BitPooling::kCountIndices, kSquashed * kShorts)> sums{};
  alignas(64) std::array<uint8_t, sums.size()> table{};
  std::ranges::copy(plan.sum_for_counts, sums.begin());
  squash(sums.data(), sums.size(), plan.headroom, table.data());

  const size_t width = plan.width;
  const size_t cells = plan.height * width;
  const size_t border = round_up(width + 1, kBytes);
  const uint8_t* const has_left = plan.has_left.data();
  thread_local Buffer<uint8_t> storage;
  uint8_t* const bytes = at_least(storage, cells + 2 * border + kBytes) + border;
  std::fill_n(storage.data(), border, 0);
  for (size_t first = planes.begin / 8 * 8; first < planes.end; first += 8) {
    narrow_bits(plan, bits + first / 16 * strides.in_plane, strides.in_row, int(first % 16), bytes);
    std::fill_n(bytes + cells, border, 0);
    uint8_t* const place = out + first * strides.out_plane;
    size_t at = 0;
    for (; first >= planes.begin && first + 8 <= planes.end && at + kBytes <= cells; at += kBytes) {
      pool_counts(bytes + at, width, has_left + at, table.data(), [&](size_t plane, Bytes found) {
        hn::StoreU(found, ByteTag(), place + plane * strides.out_plane + at);
      });
    }
    for (; at < cells; at += kBytes) {
      pool_counts(bytes + at, width, has_left + at, table.data(), [&](size_t plane, Bytes found) {
        if (first + plane < planes.begin || first + plane >= planes.end) return;
        uint8_t* const to = place + plane * strides.out_plane + at;
        at + kBytes <= cells ? hn::StoreU(found, ByteTag(), to) : void(std::memcpy(to, &found, cells - at));
      });
    }
  }
}

}  // namespace hfm::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace hfm {

HWY_EXPORT(gauss_by_counts);

void pool_bits_by_counts(const BitPooling& plan, const uint16_t* bits, PoolStrides strides, Range planes,
                         uint8_t* out) {
  HFM_KERNEL(gauss_by_counts)(plan, bits, strides, planes, out);
}

}  // namespace hfm
#endif

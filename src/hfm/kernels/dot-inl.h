// Sums of integer products, which Highway lacks. Compiled once for each instruction set.
#if defined(HFM_KERNELS_DOT_INL_H) == defined(HWY_TARGET_TOGGLE)
#ifdef HFM_KERNELS_DOT_INL_H
#undef HFM_KERNELS_DOT_INL_H
#else
#define HFM_KERNELS_DOT_INL_H
#endif

#include <hwy/highway.h>

HWY_BEFORE_NAMESPACE();
namespace hfm::HWY_NAMESPACE {

namespace hn = hwy::HWY_NAMESPACE;
using Int32Tag = hn::ScalableTag<int32_t>;
using Int32s = hn::Vec<Int32Tag>;
constexpr int kLanes = int(hn::MaxLanes(Int32Tag()));
/// Whether all processors of this target have byte dots, and whether some do. Where these differ, a kernel is compiled
/// both ways and `has_byte_dots()` chooses.
constexpr bool kAlwaysByteDots = HWY_TARGET == HWY_AVX3_DL;
constexpr bool kMaybeByteDots = HWY_ARCH_ARM_A64 || (HWY_ARCH_X86 && HWY_TARGET <= HWY_AVX2);

/// In each lane, the two products of the signed 16-bit halves of `a` and `b`.
HWY_INLINE Int32s dot2(Int32s a, Int32s b) {
#if HWY_TARGET == HWY_AVX3_DL || HWY_TARGET == HWY_AVX3
  return Int32s{_mm512_madd_epi16(a.raw, b.raw)};
#elif HWY_TARGET == HWY_AVX2
  return Int32s{_mm256_madd_epi16(a.raw, b.raw)};
#elif HWY_ARCH_X86
  return Int32s{_mm_madd_epi16(a.raw, b.raw)};
#else
  const auto low = [](Int32s pair) { return hn::ShiftRight<16>(hn::ShiftLeft<16>(pair)); };
  return low(a) * low(b) + hn::ShiftRight<16>(a) * hn::ShiftRight<16>(b);
#endif
}

// The additions are in assembly, because GCC copies a sum to another register and back around each intrinsic.

/// Adds `dot2` to `sum`.
HWY_INLINE Int32s add_dot2(Int32s sum, Int32s a, Int32s b) {
#if HWY_TARGET == HWY_AVX3_DL
  asm volatile("vpdpwssd %2, %1, %0" : "+v"(sum.raw) : "v"(a.raw), "v"(b.raw));
  return sum;
#elif HWY_ARCH_X86 && HWY_TARGET <= HWY_AVX2
  decltype(sum.raw) products;
  asm volatile("vpmaddwd %3, %2, %1\n\tvpaddd %1, %0, %0" : "+v"(sum.raw), "=&v"(products) : "v"(a.raw), "v"(b.raw));
  return sum;
#else
  return sum + dot2(a, b);
#endif
}

/// In each 16-bit half, the two products of the unsigned bytes of `a` and the signed bytes of `b`. They saturate, so
/// `a` must keep to seven bits or `b` to ±64.
HWY_INLINE Int32s byte_pairs(Int32s a, Int32s b) {
#if HWY_TARGET == HWY_AVX3_DL || HWY_TARGET == HWY_AVX3
  return Int32s{_mm512_maddubs_epi16(a.raw, b.raw)};
#elif HWY_TARGET == HWY_AVX2
  return Int32s{_mm256_maddubs_epi16(a.raw, b.raw)};
#elif HWY_ARCH_X86
  return Int32s{_mm_maddubs_epi16(a.raw, b.raw)};
#else
  const hn::Repartition<int16_t, Int32Tag> halves;
  const auto low_bytes = hn::Set(halves, 0xff);
  const auto x = hn::BitCast(halves, a);
  const auto y = hn::BitCast(halves, b);
  return hn::BitCast(Int32Tag(), (x & low_bytes) * hn::ShiftRight<8>(hn::ShiftLeft<8>(y)) +
                                     (hn::ShiftRight<8>(x) & low_bytes) * hn::ShiftRight<8>(y));
#endif
}

/// Adds `byte_pairs` to the 16-bit halves of `sum`.
HWY_INLINE Int32s add_pairs_in_halves(Int32s sum, Int32s a, Int32s b) {
#if HWY_ARCH_X86 && HWY_TARGET <= HWY_AVX2
  decltype(sum.raw) pairs;
  asm volatile("vpmaddubsw %3, %2, %1\n\tvpaddw %1, %0, %0" : "+v"(sum.raw), "=&v"(pairs) : "v"(a.raw), "v"(b.raw));
  return sum;
#else
  const hn::Repartition<int16_t, Int32Tag> halves;
  return hn::BitCast(Int32Tag(), hn::BitCast(halves, sum) + hn::BitCast(halves, byte_pairs(a, b)));
#endif
}

/// The sum of the two signed 16-bit halves of each lane.
HWY_INLINE Int32s widened_halves(Int32s pairs) { return dot2(pairs, hn::Set(Int32Tag(), 0x10001)); }

#if HWY_ARCH_ARM_A64
HWY_INLINE Int32s add_signed_dot4(Int32s sum, Int32s a, Int32s b) {
  asm(".arch armv8.2-a+dotprod\n\tsdot %0.4s, %1.16b, %2.16b" : "+w"(sum.raw) : "w"(a.raw), "w"(b.raw));
  return sum;
}
#endif

/// Adds to each lane of `sum` the four products of the unsigned bytes of `a` and the signed bytes of `b`.
/// Without byte dots it has the limits of `byte_pairs`.
template <bool kByteDots>
HWY_INLINE Int32s add_dot4(Int32s sum, Int32s a, Int32s b) {
  if constexpr (!kByteDots) return add_dot2(sum, byte_pairs(a, b), hn::Set(Int32Tag(), 0x10001));
#if HWY_ARCH_X86 && HWY_TARGET <= HWY_AVX3
  asm volatile("vpdpbusd %2, %1, %0" : "+v"(sum.raw) : "v"(a.raw), "v"(b.raw));
#elif HWY_TARGET == HWY_AVX2
  asm volatile("%{vex%} vpdpbusd %2, %1, %0" : "+x"(sum.raw) : "x"(a.raw), "x"(b.raw));
#elif HWY_ARCH_ARM_A64
  // a·b = (a − 128)·b − (−128)·b, in which all bytes are signed. The last term is computed once for each b.
  const Int32s offsets = hn::Set(Int32Tag(), int32_t(0x80808080));
  sum = add_signed_dot4(sum, a ^ offsets, b) - add_signed_dot4(hn::Zero(Int32Tag()), offsets, b);
#endif
  return sum;
}

}  // namespace hfm::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif

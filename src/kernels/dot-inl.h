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
constexpr int kRegisters = kLanes == 16 ? 32 : 16;

/// Adds to each lane of `sum` the two products of the signed 16-bit halves of `a` and `b`.
HWY_INLINE Int32s add_dot2(Int32s sum, Int32s a, Int32s b) {
#if HWY_TARGET == HWY_AVX3_DL
  // In assembly, because GCC 12 copies the sum to another register and back around the intrinsic.
  asm("vpdpwssd %2, %1, %0" : "+v"(sum.raw) : "v"(a.raw), "v"(b.raw));
  return sum;
#elif HWY_TARGET == HWY_AVX3
  return sum + Int32s{_mm512_madd_epi16(a.raw, b.raw)};
#elif HWY_TARGET == HWY_AVX2
  return sum + Int32s{_mm256_madd_epi16(a.raw, b.raw)};
#elif HWY_ARCH_X86
  return sum + Int32s{_mm_madd_epi16(a.raw, b.raw)};
#else
  const auto low = [](Int32s pair) { return hn::ShiftRight<16>(hn::ShiftLeft<16>(pair)); };
  return sum + low(a) * low(b) + hn::ShiftRight<16>(a) * hn::ShiftRight<16>(b);
#endif
}

/// Adds to each lane of `sum` the four products of the unsigned bytes of `a` and the signed bytes of `b`.
/// Without VNNI, pairs of products saturate at 16 bits, so `a` must keep to seven bits or `b` to ±64.
HWY_INLINE Int32s add_dot4(Int32s sum, Int32s a, Int32s b) {
#if HWY_TARGET == HWY_AVX3_DL
  asm("vpdpbusd %2, %1, %0" : "+v"(sum.raw) : "v"(a.raw), "v"(b.raw));
  return sum;
#elif HWY_TARGET == HWY_AVX3
  return add_dot2(sum, Int32s{_mm512_maddubs_epi16(a.raw, b.raw)}, hn::Set(Int32Tag(), 0x10001));
#elif HWY_TARGET == HWY_AVX2
  return add_dot2(sum, Int32s{_mm256_maddubs_epi16(a.raw, b.raw)}, hn::Set(Int32Tag(), 0x10001));
#elif HWY_ARCH_X86
  return add_dot2(sum, Int32s{_mm_maddubs_epi16(a.raw, b.raw)}, hn::Set(Int32Tag(), 0x10001));
#else
  const hn::Repartition<int16_t, Int32Tag> halves;
  const Int32s low_bytes = hn::Set(Int32Tag(), 0xff00ff);
  const auto odd = [&](Int32s bytes) { return hn::BitCast(Int32Tag(), hn::ShiftRight<8>(hn::BitCast(halves, bytes))); };
  return add_dot2(add_dot2(sum, a & low_bytes, odd(hn::ShiftLeft<8>(b))), odd(a) & low_bytes, odd(b));
#endif
}

}  // namespace hfm::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif

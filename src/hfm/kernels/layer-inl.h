// What the layer's kernels share. Compiled once for each instruction set.
#if defined(HFM_KERNELS_LAYER_INL_H) == defined(HWY_TARGET_TOGGLE)
#ifdef HFM_KERNELS_LAYER_INL_H
#undef HFM_KERNELS_LAYER_INL_H
#else
#define HFM_KERNELS_LAYER_INL_H
#endif

#include <array>
#include <utility>

#include "hfm/kernels/dot-inl.h"

HWY_BEFORE_NAMESPACE();
namespace hfm::HWY_NAMESPACE {

using RealTag = hn::ScalableTag<float>;
using Reals = hn::Vec<RealTag>;

HWY_INLINE Reals reals(float value) { return hn::Set(RealTag(), value); }

/// Calls `body` with 0 to kCount − 1, unrolled so that arrays of vectors stay in registers.
/// Its callers need HWY_FLATTEN, or GCC leaves large bodies as calls.
template <size_t kCount, class Body>
HWY_INLINE void unrolled([[maybe_unused]] Body body) {
  [&]<size_t... kIndex>(std::index_sequence<kIndex...>) __attribute__((always_inline)) { (body(kIndex), ...); }
  (std::make_index_sequence<kCount>());
}

/// On Arm, `{}` would leave them unset.
template <class Vector, size_t kCount>
HWY_INLINE std::array<Vector, kCount> zero_vectors() {
  std::array<Vector, kCount> vectors{};
  unrolled<kCount>([&](size_t i) { vectors[i] = hn::Zero(hn::DFromV<Vector>()); });
  return vectors;
}

/// Changes nothing, but keeps GCC from holding a second copy of a sum throughout the loop before it.
HWY_INLINE Int32s settled(Int32s sum) {
#if HWY_ARCH_X86
  asm volatile("" : "+v"(sum.raw));
#endif
  return sum;
}

/// `sum` + `term` in the lanes of `mask`, in the fewest instructions with mask registers and without.
template <class Mask, class Vector>
HWY_INLINE Vector add_where(Mask mask, Vector sum, Vector term) {
  return kLanes == 16 ? hn::IfThenElse(mask, sum + term, sum) : sum + hn::IfThenElseZero(mask, term);
}

/// e to the power of `x`, which is taken as no less than −80 and no more than 0. Unlike Highway's, it has no fused
/// operation, and so gives the same bits on every instruction set.
template <size_t kCount>
HWY_INLINE std::array<Reals, kCount> decay(std::array<Reals, kCount> x) {
  std::array<Int32s, kCount> halvings{};
  std::array<Reals, kCount> series{};
  unrolled<kCount>([&](size_t i) {
    x[i] = hn::Min(hn::Max(x[i], reals(-80)), reals(0));
    const Reals rounder = reals(0x1.8p23F);  // Adding it leaves the nearest integer in the lowest bits.
    const Reals rounded = x[i] * reals(1.44269504F) + rounder;
    const Reals whole = rounded - rounder;
    halvings[i] = hn::BitCast(Int32Tag(), rounded);
    x[i] = x[i] - whole * reals(0.693359375F) + whole * reals(2.12194440e-4F);  // ln 2 in two parts.
    series[i] = reals(1.0F / 720);
  });
  // Several vectors at once, since each step waits for the one before.
  static constexpr std::array kTerms{1.0F / 120, 1.0F / 24, 1.0F / 6, 0.5F, 1.0F, 1.0F};
  unrolled<kTerms.size()>(
      [&](size_t term) { unrolled<kCount>([&](size_t i) { series[i] = series[i] * x[i] + reals(kTerms[term]); }); });
  unrolled<kCount>([&](size_t i) {
    series[i] = hn::BitCast(RealTag(), hn::BitCast(Int32Tag(), series[i]) + hn::ShiftLeft<23>(halvings[i]));
  });
  return series;
}

HWY_INLINE Reals decay(Reals x) { return decay(std::array{x})[0]; }

}  // namespace hfm::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif

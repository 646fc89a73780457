#include "hfm/kernels/neighbours.h"

#include <algorithm>
#include <bit>
#include <cmath>

#include "hfm/kernels/targets.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "hfm/kernels/neighbours.cpp"
#include <hwy/foreach_target.h>

#include <hwy/contrib/sort/vqsort.h>
#include <hwy/highway.h>

HWY_BEFORE_NAMESPACE();
namespace hfm::HWY_NAMESPACE {
namespace {

namespace hn = hwy::HWY_NAMESPACE;
using DistanceTag = hn::ScalableTag<double>;
using KeyTag = hn::ScalableTag<int64_t>;
constexpr size_t kKeyLanes = hn::MaxLanes(KeyTag());

/// Keeps those of `count` keys that are at most `limit`. `load(tag, i)` gives a vector of them, from the i-th on.
template <class Load>
HWY_INLINE size_t keep_near(size_t count, const Load& load, int64_t limit, int64_t* out) {
  const KeyTag tag;
  size_t kept = 0;
  const auto keep_one = [&](size_t i) {
    const int64_t key = hn::GetLane(load(hn::CappedTag<int64_t, 1>(), i));
    out[kept] = key;
    kept += size_t{key <= limit};
  };
  size_t first = 0;
  for (; first + kKeyLanes <= count; first += kKeyLanes) {
    const auto keys = load(tag, first);
    const auto near = hn::Lt(keys, hn::Set(tag, limit + 1));
    // Not Highway's Compress: in 1.0.3, GCC copies its table to the stack for every call.
#if HWY_TARGET == HWY_AVX3 || HWY_TARGET == HWY_AVX3_DL
    _mm512_storeu_si512(out + kept, _mm512_mask_compress_epi64(keys.raw, near.raw, keys.raw));
    kept += hn::CountTrue(tag, near);
#else
    if (hn::AllFalse(tag, near)) continue;
    for (size_t lane = 0; lane < kKeyLanes; ++lane) keep_one(first + lane);
#endif
  }
  for (; first < count; ++first) keep_one(first);
  return kept;
}

size_t append_near_keys(std::span<const double> distances, const int64_t* labels, int64_t label_mask, int64_t limit,
                        int64_t* out) {
  const auto load = [=](auto tag, size_t i) HWY_ATTR {
    const auto bits = hn::BitCast(tag, hn::LoadU(hn::Rebind<double, decltype(tag)>(), &distances[i]));
    return hn::Or(hn::AndNot(hn::Set(tag, label_mask), bits), hn::LoadU(tag, labels + i));
  };
  return keep_near(distances.size(), load, limit, out);
}

size_t copy_near_keys(std::span<const int64_t> keys, int64_t limit, int64_t* out) {
  return keep_near(
      keys.size(), [=](auto tag, size_t i) HWY_ATTR { return hn::LoadU(tag, &keys[i]); }, limit, out);
}

double least_to_others(std::span<const double> distances, const int64_t* labels, int64_t own) {
  const DistanceTag tag;
  auto lanes = hn::Set(tag, HUGE_VAL);
  size_t i = 0;
  for (; i + kKeyLanes <= distances.size(); i += kKeyLanes) {
    const auto is_own = hn::RebindMask(tag, hn::Eq(hn::LoadU(KeyTag(), labels + i), hn::Set(KeyTag(), own)));
    lanes = hn::Min(lanes, hn::IfThenElse(is_own, hn::Set(tag, HUGE_VAL), hn::LoadU(tag, &distances[i])));
  }
  double least = hn::GetLane(hn::MinOfLanes(tag, lanes));
  for (; i < distances.size(); ++i) least = labels[i] == own ? least : std::min(least, distances[i]);
  return least;
}

}  // namespace
}  // namespace hfm::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace hfm {

HWY_EXPORT(append_near_keys);
HWY_EXPORT(copy_near_keys);
HWY_EXPORT(least_to_others);

size_t append_near_keys(std::span<const double> distances, const int64_t* labels, int64_t label_mask, int64_t limit,
                        int64_t* out) {
  return HFM_KERNEL(append_near_keys)(distances, labels, label_mask, limit, out);
}

size_t copy_near_keys(std::span<const int64_t> keys, int64_t limit, int64_t* out) {
  return HFM_KERNEL(copy_near_keys)(keys, limit, out);
}

double least_to_others(std::span<const double> distances, const int64_t* labels, int64_t own) {
  return HFM_KERNEL(least_to_others)(distances, labels, own);
}

void sort_keys(std::span<int64_t> keys) {
  instruction_set();
  thread_local const hwy::Sorter sorter;
  sorter(keys.data(), keys.size(), hwy::SortAscending());
}

}  // namespace hfm
#endif

#include "kernels/neighbours.h"

#include <algorithm>
#include <bit>
#include <cmath>

#include "kernels/targets.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "kernels/neighbours.cpp"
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

size_t append_near_keys(std::span<const double> distances, const int64_t* labels, int64_t label_mask, int64_t limit,
                        int64_t* out) {
  const KeyTag tag;
  const auto mask = hn::Set(tag, label_mask);
  const auto beyond = hn::Set(tag, limit + 1);
  size_t kept = 0;
  size_t i = 0;
  for (; i + kKeyLanes <= distances.size(); i += kKeyLanes) {
    const auto bits = hn::BitCast(tag, hn::LoadU(DistanceTag(), &distances[i]));
    const auto keys = hn::Or(hn::AndNot(mask, bits), hn::LoadU(tag, labels + i));
    const auto near = hn::Lt(keys, beyond);
    hn::StoreU(hn::Compress(keys, near), tag, out + kept);
    kept += hn::CountTrue(tag, near);
  }
  for (; i < distances.size(); ++i) {
    out[kept] = (std::bit_cast<int64_t>(distances[i]) & ~label_mask) | labels[i];
    kept += out[kept] <= limit ? 1 : 0;
  }
  return kept;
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
HWY_EXPORT(least_to_others);

size_t append_near_keys(std::span<const double> distances, const int64_t* labels, int64_t label_mask, int64_t limit,
                        int64_t* out) {
  return HFM_KERNEL(append_near_keys)(distances, labels, label_mask, limit, out);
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

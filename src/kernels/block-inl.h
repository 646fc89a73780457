// The heart of the correlation: one block of profiles at one group of spots. Compiled once for each instruction set.
#if defined(HFM_KERNELS_BLOCK_INL_H) == defined(HWY_TARGET_TOGGLE)
#ifdef HFM_KERNELS_BLOCK_INL_H
#undef HFM_KERNELS_BLOCK_INL_H
#else
#define HFM_KERNELS_BLOCK_INL_H
#endif

#include <array>

#include "kernels/correlate.h"
#include "kernels/layer-inl.h"

HWY_BEFORE_NAMESPACE();
namespace hfm::HWY_NAMESPACE {

constexpr size_t kSpots = kLanes == 16 ? 4 : 2;
constexpr size_t kGroupSize = kSpots * kLanes;

template <int kParts>
HWY_INLINE Int32s add_dot(Int32s sum, Int32s cells, Int32s weights) {
  return kParts == 4 ? add_dot4(sum, cells, weights) : add_dot2(sum, cells, weights);
}

/// What the blocks at one group of spots share. The arrays hold kGroupSize cells for each profile.
struct BlockWork {
  std::array<Reals, kSpots> best{};  ///< The largest response so far.
  std::array<const int32_t*, kSpots> inputs{};
  const Correlation* plan = nullptr;
  float* responses = nullptr;
  int32_t* carried = nullptr;
  size_t phase = 0;
  bool leading_in = false;  ///< Only the carried sums are wanted.
};

/// The sums of a block, in registers.
template <size_t kProfiles>
class BlockSums {
 public:
  HWY_INLINE BlockSums(const BlockWork& work, const int32_t* words)
      : inputs_(work.inputs), offset_(work.plan->tap_offsets.data()), words_(words) {}

  /// Sets each sum to `value(profile, place in the block's cells)`.
  template <class Value>
  HWY_INLINE void start(Value value) {
    unrolled<kSums>([&](size_t i) { sums_[i] = value(i / kSpots, i * kLanes); });
  }

  /// Stores `value(sum, place)` for each sum.
  template <class Value>
  HWY_INLINE void keep(int32_t* cells, Value value) const {
    unrolled<kSums>([&](size_t i) { hn::Store(value(sums_[i], i * kLanes), Int32Tag(), cells + i * kLanes); });
    asm volatile("" ::: "memory");  // Or GCC would hold on to the values, and run out of registers.
  }

  /// Adds the next `count` taps, with `add(sum, cells, weights)`.
  template <class Add>
  HWY_INLINE void add_taps(size_t count, Add add) {
    unrolled<kSums>([&](size_t i) { sums_[i] = settled(sums_[i]); });
    const int32_t* const end = offset_ + count;
    do {
      Int32s cells[kSpots];
      unrolled<kSpots>([&](size_t spot) { cells[spot] = hn::LoadU(Int32Tag(), inputs_[spot] + *offset_); });
      unrolled<kProfiles>([&](size_t profile) {
        const Int32s weights = hn::Set(Int32Tag(), words_[profile]);
        unrolled<kSpots>([&](size_t spot) {
          Int32s& sum = sums_[profile * kSpots + spot];
          sum = add(sum, cells[spot], weights);
        });
      });
      words_ += kProfiles;
    } while (++offset_ != end);
    unrolled<kSums>([&](size_t i) { sums_[i] = settled(sums_[i]); });
  }

  /// Stores the sums as responses, and with `linear` cells raises the best ones.
  HWY_INLINE void respond(BlockWork& work, size_t first) const {
    const Filters& filters = *work.plan->filters;
    const float* scales = &filters.scales[first];
    float* out = work.responses + first * kGroupSize;
    std::array<Reals, kSpots> best = work.best;
    const auto store = [&](auto finish) {
      unrolled<kProfiles>([&](size_t profile) {
        const Reals scale = reals(scales[profile]);
        unrolled<kSpots>([&](size_t spot) {
          const Reals value = finish(hn::ConvertTo(RealTag(), sums_[profile * kSpots + spot]) * scale, profile);
          hn::Store(value, RealTag(), out + profile * kGroupSize + spot * kLanes);
          best[spot] = hn::Max(best[spot], value);
        });
      });
    };
    if (filters.offsets.empty()) {
      store([](Reals value, size_t /*profile*/) { return value; });
    } else {
      store(
          [offsets = &filters.offsets[first]](Reals value, size_t profile) { return value + reals(offsets[profile]); });
    }
    if (filters.cell == Cell::linear) work.best = best;
  }

 private:
  static constexpr size_t kSums = kProfiles * kSpots;
  Int32s sums_[kSums]{};
  std::array<const int32_t*, kSpots> inputs_;
  const int32_t* offset_;
  const int32_t* words_;
};

template <int kParts, size_t kProfiles>
HWY_FLATTEN void sum_plainly(BlockWork& work, const Cover::Block& block) {
  BlockSums<kProfiles> sums(work, block.words.data());
  sums.add_taps(work.plan->tap_offsets.size(),
                [](Int32s sum, Int32s a, Int32s b) { return add_dot<kParts>(sum, a, b); });
  sums.respond(work, block.begin);
}

template <size_t kProfiles>
HWY_FLATTEN void sum_in_runs(BlockWork& work, const Cover::Block& block) {
  BlockSums<kProfiles> sums(work, block.words.data());
  // There are no registers left for the wide sums.
  int32_t* const wide = work.carried;
  const auto wide_sum = [wide](size_t place) { return hn::Load(Int32Tag(), wide + place); };
  sums.start([&](size_t profile, size_t /*place*/) { return hn::Set(Int32Tag(), block.constants[profile]); });
  sums.keep(wide, [](Int32s sum, size_t /*place*/) { return sum; });
  const int32_t* const end = block.runs.data() + block.runs.size();
  for (const int32_t* run = block.runs.data(); run != end; run += 1 + kProfiles) {
    sums.start([run](size_t profile, size_t /*place*/) { return hn::Set(Int32Tag(), run[1 + profile]); });
    sums.add_taps(size_t(*run), [](Int32s sum, Int32s a, Int32s b) { return add_pairs_in_halves(sum, a, b); });
    sums.keep(wide, [&](Int32s sum, size_t place) { return widened_halves(sum) + wide_sum(place); });
  }
  sums.start([&](size_t /*profile*/, size_t place) { return wide_sum(place); });
  sums.respond(work, block.begin);
}

template <int kParts, size_t kProfiles>
HWY_FLATTEN void sum_sliding(BlockWork& work, const Cover::Block& block) {
  const size_t taps = work.plan->tap_offsets.size();
  const size_t step_taps = work.plan->cover->step_taps;
  const int32_t* const gains = &block.constants[(1 + work.phase) * kProfiles];
  int32_t* const carried = work.carried + block.begin * kGroupSize;
  const auto add = [](Int32s sum, Int32s a, Int32s b) { return add_dot<kParts>(sum, a, b); };
  BlockSums<kProfiles> sums(work, &block.words[work.phase * taps * kProfiles]);
  sums.start([&](size_t profile, size_t place) {
    const Int32s sum = hn::Load(Int32Tag(), carried + place);
    return kParts == 4 ? sum + hn::Set(Int32Tag(), gains[profile]) : sum;
  });
  sums.add_taps(step_taps, add);
  sums.keep(carried, [](Int32s sum, size_t /*place*/) { return sum; });
  if (work.leading_in) return;
  sums.add_taps(taps - step_taps, add);
  sums.respond(work, block.begin);
}

/// The kernel for a block of each size, from 1 up.
using BlockKernels = std::array<void (*)(BlockWork&, const Cover::Block&), Cover::kMostInBlock>;

template <size_t... kLess>
BlockKernels block_kernels(const Cover& cover, std::index_sequence<kLess...> /*sizes*/) {
  if (cover.parts == 2) return {(cover.slides() ? sum_sliding<2, kLess + 1> : sum_plainly<2, kLess + 1>)...};
  if constexpr (kHasVnni) {
    return {(cover.slides() ? sum_sliding<4, kLess + 1> : sum_plainly<4, kLess + 1>)...};
  } else {
    return {sum_in_runs<kLess + 1>...};
  }
}

inline BlockKernels block_kernels(const Cover& cover) {
  return block_kernels(cover, std::make_index_sequence<Cover::kMostInBlock>());
}

}  // namespace hfm::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif

// The heart of the correlation: one block of profiles at one group of spots. Compiled once for each instruction set.
#if defined(HFM_KERNELS_BLOCK_INL_H) == defined(HWY_TARGET_TOGGLE)
#ifdef HFM_KERNELS_BLOCK_INL_H
#undef HFM_KERNELS_BLOCK_INL_H
#else
#define HFM_KERNELS_BLOCK_INL_H
#endif

#include <array>
#include <limits>

#include "hfm/kernels/correlate.h"
#include "hfm/kernels/layer-inl.h"

HWY_BEFORE_NAMESPACE();
namespace hfm::HWY_NAMESPACE {

/// What the blocks at one group of spots share. It repeats parts of the plan, so that a kernel can start at once.
template <size_t kSpots>
struct BlockWork {
  static constexpr size_t kCells = kSpots * kLanes;

  std::array<Reals, kSpots> best{};  ///< The largest response so far.
  std::array<const int32_t*, kSpots> inputs{};
  std::array<size_t, kSpots> outs{};
  const int32_t *taps = nullptr, *step_end = nullptr, *taps_end = nullptr;
  const float *scales = nullptr, *offsets = nullptr;
  float* responses = nullptr;  ///< kCells for each profile.
  int32_t* carried = nullptr;  ///< Likewise.
  /// If it is set, the first block comes last and runs the competition, with its own responses still in registers.
  uint16_t* bits = nullptr;
  float* planes = nullptr;  ///< If it is set, the responses go straight to their places in these.
  size_t profiles = 0, plane_size = 0;
  CompetitionRule competition;
  size_t phase = 0, taps_before_phase = 0;
  bool raises_best = false;
  bool leading_in = false;  ///< Only the carried sums are wanted.
};

HWY_INLINE Reals least_to_fire(CompetitionRule competition, Reals best) {
  const Reals bar = best * reals(competition.gamma) + reals(competition.floor);
  return competition.graded ? bar : hn::IfThenElse(best > reals(0), bar, reals(std::numeric_limits<float>::infinity()));
}

/// Writes the bits of a group. The first profiles' responses are `held`, and the rest stored.
template <size_t kWide, size_t kHeld>
HWY_INLINE void write_winners(const BlockWork<kWide>& work, std::array<Reals, kWide> best,
                              const std::array<Reals, kHeld>& held, uint16_t* bits) {
  auto words = zero_vectors<Int32s, kWide>();
  const auto compete = [&](size_t spot, Reals response, Int32s bit) {
    words[spot] = add_where(hn::RebindMask(Int32Tag(), response >= best[spot]), words[spot], bit);
  };
  unrolled<kWide>([&](size_t spot) { best[spot] = least_to_fire(work.competition, best[spot]); });
  unrolled<kHeld>([&](size_t i) { compete(i % kWide, held[i], hn::Set(Int32Tag(), 1 << (i / kWide))); });
  const size_t count = work.profiles;
  size_t profile = kHeld / kWide;
  Int32s bit = hn::Set(Int32Tag(), 1 << profile);
  const float* stored = work.responses + profile * work.kCells;
  for (size_t end = 16; end < count + 16; end += 16, bits += work.plane_size, bit = hn::Set(Int32Tag(), 1)) {
    for (; profile < std::min(end, count); ++profile, stored += work.kCells, bit = bit + bit) {
      unrolled<kWide>([&](size_t spot) { compete(spot, hn::Load(RealTag(), stored + spot * kLanes), bit); });
    }
    unrolled<kWide>([&](size_t spot) {
      const hn::Rebind<uint16_t, Int32Tag> narrow;
      hn::StoreU(hn::DemoteTo(narrow, words[spot]), narrow, bits + work.outs[spot]);
      words[spot] = hn::Zero(Int32Tag());
    });
  }
}

/// The sums of a block at kWide spots, in registers.
template <size_t kProfiles, size_t kWide>
class BlockSums {
 public:
  static constexpr size_t kSums = kProfiles * kWide;

  HWY_INLINE BlockSums() {
    unrolled<kSums>([&](size_t i) { sums_[i] = hn::Zero(Int32Tag()); });
  }

  /// Sets each sum to `value(sum, profile, place among the cells of all the sums)`.
  template <class Value>
  HWY_INLINE void update(Value value) {
    unrolled<kSums>([&](size_t i) { sums_[i] = value(sums_[i], i / kWide, i * kLanes); });
  }

  HWY_INLINE void start(const int32_t* words) {
    update([words](Int32s /*sum*/, size_t profile, size_t /*place*/) { return hn::Set(Int32Tag(), words[profile]); });
  }

  HWY_INLINE void load(const int32_t* cells) {
    update([cells](Int32s /*sum*/, size_t /*profile*/, size_t place) { return hn::Load(Int32Tag(), cells + place); });
  }

  HWY_INLINE void store(int32_t* cells) const {
    unrolled<kSums>([&](size_t i) { hn::Store(sums_[i], Int32Tag(), cells + i * kLanes); });
    asm volatile("" ::: "memory");  // Or GCC would hold on to the values, and run out of registers.
  }

  /// Adds the taps up to `end`, with `add(sum, cells, weights)`, and moves `offset` and `words` past them.
  template <class Add>
  HWY_INLINE void add_taps(std::array<const int32_t*, kWide> inputs, const int32_t*& offset, const int32_t* end,
                           const int32_t*& words, Add add) {
    do {
      Int32s cells[kWide];
      unrolled<kWide>([&](size_t spot) { cells[spot] = hn::LoadU(Int32Tag(), inputs[spot] + *offset); });
      unrolled<kProfiles>([&](size_t profile) {
        const Int32s weights = hn::Set(Int32Tag(), words[profile]);
        unrolled<kWide>([&](size_t spot) {
          Int32s& sum = sums_[profile * kWide + spot];
          sum = add(sum, cells[spot], weights);
        });
      });
      words += kProfiles;
    } while (++offset != end);
    unrolled<kSums>([&](size_t i) { sums_[i] = settled(sums_[i]); });
  }

  /// Turns the sums into responses, and with `linear` cells raises the best ones.
  HWY_INLINE void respond(BlockWork<kWide>& work, size_t first) const {
    std::array<Reals, kSums> values{};
    const float* const scales = work.scales + first;
    unrolled<kSums>([&](size_t i) { values[i] = hn::ConvertTo(RealTag(), sums_[i]) * reals(scales[i / kWide]); });
    if (work.offsets != nullptr) {
      unrolled<kSums>([&](size_t i) { values[i] = values[i] + reals(work.offsets[first + i / kWide]); });
    }
    if (work.planes != nullptr) {
      float* const plane = work.planes + first * work.plane_size;
      const std::array<size_t, kWide> outs = work.outs;
      const size_t size = work.plane_size;
      return unrolled<kSums>(
          [&](size_t i) { hn::Store(values[i], RealTag(), plane + i / kWide * size + outs[i % kWide]); });
    }
    if (work.raises_best) {
      std::array<Reals, kWide> best{};
      // Two chains of maxima wait half as long.
      std::array<Reals, kWide> other{};
      unrolled<kWide>([&](size_t spot) { best[spot] = work.best[spot], other[spot] = values[spot]; });
      unrolled<kSums - kWide>([&](size_t i) {
        Reals& chain = (i / kWide % 2 == 0 ? best : other)[i % kWide];
        chain = hn::Max(chain, values[kWide + i]);
      });
      unrolled<kWide>([&](size_t spot) { best[spot] = hn::Max(best[spot], other[spot]); });
      if (first == 0 && work.bits != nullptr) return write_winners(work, best, values, work.bits);
      unrolled<kWide>([&](size_t spot) { work.best[spot] = best[spot]; });
    }
    float* const out = work.responses + first * kWide * kLanes;
    unrolled<kSums>([&](size_t i) { hn::Store(values[i], RealTag(), out + i * kLanes); });
  }

 private:
  Int32s sums_[kSums]{};
};

template <int kParts, bool kByteDots = kMaybeByteDots>
struct AddDot {
  HWY_INLINE Int32s operator()(Int32s sum, Int32s cells, Int32s weights) const {
    return kParts == 4 ? add_dot4<kByteDots>(sum, cells, weights) : add_dot2(sum, cells, weights);
  }
};

template <int kParts, size_t kProfiles, size_t kSpots>
HWY_FLATTEN void sum_plainly(BlockWork<kSpots>& work, const Cover::Block& block) {
  BlockSums<kProfiles, kSpots> sums;
  const int32_t *offset = work.taps, *words = block.words.data();
  sums.add_taps(work.inputs, offset, work.taps_end, words, AddDot<kParts>());
  sums.respond(work, block.begin);
}

template <size_t kProfiles, size_t kSpots>
HWY_FLATTEN void sum_in_runs(BlockWork<kSpots>& work, const Cover::Block& block) {
  BlockSums<kProfiles, kSpots> sums;
  int32_t* const wide = work.carried;  // There are no registers left for the wide sums.
  sums.start(block.constants.data());
  sums.store(wide);
  const int32_t *offset = work.taps, *words = block.words.data();
  for (const int32_t* run = block.runs.data(); offset != work.taps_end; run += 1 + kProfiles) {
    sums.start(run + 1);
    sums.add_taps(work.inputs, offset, offset + *run, words,
                  [](Int32s sum, Int32s a, Int32s b) { return add_pairs_in_halves(sum, a, b); });
    sums.update([&](Int32s sum, size_t /*profile*/, size_t place) {
      return widened_halves(sum) + hn::Load(Int32Tag(), wide + place);
    });
    sums.store(wide);
  }
  sums.load(wide);
  sums.respond(work, block.begin);
}

template <int kParts, size_t kProfiles, size_t kSpots>
HWY_FLATTEN void sum_sliding(BlockWork<kSpots>& work, const Cover::Block& block) {
  BlockSums<kProfiles, kSpots> sums;
  int32_t* const carried = work.carried + block.begin * work.kCells;
  sums.load(carried);
  if constexpr (kParts == 4) {
    const int32_t* const gains = &block.constants[(1 + work.phase) * kProfiles];
    sums.update(
        [&](Int32s sum, size_t profile, size_t /*place*/) { return sum + hn::Set(Int32Tag(), gains[profile]); });
  }
  const int32_t *offset = work.taps, *words = &block.words[work.taps_before_phase * kProfiles];
  sums.add_taps(work.inputs, offset, work.step_end, words, AddDot<kParts>());
  sums.store(carried);
  if (work.leading_in) return;
  sums.add_taps(work.inputs, offset, work.taps_end, words, AddDot<kParts>());
  sums.respond(work, block.begin);
}

template <size_t kSpots>
using BlockKernel = void (*)(BlockWork<kSpots>&, const Cover::Block&);

/// The kernel for blocks of `size` profiles.
template <size_t kSpots, size_t kProfiles = Cover::sums_in_registers(kLanes) / kSpots>
BlockKernel<kSpots> block_kernel(const Cover& cover, size_t size) {
  // Where there is a wider group, it takes all profiles that fit one block.
  if constexpr (kProfiles > (kLanes == 16 && kSpots == 2 ? 6 : 1)) {
    if (size < kProfiles) return block_kernel<kSpots, kProfiles - 1>(cover, size);
  }
  if (cover.parts == 2) return cover.slides() ? sum_sliding<2, kProfiles, kSpots> : sum_plainly<2, kProfiles, kSpots>;
  BlockKernel<kSpots> kernel = nullptr;
  if constexpr (!kAlwaysByteDots) kernel = sum_in_runs<kProfiles, kSpots>;
  if constexpr (kMaybeByteDots) {
    if (kAlwaysByteDots || has_byte_dots()) {
      kernel = cover.slides() ? sum_sliding<4, kProfiles, kSpots> : sum_plainly<4, kProfiles, kSpots>;
    }
  }
  return kernel;
}

}  // namespace hfm::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif

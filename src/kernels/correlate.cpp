#include "kernels/correlate.h"

#include <algorithm>
#include <array>
#include <limits>

#include "kernels/targets.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "kernels/correlate.cpp"
#include <hwy/foreach_target.h>

#include "kernels/layer-inl.h"

HWY_BEFORE_NAMESPACE();
namespace hfm::HWY_NAMESPACE {
namespace {

constexpr size_t kSpots = kLanes == 16 ? 4 : 2;
constexpr size_t kGroupSize = kSpots * kLanes;
constexpr float kInfinity = std::numeric_limits<float>::infinity();

template <int kParts>
HWY_INLINE Int32s add_dot(Int32s sum, Int32s cells, Int32s weights) {
  return kParts == 4 ? add_dot4(sum, cells, weights) : add_dot2(sum, cells, weights);
}

/// The simple cells at one group of spots, kept in cache between the steps of a layer.
class SimpleCells {
 public:
  SimpleCells(const Correlation& plan, const int32_t* sheets) : plan_(plan), filters_(*plan.filters), sheets_(sheets) {
    thread_local Buffer<float> storage;
    storage.resize(std::max(storage.size(), size_t(filters_.count) * kGroupSize));
    responses_ = storage.data();
  }

  void move_to(size_t group) {
    spots_ = &plan_.spots[group * kSpots];
    best_.fill(reals(-kInfinity));
    if (filters_.cell != Cell::normalized && filters_.cell != Cell::rbf) return;
    filters_.cells_in_word() == 4 ? measure_energy<4>() : measure_energy<2>();
  }

  /// Works out a block's responses. With `logarithm`, those of rbf cells are left as exponents.
  void respond(const Filters::Block& block, bool logarithm) {
    filters_.cells_in_word() == 4 ? sum_block_of_size<4>(block) : sum_block_of_size<2>(block);
    if (filters_.cell == Cell::abs) {
      transform(block, [](Reals sum, Reals /*energy*/) { return hn::Abs(sum); });
    } else if (filters_.cell == Cell::normalized) {
      transform(block, [](Reals sum, Reals inverse_norm) { return hn::Abs(sum) * inverse_norm; });
    } else if (filters_.cell == Cell::rbf && logarithm) {
      transform(block, [](Reals sum, Reals energy) { return sum - energy; });
    } else if (filters_.cell == Cell::rbf) {
      transform(block, [](Reals sum, Reals energy) { return decay(sum - energy); });
    }
  }

  /// Works out all responses, and returns the least that fires at each position.
  std::array<Reals, kSpots> hold_contest() {
    for (const Filters::Block& block : filters_.blocks) respond(block, false);
    std::array<Reals, kSpots> least{};
    unrolled<kSpots>([&](size_t spot) {
      const Reals bar = best_[spot] * reals(plan_.contest.gamma) + reals(plan_.contest.floor);
      least[spot] = hn::IfThenElse(best_[spot] > reals(0), bar, reals(kInfinity));
    });
    return least;
  }

  const float* responses(size_t profile) const { return responses_ + profile * kGroupSize; }
  Reals response(size_t profile, size_t spot) const { return hn::Load(RealTag(), responses(profile) + spot * kLanes); }
  size_t out(size_t spot) const { return size_t(spots_[spot].out); }

 private:
  template <int kParts, size_t kProfiles>
  HWY_NOINLINE HWY_FLATTEN void sum_block(const Filters::Block& block) {
    constexpr size_t kSums = kProfiles * kSpots;
    constexpr bool kInRuns = kParts == 4 && !kHasVnni;
    std::array<const int32_t*, kSpots> inputs{};
    unrolled<kSpots>([&](size_t spot) { inputs[spot] = sheets_ + spots_[spot].in; });
    const int32_t* words = &filters_.words[block.begin * plan_.tap_offsets.size()];
    const int32_t* offset = plan_.tap_offsets.data();
    Int32s sums[kSums];
    const auto sum_next_taps = [&](size_t count) {
      unrolled<kSums>([&](size_t i) { sums[i] = hn::Zero(Int32Tag()); });
      const int32_t* const end = offset + count;
      do {
        Int32s cells[kSpots];
        unrolled<kSpots>([&](size_t spot) { cells[spot] = hn::LoadU(Int32Tag(), inputs[spot] + *offset); });
        unrolled<kProfiles>([&](size_t profile) {
          const Int32s weights = hn::Set(Int32Tag(), words[profile]);
          unrolled<kSpots>([&](size_t spot) {
            Int32s& sum = sums[profile * kSpots + spot];
            sum = kInRuns ? add_in_halves(sum, byte_pairs(cells[spot], weights))
                          : add_dot<kParts>(sum, cells[spot], weights);
          });
        });
        words += kProfiles;
      } while (++offset != end);
      unrolled<kSums>([&](size_t i) { sums[i] = settled(sums[i]); });
    };

    float* out = responses_ + block.begin * kGroupSize;
    if constexpr (kInRuns) {
      // There are no registers left for the wide sums, so they wait where the responses will go.
      const auto wide = [out](size_t i) { return hn::BitCast(Int32Tag(), hn::Load(RealTag(), out + i * kLanes)); };
      unrolled<kSums>([&](size_t i) { hn::Store(reals(0), RealTag(), out + i * kLanes); });
      for (const int run : block.runs) {
        sum_next_taps(size_t(run));
        unrolled<kSums>([&](size_t i) {
          hn::Store(hn::BitCast(RealTag(), add_halves(wide(i), sums[i])), RealTag(), out + i * kLanes);
        });
        asm volatile("" ::: "memory");
      }
      unrolled<kSums>([&](size_t i) { sums[i] = wide(i); });
    } else {
      sum_next_taps(plan_.tap_offsets.size());
    }

    const float* scales = &filters_.scales[block.begin];
    const float* offsets = &filters_.offsets[block.begin];
    Reals best[kSpots];
    unrolled<kSpots>([&](size_t spot) { best[spot] = best_[spot]; });
    unrolled<kProfiles>([&](size_t profile) {
      const Reals scale = reals(scales[profile]);
      const Reals added = reals(offsets[profile]);
      unrolled<kSpots>([&](size_t spot) {
        const Reals value = hn::ConvertTo(RealTag(), sums[profile * kSpots + spot]) * scale + added;
        hn::Store(value, RealTag(), out + profile * kGroupSize + spot * kLanes);
        best[spot] = hn::Max(best[spot], value);
      });
    });
    if (filters_.cell == Cell::linear) unrolled<kSpots>([&](size_t spot) { best_[spot] = best[spot]; });
  }

  template <int kParts, size_t kProfiles = kLanes == 16 ? 6 : 5>
  HWY_INLINE void sum_block_of_size(const Filters::Block& block) {
    if constexpr (kProfiles > 1) {
      if (block.size() < kProfiles) return sum_block_of_size<kParts, kProfiles - 1>(block);
    }
    sum_block<kParts, kProfiles>(block);
  }

  /// Each patch's squared norm, or for normalized cells the inverse of its norm.
  template <int kParts>
  void measure_energy() {
    std::array<Int32s, kSpots> sums{};
    for (size_t tap = 0; tap < plan_.tap_offsets.size(); ++tap) {
      const Int32s used = hn::Set(Int32Tag(), filters_.taps[tap].used);
      unrolled<kSpots>([&](size_t spot) {
        const Int32s cells = hn::LoadU(Int32Tag(), sheets_ + spots_[spot].in + plan_.tap_offsets[tap]);
        sums[spot] = add_dot<kParts>(sums[spot], cells, cells & used);
      });
    }
    unrolled<kSpots>([&](size_t spot) {
      const Reals energy = hn::ConvertTo(RealTag(), sums[spot]) * reals(filters_.energy_scale);
      energy_[spot] =
          filters_.cell == Cell::rbf ? energy : hn::IfThenElseZero(energy > reals(0), reals(1) / hn::Sqrt(energy));
    });
  }

  template <class Function>
  HWY_INLINE void transform(Range block, Function function) {
    float* const responses = responses_;
    unrolled<kSpots>([&](size_t spot) {
      Reals best = best_[spot];
      const Reals energy = energy_[spot];
      for (size_t profile = block.begin; profile < block.end; ++profile) {
        float* place = responses + profile * kGroupSize + spot * kLanes;
        const Reals value = function(hn::Load(RealTag(), place), energy);
        hn::Store(value, RealTag(), place);
        best = hn::Max(best, value);
      }
      best_[spot] = best;
    });
  }

  std::array<Reals, kSpots> best_{}, energy_{};
  const Correlation& plan_;
  const Filters& filters_;
  const int32_t* sheets_;
  const Correlation::Spot* spots_ = nullptr;
  float* responses_;
};

}  // namespace

HWY_FLATTEN void to_bits(const Correlation& plan, const int32_t* sheets, Range groups, uint16_t* bits) {
  const auto count = size_t(plan.filters->count);
  const hn::Rebind<uint16_t, Int32Tag> narrow;
  SimpleCells cells(plan, sheets);
  for (size_t group = groups.begin; group < groups.end; ++group) {
    cells.move_to(group);
    const std::array<Reals, kSpots> least = cells.hold_contest();
    for (size_t first = 0; first < count; first += 16) {
      std::array<Int32s, kSpots> words{};
      Int32s bit = hn::Set(Int32Tag(), 1);
      for (size_t profile = first; profile < std::min(first + 16, count); ++profile, bit = bit + bit) {
        unrolled<kSpots>([&](size_t spot) {
          const auto fires = hn::RebindMask(Int32Tag(), cells.response(profile, spot) >= least[spot]);
          words[spot] = add_where(fires, words[spot], bit);
        });
      }
      uint16_t* plane = bits + first / 16 * plan.plane_size;
      unrolled<kSpots>(
          [&](size_t spot) { hn::StoreU(hn::DemoteTo(narrow, words[spot]), narrow, plane + cells.out(spot)); });
    }
  }
}

HWY_FLATTEN void to_planes(const Correlation& plan, const int32_t* sheets, Range groups, float* planes) {
  const Filters& filters = *plan.filters;
  SimpleCells cells(plan, sheets);
  for (size_t group = groups.begin; group < groups.end; ++group) {
    cells.move_to(group);
    std::array<Reals, kSpots> least{};
    if (plan.contest.held) {
      least = cells.hold_contest();
    } else {
      for (const Filters::Block& block : filters.blocks) cells.respond(block, false);
    }
    for (size_t profile = 0; profile < size_t(filters.count); ++profile) {
      unrolled<kSpots>([&](size_t spot) {
        Reals value = cells.response(profile, spot);
        if (plan.contest.held) value = hn::IfThenElseZero(value >= least[spot], reals(1));
        hn::Store(value, RealTag(), planes + profile * plan.plane_size + cells.out(spot));
      });
    }
  }
}

HWY_FLATTEN void to_maxima(const Correlation& plan, const int32_t* sheets, Range blocks, float* maxima) {
  const Filters& filters = *plan.filters;
  thread_local Buffer<float> storage;
  storage.resize(size_t(filters.count) * kLanes);
  std::ranges::fill(storage, -kInfinity);
  float* const running = storage.data();
  SimpleCells cells(plan, sheets);
  for (size_t group = 0; group < plan.spot_groups(); ++group) {
    cells.move_to(group);
    // Lanes that hold no position are capped at −∞.
    alignas(64) std::array<float, kGroupSize> caps{};
    for (size_t lane = 0; lane < kGroupSize; ++lane) {
      const auto place = uint32_t(cells.out(lane / kLanes) + lane % kLanes);
      const auto stride = uint32_t(plan.out_stride);
      caps[lane] = int(place % stride) < plan.width && int(place / stride) < plan.height ? kInfinity : -kInfinity;
    }
    for (size_t index = blocks.begin; index < blocks.end; ++index) {
      const Filters::Block& block = filters.blocks[index];
      cells.respond(block, true);
      for (size_t profile = block.begin; profile < block.end; ++profile) {
        Reals best = hn::Load(RealTag(), running + profile * kLanes);
        unrolled<kSpots>([&](size_t spot) {
          best = hn::Max(best, hn::Min(cells.response(profile, spot), hn::Load(RealTag(), &caps[spot * kLanes])));
        });
        hn::Store(best, RealTag(), running + profile * kLanes);
      }
    }
  }
  for (size_t profile = filters.blocks[blocks.begin].begin; profile < filters.blocks[blocks.end - 1].end; ++profile) {
    Reals best = hn::MaxOfLanes(RealTag(), hn::Load(RealTag(), running + profile * kLanes));
    if (filters.cell == Cell::rbf) best = decay(best);
    maxima[profile] = std::max(maxima[profile], hn::GetLane(best));
  }
}

}  // namespace hfm::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace hfm {

HWY_EXPORT(to_bits);
HWY_EXPORT(to_planes);
HWY_EXPORT(to_maxima);

void correlate_to_bits(const Correlation& plan, const int32_t* sheets, Range groups, uint16_t* bits) {
  HFM_KERNEL(to_bits)(plan, sheets, groups, bits);
}

void correlate_to_planes(const Correlation& plan, const int32_t* sheets, Range groups, float* planes) {
  HFM_KERNEL(to_planes)(plan, sheets, groups, planes);
}

void correlate_to_maxima(const Correlation& plan, const int32_t* sheets, Range blocks, float* maxima) {
  HFM_KERNEL(to_maxima)(plan, sheets, blocks, maxima);
}

}  // namespace hfm
#endif

#include "hfm/kernels/correlate.h"

#include <algorithm>
#include <array>
#include <limits>

#include "hfm/kernels/targets.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "hfm/kernels/correlate.cpp"
#include <hwy/foreach_target.h>

#include "hfm/kernels/block-inl.h"

HWY_BEFORE_NAMESPACE();
namespace hfm::HWY_NAMESPACE {
namespace {

constexpr float kInfinity = std::numeric_limits<float>::infinity();

/// The simple cells at one group of spots, kept in cache between the steps of a layer.
template <size_t kSpots>
class SimpleCells {
 public:
  static constexpr size_t kGroupSize = BlockWork<kSpots>::kCells;

  SimpleCells(const Correlation& plan, const int32_t* packed_planes, std::span<const Cover::Block> blocks)
      : plan_(plan), filters_(*plan.filters), blocks_(blocks), packed_planes_(packed_planes) {
    thread_local Buffer<float> responses;
    thread_local Buffer<int32_t> carried;
    work_.taps = plan.tap_offsets.data();
    work_.step_end = work_.taps + plan.cover->step_taps;
    work_.taps_end = work_.taps + plan.tap_offsets.size();
    work_.scales = filters_.scales.data();
    work_.offsets = filters_.offsets.empty() ? nullptr : filters_.offsets.data();
    work_.profiles = size_t(filters_.count);
    work_.responses = at_least(responses, work_.profiles * kGroupSize);
    work_.carried = at_least(carried, work_.profiles * kGroupSize);
    work_.plane_size = plan.plane_size;
    work_.competition = plan.competition;
    work_.raises_best = plan.competition.enabled && filters_.cell == Cell::linear;
    // The sizes of blocks differ by one at most.
    for (const Cover::Block& block : blocks) kernel_of(block) = block_kernel<kSpots>(*plan.cover, block.size());
  }

  /// Calls `visit` at each place that these groups of spots take.
  template <class Visit>
  void go_through(Range groups, Visit visit) {
    for (size_t group = groups.begin; group < groups.end; ++group) {
      const Correlation::Spot* spots = &plan_.spots[group * kSpots];
      unrolled<kSpots>([&](size_t spot) {
        work_.inputs[spot] = packed_planes_ + spots[spot].in;
        work_.outs[spot] = size_t(spots[spot].out);
      });
      if (plan_.cover->slides()) lead_in();
      for (size_t rows_left = plan_.strip_rows;;) {
        work_.best.fill(reals(-kInfinity));
        if (filters_.needs_energy()) plan_.cover->parts == 4 ? measure_energy<4>() : measure_energy<2>();
        visit();
        if (--rows_left == 0) break;
        step_down();
        unrolled<kSpots>([&](size_t spot) { work_.outs[spot] += plan_.out_stride; });
      }
    }
  }

  std::span<const Cover::Block> blocks() const { return blocks_; }

  /// Works out a block's responses. With `logarithm`, those of rbf cells are left as exponents.
  void respond(const Cover::Block& block, bool logarithm) {
    kernel_of(block)(work_, block);
    if (filters_.cell == Cell::linear) return;
    if (filters_.cell == Cell::abs) {
      transform(block, [](Reals sum, Reals /*energy*/) { return hn::Abs(sum); });
    } else if (filters_.cell == Cell::normalized) {
      transform(block, [](Reals sum, Reals inverse_norm) { return hn::Abs(sum) * inverse_norm; });
    } else if (logarithm) {
      transform(block, [](Reals sum, Reals energy) { return sum - energy; });
    } else {
      transform(block, [](Reals sum, Reals energy) { return decay(sum - energy); });
    }
  }

  /// The first block comes last.
  void respond_all() {
    for (size_t index = blocks_.size(); index-- > 0;) respond(blocks_[index], false);
  }

  void compete(uint16_t* bits) {
    if (filters_.cell == Cell::linear) work_.bits = bits;
    respond_all();
    if (work_.bits == nullptr) write_winners(work_, work_.best, std::array<Reals, 0>(), bits);
  }

  /// For linear cells with no competition.
  void respond_into(float* planes) {
    work_.planes = planes;
    respond_all();
  }

  Reals best(size_t spot) const { return work_.best[spot]; }
  Reals response(size_t profile, size_t spot) const {
    return hn::Load(RealTag(), work_.responses + profile * kGroupSize + spot * kLanes);
  }
  size_t out(size_t spot) const { return work_.outs[spot]; }

 private:
  BlockKernel<kSpots>& kernel_of(const Cover::Block& block) { return kernels_[block.size() % 2]; }

  /// Takes into the carried sums the rows that come before the last one of a strip's first position.
  void lead_in() {
    for (const Cover::Block& block : blocks_) {
      for (size_t i = 0; i < block.size(); ++i) {
        std::fill_n(work_.carried + (block.begin + i) * kGroupSize, kGroupSize, block.constants[i]);
      }
    }
    work_.leading_in = true;
    for (work_.phase = work_.taps_before_phase = 0; work_.phase + 1 < size_t(filters_.shape.height); step_down()) {
      for (const Cover::Block& block : blocks_) kernel_of(block)(work_, block);
    }
    work_.leading_in = false;
  }

  void step_down() {
    unrolled<kSpots>([&](size_t spot) { work_.inputs[spot] += plan_.in_stride; });
    work_.phase = work_.phase + 1 == size_t(filters_.shape.height) ? 0 : work_.phase + 1;
    work_.taps_before_phase = work_.phase * plan_.tap_offsets.size();
  }

  /// Each patch's squared norm, or for normalized cells the inverse of its norm.
  template <int kParts>
  void measure_energy() {
    auto sums = zero_vectors<Int32s, kSpots>();
    for (size_t tap = 0; tap < plan_.tap_offsets.size(); ++tap) {
      const Int32s used = hn::Set(Int32Tag(), plan_.cover->taps[tap].used);
      unrolled<kSpots>([&](size_t spot) {
        const Int32s cells = hn::LoadU(Int32Tag(), work_.inputs[spot] + plan_.tap_offsets[tap]);
        sums[spot] = AddDot<kParts, kAlwaysByteDots>()(sums[spot], cells, cells & used);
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
    float* const responses = work_.responses;
    unrolled<kSpots>([&](size_t spot) {
      Reals best = work_.best[spot];
      const Reals energy = energy_[spot];
      for (size_t profile = block.begin; profile < block.end; ++profile) {
        float* place = responses + profile * kGroupSize + spot * kLanes;
        const Reals value = function(hn::Load(RealTag(), place), energy);
        hn::Store(value, RealTag(), place);
        best = hn::Max(best, value);
      }
      work_.best[spot] = best;
    });
  }

  BlockWork<kSpots> work_;
  std::array<Reals, kSpots> energy_{};
  const Correlation& plan_;
  const Filters& filters_;
  std::span<const Cover::Block> blocks_;
  const int32_t* packed_planes_;
  std::array<BlockKernel<kSpots>, 2> kernels_{};
};

/// Calls `work` with the simple cells of some blocks, for the plan's count of spots.
template <class Work>
void with_cells(const Correlation& plan, const int32_t* packed_planes, std::span<const Cover::Block> blocks,
                Work work) {
  if constexpr (kLanes == 16) {
    if (plan.cover->spots_at_once == 4) return work(SimpleCells<4>(plan, packed_planes, blocks));
  }
  work(SimpleCells<2>(plan, packed_planes, blocks));
}

template <size_t kSpots>
void store_planes(const Correlation& plan, SimpleCells<kSpots>& cells, Range groups, float* planes) {
  cells.go_through(groups, [&] {
    if (plan.filters->cell == Cell::linear && !plan.competition.enabled) return cells.respond_into(planes);
    cells.respond_all();
    std::array<Reals, kSpots> least{};
    const CompetitionRule competition = plan.competition;
    unrolled<kSpots>([&](size_t spot) { least[spot] = least_to_fire(competition, cells.best(spot)); });
    for (size_t profile = 0; profile < size_t(plan.filters->count); ++profile) {
      unrolled<kSpots>([&](size_t spot) {
        Reals value = cells.response(profile, spot);
        if (competition.graded) {
          value = hn::Max(value - least[spot], reals(0));
        } else if (competition.enabled) {
          value = hn::IfThenElseZero(value >= least[spot], reals(1));
        }
        hn::Store(value, RealTag(), planes + profile * plan.plane_size + cells.out(spot));
      });
    }
  });
}

template <size_t kSpots>
void raise_maxima(const Correlation& plan, SimpleCells<kSpots>& cells, float* maxima) {
  const Filters& filters = *plan.filters;
  thread_local Buffer<float> storage;
  float* const running = at_least(storage, size_t(filters.count) * kLanes);
  std::fill_n(running, size_t(filters.count) * kLanes, -kInfinity);
  cells.go_through({0, plan.spot_groups()}, [&] {
    // Lanes that hold no position are capped at −∞.
    alignas(64) std::array<float, kSpots * kLanes> caps{};
    for (size_t lane = 0; lane < kSpots * kLanes; ++lane) {
      const auto place = uint32_t(cells.out(lane / kLanes) + lane % kLanes);
      const auto stride = uint32_t(plan.out_stride);
      caps[lane] = int(place % stride) < plan.width && int(place / stride) < plan.height ? kInfinity : -kInfinity;
    }
    for (const Cover::Block& block : cells.blocks()) {
      cells.respond(block, true);
      for (size_t profile = block.begin; profile < block.end; ++profile) {
        Reals best = hn::Load(RealTag(), running + profile * kLanes);
        unrolled<kSpots>([&](size_t spot) {
          best = hn::Max(best, hn::Min(cells.response(profile, spot), hn::Load(RealTag(), &caps[spot * kLanes])));
        });
        hn::Store(best, RealTag(), running + profile * kLanes);
      }
    }
  });
  for (size_t profile = cells.blocks().front().begin; profile < cells.blocks().back().end; ++profile) {
    Reals best = hn::MaxOfLanes(RealTag(), hn::Load(RealTag(), running + profile * kLanes));
    if (filters.cell == Cell::rbf) best = decay(best);
    maxima[profile] = std::max(maxima[profile], hn::GetLane(best));
  }
}

}  // namespace

HWY_FLATTEN void to_bits(const Correlation& plan, const int32_t* packed_planes, Range groups, uint16_t* bits) {
  with_cells(plan, packed_planes, plan.cover->blocks,
             [&](auto&& cells) { cells.go_through(groups, [&] { cells.compete(bits); }); });
}

HWY_FLATTEN void to_planes(const Correlation& plan, const int32_t* packed_planes, Range groups, float* planes) {
  with_cells(plan, packed_planes, plan.cover->blocks, [&](auto&& cells) { store_planes(plan, cells, groups, planes); });
}

HWY_FLATTEN void to_maxima(const Correlation& plan, const int32_t* packed_planes, Range blocks, float* maxima) {
  with_cells(plan, packed_planes, {&plan.cover->blocks[blocks.begin], blocks.size()},
             [&](auto&& cells) { raise_maxima(plan, cells, maxima); });
}

}  // namespace hfm::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace hfm {

HWY_EXPORT(to_bits);
HWY_EXPORT(to_planes);
HWY_EXPORT(to_maxima);

void correlate_to_bits(const Correlation& plan, const int32_t* packed_planes, Range groups, uint16_t* bits) {
  HFM_KERNEL(to_bits)(plan, packed_planes, groups, bits);
}

void correlate_to_planes(const Correlation& plan, const int32_t* packed_planes, Range groups, float* planes) {
  HFM_KERNEL(to_planes)(plan, packed_planes, groups, planes);
}

void correlate_to_maxima(const Correlation& plan, const int32_t* packed_planes, Range blocks, float* maxima) {
  HFM_KERNEL(to_maxima)(plan, packed_planes, blocks, maxima);
}

}  // namespace hfm
#endif

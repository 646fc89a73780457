#include "hfm/kernels/graded.h"

#include <algorithm>
#include <array>
#include <cmath>
#include <cstring>

#include "hfm/kernels/targets.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "hfm/kernels/graded.cpp"
#include <hwy/foreach_target.h>

#include "hfm/kernels/pool-inl.h"

HWY_BEFORE_NAMESPACE();
namespace hfm::HWY_NAMESPACE {
namespace {

/// The sums of this many positions and vectors of profiles stay in registers.
constexpr size_t kPositions = kLanes == 16 ? 6 : 5, kVectors = kLanes == 16 ? 4 : 2;
constexpr size_t kBlock = InterleavedFilters::kBlock;

/// The input in seven bits, each cell's planes side by side, and the norms of its patches.
class InterleavedInput {
 public:
  InterleavedInput(const GradedPlan& plan, const PlaneView& input, Range rows)
      : plan_(plan), patch_(plan.filters->shape), width_(size_t(input.shape.width)), first_row_(rows.begin) {
    thread_local Buffer<uint8_t> cells;
    thread_local Buffer<int32_t> totals;
    const size_t planes = size_t(patch_.planes), width = width_, count = rows.size() * width;
    const int shift = plan.filters->input == Encoding::pixel ? 1 : 0;
    cells_ = at_least(cells, (count + kPositions) * planes + sizeof(int32_t));
    std::fill_n(cells_ + count * planes, kPositions * planes + sizeof(int32_t), 0);
    sums_ = at_least(totals, 2 * count);
    squares_ = sums_ + count;
    std::fill_n(sums_, 2 * count, 0);
    for (size_t y = 0; y < rows.size(); ++y) {
      for (size_t plane = 0; plane < planes; ++plane) {
        const uint8_t* __restrict from = input.data + plane * input.plane_stride + (rows.begin + y) * input.row_stride;
        uint8_t* __restrict to = cells_ + y * width * planes + plane;
        int32_t* __restrict sums = sums_ + y * width;
        int32_t* __restrict squares = squares_ + y * width;
        for (size_t x = 0; x < width; ++x) to[x * planes] = uint8_t(from[x] >> shift);
        for (size_t x = 0; x < width; ++x) {
          const int32_t value = from[x] >> shift;
          sums[x] += value;
          squares[x] += value * value;
        }
      }
    }
  }

  size_t positions() const { return width_ - size_t(patch_.width) + 1; }
  size_t row_bytes() const { return width_ * size_t(patch_.planes); }
  const uint8_t* patch(size_t y, size_t x) const {
    return cells_ + (y - first_row_) * row_bytes() + x * size_t(patch_.planes);
  }

  /// One over the norm of each patch of a row. `room` holds two numbers for each position.
  void inverse_norms(size_t y, int32_t* room, float* __restrict out) const {
    const size_t count = positions();
    if (plan_.cell == Cell::linear) return void(std::fill_n(out, count, 1));
    int32_t* __restrict sums = room;
    int32_t* __restrict squares = room + count;
    std::fill_n(room, 2 * count, 0);
    for (size_t row = y - first_row_; row < y - first_row_ + size_t(patch_.height); ++row) {
      for (size_t at = row * width_; at < row * width_ + size_t(patch_.width); ++at) {
        for (size_t x = 0; x < count; ++x) sums[x] += sums_[at + x];
        for (size_t x = 0; x < count; ++x) squares[x] += squares_[at + x];
      }
    }
    const double of_mean = plan_.cell == Cell::pearson ? 1 / double(patch_.cells()) : 0;
    const float unit = plan_.filters->input_step * plan_.filters->input_step, floor = plan_.floor;
    for (size_t x = 0; x < count; ++x) {
      out[x] = 1 / std::sqrt(float(squares[x] - double(sums[x]) * sums[x] * of_mean) * unit + floor);
    }
  }

 private:
  const GradedPlan& plan_;
  Shape patch_;
  size_t width_, first_row_;
  uint8_t* cells_;
  int32_t *sums_, *squares_;  ///< Over the planes of each cell.
};

/// Writes the responses of kVectors of profiles, from `first` on, at kPositions, and raises each position's best.
template <bool kByteDots>
HWY_NOINLINE HWY_FLATTEN void respond(const InterleavedFilters& filters, size_t first, const uint8_t* patches,
                                      size_t row_bytes, const float* inverse_norms, float* best, float* responses) {
  const size_t pitch = size_t(filters.shape.planes), row_words = filters.row_words, stride = filters.padded_count;
  const int32_t* words = &filters.words[first / kBlock * kBlock * row_words * size_t(filters.shape.height)];
  words += first % kBlock;
  Int32s sums[kPositions * kVectors];  // NOLINT(*-avoid-c-arrays)
  unrolled<kPositions * kVectors>([&](size_t i) { sums[i] = hn::Zero(Int32Tag()); });
  const uint8_t* ends_row = filters.ends_row.data();
  const auto rest_of_row = std::ptrdiff_t(row_bytes - row_words * sizeof(int32_t));
  const int32_t* const end = words + row_words * size_t(filters.shape.height) * kBlock;
  do {
    Int32s weights[kVectors];  // NOLINT(*-avoid-c-arrays)
    unrolled<kVectors>([&](size_t v) { weights[v] = hn::Load(Int32Tag(), words + v * kLanes); });
    unrolled<kPositions>([&](size_t position) {
      int32_t word = 0;
      std::memcpy(&word, patches + position * pitch, sizeof word);
      const Int32s cells = hn::Set(Int32Tag(), word);
      unrolled<kVectors>([&](size_t v) {
        Int32s& sum = sums[position * kVectors + v];
        sum = add_dot4<kByteDots>(sum, cells, weights[v]);
      });
    });
    patches += sizeof(int32_t);
    patches += *ends_row++ * rest_of_row;  // A branch here would make GCC keep the sums in memory.
  } while ((words += kBlock) != end);
  unrolled<kPositions * kVectors>([&](size_t i) { sums[i] = settled(sums[i]); });

  const float *scales = &filters.scales[first], *offsets = &filters.offsets[first];
  unrolled<kPositions>([&](size_t position) {
    const Reals inverse_norm = reals(inverse_norms[position]);
    Reals largest = hn::Load(RealTag(), best + position * kLanes);
    unrolled<kVectors>([&](size_t v) {
      const Reals sum = hn::ConvertTo(RealTag(), sums[position * kVectors + v]);
      const Reals response =
          sum * hn::Load(RealTag(), scales + v * kLanes) * inverse_norm + hn::Load(RealTag(), offsets + v * kLanes);
      largest = hn::Max(largest, response);
      hn::Store(response, RealTag(), responses + position * stride + first + v * kLanes);
    });
    hn::Store(largest, RealTag(), best + position * kLanes);
  });
}

/// Leaves what a position's responses have above its bar, or the squares of that.
HWY_INLINE void compete(const GradedPlan& plan, const float* best, float* responses) {
  const Reals largest = hn::MaxOfLanes(RealTag(), hn::Load(RealTag(), best));
  const Reals bar = largest * reals(plan.competition.gamma) + reals(plan.competition.floor);
  const bool squares = plan.squares;
  for (float* const end = responses + plan.filters->padded_count; responses != end; responses += 4 * kLanes) {
    unrolled<4>([&](size_t v) {
      const Reals excess = hn::Max(hn::Load(RealTag(), responses + v * kLanes) - bar, reals(0));
      hn::Store(squares ? excess * excess : excess, RealTag(), responses + v * kLanes);
    });
  }
}

/// An output row that pools the row at hand.
struct RowShare {
  float* sums;
  float weight;
  bool is_first;
};

HWY_INLINE void pool_row(const GradedPlan& plan, const float* row, std::span<const RowShare> shares) {
  const size_t stride = plan.filters->padded_count;
  for (size_t output = 0; output < plan.columns.spans.size(); ++output) {
    const std::span<const double> weights = plan.columns.weights[output];
    for (size_t plane = 0; plane < stride; plane += 4 * kLanes) {
      auto across = zero_vectors<Reals, 4>();
      const float* cell = row + plan.columns.spans[output].begin * stride + plane;
      for (const double weight : weights) {
        const Reals factor = reals(float(weight));
        unrolled<4>([&](size_t v) { across[v] = across[v] + hn::Load(RealTag(), cell + v * kLanes) * factor; });
        cell += stride;
      }
      for (const RowShare share : shares) {
        unrolled<4>([&](size_t v) {
          float* const sum = share.sums + output * stride + plane + v * kLanes;
          const Reals term = across[v] * reals(share.weight);
          hn::Store(share.is_first ? term : hn::Load(RealTag(), sum) + term, RealTag(), sum);
        });
      }
    }
  }
}

}  // namespace

HWY_FLATTEN void graded_sums(const GradedPlan& plan, const PlaneView& view, Range output_rows, float* sums) {
  const InterleavedFilters& filters = *plan.filters;
  const Range rows{plan.rows.spans[output_rows.begin].begin, plan.rows.spans[output_rows.end - 1].end};
  const size_t stride = filters.padded_count, sums_in_row = plan.columns.spans.size() * stride;
  for (size_t output = output_rows.begin; output < output_rows.end; ++output) {
    if (plan.rows.spans[output].size() == 0) std::fill_n(sums + output * sums_in_row, sums_in_row, 0);
  }
  if (rows.size() == 0) return;
  const InterleavedInput input(plan, view, {rows.begin, rows.end + size_t(filters.shape.height) - 1});
  const size_t width = round_up(input.positions(), kPositions);
  thread_local Buffer<float> storage;
  float* const responses = at_least(storage, width * stride);
  std::vector<float> inverse_norms(width);
  std::vector<int32_t> room(2 * width);
  std::vector<RowShare> shares;
  // NOLINTNEXTLINE(misc-redundant-expression): the two differ for some instruction sets only
  const auto respond_here = has_byte_dots() ? respond<kMaybeByteDots> : respond<kAlwaysByteDots>;
  for (size_t y = rows.begin, earliest = output_rows.begin; y < rows.end; ++y) {
    shares.clear();
    while (plan.rows.spans[earliest].end <= y) ++earliest;
    for (size_t output = earliest; output < output_rows.end && plan.rows.spans[output].begin <= y; ++output) {
      const size_t tap = y - plan.rows.spans[output].begin;
      shares.push_back({sums + output * sums_in_row, float(plan.rows.weights[output][tap]), tap == 0});
    }
    if (shares.empty()) continue;
    input.inverse_norms(y, room.data(), inverse_norms.data());
    for (size_t x = 0; x < width; x += kPositions) {
      alignas(64) std::array<float, kPositions * kLanes> best;
      best.fill(-1e30F);
      float* const at = responses + x * stride;
      for (size_t first = 0; first < stride; first += kVectors * kLanes) {
        respond_here(filters, first, input.patch(y, x), input.row_bytes(), &inverse_norms[x], best.data(), at);
      }
      for (size_t position = 0; position < kPositions; ++position) {
        compete(plan, &best[position * kLanes], at + position * stride);
      }
    }
    pool_row(plan, responses, shares);
  }
}

HWY_FLATTEN void to_activities(std::span<const float> values, float gain, int roots, uint8_t* out) {
  const hn::Rebind<uint8_t, RealTag> bytes;
  const auto round = [&](const float* from, uint8_t* to) {
    Reals value = hn::LoadU(RealTag(), from) * reals(gain);
    for (int root = 0; root < roots; ++root) value = hn::Sqrt(value);
    hn::StoreU(hn::DemoteTo(bytes, hn::NearestInt(hn::Min(value, reals(1)) * reals(127))), bytes, to);
  };
  const size_t whole = values.size() / kLanes * kLanes;
  std::array<float, kLanes> last{};
  std::copy(values.begin() + std::ptrdiff_t(whole), values.end(), last.begin());
  map_cells<kLanes>(values.data(), whole, out, round);
  map_cells<kLanes>(last.data(), values.size() - whole, out + whole, round);
}

}  // namespace hfm::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace hfm {

HWY_EXPORT(graded_sums);
HWY_EXPORT(to_activities);

void pool_graded(const GradedPlan& plan, const PlaneView& input, Range output_rows, float* sums) {
  HFM_KERNEL(graded_sums)(plan, input, output_rows, sums);
}

void round_to_activities(std::span<const float> values, float gain, int roots, uint8_t* out) {
  HFM_KERNEL(to_activities)(values, gain, roots, out);
}

}  // namespace hfm
#endif

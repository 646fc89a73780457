#include "hfm/annd/ranking.h"

#include <algorithm>
#include <array>
#include <atomic>
#include <bit>
#include <cmath>

#include "hfm/kernels/neighbours.h"
#include "hfm/kernels/products.h"

namespace hfm {
namespace {

size_t key_capacity(const ClassCounts& class_counts, size_t wanted) {
  return std::min(class_counts.points(), std::max(2 * wanted, wanted + 256)) + Tile::kMostColumns + kKeyOverrun;
}

}  // namespace

NeighbourList::NeighbourList(const ClassCounts& class_counts, size_t wanted)
    : class_counts_(&class_counts),
      wanted_(wanted),
      label_mask_(int64_t(std::bit_ceil(class_counts.class_sizes().size())) - 1),
      keys_(key_capacity(class_counts, wanted)) {}

size_t NeighbourList::bytes(const ClassCounts& class_counts, size_t wanted) {
  return key_capacity(class_counts, wanted) * sizeof(int64_t);
}

void NeighbourList::start(size_t label, Rounding rounding) {
  label_ = label;
  rounding_ = rounding;
  // The label's bits round the distance once more.
  if (rounding.relative > 0) rounding_.relative += double(label_mask_ + 1) * 0x1p-51;
  size_ = 0;
  limit_ = std::bit_cast<int64_t>(HUGE_VAL);
  beyond_.clear();
}

void NeighbourList::offer(std::span<const double> distances, const int64_t* labels) {
  if (size_ + distances.size() + kKeyOverrun > keys_.size() && !thin_out()) prune();
  size_ += append_near_keys(distances, labels, label_mask_, limit_, keys_.data() + size_);
}

int64_t NeighbourList::last_tied_key(int64_t key) const {
  if (rounding_.relative == 0) return key | label_mask_;
  const auto squared = std::bit_cast<double>(key & ~label_mask_);
  const double slack = rounding_.absolute * (2 * std::sqrt(squared) + rounding_.absolute);
  return std::bit_cast<int64_t>(squared * (1 + rounding_.relative) + slack) | label_mask_;
}

/// Drops far keys without sorting, at a limit guessed from a sample. Returns false, with nothing changed, if that would
/// keep too few, or most of the surplus, as ties can make it.
bool NeighbourList::thin_out() {
  constexpr size_t kSample = 64;
  constexpr size_t kMargin = 7;
  const size_t guess = wanted_ * kSample / size_ + kMargin;
  if (guess >= kSample) return false;
  std::array<int64_t, kSample> sample{};
  for (size_t i = 0; i < kSample; ++i) sample[i] = keys_[i * size_ / kSample];
  sort_keys(sample);
  const int64_t limit = last_tied_key(sample[guess]);
  thread_local Buffer<int64_t> near;
  near.resize(keys_.size());
  if (copy_near_keys({keys_.data(), size_}, sample[guess], near.data()) < wanted_) return false;
  const size_t kept = copy_near_keys({keys_.data(), size_}, limit, near.data());
  if (kept > (wanted_ + size_) / 2) return false;
  keys_.swap(near);
  size_ = kept;
  limit_ = std::min(limit_, limit);
  return true;
}

/// Keeps the wanted keys, sorted, and counts those that tie with the last.
void NeighbourList::prune() {
  sort_keys({keys_.data(), size_});
  if (size_ <= wanted_) return;
  limit_ = last_tied_key(keys_[wanted_ - 1]);
  beyond_.erase(beyond_.upper_bound(limit_), beyond_.end());
  for (size_t first = wanted_, end = first; first < size_ && keys_[first] <= limit_; first = end) {
    while (end < size_ && keys_[end] == keys_[first]) ++end;
    beyond_[keys_[first]] += end - first;
  }
  size_ = wanted_;
}

/// Calls `visit(before, size, each)` for each tie from the nearest on, where `each(f)` calls `f(label, count)` for its
/// points. Returns the number of points ranked. A tie is measured from its first point, so that it cannot creep.
template <class Visit>
size_t NeighbourList::visit_ties(const Visit& visit) const {
  const auto label_of = [this](int64_t key) { return size_t(key & label_mask_); };
  size_t ranked = 0;
  for (size_t first = 0; first < size_; first = ranked) {
    const int64_t last_key = last_tied_key(keys_[first]);
    size_t end = first + 1;
    if (end < size_ && keys_[end] > last_key) {
      visit(first, size_t{1}, [&](const auto& take) { take(label_of(keys_[first]), size_t{1}); });
      ranked = end;
      continue;
    }
    while (end < size_ && keys_[end] <= last_key) ++end;
    const auto each = [&](const auto& take) {
      for (size_t i = first; i < end; ++i) take(label_of(keys_[i]), size_t{1});
      if (end < size_) return;
      for (const auto& [key, count] : beyond_) take(label_of(key), key <= last_key ? count : 0);
    };
    each([&](size_t /*label*/, size_t count) { ranked += count; });
    visit(first, ranked - first, each);
  }
  return ranked;
}

Estimate NeighbourList::finish(const RankSums& sums) {
  thin_out();
  prune();
  ClassCounts::Ranking ranking{.label = label_};
  ranking.seen = visit_ties([&](size_t before, size_t size, const auto& each) {
    size_t agreeing = 0;
    each([&](size_t label, size_t count) { agreeing += size_t{label == label_} * count; });
    const double share = double(int64_t(agreeing)) / double(int64_t(size));
    if (before == 0) ranking.first = share;
    ranking.agreeing += agreeing;
    ranking.weighted += share * ClassCounts::weight(before, before + size);
    const size_t end = std::min(before + size, sums.agreement.size());
    for (size_t rank = before; rank < end; ++rank) sums.agreement[rank] += share_units(share);
  });
  if (!sums.confusion.empty()) add_confusion(sums.confusion);
  return class_counts_->hardness(ranking);
}

void NeighbourList::add_confusion(std::span<int64_t> confusion) const {
  std::vector<size_t> unseen = class_counts_->class_sizes();
  std::vector<double> weights(unseen.size());
  const size_t seen = visit_ties([&](size_t before, size_t size, const auto& each) {
    const double weight = ClassCounts::weight(before, before + size) / double(size);
    each([&](size_t label, size_t count) {
      weights[label] += weight * double(count);
      unseen[label] -= count;
    });
  });
  const auto points = double(class_counts_->points());
  for (size_t other = 0; other < weights.size(); ++other) {
    const double share = ((points + 1) * weights[other] + double(unseen[other]) / double(seen + 1)) / points;
    std::atomic_ref(confusion[label_ * weights.size() + other])
        .fetch_add(share_units(share), std::memory_order_relaxed);
  }
}

}  // namespace hfm

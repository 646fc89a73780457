#pragma once

#include <cstddef>
#include <cstdint>
#include <string_view>
#include <utility>
#include <vector>

namespace hfm {

/// A random stream keyed by what it is for, never by rank or thread, so that results do not depend on either.
/// The distributions are our own because the standard library's differ between its makers.
class Random {
 public:
  Random(uint64_t seed, std::string_view purpose, uint64_t item = 0);

  /// 64 random bits (SplitMix64).
  uint64_t bits() {
    uint64_t mixed = state_ += 0x9e3779b97f4a7c15;
    mixed = (mixed ^ (mixed >> 30)) * 0xbf58476d1ce4e5b9;
    mixed = (mixed ^ (mixed >> 27)) * 0x94d049bb133111eb;
    return mixed ^ (mixed >> 31);
  }
  /// From 0 to `count` − 1.
  size_t below(size_t count) { return size_t((__uint128_t{bits()} * count) >> 64); }
  /// From `low` up to, but without, `high`.
  double uniform(double low = 0, double high = 1) { return low + (high - low) * (double(bits() >> 11) * 0x1p-53); }
  double normal();

  template <class T>
  void shuffle(std::vector<T>& items) {
    for (size_t left = items.size(); left > 1; --left) std::swap(items[left - 1], items[below(left)]);
  }
  /// `count` different numbers below `limit` (all of them, if there are fewer), in rising order.
  std::vector<size_t> sample(size_t count, size_t limit);

 private:
  uint64_t state_;
};

}  // namespace hfm

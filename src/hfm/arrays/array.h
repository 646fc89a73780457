#pragma once

#include <cstdint>
#include <cstring>
#include <functional>
#include <map>
#include <span>
#include <string>
#include <string_view>
#include <type_traits>
#include <vector>

#include "hfm/arrays/byte_range.h"
#include "hfm/base/error.h"
#include "hfm/base/text.h"

namespace hfm {

/// NumPy's name for a type, such as "<f4".
template <class T>
std::string dtype_of() {
  const char kind = std::is_floating_point_v<T> ? 'f' : std::is_signed_v<T> ? 'i' : 'u';
  return fmt::format("{}{}{}", sizeof(T) == 1 ? '|' : '<', kind, sizeof(T));
}

/// A NumPy array in memory, in C order.
struct Array {
  std::string dtype;
  std::vector<size_t> shape;
  std::string bytes;

  template <class T>
  static Array of(const T* values, std::vector<size_t> shape) {
    size_t count = 1;
    for (const size_t extent : shape) count *= extent;
    return {dtype_of<T>(), std::move(shape), std::string(as_bytes(values, count * sizeof(T)))};
  }

  /// Refuses an array of another type.
  template <class T>
  std::span<const T> values() const {
    if (dtype != dtype_of<T>()) refuse("an array holds {} where {} is expected", dtype, dtype_of<T>());
    return {reinterpret_cast<const T*>(bytes.data()), bytes.size() / sizeof(T)};
  }

  template <class Archive>
  void serialize(Archive& archive, unsigned /*version*/) {
    archive& dtype& shape& bytes;
  }
};

/// The members of a zip file that `numpy.load` opens.
struct Bundle {
  std::map<std::string, Array> arrays;       ///< By name, without ".npy".
  std::map<std::string, std::string> texts;  ///< All other members, by their full name.

  /// Refuses a missing array, or one of another shape. An extent of 0 in `shape` takes any.
  const Array& array(const std::string& name, const std::vector<size_t>& shape) const;
  /// Of every member.
  Digest digest(Digest start = {}) const;
};

/// The same bundle always gives the same bytes.
void write_bundle(const ByteSink& sink, const Bundle& bundle);
/// Refuses a damaged file, and one that unpacks to more than `limit` bytes.
/// Members whose names begin with `skipped_prefix` are checked for damage, but not kept.
Bundle read_bundle(const ByteRange& zip, uint64_t limit, std::string_view skipped_prefix = "");

}  // namespace hfm

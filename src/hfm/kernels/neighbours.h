#pragma once

// Picking near points out of rows of squared distances.
//
// A key is the bits of a distance, of which the lowest (`label_mask`) are replaced by the point's label. Keys thus
// sort by distance, and bring their labels along.

#include <cstddef>
#include <cstdint>
#include <span>

namespace hfm {

/// `append_near_keys` may write this many keys past those that it keeps.
constexpr size_t kKeyOverrun = 8;

/// Writes the keys that are at most `limit` to `out`, and returns their number.
size_t append_near_keys(std::span<const double> distances, const int64_t* labels, int64_t label_mask, int64_t limit,
                        int64_t* out);

/// Copies the keys that are at most `limit`, and returns their number. `out` must have room for all.
size_t copy_near_keys(std::span<const int64_t> keys, int64_t limit, int64_t* out);

/// The least of the distances whose label is not `own`; infinity if there is none.
double least_to_others(std::span<const double> distances, const int64_t* labels, int64_t own);

void sort_keys(std::span<int64_t> keys);

}  // namespace hfm

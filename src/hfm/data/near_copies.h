#pragma once

// Finding images that show the same picture: bursts, and copies that were recompressed, resized or darkened.

#include <array>
#include <cstdint>
#include <optional>
#include <span>
#include <utility>
#include <vector>

#include "hfm/image/image.h"

namespace hfm {

/// An image in grey at 16×16, with its mean and contrast normalised.
using Thumbnail = std::array<uint8_t, 256>;

/// Nothing for an image of one level.
std::optional<Thumbnail> thumbnail_of(const Image& image);

/// Pairs of places that connect each set of near copies. Such a set lies within a small distance of one of its members,
/// and all other thumbnails lie at least twice as far from that member. Sets are thus nested or apart, so images that
/// change by small steps, such as views of a turning object, never form a chain. Every pair is compared.
std::vector<std::pair<size_t, size_t>> near_copies(std::span<const Thumbnail> thumbnails);

/// The same rule for one image: how many of its nearest others are its copies, of those within about `reach`. Their
/// distances rise, and are shares of a thumbnail's length.
size_t copies_among(std::span<const double> distances, double reach);

}  // namespace hfm

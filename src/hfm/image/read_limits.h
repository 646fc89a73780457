#pragma once

#include <cstddef>
#include <cstdint>

namespace hfm {

// What the readers refuse, before they allocate for it. docs/data.md states the same numbers.
#ifdef FUZZING_BUILD_MODE_UNSAFE_FOR_PRODUCTION
constexpr uint64_t kMostPixels = 1 << 18;  // Or a fuzzer spends its time on huge blank pictures.
#else
constexpr uint64_t kMostPixels = 1 << 28;  ///< In one image: 16,384 × 16,384.
#endif
constexpr uint64_t kMostSide = 1'000'000;      ///< Pixels along one side.
constexpr uint64_t kMostImageBytes = 1 << 30;  ///< In one image file or archive member.
constexpr size_t kMostNameBytes = 4096;        ///< In the path of a member, and in a label.
constexpr size_t kMostPaths = 1'000'000;       ///< That braces expand to.
constexpr size_t kMostPages = 1'000'000;       ///< In one TIFF file.

}  // namespace hfm

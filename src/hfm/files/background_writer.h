#pragma once

#include <array>
#include <future>
#include <span>

#include "hfm/base/features.h"
#include "hfm/files/files.h"

namespace hfm {

/// Writes large files one after the other, each while the next is being worked out. Each appears whole or not at all.
/// The destructor waits for the last too, but would hide its failure, so call `finish`.
class BackgroundWriter {
 public:
  /// Room for the bytes of the next file.
  std::span<uint8_t> next(size_t bytes);
  /// Starts writing them. It throws if the file before could not be written.
  void write(const Path& path);
  void finish();

 private:
  std::array<Buffer<uint8_t>, 2> buffers_;
  std::span<uint8_t> next_;
  std::future<void> writing_;
};

}  // namespace hfm

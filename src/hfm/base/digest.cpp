#include "hfm/base/digest.h"

#include <fmt/format.h>
#include <xxhash.h>

#include <array>

namespace hfm {

Digest& Digest::add(const void* data, size_t size) {
  const XXH128_hash_t value = XXH3_128bits(data, size);
  const std::array<uint64_t, 4> chain{high_, low_, value.high64, value.low64};
  const XXH128_hash_t next = XXH3_128bits(chain.data(), sizeof chain);
  high_ = next.high64;
  low_ = next.low64;
  return *this;
}

std::string Digest::hex() const { return fmt::format("{:016x}{:016x}", high_, low_); }

}  // namespace hfm

#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <type_traits>

namespace hfm {

/// A 128-bit fingerprint of a sequence of values. It notices change; it does not resist forgery.
class Digest {
 public:
  Digest& add(const void* data, size_t size);
  Digest& add(std::string_view text) { return add(text.data(), text.size()); }
  template <class Number>
  requires std::is_arithmetic_v<Number> Digest& add(Number number) { return add(&number, sizeof number); }

  /// 32 hexadecimal digits.
  std::string hex() const;
  uint64_t low() const { return low_; }

 private:
  uint64_t high_ = 0, low_ = 0;
};

}  // namespace hfm

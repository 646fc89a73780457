#include "hfm/files/encodings.h"

#include <iconv.h>
#include <utf8proc.h>

#include <algorithm>

#include "hfm/base/error.h"

namespace hfm {

bool is_utf8(std::string_view text) {
  if (std::ranges::all_of(text, [](uint8_t byte) { return byte < 0x80; })) return true;
  const auto* bytes = reinterpret_cast<const uint8_t*>(text.data());
  return utf8proc_decompose(bytes, utf8proc_ssize_t(text.size()), nullptr, 0, UTF8PROC_STABLE) >= 0;
}

std::optional<std::string> to_utf8(const char* encoding, std::string text) {
  std::string converted(3 * text.size(), '\0');
  iconv_t converter = ::iconv_open("UTF-8", encoding);
  if (reinterpret_cast<intptr_t>(converter) == -1) fail("this system's iconv lacks {}", encoding);
  char* in = text.data();
  char* out = converted.data();
  size_t in_left = text.size();
  size_t out_left = converted.size();
  const size_t status = ::iconv(converter, &in, &in_left, &out, &out_left);
  ::iconv_close(converter);
  if (status == SIZE_MAX) return std::nullopt;
  converted.resize(converted.size() - out_left);
  return converted;
}

}  // namespace hfm

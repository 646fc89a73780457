#include "hfm/archives/zip_names.h"

#include <algorithm>

#include "hfm/files/encodings.h"

namespace hfm {

std::string decoded_windows_name(std::string name) {
  if (is_utf8(name)) {
    std::ranges::replace(name, '\\', '/');
    return name;
  }
  // East Asian code pages use the backslash's byte as the second of a letter. Beside slashes it can be nothing else.
  if (name.find('/') == std::string::npos) {
    const bool has_pairs = to_utf8("CP932", name).has_value();
    for (size_t at = 0; at < name.size(); ++at) {
      const auto byte = uint8_t(name[at]);
      if (byte == '\\') name[at] = '/';
      if (has_pairs && byte > 0x80 && (byte < 0xa0 || byte >= 0xe0)) ++at;
    }
  }
  // The file does not say which code page it has. The format's own gives every byte a letter.
  return to_utf8("CP437", name).value_or(name);
}

}  // namespace hfm

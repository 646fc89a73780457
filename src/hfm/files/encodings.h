#pragma once

#include <optional>
#include <string>
#include <string_view>

namespace hfm {

bool is_utf8(std::string_view text);

/// Nothing if the text is not in `encoding`, which is one of iconv's names.
std::optional<std::string> to_utf8(const char* encoding, std::string text);

}  // namespace hfm

#pragma once

#include <string_view>

namespace hfm {

/// The release, such as "0.1.0".
std::string_view version();

}  // namespace hfm

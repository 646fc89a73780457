#pragma once

#include <string>

namespace hfm {

/// The name of a member that was packed on Windows, in UTF-8 and with slashes. Different names stay different.
std::string decoded_windows_name(std::string name);

}  // namespace hfm

#pragma once

#include <string>

namespace hfm {

std::string host_name();

}  // namespace hfm

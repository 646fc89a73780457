#include "hfm/base/version.h"

namespace hfm {

std::string_view version() { return HFM_VERSION; }

}  // namespace hfm

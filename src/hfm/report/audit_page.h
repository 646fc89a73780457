#pragma once

#include <functional>
#include <map>
#include <string>

#include "hfm/audit/audit.h"

namespace hfm {

/// A source in a report. `pictures` is optional, and gives those of some items.
struct ShownSource {
  SharedSource source;
  std::function<std::map<size_t, Image>(const std::vector<size_t>& items)> pictures;
};

/// With its own images, if it holds any. `source` may be null.
ShownSource with_own_pictures(const SharedSource& source, const InputSettings& input);

/// The findings of an audit as one HTML page. `against` has no source if the audit had none.
std::string audit_page(const AuditResult& result, const ShownSource& audited, const ShownSource& against);

}  // namespace hfm

#pragma once

#include <nlohmann/json.hpp>
#include <string>

namespace hfm {

/// On one line, unless `indent` is given. Bytes that are not UTF-8, as in some file names, are replaced.
inline std::string json_text(const nlohmann::ordered_json& json, int indent = -1) {
  return json.dump(indent, ' ', false, nlohmann::json::error_handler_t::replace);
}

}  // namespace hfm

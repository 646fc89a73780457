#include "hfm/files/output_record.h"

#include <fnmatch.h>

#include <algorithm>
#include <nlohmann/json.hpp>

namespace hfm {

std::optional<OutputRecord> OutputRecord::read(const Path& path) {
  const std::optional<std::string> text = read_own_file(path);
  if (!text) return std::nullopt;
  try {
    const auto json = nlohmann::json::parse(*text);
    OutputRecord record{json.at("hfm"), json.at("command"), json.at("key"), json.at("made_from")};
    record.exact_times = json.value("exact_times", record.exact_times);
    record.content = json.value("content", record.content);
    record.names = json.value("names", record.names);
    record.files = json.value("files", record.files);
    return record;
  } catch (const nlohmann::json::exception&) {
    return std::nullopt;
  }
}

void OutputRecord::write(const Path& path) const {
  // Not ordered_json, which takes quadratic time to make from many files.
  nlohmann::json json{{"format", 1}, {"hfm", release}, {"command", command}, {"key", key}, {"made_from", facts}};
  if (exact_times != 0) json["exact_times"] = exact_times;
  if (!content.empty()) json["content"] = content;
  if (!names.empty()) json["names"] = names;
  if (!files.empty()) json["files"] = files;
  const std::string text = json.dump(2, ' ', false, nlohmann::json::error_handler_t::replace) + "\n";
  if (read_own_file(path) != text) write_file(path, text);
}

bool OutputRecord::covers(const std::string& name, bool is_folder) const {
  const std::string typed = is_folder ? name + "/" : name;
  return std::ranges::any_of(names,
                             [&](const std::string& glob) { return ::fnmatch(glob.c_str(), typed.c_str(), 0) == 0; });
}

}  // namespace hfm

#include "hfm/outputs/output.h"

#include <unistd.h>

#include <nlohmann/json.hpp>

#include "hfm/base/digest.h"
#include "hfm/base/text.h"
#include "hfm/base/version.h"
#include "hfm/tables/csv.h"

namespace hfm {
namespace {

namespace fs = std::filesystem;

constexpr const char* kFolderRecord = "hfm-output.json";
constexpr const char* kFolderCheckpoint = ".hfm-pieces";
constexpr const char* kUnreadable = "unreadable.csv";

Path beside(const Path& file, const char* suffix) { return file.empty() ? Path() : Path(file.string() + suffix); }

std::string content_digest(const Path& path) { return InputFile(path).bytes().digest().hex(); }

void refuse_to_replace_input(const Path& path, const Destination& destination) {
  std::error_code ignored;
  for (const Path& input : destination.inputs) {
    if (fs::equivalent(input, path, ignored))
      refuse("{} is an input, so it cannot be written; choose another name", path.string());
  }
}

void write_record(const Path& path, const Provenance& provenance, const std::string& content = "") {
  nlohmann::ordered_json record{{"format", 1},
                                {"hfm", version()},
                                {"command", provenance.command},
                                {"key", provenance.key()},
                                {"made_from", provenance.facts}};
  if (!content.empty()) record["content"] = content;
  write_file(path, record.dump(2, ' ', false, nlohmann::json::error_handler_t::replace) + "\n");
}

/// The record at `path`, or null if there is none of ours.
nlohmann::json read_record(const Path& path) {
  if (!fs::is_regular_file(path)) return nullptr;
  nlohmann::json record = nlohmann::json::parse(read_file(path), nullptr, false);
  return record.is_object() && record.contains("key") && record["made_from"].is_object() ? record : nullptr;
}

bool records(const nlohmann::json& record, const Provenance& provenance) {
  return !record.is_null() && record["key"] == provenance.key();
}

[[noreturn]] void refuse_to_replace(const Path& path, const nlohmann::json& record, const Provenance& provenance) {
  std::string cause = "is there already";
  if (!record.is_null()) {
    std::vector<std::string> changed;
    for (const auto& [name, value] : provenance.facts) {
      if (record["made_from"].value(name, nlohmann::json()) == value) continue;
      changed.push_back((name.ends_with('s') || name == "clutter" ? "other " : "another ") + name);
    }
    const bool same_command = record.value("command", nlohmann::json()) == provenance.command;
    cause =
        !same_command || changed.empty() ? "was made by another command" : "was made with " + joined(changed, " and ");
  }
  refuse("{} {}; choose another name, or replace it with `force`", path.string(), cause);
}

/// Finds out now, not after the work, whether a file can be made under `path`.
void require_writable(const Path& path, Path folder) {
  std::error_code ignored;
  while (!fs::exists(folder, ignored) && folder.has_relative_path()) folder = folder.parent_path();
  if (folder.empty()) folder = ".";
  if (!fs::is_directory(folder, ignored)) refuse("cannot write {}: {} is not a folder", path.string(), folder.string());
  if (::access(folder.c_str(), W_OK | X_OK) != 0) {
    refuse("cannot write {}: {}", path.string(), std::generic_category().message(errno));
  }
}

}  // namespace

std::string Provenance::key() const {
  Digest digest;
  digest.add(command);
  for (const auto& [name, value] : facts) digest.add(name).add(value);
  return digest.hex();
}

SideOutputs side_files(const Context& context, const Path& checkpoint, std::string key, const Path& unreadable_list) {
  SideOutputs side{folder_checkpoint(checkpoint), std::move(key)};
  if (unreadable_list.empty()) return side;
  side.list_unreadable = [context, unreadable_list](const Source& source, const std::vector<Unreadable>& unreadable) {
    if (unreadable.empty()) return void(fs::remove(unreadable_list));
    std::string table = csv_row({"id", "reason"});
    for (const Unreadable& image : unreadable) table += csv_row({source.id(image.index), image.reason});
    write_file(unreadable_list, table);
    context.note(fmt::format("the unreadable images are listed in {}", unreadable_list.string()));
  };
  return side;
}

FileOutput::FileOutput(const Context& context, Destination destination, Provenance provenance)
    : destination_(std::move(destination)), provenance_(std::move(provenance)) {
  if (!destination_) return;
  context.group.on_root([&] {
    const Path& path = destination_.path;
    require_writable(path, path.parent_path());
    if (!path.has_filename() || fs::is_directory(path)) refuse("cannot write {}: it is a folder", path.string());
    if (fs::is_other(path)) refuse("cannot write {}: it is a pipe or a device", path.string());
    const Path record_path = beside(path, ".json");
    const nlohmann::json record = read_record(record_path);
    refuse_to_replace_input(path, destination_);
    refuse_to_replace_input(record_path, destination_);
    if (!destination_.force && record.is_null() && fs::exists(record_path))
      refuse_to_replace(record_path, record, provenance_);
    if (!fs::exists(path)) {
      // Announced first, so that a kill just after the file is written does not leave it looking like someone else's.
      write_record(record_path, provenance_);
      announced_ = true;
    } else if (!destination_.force && !records(record, provenance_)) {
      refuse_to_replace(path, record, provenance_);
    } else if (!destination_.force && record.contains("content") && record["content"] != content_digest(path)) {
      refuse("{} was changed after hfm wrote it; choose another name, or replace it with `force`", path.string());
    }
  });
}

FileOutput::~FileOutput() {
  std::error_code ignored;
  if (announced_ && !fs::exists(destination_.path, ignored)) fs::remove(beside(destination_.path, ".json"), ignored);
}

Path FileOutput::checkpoint() const { return beside(destination_.path, ".pieces"); }

SideOutputs FileOutput::side(const Context& context) const {
  return side_files(context, checkpoint(), provenance_.key(), beside(destination_.path, ".unreadable.csv"));
}

void FileOutput::finish() const {
  if (!destination_) return;
  write_record(beside(destination_.path, ".json"), provenance_, content_digest(destination_.path));
  remove_checkpoint(checkpoint());
}

FolderOutput::FolderOutput(const Context& context, Destination destination, const Provenance& provenance,
                           const std::function<bool(const std::string& name)>& is_ours)
    : destination_(std::move(destination)), key_(provenance.key()), is_root_(context.group.is_root()) {
  if (!destination_) return;
  context.group.on_root([&] {
    const Path& folder = destination_.path;
    require_writable(folder, folder);
    const nlohmann::json record = read_record(folder / kFolderRecord);
    remove_unfinished_files(folder);
    if (records(record, provenance)) return;
    std::vector<Path> in_the_way;
    std::error_code missing;
    for (const auto& entry : fs::directory_iterator(folder, missing)) {
      const std::string name = entry.path().filename().string();
      if (name == kUnreadable || is_ours(name)) in_the_way.push_back(entry.path());
    }
    for (const Path& path : in_the_way) refuse_to_replace_input(path, destination_);
    if (!destination_.force && !record.is_null()) refuse_to_replace(folder, record, provenance);
    if (!destination_.force && !in_the_way.empty()) refuse_to_replace(in_the_way.front(), record, provenance);
    // The old record goes first, so that a kill cannot leave it vouching for half of the old files.
    fs::remove(folder / kFolderRecord);
    for (const Path& path : in_the_way) fs::remove_all(path);
    remove_checkpoint(checkpoint());
    write_record(folder / kFolderRecord, provenance);
  });
}

FolderOutput::~FolderOutput() {
  if (!destination_ || !is_root_) return;
  std::error_code ignored;
  if (std::distance(fs::directory_iterator(destination_.path, ignored), {}) != 1) return;
  fs::remove(destination_.path / kFolderRecord, ignored);
  fs::remove(destination_.path, ignored);
}

Path FolderOutput::checkpoint() const { return destination_ ? destination_.path / kFolderCheckpoint : Path(); }

SideOutputs FolderOutput::side(const Context& context) const {
  return side_files(context, checkpoint(), key_, destination_ ? destination_.path / kUnreadable : Path());
}

}  // namespace hfm

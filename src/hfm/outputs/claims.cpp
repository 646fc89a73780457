#include "hfm/outputs/claims.h"

#include <unistd.h>

#include "hfm/base/digest.h"
#include "hfm/base/text.h"
#include "hfm/base/version.h"
#include "hfm/files/input_watch.h"
#include "hfm/files/stamp.h"
#include "hfm/tables/csv.h"

namespace hfm {
namespace {

/// `path` with a word before its extension, and a number too if that name is taken.
Path free_name(const Path& path, const std::string& word) {
  for (int number = 1;; ++number) {
    const std::string added = number == 1 ? word : fmt::format("{}-{}", word, number);
    Path name = path.parent_path() / fmt::format("{}-{}{}", path.stem().string(), added, path.extension().string());
    if (!std::filesystem::exists(name)) return name;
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
    if (unreadable.empty()) return remove_file(unreadable_list);
    std::string table = csv_row({"id", "reason"});
    for (const Unreadable& image : unreadable) table += csv_row({source.id(image.index), image.reason});
    write_file(unreadable_list, table);
    context.note(fmt::format("the unreadable images are listed in {}", unreadable_list.string()));
  };
  return side;
}

void set_aside(const Context& context, const Path& file, const std::string& release) {
  refuse_to_replace_input(file);
  const Path name = free_name(file, Path(release).filename());
  std::error_code missing;
  std::filesystem::rename(file, name, missing);
  if (!missing) context.note(printable(fmt::format("what hfm {} wrote is kept as {}", release, name.string())));
}

NewFolders::NewFolders(const Path& path) {
  for (Path folder = path; folder.has_relative_path() && !std::filesystem::exists(folder);
       folder = folder.parent_path()) {
    missing_.push_back(folder);
  }
}

NewFolders::~NewFolders() {
  for (const Path& folder : missing_) ::rmdir(folder.c_str());
}

OutputRecord new_record(const Context& context, const Provenance& provenance) {
  if (InputWatch* watch = InputWatch::current()) watch->share(context.group);
  return {std::string(version()), provenance.command, provenance.key(), provenance.facts, exact_times_of_inputs()};
}

bool same_making(const std::optional<OutputRecord>& earlier, const OutputRecord& record) {
  return earlier && earlier->key == record.key && same_exact_times(earlier->exact_times, record.exact_times);
}

std::string content_digest(const Path& path) { return InputFile(path, InputFile::Role::own).bytes().digest().hex(); }

void require_writable(const Path& path, Path folder) {
  std::error_code ignored;
  while (!std::filesystem::exists(folder, ignored) && folder.has_relative_path()) folder = folder.parent_path();
  if (folder.empty()) folder = ".";
  if (!std::filesystem::is_directory(folder, ignored)) {
    refuse("cannot write {}: {} is not a folder", path.string(), folder.string());
  }
  if (::access(folder.c_str(), W_OK | X_OK) != 0) {
    refuse("cannot write {}: {}", path.string(), std::generic_category().message(errno));
  }
}

void refuse_to_replace(const Path& path, const std::optional<OutputRecord>& earlier, const OutputRecord& record) {
  std::string cause = "is there already";
  if (earlier && earlier->key == record.key) {
    cause = "was made with other images";
  } else if (earlier) {
    std::vector<std::string> changed;
    for (const auto& [name, value] : record.facts) {
      if (earlier->facts.contains(name) && earlier->facts.at(name) == value) continue;
      changed.push_back((name.ends_with('s') || name == "clutter" ? "other " : "another ") + name);
    }
    cause = earlier->command != record.command || changed.empty() ? "was made by another command"
            : earlier->release != record.release                  ? "was made by hfm " + printable(earlier->release)
                                                                  : "was made with " + joined(changed, " and ");
  }
  refuse("{} {}; choose another name, or replace it with `force`", path.string(), cause);
}

void refuse_as_edited(const Path& path) {
  refuse("{} was changed after hfm wrote it; choose another name, or replace it with `force`", path.string());
}

void refuse_as_claimed(const Path& path) {
  refuse("{} is being written by another hfm process; choose another name, or wait for it", path.string());
}

void require_unchanged(const Path& target, uint64_t claimed_version, const Path& finished) {
  const uint64_t version = file_version(target);
  if (version == 0 || version == claimed_version || content_digest(target) == content_digest(finished)) return;
  const Path kept = free_name(target, "new");
  std::filesystem::rename(finished, kept);
  refuse("{} was written by something else meanwhile, and stays as it is; the result is in {}", target.string(),
         kept.string());
}

}  // namespace hfm

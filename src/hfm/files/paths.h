#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "hfm/data/file_names.h"

namespace hfm {

/// Expands `{000..099}`, `{a,b}` and globs, unless a file has that very name. Matches come in natural order, and a
/// path that is named twice counts once. Refuses a path that is missing and a pattern that matches nothing.
std::vector<std::string> expand_paths(const std::vector<std::string>& patterns);

/// The file of a path that may name a member, as set.npz:x_train does.
std::string without_member(const std::string& path);

/// Whether the file, or a folder above it, is hidden or belongs to an operating system.
bool is_hidden(std::string_view path);

/// The folders of a path, with their last slash.
std::string_view folders_of(std::string_view path);
/// The first folder of a path; empty if there is none.
std::string_view top_folder(std::string_view path);
/// The folders with which both begin, with their last slash.
std::string_view common_folders(std::string_view left, std::string_view right);

}  // namespace hfm

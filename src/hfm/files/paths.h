#pragma once

#include <string>
#include <string_view>
#include <vector>

namespace hfm {

/// Expands `{000..099}`, `{a,b}` and globs, unless a file has that very name. Matches come in natural order, and a
/// path that is named twice counts once. Refuses a path that is missing and a pattern that matches nothing.
std::vector<std::string> expand_paths(const std::vector<std::string>& patterns);

/// What a file's name says it is. Its content has the last word on the format.
enum class NameKind { image, sidecar, archive, unknown };
NameKind kind_of_name(std::string_view path);
/// Whether the name is that of an image in a format that we do not read.
bool is_unread_extension(std::string_view path);

/// Whether the file, or a folder above it, is hidden or belongs to an operating system.
bool is_hidden(std::string_view path);

/// In lower case, without the dot.
std::string extension_of(std::string_view path);
/// The folders of a path, with their last slash.
std::string_view folders_of(std::string_view path);
/// The first folder of a path; empty if there is none.
std::string_view top_folder(std::string_view path);
/// The folders with which both begin, with their last slash.
std::string_view common_folders(std::string_view left, std::string_view right);

}  // namespace hfm

#pragma once

#include <string>
#include <string_view>
#include <vector>

namespace hfm {

/// What a file's name says it is. Its content has the last word on the format.
enum class NameKind { image, sidecar, archive, unknown };
NameKind kind_of_name(std::string_view path);
/// Whether the name is that of an image in a format that we do not read.
bool is_unread_extension(std::string_view path);

/// The parts between the separators, with the empty ones.
std::vector<std::string_view> split_at(std::string_view text, char separator);
/// In lower case, without the dot.
std::string extension_of(std::string_view path);
/// The same, but "csv" for table.csv.gz.
std::string unpacked_extension_of(std::string_view path);

}  // namespace hfm

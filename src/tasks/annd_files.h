#pragma once

#include <string>

#include "tasks/annd.h"

namespace hfm {

/// Whether `write_annd_files` writes a file of this name.
bool is_annd_file(const std::string& name);

/// Writes the curve, the hardness and the confusion as CSV, and the page unless it is empty. For one rank.
void write_annd_files(const Path& folder, const Points& points, const AnndResult& result, const std::string& page);

}  // namespace hfm

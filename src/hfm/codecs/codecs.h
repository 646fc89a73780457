#pragma once

#include <string>
#include <string_view>

#include "hfm/files/files.h"
#include "hfm/image/image.h"

namespace hfm {

/// Decodes a file's bytes as a viewer shows them, and fits the picture to `input`. Throws InputError with the cause.
Image decode_image(std::string_view bytes, const InputSettings& input);
Image read_image(const Path& path, const InputSettings& input);
/// The mask becomes alpha.
std::string encode_png(const Image& image);

}  // namespace hfm

#pragma once

#include <string>
#include <vector>

#include "hfm/image/image.h"
#include "hfm/parallel/context.h"

namespace hfm {

/// A line of text with a narrow margin, as one plane in which 255 is ink. At a zoom of 1 it is about 13 pixels high.
/// Text that is not ASCII is set by Pango, in the system's fonts. Any thread may call it.
Image caption_ink(const std::string& text, double zoom);

/// Warns if some of these labels need Pango, and it is not installed. Their other letters are then question marks.
void check_captions(const Context& context, const std::vector<std::string>& labels);

}  // namespace hfm

#pragma once

#include <string>

namespace hfm {

/// Accents as one character with their letter, as most systems write them, or apart from it, as macOS does.
enum class Accents { composed, decomposed };
/// Bytes that are not UTF-8 stay as they are.
std::string with_accents(std::string text, Accents accents = Accents::composed);

/// A label as all sources give it. It has no spaces around it, plain spaces for the no-break ones of web pages, and
/// accents in one form. A whole number that was written as a float, such as 3.0, is 3; 03 stays as it is.
std::string typed_label(std::string text);

}  // namespace hfm

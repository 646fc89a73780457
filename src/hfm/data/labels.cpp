#include "hfm/data/labels.h"

#include <utf8proc.h>
#include <algorithm>
#include <cmath>
#include <cstdlib>
#include <memory>

#include "hfm/base/text.h"

namespace hfm {
namespace {

/// Only the forms that programs write: 2e3 may be a well of a plate.
bool is_whole_float(std::string_view text) {
  if (text.find("000e+") != std::string_view::npos) return true;  // numpy.savetxt
  const size_t point = text.find('.');
  return point != std::string_view::npos && text.ends_with('0') &&
         text.find_first_not_of('0', point + 1) == std::string_view::npos;
}

}  // namespace

std::string with_accents(std::string text, Accents accents) {
  if (std::ranges::all_of(text, [](uint8_t byte) { return byte < 0x80; })) return text;
  const auto convert = accents == Accents::composed ? utf8proc_NFC : utf8proc_NFD;
  const std::unique_ptr<uint8_t, void (*)(void*)> converted(convert(reinterpret_cast<const uint8_t*>(text.c_str())),
                                                            std::free);
  return converted ? reinterpret_cast<const char*>(converted.get()) : text;
}

std::string typed_label(std::string text) {
  constexpr std::string_view kNoBreak = "\xc2\xa0";
  for (size_t at = 0; (at = text.find(kNoBreak, at)) != std::string::npos;) text.replace(at, kNoBreak.size(), 1, ' ');
  if (const std::string_view inner = trimmed(text); inner.size() != text.size()) text = std::string(inner);
  if (is_whole_float(text)) {
    const std::optional<double> number = parse_number(text);
    if (number && std::abs(*number) <= 0x1p53 && *number == std::floor(*number))
      return std::to_string(int64_t(*number));
  }
  return with_accents(std::move(text));
}

}  // namespace hfm

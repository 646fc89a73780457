#include "hfm/data/labels.h"

#include <utf8proc.h>
#include <algorithm>
#include <cstdlib>
#include <memory>

#include "hfm/base/text.h"

namespace hfm {

std::string with_accents(std::string text, Accents accents) {
  if (std::ranges::all_of(text, [](uint8_t byte) { return byte < 0x80; })) return text;
  const auto convert = accents == Accents::composed ? utf8proc_NFC : utf8proc_NFD;
  const std::unique_ptr<uint8_t, void (*)(void*)> converted(convert(reinterpret_cast<const uint8_t*>(text.c_str())),
                                                            std::free);
  return converted ? reinterpret_cast<const char*>(converted.get()) : text;
}

std::string typed_label(std::string text) {
  constexpr std::string_view kNoBreak = "\xc2\xa0";
  if (text.find(kNoBreak) == std::string::npos) return with_accents(std::move(text));
  for (size_t at = 0; (at = text.find(kNoBreak, at)) != std::string::npos;) text.replace(at, kNoBreak.size(), 1, ' ');
  return with_accents(std::string(trimmed(text)));
}

}  // namespace hfm

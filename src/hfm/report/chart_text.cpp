#include "hfm/report/chart_text.h"

#include <algorithm>

#include "hfm/base/error.h"
#include "hfm/report/page.h"

namespace hfm {

std::string shortened(const std::string& text, size_t most) {
  size_t characters = 0;
  for (size_t place = 0; place < text.size(); ++place) {
    const bool continues_character = (uint8_t(text[place]) & 0xc0) == 0x80;
    if (!continues_character && ++characters > most) return text.substr(0, place) + "…";
  }
  return text;
}

double names_width(const std::vector<std::string>& names, size_t most) {
  size_t longest = 1;
  for (const std::string& name : names) longest = std::max(longest, name.size());
  return double(std::min(longest, most + 1)) * kLetterWidth;
}

std::string name_below(double x, double y, const std::string& name, bool upright) {
  return fmt::format(
      R"svg(<text class="tick" transform="translate({:.1f} {:.1f}) rotate({})" dy="{}" text-anchor="{}">{}</text>)svg",
      x, y + 6, upright ? -90 : 0, upright ? 4 : 11, upright ? "end" : "middle", html_escaped(name));
}

}  // namespace hfm

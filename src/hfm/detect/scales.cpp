#include "hfm/detect/scales.h"

#include <cmath>

#include "hfm/base/error.h"
#include "hfm/base/text.h"

namespace hfm {

Scales Scales::parse(std::string_view text) {
  const size_t colon = text.find(':');
  const Scales scales{parse_number(trimmed(text.substr(0, colon))).value_or(0),
                      parse_number(trimmed(text.substr(colon + 1))).value_or(0)};
  if (!(scales.least >= 0.05 && scales.least <= scales.most && scales.most <= 100)) {
    refuse("`scales` must be MIN:MAX, rising and from 0.05 to 100, such as 0.7:2, not '{}'", text);
  }
  return scales;
}

std::string Scales::text() const { return fmt::format("{:g}:{:g}", least, most); }

std::vector<double> Scales::steps() const {
  // The slack keeps 0.7:2 at seven scales, and gives a narrow range just one.
  const double quarters = 4 * std::log2(most / least);
  if (quarters < 0.8) return {std::sqrt(least * most)};
  const int gaps = int(std::ceil(quarters - 0.1));
  std::vector<double> all;
  for (int step = 0; step <= gaps; ++step) all.push_back(least * std::pow(most / least, double(step) / gaps));
  return all;
}

}  // namespace hfm

#pragma once

#include <string>
#include <vector>

namespace hfm {

/// The sizes of the objects to look for, as multiples of the trained size.
struct Scales {
  double least = 1, most = 1;

  /// Reads "MIN:MAX", or one number.
  static Scales parse(std::string_view text);
  std::string text() const;
  /// From the least to the most in equal ratios, of up to about 2^¼.
  std::vector<double> steps() const;
};

}  // namespace hfm

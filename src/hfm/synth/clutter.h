#pragma once

#include <memory>
#include <string>
#include <vector>

#include "hfm/base/random.h"
#include "hfm/data/source.h"
#include "hfm/synth/view_settings.h"

namespace hfm {

/// Pictures from which backgrounds are cut. Copies are cheap, and any thread may use one.
class Clutter {
 public:
  /// Plain black.
  Clutter() = default;
  explicit Clutter(std::vector<Image> pictures);
  /// What lies behind cut-outs that are read with `input`.
  static Clutter plain(const InputSettings& input);

  /// Overlapping shapes with a power law of sizes (dead leaves), for patches of about the size of `patch`.
  static Clutter synthetic(Shape patch, uint64_t seed);
  /// Collective. Memory is bounded: it takes a sample of a large source, and shrinks large photographs.
  static Clutter photographs(const Context& context, const Source& source, const InputSettings& input, uint64_t seed);
  /// Collective. Whichever `kind` names; `source` may be null unless that is photographs. `input` must give a size.
  static Clutter open(const Context& context, ClutterKind kind, const SharedSource& source, const InputSettings& input,
                      uint64_t seed);

  bool is_plain() const { return !pictures_; }
  /// Fills `out` with a random crop, mirrored half of the time. A picture that is too small is reflected.
  void crop(Random& random, Shape shape, uint8_t* out) const;

 private:
  std::shared_ptr<const std::vector<Image>> pictures_;
  uint8_t level_ = 0;
};

}  // namespace hfm

#pragma once

#include <vector>

#include "hfm/heads/examples.h"
#include "hfm/heads/head_settings.h"
#include "hfm/model/choice_settings.h"
#include "hfm/train/evidence.h"

namespace hfm {

/// The weights of a network's blocks: each is that of its path times that of its grid's side.
struct Blend {
  std::vector<double> paths;
  std::vector<std::vector<int>> grids;  ///< The sides in each path. One that has none is a single block.
  /// A grid weighs its side to this power. At −∞ only the coarsest counts, as textures want.
  double fineness = 1;

  std::vector<double> of_blocks() const;
};

struct HeadChoice {
  HeadSettings head;
  Blend blend;  ///< Without paths it is not used.
  Losses losses;
};

/// Starts from `prior`, and takes each step that `choose` allows and that leave-group-out clearly favours.
/// `features` are those of the trial set's items, each in the same number of symmetric copies. Collective; rank 0
/// searches, and its threads do not change the result.
HeadChoice choose_head(const Group& group, const ChoiceSettings& choose, HeadChoice prior, const FeatureSpace& space,
                       const Features& features, const TrialSet& trial);

}  // namespace hfm

#include "hfm/learn/banks.h"

#include "hfm/kernels/rounding.h"
#include "hfm/learn/imprint.h"
#include "hfm/learn/learn.h"

namespace hfm {

std::vector<Profiles> learn_banks(const Network& below, const LayerSettings& layer, const LearnSettings& learn,
                                  const Features& input, uint64_t seed, const Group& group) {
  const int number = below.depth() + 1;
  const bool from_dots = layer.profiles == ProfileKind::dots;
  const size_t dot_images = from_dots ? size_t(std::min(learn.images, layer.planes)) : 0;
  const Features dots = below.forward(random_dots(below.shape(0), dot_images, seed));
  std::vector<Profiles> banks;
  for (int bank = 0; bank < layer.sizes; ++bank) {
    LayerSettings one = layer;
    one.size = layer.size * (bank + 1);
    one.planes = int(share_of(size_t(layer.planes), size_t(bank), size_t(layer.sizes)).size());
    if (from_dots || layer.profiles == ProfileKind::imprint) {
      banks.push_back(imprint(one, number, from_dots ? dots : input, below.scales(number - 1), seed));
    } else if (layer.profiles == ProfileKind::hmax_gabor) {
      banks.push_back(hmax_gabors(one.planes, {below.shape(number - 1).planes, one.size, one.size}));
    } else {
      Profiles& learned = banks.emplace_back(learn_profiles(one, number, learn, input, seed, group));
      for (int index = 0; index < learned.count; ++index) {
        coarsen_profile(learned.shape, {learned.profile(index), learned.shape.cells()}, below.encoding(number - 1));
      }
    }
  }
  return banks;
}

}  // namespace hfm

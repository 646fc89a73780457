#include "hfm/learn/banks.h"

#include "hfm/kernels/rounding.h"
#include "hfm/learn/imprint.h"
#include "hfm/learn/learn.h"
#include "hfm/network/pixel_input.h"

namespace hfm {

std::vector<Profiles> learn_banks(const Network& below, const LayerSettings& layer, const LearnSettings& learn,
                                  const Features& given, uint64_t seed, const Group& group) {
  const int number = below.depth() + 1, source = layer.source(number);
  const bool reduces = layer.gray || layer.shrink > 1;
  const Features reduced = reduces ? reduced_pixels(layer, given) : Features();
  const Features& input = reduces ? reduced : given;
  const std::vector<Window> scales =
      reduces ? std::vector{Window{0, 0, input.shape.width, input.shape.height}} : below.scales(source);
  const bool from_dots = layer.profiles == ProfileKind::dots;
  const size_t dot_images = from_dots ? size_t(std::min(learn.images, layer.planes)) : 0;
  const Features dots =
      below.forward(random_dots(source == 0 ? input.shape : below.shape(0), dot_images, seed), 0, source);
  std::vector<Profiles> banks;
  for (int bank = 0; bank < layer.sizes; ++bank) {
    LayerSettings one = layer;
    one.size = layer.size * (bank + 1);
    one.planes = int(share_of(size_t(layer.planes), size_t(bank), size_t(layer.sizes)).size());
    if (from_dots || layer.profiles == ProfileKind::imprint) {
      banks.push_back(imprint(one, number, from_dots ? dots : input, scales, seed));
    } else if (layer.profiles == ProfileKind::hmax_gabor) {
      banks.push_back(hmax_gabors(one.planes, {reduced_shape(layer, below.shape(source)).planes, one.size, one.size}));
    } else {
      Profiles& learned = banks.emplace_back(learn_profiles(one, number, learn, input, seed, group));
      // Over activities, only the kernel of bits gains from coarser weights.
      if (layer.competition == Competition::graded && source > 0) continue;
      for (int index = 0; index < learned.count; ++index) {
        coarsen_profile(learned.shape, {learned.profile(index), learned.shape.cells()}, below.encoding(source));
      }
    }
  }
  return banks;
}

}  // namespace hfm

#include "hfm/extractors/layer_key.h"

#include <algorithm>

#include "hfm/base/digest.h"

namespace hfm {

std::string layer_key(const Network& network, int layer) {
  const Shape input = network.shape(0);
  Digest digest;
  digest.add(input.planes).add(input.height).add(input.width);
  digest.add(layer);
  for (int number = 1; number <= std::min(layer, network.depth()); ++number) {
    digest.add(settings_key(network.settings(number)));
    for (const Profiles& bank : network.banks(number)) {
      digest.add(bank.weights.data(), bank.weights.size() * sizeof(float));
      digest.add(bank.bias.data(), bank.bias.size() * sizeof(float));
    }
  }
  return digest.hex();
}

}  // namespace hfm

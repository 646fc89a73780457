#include "hfm/model/stage.h"

#include <algorithm>

#include "hfm/base/digest.h"
#include "hfm/base/version.h"

namespace hfm {

std::shared_ptr<const Bundle> staged(const Context& context, Store* store, const std::string& key,
                                     const std::function<Bundle()>& compute) {
  if (store == nullptr) return std::make_shared<const Bundle>(compute());
  const std::string name = Digest().add(version()).add(key).hex();
  std::shared_ptr<const Bundle> found;
  context.group.together([&] { found = store->find(name); });
  if (!context.group.any(found == nullptr)) return found;
  auto result = std::make_shared<const Bundle>(compute());
  context.group.together([&] {
    if (found == nullptr) store->share(name, result);
  });
  return result;
}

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

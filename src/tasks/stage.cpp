#include "tasks/stage.h"

#include <nlohmann/json.hpp>

#include "base/digest.h"
#include "base/log.h"

namespace hfm {

std::shared_ptr<const Bundle> staged(const Group& group, Store* store, const std::string& key,
                                     const std::function<Bundle()>& compute) {
  if (store == nullptr) return std::make_shared<const Bundle>(compute());
  const std::string name = Digest().add(version()).add(key).hex();
  std::shared_ptr<const Bundle> found;
  group.together([&] { found = store->find(name); });
  if (!group.any(found == nullptr)) return found;
  auto result = std::make_shared<const Bundle>(compute());
  group.together([&] {
    if (found == nullptr) store->share(name, result);
  });
  return result;
}

std::string layer_key(const Network& network, int layer) {
  const Shape input = network.shape(0);
  Digest digest;
  digest.add(input.planes).add(input.height).add(input.width);
  for (int number = 1; number <= layer; ++number) {
    digest.add(settings_key(network.settings(number)));
    for (const Profiles& bank : network.banks(number)) {
      digest.add(bank.weights.data(), bank.weights.size() * sizeof(float));
      digest.add(bank.bias.data(), bank.bias.size() * sizeof(float));
    }
  }
  return digest.hex();
}

std::string unreadable_line(const std::vector<Unreadable>& unreadable) {
  nlohmann::json list = nlohmann::json::array();
  for (const Unreadable& image : unreadable) list.push_back({image.index, image.reason});
  return list.dump(-1, ' ', false, nlohmann::json::error_handler_t::replace);
}

std::vector<Unreadable> parse_unreadable(std::string_view line) {
  std::vector<Unreadable> unreadable;
  for (const auto& image : nlohmann::json::parse(line)) {
    unreadable.push_back({image.at(0), image.at(1)});
  }
  return unreadable;
}

void put_unreadable(Bundle& bundle, const std::vector<Unreadable>& unreadable) {
  bundle.texts["unreadable.json"] = unreadable_line(unreadable);
}

std::vector<Unreadable> unreadable_in(const Bundle& bundle) {
  return parse_unreadable(bundle.texts.at("unreadable.json"));
}

}  // namespace hfm

#include "hfm/model/stage.h"

#include "hfm/base/digest.h"
#include "hfm/base/version.h"

namespace hfm {

std::shared_ptr<const Bundle> staged(const Context& context, Store* store, const std::string& key,
                                     const std::function<Bundle()>& compute) {
  context.group.together([&] { context.stop_if_cancelled(); });
  if (store == nullptr) return std::make_shared<const Bundle>(compute());
  const std::string name = Digest().add(version()).add(key).hex();
  Store::Reservation reservation;
  context.group.on_root([&] { reservation = store->reserve(name, context.cancelled); });
  std::shared_ptr<const Bundle> found;
  context.group.together([&] { found = store->find(name); });
  if (!context.group.any(found == nullptr)) return found;
  auto result = std::make_shared<const Bundle>(compute());
  context.group.together([&] {
    if (found == nullptr) store->share(name, result);
  });
  return result;
}

}  // namespace hfm

#include "hfm/data/delivery.h"

#include <algorithm>
#include <utility>

#include "hfm/base/error.h"

namespace hfm {

void Delivery::deliver(size_t place, const std::function<Image()>& read) {
  Image image;
  try {
    image = read();
  } catch (const InputError& error) {
    const std::scoped_lock lock(guard_);
    by_place_.push_back({place, error.what()});
    return;
  }
  visit_(place, std::move(image));
}

std::vector<Unreadable> Delivery::unreadable() {
  std::ranges::sort(by_place_, {}, &Unreadable::index);
  for (Unreadable& image : by_place_) image.index = indices_[image.index];
  return std::move(by_place_);
}

}  // namespace hfm

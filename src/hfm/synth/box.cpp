#include "hfm/synth/box.h"

#include "hfm/base/digest.h"

namespace hfm {

std::string Truth::fingerprint() const {
  Digest digest;
  for (const std::string& label : labels) digest.add(label);
  for (const std::vector<Detection>& objects : of_image) {
    digest.add(objects.size());
    for (const auto& [box, label, score] : objects) digest.add(&box, sizeof box).add(label);
  }
  for (const auto* numbers : {&image_numbers, &label_numbers}) {
    for (const int64_t number : *numbers) digest.add(number);
  }
  return digest.hex();
}

}  // namespace hfm

#include "hfm/synth/box.h"

#include "hfm/base/digest.h"

namespace hfm {

std::span<const IgnoredBox> Truth::ignored_in(size_t image) const {
  const auto found = ignored.find(image);
  return found == ignored.end() ? std::span<const IgnoredBox>() : found->second;
}

std::vector<size_t> Truth::annotated_images() const {
  std::vector<size_t> images;
  for (size_t image = 0; image < of_image.size(); ++image) {
    if (!unannotated.contains(image)) images.push_back(image);
  }
  return images;
}

std::string Truth::fingerprint() const {
  Digest digest;
  for (const std::string& label : labels) digest.add(label);
  for (const std::vector<Detection>& objects : of_image) {
    digest.add(objects.size());
    for (const auto& [box, label, score] : objects) digest.add(&box, sizeof box).add(label);
  }
  for (const auto& [image, regions] : ignored) {
    for (const auto& [box, label, crowd] : regions) digest.add(image).add(&box, sizeof box).add(label).add(int(crowd));
  }
  for (const size_t image : unannotated) digest.add("unannotated").add(image);
  const auto add_id = [&](const auto& id) { digest.add(id); };
  for (const auto& [image, id] : coco.of_image) std::visit(add_id, id);
  for (const auto& [label, id] : coco.of_label) std::visit(add_id, id);
  return digest.hex();
}

}  // namespace hfm

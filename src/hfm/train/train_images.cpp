#include "hfm/train/train_images.h"

#include <algorithm>

#include "hfm/base/digest.h"
#include "hfm/model/stage.h"
#include "hfm/parallel/messages.h"
#include "hfm/parallel/threads.h"
#include "hfm/synth/views.h"

namespace hfm {
namespace {

/// An image is empty where it could not be read. Collective.
std::vector<Image> read_everywhere(const Context& context, const Source& source, std::span<const size_t> indices,
                                   const InputSettings& input, const ViewSettings& views,
                                   std::vector<Unreadable>& unreadable) {
  constexpr size_t kBlock = 2048;
  const Range share = context.group.share(indices.size());
  std::vector<Image> mine(share.size()), all;
  std::vector<Unreadable> missed;
  context.group.together([&] {
    Progress progress(context, "reading images", share.size());
    for (size_t begin = 0; begin < share.size(); begin += kBlock) {
      const auto block = indices.subspan(share.begin + begin, std::min(kBlock, share.size() - begin));
      const auto keep = [&](size_t place, Image image) { mine[begin + place] = with_mask(std::move(image), views); };
      std::ranges::move(source.read(block, input, keep), std::back_inserter(missed));
      progress.advance(block.size());
    }
  });
  for (int rank = 0; rank < context.group.size(); ++rank) {
    std::vector<Image> theirs;
    if (rank == context.group.rank()) theirs.swap(mine);
    broadcast(context.group, theirs, rank);
    std::ranges::move(theirs, std::back_inserter(all));
  }
  for (auto& theirs : all_gather(context.group, missed)) std::ranges::move(theirs, std::back_inserter(unreadable));
  return all;
}

/// Each image's pixels and then its mask, one image after the other, with the lengths of both.
Bundle packed_images(const std::vector<Image>& images) {
  std::vector<uint8_t> cells;
  std::vector<uint64_t> lengths;
  for (const Image& image : images) {
    for (const auto* part : {&image.pixels, &image.mask}) {
      cells.insert(cells.end(), part->begin(), part->end());
      lengths.push_back(part->size());
    }
  }
  return {.arrays = {{"cells", Array::of(cells.data(), {cells.size()})},
                     {"lengths", Array::of(lengths.data(), {lengths.size()})}}};
}

std::vector<Image> unpacked_images(const Bundle& bundle, Shape shape) {
  const std::span<const uint64_t> lengths = bundle.array("lengths", {0}).values<uint64_t>();
  const uint8_t* cells = bundle.array("cells", {0}).values<uint8_t>().data();
  std::vector<Image> images(lengths.size() / 2);
  for (size_t part = 0; part < lengths.size(); cells += lengths[part++]) {
    Image& image = images[part / 2];
    image.shape = shape;
    (part % 2 == 0 ? image.pixels : image.mask).assign(cells, cells + lengths[part]);
  }
  return images;
}

}  // namespace

TrainingImages read_training_images(const Context& context, const Source& source, std::span<const int> class_of_image,
                                    const InputSettings& input, const ViewSettings& views, uint64_t seed,
                                    Store* store) {
  std::vector<size_t> wanted;
  for (size_t index = 0; index < class_of_image.size(); ++index) {
    if (class_of_image[index] >= 0) wanted.push_back(index);
  }
  if (const size_t most = views.count > 0 ? size_t(views.count) : kMostAutomaticViews; wanted.size() > most) {
    wanted = balanced_choice(class_of_image, most, seed, "training images");
    std::ranges::sort(wanted);
    wanted.erase(std::unique(wanted.begin(), wanted.end()), wanted.end());
  }
  context.group.together([&] {
    require_memory(double(wanted.size()) * double(input.shape().cells() + input.shape().plane_cells()),
                   fmt::format("holding {} training images", wanted.size()), "lower views.count or the input's size");
  });

  ViewSettings masking = views.clean();
  masking.count = 0;
  Digest key;
  key.add("images").add(source.fingerprint()).add(wanted.data(), wanted.size() * sizeof(size_t));
  TrainingImages training{.key = key.add(settings_key(input)).add(settings_key(masking)).hex()};
  std::vector<Image> images;
  if (store == nullptr) {
    images = read_everywhere(context, source, wanted, input, views, training.unreadable);
  } else {
    const auto stored = staged(context, store, training.key, [&] {
      Bundle bundle = packed_images(read_everywhere(context, source, wanted, input, views, training.unreadable));
      put_unreadable(bundle, training.unreadable);
      return bundle;
    });
    images = unpacked_images(*stored, input.shape());
    training.unreadable = unreadable_in(*stored);
  }
  for (size_t place = 0; place < wanted.size(); ++place) {
    if (images[place].pixels.empty()) continue;
    training.images.push_back(std::move(images[place]));
    training.indices.push_back(wanted[place]);
    training.classes.push_back(class_of_image[wanted[place]]);
  }
  training.groups = group_images(training.images, training.classes, group_names(source, training.indices));
  return training;
}

}  // namespace hfm

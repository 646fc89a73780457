// Sources that open no file: images in memory, and parts or other labels of another source.

#include <algorithm>
#include <mutex>
#include <numeric>
#include <utility>

#include "hfm/base/digest.h"
#include "hfm/data/array_rows.h"
#include "hfm/data/delivery.h"
#include "hfm/image/mapping.h"
#include "hfm/parallel/threads.h"

namespace hfm {
namespace {

class MemorySource : public Source {
 public:
  MemorySource(std::string name, std::vector<Image> images, std::vector<std::string> labels, bool mapped)
      : name_(std::move(name)), images_(std::move(images)), labels_(std::move(labels)), mapped_(mapped) {
    if (labels_.empty()) labels_.resize(images_.size());
    if (labels_.size() != images_.size()) refuse("{}: {} labels for {} images", name_, labels_.size(), images_.size());
  }

  std::string name() const override { return name_; }
  size_t size() const override { return images_.size(); }
  std::string id(size_t index) const override { return std::to_string(index); }
  std::string label(size_t index) const override { return labels_[index]; }

  std::string fingerprint() const override {
    std::call_once(digested_, [this] {
      for (size_t i = 0; i < size(); ++i) {
        const Image& image = images_[i];
        digest_.add(image.shape.width).add(image.shape.height).add(image.pixels.data(), image.pixels.size());
        digest_.add(image.mask.data(), image.mask.size()).add(labels_[i]);
      }
    });
    return digest_.hex();
  }

  std::vector<Unreadable> read(std::span<const size_t> indices, const InputSettings& input,
                               const Visitor& visit) const override {
    Delivery delivery(indices, visit);
    parallel_for(indices.size(), [&](size_t place) {
      delivery.deliver(place, [&] {
        const Image& stored = images_.at(indices[place]);
        if (!mapped_ && !keeps_bytes(input)) return to_image(to_raster(stored), input);
        Image image = fitted(stored, input);
        lay_on(image, input.behind());
        return image;
      });
    });
    return delivery.unreadable();
  }

  Traits traits(size_t index) const override {
    Traits found = traits_of(to_raster(images_.at(index)));
    if (mapped_) found.values = {0, 255};
    return found;
  }

 private:
  std::string name_;
  std::vector<Image> images_;
  std::vector<std::string> labels_;
  bool mapped_;
  mutable std::once_flag digested_;
  mutable Digest digest_;
};

class SubsetSource : public Source {
 public:
  SubsetSource(SharedSource whole, std::vector<size_t> indices)
      : whole_(std::move(whole)), indices_(std::move(indices)) {}

  std::string name() const override { return whole_->name(); }
  size_t size() const override { return indices_.size(); }
  std::string id(size_t index) const override { return whole_->id(indices_[index]); }
  std::string label(size_t index) const override { return whole_->label(indices_[index]); }
  std::string group(size_t index) const override { return whole_->group(indices_[index]); }
  bool labels_are_folders() const override { return whole_->labels_are_folders(); }

  /// As many images as the whole may lose, since a split can put them all in one part.
  double max_unreadable() const override {
    return std::min(1.0, whole_->max_unreadable() * double(whole_->size()) / double(std::max<size_t>(size(), 1)));
  }

  std::string fingerprint() const override {
    return Digest().add(whole_->fingerprint()).add(indices_.data(), indices_.size() * sizeof(size_t)).hex();
  }

  std::vector<Unreadable> read(std::span<const size_t> indices, const InputSettings& input,
                               const Visitor& visit) const override {
    const std::vector<size_t> in_whole = places_in_whole(indices);
    std::vector<Unreadable> unreadable = whole_->read(in_whole, input, visit);
    size_t place = 0;
    for (Unreadable& image : unreadable) {
      while (in_whole[place] != image.index) ++place;
      image.index = indices[place++];
    }
    return unreadable;
  }

  Traits traits(size_t index) const override { return whole_->traits(indices_[index]); }

  const VectorFormat* vectors() const override { return whole_->vectors(); }
  void read_vectors(std::span<const size_t> indices, uint8_t* out) const override {
    whole_->read_vectors(places_in_whole(indices), out);
  }

 private:
  std::vector<size_t> places_in_whole(std::span<const size_t> indices) const {
    std::vector<size_t> places(indices.size());
    std::ranges::transform(indices, places.begin(), [this](size_t index) { return indices_.at(index); });
    return places;
  }

  SharedSource whole_;
  std::vector<size_t> indices_;
};

class RelabelledSource : public SubsetSource {
 public:
  RelabelledSource(const SharedSource& whole, RowFacts rows)
      : SubsetSource(whole, all_places(whole->size())),
        relabelled_(whole),
        rows_(checked_facts(*whole, std::move(rows))) {}

  std::string label(size_t index) const override {
    return rows_.labels.empty() ? SubsetSource::label(index) : rows_.labels[index];
  }
  std::string group(size_t index) const override {
    return rows_.groups.empty() ? SubsetSource::group(index) : rows_.groups[index];
  }
  bool labels_are_folders() const override { return rows_.labels.empty() && SubsetSource::labels_are_folders(); }
  double max_unreadable() const override { return rows_.max_unreadable; }
  std::string fingerprint() const override { return digest_of_facts(relabelled_->fingerprint(), rows_).hex(); }

  ImageBatch read_batch(std::span<const size_t> indices, const InputSettings& input) const override {
    return relabelled_->read_batch(indices, input);
  }

 private:
  static std::vector<size_t> all_places(size_t count) {
    std::vector<size_t> places(count);
    std::iota(places.begin(), places.end(), 0);
    return places;
  }

  SharedSource relabelled_;
  RowFacts rows_;
};

}  // namespace

SharedSource memory_source(std::string name, std::vector<Image> images, std::vector<std::string> labels) {
  return std::make_shared<MemorySource>(std::move(name), std::move(images), std::move(labels), false);
}

SharedSource mapped_source(std::string name, std::vector<Image> images, std::vector<std::string> labels) {
  return std::make_shared<MemorySource>(std::move(name), std::move(images), std::move(labels), true);
}

SharedSource subset_source(SharedSource whole, std::vector<size_t> indices) {
  return std::make_shared<SubsetSource>(std::move(whole), std::move(indices));
}

SharedSource relabelled_source(const SharedSource& whole, RowFacts rows) {
  return std::make_shared<RelabelledSource>(whole, std::move(rows));
}

}  // namespace hfm

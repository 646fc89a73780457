#include "io/source.h"

#include <algorithm>
#include <cstring>
#include <numeric>
#include <regex>
#include <unordered_map>
#include <utility>

#include "base/digest.h"
#include "base/text.h"
#include "io/array_file.h"
#include "io/paths.h"
#include "io/reading.h"
#include "parallel/threads.h"

namespace hfm {
namespace {

class MemorySource : public Source {
 public:
  MemorySource(std::string name, std::vector<Image> images, std::vector<std::string> labels)
      : name_(std::move(name)), images_(std::move(images)), labels_(std::move(labels)) {
    if (labels_.empty()) labels_.resize(images_.size());
    if (labels_.size() != images_.size()) refuse("{}: {} labels for {} images", name_, labels_.size(), images_.size());
  }

  std::string name() const override { return name_; }
  size_t size() const override { return images_.size(); }
  std::string id(size_t index) const override { return std::to_string(index); }
  std::string label(size_t index) const override { return labels_[index]; }
  bool takes_gain() const override { return false; }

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
    parallel_for(indices.size(), [&](size_t place) {
      Image image = fitted(images_.at(indices[place]), input);
      lay_on(image, input.behind());
      visit(place, std::move(image));
    });
    return {};
  }

 private:
  std::string name_;
  std::vector<Image> images_;
  std::vector<std::string> labels_;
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
  bool takes_gain() const override { return whole_->takes_gain(); }

  /// As many images as the whole may lose, since a split can put them all in one part.
  double max_unreadable() const override {
    return std::min(1.0, whole_->max_unreadable() * double(whole_->size()) / double(std::max<size_t>(size(), 1)));
  }

  std::string fingerprint() const override {
    return Digest().add(whole_->fingerprint()).add(indices_.data(), indices_.size() * sizeof(size_t)).hex();
  }

  std::vector<Unreadable> read(std::span<const size_t> indices, const InputSettings& input,
                               const Visitor& visit) const override {
    std::vector<size_t> in_whole(indices.size());
    std::ranges::transform(indices, in_whole.begin(), [this](size_t index) { return indices_.at(index); });
    std::vector<Unreadable> unreadable = whole_->read(in_whole, input, visit);
    size_t place = 0;
    for (Unreadable& image : unreadable) {
      while (in_whole[place] != image.index) ++place;
      image.index = indices[place++];
    }
    return unreadable;
  }

  Traits traits(size_t index) const override { return whole_->traits(indices_[index]); }

 private:
  SharedSource whole_;
  std::vector<size_t> indices_;
};

}  // namespace

Traits Source::traits(size_t index) const {
  Traits found;
  const auto unreadable =
      read({&index, 1}, {.color = Color::rgb}, [&](size_t, const Image& image) { found = traits_of(image); });
  if (!unreadable.empty()) throw InputError(unreadable[0].reason);
  return found;
}

ImageBatch Source::read_batch(std::span<const size_t> indices, const InputSettings& input) const {
  if (input.width <= 0 || input.height <= 0) fail("a batch of {} needs a size", name());
  ImageBatch batch{.pixels = Features(input.shape(), Encoding::pixel, indices.size())};
  std::vector<uint8_t> was_read(indices.size());
  batch.unreadable = read(indices, input, [&](size_t place, const Image& image) {
    std::ranges::copy(image.pixels, batch.pixels.row(place));
    was_read[place] = 1;
  });
  for (size_t place = 0; place < indices.size(); ++place) {
    if (was_read[place] == 0) continue;
    const size_t row = batch.indices.size();
    if (row != place) std::memcpy(batch.pixels.row(row), batch.pixels.row(place), batch.pixels.row_bytes());
    batch.indices.push_back(indices[place]);
  }
  batch.pixels.resize(batch.indices.size());
  return batch;
}

ImageBatch Source::read_batch(Range range, const InputSettings& input) const {
  std::vector<size_t> indices(range.size());
  std::iota(indices.begin(), indices.end(), range.begin);
  return read_batch(indices, input);
}

SharedSource open_source(const Group& group, const SourceOptions& options) {
  std::vector<std::string> paths;
  std::string array;
  group.on_root([&] {
    paths = expand_paths(options.paths);
    if (paths.size() == 1 && is_array_file(paths[0])) array = paths[0];
  });
  group.broadcast(array);
  return array.empty() ? open_file_source(group, paths, options) : open_array_source(group, array, options);
}

SharedSource memory_source(std::string name, std::vector<Image> images, std::vector<std::string> labels) {
  return std::make_shared<MemorySource>(std::move(name), std::move(images), std::move(labels));
}

SharedSource subset_source(SharedSource whole, std::vector<size_t> indices) {
  return std::make_shared<SubsetSource>(std::move(whole), std::move(indices));
}

Classes classes_of(const Source& source) {
  return classes_of(source.size(), [&source](size_t index) { return source.label(index); });
}

Classes classes_of(size_t count, const std::function<std::string(size_t)>& label_of) {
  std::unordered_map<std::string, int> first_met{{"", -1}};
  Classes classes;
  classes.of_item.reserve(count);
  for (size_t index = 0; index < count; ++index) {
    const auto [label, is_new] = first_met.try_emplace(label_of(index), int(classes.names.size()));
    if (is_new) classes.names.push_back(label->first);
    classes.of_item.push_back(label->second);
  }
  std::ranges::sort(classes.names, natural_less);
  std::vector<int> sorted_place(classes.names.size());
  for (size_t place = 0; place < classes.names.size(); ++place) {
    sorted_place[size_t(first_met[classes.names[place]])] = int(place);
  }
  for (int& item : classes.of_item) item = item < 0 ? item : sorted_place[size_t(item)];
  return classes;
}

void refuse_parts_as_classes(const Source& source) {
  if (!source.labels_are_folders()) return;
  const std::regex part("(.*[-_ ])?(train(ing)?|test(ing)?|val|valid|validation|dev|eval)([-_ ]?(set|data|images))?",
                        std::regex::icase);
  std::vector<std::string> parts;
  for (size_t index = 0; index < source.size(); ++index) {
    const std::string label = source.label(index);
    if (label.empty() || std::ranges::count(parts, label) > 0) continue;
    if (!std::regex_match(label, part)) return;
    parts.push_back(label);
  }
  if (parts.size() < 2) return;
  refuse(
      "{}: its folders {} are parts of a data set, not classes; name the one to learn from, or take the labels "
      "from the paths with a label pattern",
      source.name(), joined(parts, ", "));
}

}  // namespace hfm

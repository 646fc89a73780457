#include <algorithm>
#include <list>
#include <map>
#include <optional>
#include <utility>

#include "hfm/base/digest.h"
#include "hfm/base/text.h"
#include "hfm/data/delivery.h"
#include "hfm/data/labels.h"
#include "hfm/files/paths.h"
#include "hfm/parallel/messages.h"
#include "hfm/parallel/threads.h"
#include "hfm/sources/file_source.h"
#include "hfm/sources/id_pattern.h"
#include "hfm/sources/shard.h"
#include "hfm/sources/used_options.h"
#include "hfm/tables/label_files.h"

namespace hfm {
namespace {

/// The first page keeps the file's own id, so that other tables still join on it.
std::string id_of_entry(const Shard& shard, const Entry& entry) {
  return shard.id_prefix + entry.name + (entry.page > 1 ? fmt::format("#{}", entry.page) : "");
}

/// Ranks list the archives and apply the patterns, each for its share of the shards, and then tell the others.
void complete_shards(const Context& context, std::vector<Shard>& shards, const SourceOptions& options) {
  const IdPattern label("label", options.label_pattern);
  const IdPattern burst("group", options.group_pattern);
  const bool has_patterns = label || burst;
  const Range mine = context.group.share(shards.size());
  context.group.together([&] {
    parallel_for(mine.size(), [&](size_t i) {
      Shard& shard = shards[mine.begin + i];
      if (shard.is_archive) list_archive(shard, options);
      if (!has_patterns) return;
      std::exchange(shard.entries, {}).for_each([&](Entry& entry) {
        const std::string id = id_of_entry(shard, entry);
        label.apply(id, entry.label);
        burst.apply(id, entry.group);
        shard.entries.add(entry);
      });
    });
  });
  for (int rank = 0; rank < context.group.size(); ++rank) {
    const Range theirs = share_of(shards.size(), size_t(rank), size_t(context.group.size()));
    if (theirs.size() == 0) continue;
    const std::span place(&shards[theirs.begin], theirs.size());
    std::vector<Shard> share(std::move_iterator(place.begin()), std::move_iterator(place.end()));
    broadcast(context.group, share, rank);
    std::ranges::move(share, place.begin());
  }
}

/// The archives that were read last, so that thousands of shards need only a few open files.
class OpenArchives {
 public:
  std::shared_ptr<const ArchiveFile> get(const Shard& shard) {
    const std::scoped_lock lock(guard_);
    const auto found = std::ranges::find(open_, &shard, &Open::first);
    if (found != open_.end()) {
      open_.splice(open_.begin(), open_, found);
    } else {
      open_.emplace_front(&shard, std::make_shared<ArchiveFile>(shard.path));
      if (open_.size() > kMostOpen) open_.pop_back();
    }
    return open_.front().second;
  }

 private:
  using Open = std::pair<const Shard*, std::shared_ptr<const ArchiveFile>>;
  static constexpr size_t kMostOpen = 8;

  std::mutex guard_;
  std::list<Open> open_;
};

class FileSource : public Source {
 public:
  FileSource(const Context& context, std::vector<Shard> shards, const SourceOptions& options)
      : name_(options.paths[0]), shards_(std::move(shards)), max_unreadable_(options.max_unreadable) {
    if (options.paths.size() > 1) name_ += fmt::format(" and {} more", options.paths.size() - 1);
    std::optional<std::string_view> wrapper;
    size_t inner_archives = 0;
    by_folder_ = options.label_pattern.empty() && options.labels.empty();
    for (const Shard& shard : shards_) {
      starts_.push_back(starts_.back() + shard.entries.size());
      by_folder_ &= !shard.has_own_labels;
      inner_archives += shard.inner_archives;
      digest_.add(shard.id_prefix).add(shard.stamp).add(shard.entries.bytes());
      if (shard.is_archive && shard.entries.size() > 0) {
        wrapper = common_folders(wrapper.value_or(shard.wrapper), shard.wrapper);
      }
    }
    wrapper_size_ = wrapper.value_or("").size();
    if (size() == 0)
      refuse("{}: holds no images{}", name_, inner_archives > 0 ? ", only archives; unpack it first" : "");
    if (inner_archives > 0)
      context.note(fmt::format("{} archives inside {} are not opened", inner_archives, printable(name_)));
    const bool is_list = shards_[0].is_list;
    check_options_are_used(context, name_, options,
                           {.label_column = is_list && options.label_pattern.empty(), .paths = is_list});
    report_pattern(context, IdPattern("label", options.label_pattern), &Entry::label);
    report_pattern(context, IdPattern("group", options.group_pattern), &Entry::group);
    if (!options.labels.empty()) {
      take_labels(context, options.labels, {is_list ? "" : options.path_column, options.label_column});
      if (!options.group_pattern.empty()) groups_.clear();
    } else if (options.uses_labels && options.label_pattern.empty() && !is_list &&
               !(label(0) + label(size() - 1)).empty()) {
      context.describe_input("labels", by_folder_ ? "The labels are from the names of the folders."
                                                  : "The labels are from the .cls members.");
    }
    if (groups_.empty() && options.group_pattern.empty()) group_altered_copies(context);
    for (const std::string& group : groups_) digest_.add(group);
    for (const std::string& label : labels_) digest_.add(label);
  }

  std::string name() const override { return name_; }
  size_t size() const final { return starts_.back(); }
  bool labels_are_folders() const override { return by_folder_; }
  std::string fingerprint() const override { return digest_.hex(); }
  double max_unreadable() const override { return max_unreadable_; }
  std::string group(size_t index) const override {
    return groups_.empty() || groups_[index].empty() ? find(index).entry.group : groups_[index];
  }

  std::string id(size_t index) const final {
    const Found image = find(index);
    return id_of_entry(image.shard, image.entry);
  }

  std::string label(size_t index) const final {
    if (!labels_.empty()) return labels_[index];
    const Found image = find(index);
    if (!by_folder_ || !image.shard.is_archive) return typed_label(image.entry.label);
    return typed_label(std::string(top_folder(std::string_view(image.entry.name).substr(wrapper_size_))));
  }

  std::vector<Unreadable> read(std::span<const size_t> indices, const InputSettings& input,
                               const Visitor& visit) const override {
    const auto decode = [&](const ByteRange& bytes, const Entry& entry) { return decode_entry(bytes, entry, input); };
    Delivery delivery(indices, visit);
    parallel_for(indices.size(), [&](size_t place) {
      const Found image = find(indices[place]);
      // An archive that no longer opens ends the work, since its images are not at fault.
      const auto archive = open(image.shard);
      delivery.deliver(place, [&] { return to_image(with_bytes<Raster>(image, archive.get(), decode), input); });
    });
    return delivery.unreadable();
  }

  Traits traits(size_t index) const override {
    const Found image = find(index);
    return with_bytes<Traits>(image, open(image.shard).get(), traits_of_entry);
  }

 private:
  struct Found {
    const Shard& shard;
    Entry entry;
  };

  Found find(size_t index) const {
    const auto shard = size_t(std::ranges::upper_bound(starts_, index) - starts_.begin() - 1);
    return {shards_.at(shard), shards_.at(shard).entries[index - starts_[shard]]};
  }

  std::shared_ptr<const ArchiveFile> open(const Shard& shard) const {
    return shard.is_archive ? archives_.get(shard) : nullptr;
  }

  template <class Result, class Use>
  static Result with_bytes(const Found& image, const ArchiveFile* archive, Use use) {
    if (!image.entry.problem.empty()) throw InputError(image.entry.problem);
    if (archive != nullptr) return use(archive->member(image.entry.place), image.entry);
    const InputFile file(file_of(image.shard, image.entry.name));
    return use(file.bytes(), image.entry);
  }

  void take_labels(const Context& context, const Path& file, const ColumnChoice& choice) {
    ItemLabels read = read_labels(context, file, {name_, size(), [this](size_t i) { return id(i); }}, choice);
    labels_ = std::move(read.labels);
    groups_ = std::move(read.groups);
    // A table that names a TIFF file labels all of its pages.
    for (size_t i = 1; i < size() && !read.is_in_order; ++i) {
      if (!labels_[i].empty() || labels_[i - 1].empty() || find(i).entry.page < 2) continue;
      labels_[i] = labels_[i - 1];
      if (!groups_.empty()) groups_[i] = groups_[i - 1];
    }
  }

  /// Roboflow exports cropped, turned and mirrored copies of 7.jpg as 7_jpg.rf.HASH.jpg.
  void group_altered_copies(const Context& context) {
    constexpr std::string_view kMark = ".rf.";
    constexpr size_t kMostCopies = 50;  // More of one name were different images.
    if (id(0).find(kMark) == std::string::npos || !group(0).empty()) return;
    std::map<std::string, std::vector<size_t>> copies;
    for (size_t index = 0; index < size(); ++index) {
      const std::string name = id(index);
      copies[name.substr(0, name.rfind(kMark))].push_back(index);
    }
    std::erase_if(copies, [](const decltype(copies)::value_type& each) {
      return each.second.size() < 2 || each.second.size() > kMostCopies;
    });
    if (copies.empty()) return;
    groups_.resize(size());
    for (const auto& [original, indices] : copies) {
      for (const size_t index : indices) groups_[index] = original;
    }
    context.describe_input("groups", fmt::format("Names that agree up to '{}' are copies of one image, and form {}.",
                                                 kMark, counted(copies.size(), "group")));
  }

  void report_pattern(const Context& context, const IdPattern& pattern, std::string Entry::*field) const {
    if (!pattern) return;
    size_t missed = 0;
    for (const Shard& shard : shards_) {
      shard.entries.for_each([&](const Entry& entry) { missed += (entry.*field).empty() ? 1 : 0; });
    }
    pattern.report(context, missed, size(), name_, id(0));
  }

  std::string name_;
  std::vector<Shard> shards_;
  double max_unreadable_;
  std::vector<size_t> starts_{0};  ///< Each shard's first index, and then the size.
  bool by_folder_ = false;
  size_t wrapper_size_ = 0;
  std::vector<std::string> labels_, groups_;  ///< From a file of labels, or the names of copies.
  Digest digest_;
  mutable OpenArchives archives_;
};

}  // namespace

SharedSource open_file_source(const Context& context, const std::vector<std::string>& paths,
                              const SourceOptions& options) {
  std::vector<Shard> shards;
  context.group.on_root([&] { shards = plan_shards(context, paths, options); });
  broadcast(context.group, shards);
  complete_shards(context, shards, options);
  SharedSource source;
  context.group.together([&] { source = std::make_shared<FileSource>(context, std::move(shards), options); });
  return source;
}

SharedSource open_listed_files(const Context& context, const std::vector<std::string>& paths) {
  const SourceOptions options{.paths = {"the list of files"}, .max_unreadable = 0};
  std::vector<Shard> shards;
  context.group.on_root([&] { shards.push_back(list_of_files(paths, options)); });
  broadcast(context.group, shards);
  return std::make_shared<FileSource>(context, std::move(shards), options);
}

}  // namespace hfm

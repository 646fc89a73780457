#include <algorithm>

#include "hfm/annotations/box_list.h"
#include "hfm/data/name_matcher.h"

namespace hfm {
namespace {

/// One way to tell an image's name from what a list says of it.
using Naming = std::function<std::string(const ListedImage&)>;

/// From the surest to the loosest. `home` is the folder or archive of the images, if they have one.
std::vector<Naming> namings_of(const BoxList& list, const Path& home) {
  const Naming as_stated = [](const ListedImage& image) { return image.name; };
  if (!list.file_for_each) {
    return {as_stated, [](const ListedImage& image) { return (image.file.parent_path() / image.name).string(); },
            // instances_train.json describes the folder train.
            [](const ListedImage& image) {
              const std::string stem = image.file.stem();
              return stem.substr(stem.rfind('_') + 1) + "/" + image.name;
            }};
  }
  const auto in_folder = [](const char* folder) -> Naming {
    return [folder](const ListedImage& image) {
      const Path bare = Path(image.file).replace_extension();
      return folder != nullptr ? with_folder_renamed(bare, kAnnotationFolders, folder).value_or(bare) : bare;
    };
  };
  const std::array paths = {in_folder("images"), in_folder("JPEGImages"), in_folder(nullptr)};
  std::vector<Naming> namings;
  for (const Naming& path : paths) {
    namings.emplace_back([path, home](const ListedImage& image) { return path_inside(home, path(image)); });
  }
  // Within a YOLO data set the place decides, since its parts often number their images alike.
  const bool is_part = !path_inside(list.origin, home).empty() && with_folder_renamed(home, kImageFolders, "");
  if (list.in_shares && is_part &&
      std::ranges::any_of(list.images, [](const ListedImage& image) { return !image.parts.empty(); }))
    return namings;
  namings.insert(namings.end(), paths.begin(), paths.end());
  namings.emplace_back(
      [&list](const ListedImage& image) { return Path(path_inside(list.origin, image.file)).replace_extension(); });
  namings.emplace_back([](const ListedImage& image) { return image.file.stem(); });
  namings.push_back(as_stated);
  return namings;
}

/// By the first naming that finds images with one reading.
NameJoin join_list(const BoxList& list, const NameMatcher& matcher, const Path& home) {
  NameJoin join;
  std::string conflict;
  for (const Naming& naming : namings_of(list, home)) {
    std::vector<std::string> names;
    std::ranges::transform(list.images, std::back_inserter(names), naming);
    join = matcher.join(names);
    if (join.items_named > 0 && join.conflict.empty()) return join;
    if (conflict.empty()) conflict = join.conflict;
  }
  if (!conflict.empty()) refuse("{}: {}", shown_path(list.origin), conflict);
  return join;
}

/// Of a data set that names its parts, keeps the one that serves the use, if the source has images of it.
void keep_part(JoinedBoxes& joined, SceneUse use) {
  if (joined.images.empty()) return;
  for (const std::string& part : parts_for(use, joined.images.begin()->second.list->in_shares)) {
    const auto is_outside = [&](const auto& image) { return !image.second.listed->parts.contains(part); };
    if (std::ranges::all_of(joined.images, is_outside)) continue;
    for (const auto& image : joined.images) {
      if (is_outside(image)) joined.of_other_parts.insert(image.first);
    }
    if (const size_t others = std::erase_if(joined.images, is_outside); others > 0) {
      joined.remarks.push_back(
          fmt::format("took the data set's part '{}', and left out {} of other parts", part, counted(others, "image")));
    }
    return;
  }
}

[[noreturn]] void refuse_second_file(const ListedImage& first, const ListedImage& second, const std::string& image) {
  if (first.file == second.file) refuse("{}: it lists {} twice", shown_path(first.file), image);
  refuse("both {} and {} describe {}; name one file of boxes, or one kind, as in 'FOLDER/*{}'", shown_path(first.file),
         shown_path(second.file), image, first.file.extension().string());
}

}  // namespace

JoinedBoxes join_boxes(std::span<const BoxList> lists, const Source& source, SceneUse use) {
  JoinedBoxes joined;
  if (lists.empty()) return joined;
  const Path home = plain_path(source.name());
  const NameMatcher matcher(
      source.size(), [&](size_t index) { return source.id(index); }, home.native());
  for (const BoxList& list : lists) {
    const NameJoin join = join_list(list, matcher, home);
    if (join.items_named == 0) continue;
    std::vector<const ListedImage*> absent;
    for (size_t index = 0; index < list.images.size(); ++index) {
      const ListedImage& listed = list.images[index];
      const size_t image = join.item_of_name[index];
      if (image == kNoItem && listed.fault.empty()) absent.push_back(&listed);
      if (image == kNoItem) continue;
      if (!listed.fault.empty()) throw InputError(listed.fault);
      const auto [first, is_new] = joined.images.try_emplace(image, JoinedBoxes::Image{&list, &listed});
      if (!is_new) refuse_second_file(*first->second.listed, listed, source.id(image));
    }
    // A file that is named like its image never has that image's extension.
    if (!list.file_for_each && !join.loosest.empty()) {
      joined.is_loose = true;
      joined.remarks.push_back(fmt::format("{}: {}", shown_path(list.origin), join.loosest));
    }
    for (const std::string& remark : list.remarks) joined.remarks.push_back(shown_path(list.origin) + ": " + remark);
    if (absent.empty()) continue;
    joined.remarks.push_back(fmt::format("{}: left out the boxes of {} that {} lacks, such as {}",
                                         shown_path(list.origin), counted(absent.size(), "image"), source.name(),
                                         absent[0]->shown_name()));
  }
  keep_part(joined, use);
  return joined;
}

}  // namespace hfm

// Annotations in every format. The first byte picks the file's name, and so its reader.

#include <array>

#include "fuzzing.h"
#include "hfm/annotations/box_files.h"

namespace {

/// A small data set in a folder of its own, which is removed at the end.
struct DataSet {
  std::string root = std::filesystem::temp_directory_path() / "hfm-fuzz-XXXXXX";
  DataSet() {
    if (::mkdtemp(root.data()) == nullptr) std::abort();
  }
  ~DataSet() { std::filesystem::remove_all(root); }
};

}  // namespace

void hfm::fuzz(std::string_view bytes) {
  static const DataSet set;
  static const SharedSource source = memory_source("images", std::vector(3, Image({1, 48, 64})), {});
  constexpr std::array kNames{"b.csv", "b.json", "b.xml", "labels/1.txt", "classes.txt", "ImageSets/Main/val.txt",
                              "b.zip"};
  if (bytes.empty()) return;
  const size_t choice = uint8_t(bytes[0]) % (kNames.size() + 1);
  const Path root = set.root, file = root / (choice < kNames.size() ? kNames[choice] : "data.yaml");
  std::filesystem::remove_all(root);
  const auto put = [](const Path& path, std::string_view text) {
    AtomicFile written(path);
    written.write(text);
    written.commit_unsynced();
  };
  put(root / "labels/0.txt", "0 0.5 0.5 0.2 0.2\n");
  put(file, bytes.substr(1));
  // A data.yaml may lead anywhere on the disk, where there is nothing to test.
  if (choice == kNames.size() &&
      (bytes.find('/') != bytes.npos || bytes.find("..") != bytes.npos || bytes.find('\\') != bytes.npos))
    return;
  for (const Path& path : {file, root}) {
    may_refuse([&] {
      const auto truth = read_boxes({.threads = 1}, path, *source, {.use = SceneUse::scoring});
      for (const auto& objects : truth->of_image) {
        for (const Detection& object : objects) {
          if (!(object.box.area() >= 0) || truth->labels.at(size_t(object.label)).empty()) std::abort();
        }
      }
    });
  }
}

// A model file, or its members: each a name, a line end and the bytes, with a line of "====" between them.
// In that form no checksum keeps changes from reaching the model.

#include "tasks/model.h"

#include "fuzzing.h"
#include "io/zip.h"

namespace {

hfm::Path zipped(std::string_view members) {
  static const hfm::Path path = std::filesystem::temp_directory_path() / fmt::format("hfm-fuzz-{}", ::getpid());
  [[maybe_unused]] static const int cleanup = std::atexit([] { ::unlink(path.c_str()); });
  constexpr std::string_view kBetween = "\n====\n";
  hfm::AtomicFile file(path);
  hfm::ZipWriter zip(file);
  for (size_t start = 0; start < members.size();) {
    const std::string_view member = members.substr(start, members.find(kBetween, start) - start);
    zip.add(member.substr(0, member.find('\n')), {member.substr(member.find('\n') + 1)});
    start += member.size() + kBetween.size();
  }
  zip.finish();
  file.commit_unsynced();
  return path;
}

}  // namespace

void hfm::fuzz(std::string_view bytes) {
  const Model model = load_model(Group(), looks_like_zip(bytes) ? fuzz_file(bytes) : zipped(bytes));
  model.fingerprint();
  size_t cells = 0;
  for (int layer = 0; layer <= model.network.depth(); ++layer) cells += model.network.shape(layer).cells();
  if (!model.head || cells > 20000) return;
  Features pixels(model.network.shape(0), Encoding::pixel, 1);
  for (size_t i = 0; i < pixels.bytes.size(); ++i) pixels.bytes[i] = uint8_t(i * 37);
  model.predict(pixels);
}

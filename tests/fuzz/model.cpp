// A model file, or its members: each a name, a line end and the bytes, with a line of "====" between them.
// In that form no checksum keeps changes from reaching the model.

#include "hfm/model/model.h"

#include "fuzzing.h"
#include "hfm/arrays/zip.h"

namespace {

std::string zipped(std::string_view members) {
  constexpr std::string_view kBetween = "\n====\n";
  std::string bytes;
  hfm::ZipWriter zip([&bytes](std::string_view part) { bytes += part; });
  for (size_t start = 0; start < members.size();) {
    const std::string_view member = members.substr(start, members.find(kBetween, start) - start);
    zip.add(member.substr(0, member.find('\n')), {member.substr(member.find('\n') + 1)});
    start += member.size() + kBetween.size();
  }
  zip.finish();
  return bytes;
}

}  // namespace

void hfm::fuzz(std::string_view bytes) {
  const Model model = model_from_bytes(looks_like_zip(bytes) ? std::string(bytes) : zipped(bytes));
  model.fingerprint();
  size_t cells = 0;
  for (int layer = 0; layer <= model.extractor->depth(); ++layer) cells += model.extractor->shape(layer).cells();
  if (!model.head || cells > 20000) return;
  Features pixels(model.extractor->shape(0), model.extractor->encoding(0), 1);
  for (size_t i = 0; i < pixels.bytes.size(); ++i) pixels.bytes[i] = uint8_t(i * 37);
  model.predict(pixels);
}

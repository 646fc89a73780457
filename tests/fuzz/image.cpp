#include <libdeflate.h>

#include "fuzzing.h"
#include "hfm/codecs/decoders.h"

namespace {

/// Mends the checksums of a PNG file, so that changes reach the decoder.
void mend_png(std::string& png) {
  for (size_t at = hfm::kPngSignature.size(); at + 12 <= png.size();) {
    const size_t size = hfm::number_at(png, at, 4, true);
    if (size > png.size() - at - 12) return;
    std::string checksum;
    hfm::append_number(checksum, libdeflate_crc32(0, &png[at + 4], size + 4), 4, true);
    png.replace(at + 8 + size, 4, checksum);
    at += size + 12;
  }
}

}  // namespace

void hfm::fuzz(std::string_view bytes) {
  std::string file(bytes);
  if (file.starts_with(kPngSignature)) mend_png(file);
  const InputSettings input{.width = 7, .height = 5, .color = Color(bytes.size() % 2), .fit = Fit(bytes.size() % 3)};
  const Raster raster = decode_raster(file, input);
  traits_of(raster);
  if (to_image(raster, input).shape != input.shape()) std::abort();
}

#include <webp/decode.h>
#include <webp/demux.h>

#include <algorithm>
#include <memory>

#include "hfm/codecs/decoders.h"

namespace hfm {

// An animation gives its first frame, which may cover only a part of the canvas.
Raster decode_webp(std::string_view bytes) {
  const WebPData data{reinterpret_cast<const uint8_t*>(bytes.data()), bytes.size()};
  const std::unique_ptr<WebPDemuxer, decltype(&WebPDemuxDelete)> file(WebPDemux(&data), WebPDemuxDelete);
  WebPIterator frame{};
  if (!file || WebPDemuxGetFrame(file.get(), 1, &frame) == 0) refuse("the WebP file is damaged or cut short");
  const uint32_t width = WebPDemuxGetI(file.get(), WEBP_FF_CANVAS_WIDTH);
  const uint32_t height = WebPDemuxGetI(file.get(), WEBP_FF_CANVAS_HEIGHT);
  const bool opaque = frame.has_alpha == 0 && uint32_t(frame.width) == width && uint32_t(frame.height) == height;
  Raster raster(width, height, opaque ? 3 : 4);
  if (!opaque) std::ranges::fill(raster.bytes, 0);
  const size_t start = size_t(frame.y_offset) * raster.row_bytes() + size_t(frame.x_offset) * size_t(raster.channels);
  const auto decode = opaque ? WebPDecodeRGBInto : WebPDecodeRGBAInto;
  if (decode(frame.fragment.bytes, frame.fragment.size, raster.bytes.data() + start, raster.bytes.size() - start,
             int(raster.row_bytes())) == nullptr) {
    refuse("the WebP file is damaged or cut short");
  }
  WebPChunkIterator exif{};
  if (WebPDemuxGetChunk(file.get(), "EXIF", 1, &exif) != 0) {
    raster.storage.orientation = exif_orientation(as_bytes(exif.chunk.bytes, exif.chunk.size));
  }
  return raster;
}

}  // namespace hfm

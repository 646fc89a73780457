#include <tiffio.h>

#include <algorithm>
#include <array>
#include <bit>
#include <limits>
#include <type_traits>

#include "hfm/codecs/decoders.h"
#include "hfm/codecs/tiff_file.h"
#include "hfm/image/read_limits.h"

namespace hfm {
namespace {

/// How the samples of the current page are stored: in blocks, which are tiles or strips.
struct TiffPage {
  uint32_t width, height, block_width, block_height;
  uint16_t bits, samples, format, photometric;
  bool tiled, planar, three_bands = false;
  uint16_t alpha = EXTRASAMPLE_UNSPECIFIED;

  explicit TiffPage(const TiffFile& tiff)
      : width(tiff.field<uint32_t>(TIFFTAG_IMAGEWIDTH)),
        height(tiff.field<uint32_t>(TIFFTAG_IMAGELENGTH)),
        block_width(tiff.field(TIFFTAG_TILEWIDTH, width)),
        block_height(tiff.field(TIFFTAG_TILELENGTH, std::min(height, tiff.field<uint32_t>(TIFFTAG_ROWSPERSTRIP)))),
        bits(tiff.field<uint16_t>(TIFFTAG_BITSPERSAMPLE)),
        samples(tiff.field<uint16_t>(TIFFTAG_SAMPLESPERPIXEL)),
        format(tiff.field<uint16_t>(TIFFTAG_SAMPLEFORMAT)),
        photometric(tiff.field<uint16_t>(TIFFTAG_PHOTOMETRIC, PHOTOMETRIC_MINISBLACK)),
        tiled(TIFFIsTiled(tiff.get()) != 0),
        planar(tiff.field<uint16_t>(TIFFTAG_PLANARCONFIG) == PLANARCONFIG_SEPARATE) {
    check_image_size(width, height);
    check_image_size(block_width, block_height);
    uint16_t count = 0;
    const uint16_t* extras = nullptr;
    TIFFGetField(tiff.get(), TIFFTAG_EXTRASAMPLES, &count, &extras);
    // GDAL tags deep colour as grey with two more bands, before any alpha.
    const bool ends_in_alpha = count > 0 && extras[count - 1] != EXTRASAMPLE_UNSPECIFIED;
    three_bands = photometric < PHOTOMETRIC_RGB && samples == (ends_in_alpha ? 4 : 3);
    if (count > 0) alpha = extras[three_bands ? count - 1 : 0];
  }

  int colors() const { return photometric == PHOTOMETRIC_RGB || three_bands ? 3 : 1; }
  int channels() const { return colors() + (samples > colors() && alpha != EXTRASAMPLE_UNSPECIFIED ? 1 : 0); }
  /// Whether the samples are light as they stand. The rest needs libtiff's conversions, which keep only eight bits.
  bool is_direct() const { return photometric <= PHOTOMETRIC_RGB && bits >= 8 && samples >= colors(); }
};

/// Fills a raster from `sample(row, index)`, which reads one sample from a row of a block.
template <class Out, class Sample>
Raster read_tiff_blocks(const TiffFile& tiff, const TiffPage& page, Sample sample) {
  const int channels = page.channels();
  Raster raster(page.width, page.height, channels, SampleType(std::countr_zero(sizeof(Out))));
  if (sizeof(Out) == 2) raster.white = (1 << page.bits) - 1;
  raster.negated = std::is_floating_point_v<Out> && page.photometric == PHOTOMETRIC_MINISWHITE;
  const Out lightest = raster.negated ? 0 : Out(raster.white);
  raster.premultiplied = page.alpha == EXTRASAMPLE_ASSOCALPHA;
  const size_t step = page.planar ? 1 : page.samples;
  const size_t row_bytes = divide_up<size_t>(page.block_width * step * page.bits, 8);
  if (row_bytes * page.block_height > 2 * kMostImageBytes) refuse("a block of the TIFF file is past the limit of 2 GB");
  Buffer<uint8_t> block(row_bytes * page.block_height + 2);  // Packed samples are read three bytes at a time.
  const auto copy = [&](uint32_t left, uint32_t top, int channel) {
    const uint32_t rows = std::min(page.block_height, page.height - top);
    const uint32_t columns = std::min(page.block_width, page.width - left);
    if (page.planar || channel == 0) {
      const auto size = tmsize_t(row_bytes * rows);
      const auto plane = uint16_t(channel);
      TIFF* file = tiff.get();
      tiff.check(size ==
                 (page.tiled ? TIFFReadEncodedTile(file, TIFFComputeTile(file, left, top, 0, plane), block.data(), size)
                             : TIFFReadEncodedStrip(file, TIFFComputeStrip(file, top, plane), block.data(), size)));
    }
    const bool inverted = page.photometric == PHOTOMETRIC_MINISWHITE && channel < page.colors();
    const size_t first = page.planar ? 0 : size_t(channel);
    for (size_t y = 0; y < rows; ++y) {
      Out* out = reinterpret_cast<Out*>(raster.row(top + y)) + size_t(left) * size_t(channels) + channel;
      for (size_t x = 0; x < columns; ++x, out += channels) {
        const auto value = Out(sample(&block[y * row_bytes], x * step + first));
        *out = inverted ? Out(lightest - value) : value;
      }
    }
  };
  for (uint32_t top = 0; top < page.height; top += page.block_height) {
    for (uint32_t left = 0; left < page.width; left += page.block_width) {
      for (int channel = 0; channel < channels; ++channel) copy(left, top, channel);
    }
  }
  return raster;
}

template <class Out, class Stored>
Raster read_tiff_as(const TiffFile& tiff, const TiffPage& page) {
  return read_tiff_blocks<Out>(tiff, page,
                               [](const uint8_t* row, size_t i) { return reinterpret_cast<const Stored*>(row)[i]; });
}

template <class Stored>
Raster read_tiff_integers(const TiffFile& tiff, const TiffPage& page) {
  Raster raster = read_tiff_as<std::conditional_t<(sizeof(Stored) > 2), double, float>, Stored>(tiff, page);
  raster.white = double(std::numeric_limits<Stored>::max());
  return raster;
}

Raster read_direct_tiff(const TiffFile& tiff, const TiffPage& page) {
  const size_t bits = page.bits;
  if (page.samples > page.colors() + 1 && page.colors() == 1) {
    refuse("a TIFF file of {} bands is not read; save the bands as pages, or three of them as RGB", page.samples);
  }
  if (page.format == SAMPLEFORMAT_IEEEFP) {
    if (bits == 32) return read_tiff_as<float, float>(tiff, page);
    if (bits == 64) return read_tiff_as<double, double>(tiff, page);
  } else if (page.format == SAMPLEFORMAT_INT) {
    if (bits == 8) return read_tiff_integers<int8_t>(tiff, page);
    if (bits == 16) return read_tiff_integers<int16_t>(tiff, page);
    if (bits == 32) return read_tiff_integers<int32_t>(tiff, page);
    if (bits == 64) return read_tiff_integers<int64_t>(tiff, page);
  } else if (page.format == SAMPLEFORMAT_UINT || page.format == SAMPLEFORMAT_VOID) {
    if (bits == 8) return read_tiff_as<uint8_t, uint8_t>(tiff, page);
    if (bits == 16) return read_tiff_as<uint16_t, uint16_t>(tiff, page);
    if (bits == 32) return read_tiff_integers<uint32_t>(tiff, page);
    if (bits == 64) return read_tiff_integers<uint64_t>(tiff, page);
    if (bits < 16) {
      return read_tiff_blocks<uint16_t>(tiff, page, [bits](const uint8_t* row, size_t i) {
        return number_at(as_bytes(row + i * bits / 8, 3), 0, 3, true) >> (24 - bits - i * bits % 8) &
               ((1U << bits) - 1);
      });
    }
  }
  refuse("a TIFF file with {}-bit samples of format {} is not read", bits, page.format);
}

Raster read_converted_tiff(const TiffFile& tiff, const TiffPage& page, uint16_t orientation) {
  std::array<char, 1024> cause{};
  if (TIFFRGBAImageOK(tiff.get(), cause.data()) == 0) refuse("this kind of TIFF file is not read: {}", cause.data());
  Raster raster(page.width, page.height, 4);
  raster.premultiplied = true;
  // Asking for the file's own orientation leaves the rows as stored.
  tiff.check(TIFFReadRGBAImageOriented(tiff.get(), page.width, page.height,
                                       reinterpret_cast<uint32_t*>(raster.bytes.data()), orientation, 1) != 0);
  return raster;
}

}  // namespace

std::vector<uint64_t> tiff_pages(const ByteRange& bytes) { return TiffFile(bytes).pages(); }

Raster decode_tiff(const ByteRange& bytes, uint64_t page) {
  TiffFile tiff(bytes);
  if (page == 0) {
    const std::vector<uint64_t> pages = tiff.pages();
    if (pages.empty()) refuse("the TIFF file holds only a preview; camera raw formats are not read");
    if (pages.size() > 1) refuse("the TIFF file has {} pages where one image is expected", pages.size());
    page = pages[0];
  }
  tiff.go_to(page);
  const TiffPage layout(tiff);
  const auto orientation = tiff.field<uint16_t>(TIFFTAG_ORIENTATION);
  Raster raster = layout.is_direct() ? read_direct_tiff(tiff, layout) : read_converted_tiff(tiff, layout, orientation);
  raster.storage.orientation = std::clamp<int>(orientation, 1, 8);
  return raster;
}

}  // namespace hfm

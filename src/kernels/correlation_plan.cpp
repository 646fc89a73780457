#include "base/error.h"
#include "kernels/correlate.h"

namespace hfm {

Correlation::Correlation(const Filters& used, Contest held, int rows, int columns)
    : filters(&used),
      contest(held),
      height(rows),
      width(columns),
      in_stride(size_t(width + used.shape.width - 1)),
      spots_at_once(vector_lanes() == 16 ? 4 : 2) {
  const auto lanes = size_t(vector_lanes());
  // The last vector of a row or plane reaches past its end, and so does the last of the pooling.
  sheet_size = round_up(in_stride * size_t(height + used.shape.height - 1) + lanes, lanes);
  if (sheet_size * used.sheets.size() > size_t(INT32_MAX)) refuse("planes of {}×{} cells are too large", width, height);

  // Vectors either stop at the end of each row, or run on through the padding: whichever wastes fewer lanes.
  const bool row_by_row = round_up(size_t(width), lanes) <= in_stride;
  out_stride = row_by_row ? round_up(size_t(width), lanes) : in_stride;
  plane_size = round_up(out_stride * size_t(height) + 2 * lanes, 2 * lanes);
  for (size_t out = 0; out < out_stride * size_t(height - 1) + size_t(width); out += lanes) {
    spots.push_back({int32_t(out / out_stride * in_stride + out % out_stride), int32_t(out)});
  }
  spots.resize(round_up(spots.size(), spots_at_once), spots.back());
  for (const Filters::Tap& tap : used.taps) {
    tap_offsets.push_back(int32_t(size_t(tap.sheet) * sheet_size + size_t(tap.y) * in_stride + size_t(tap.x)));
  }
}

}  // namespace hfm

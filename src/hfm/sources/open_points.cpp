#include "hfm/sources/open_points.h"

#include <optional>

#include "hfm/data/vector_source.h"
#include "hfm/files/array_file.h"
#include "hfm/sources/vector_files.h"

namespace hfm {
namespace {

/// Bytes in the shape of images are read as images, so that the report can show them. Other arrays keep their numbers.
std::optional<InputSettings> images_in_array(const ArrayLayout& layout) {
  const bool color = layout.shape.size() == 4 && layout.shape[3] == 3;
  if ((layout.shape.size() != 3 && !color) || layout.kind != 'u' || layout.item_bytes != 1) return std::nullopt;
  return InputSettings{int(layout.shape[2]), int(layout.shape[1]), color ? Color::rgb : Color::gray};
}

}  // namespace

Points open_points(const Context& context, const SourceOptions& options) {
  const Path path = options.paths.size() == 1 ? options.paths[0] : "";
  bool is_array = false;
  context.group.together([&] { is_array = is_array_file(path); });
  if (!is_array) return points_as_stored(context, open_source(context, options));
  // An array's header gives the size of its images. A survey would unpack all of a gzip file while other ranks wait.
  const ArrayReader array = open_array_everywhere(context, path);
  if (const auto input = images_in_array(array.layout())) return pixel_points(open_source(context, options), *input);
  SourceOptions as_vectors = options;
  as_vectors.expected.emplace();
  return Points(open_source(context, as_vectors));
}

}  // namespace hfm

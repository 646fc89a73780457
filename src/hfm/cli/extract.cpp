#include "hfm/tasks/extract.h"

#include "hfm/base/text.h"
#include "hfm/cli/command.h"
#include "hfm/outputs/model_file.h"

namespace hfm::cli {
namespace {

Reply run_extract(const Invocation& invocation) {
  const Context& context = invocation.context();
  const Model model = read_model_without_head(context, invocation.text("--model"));
  ExtractOptions options{.output = invocation.destination()};
  if (const auto layer = invocation.whole("--layer", 0, model.extractor->depth())) options.layer = int(*layer);
  const ExtractResult result =
      extract(context, *open_source(context, invocation.source_options(model)), model, options);
  const Shape shape = result.folder.shape;
  return {fmt::format("{}, each {} of {}×{}, written to {}", counted(result.count.images, "image"),
                      counted(size_t(shape.planes), "plane"), shape.width, shape.height, options.output.path.string()),
          result.measures()};
}

const Registration kExtract({.name = "extract",
                             .summary = "Write a layer's activities for every image, as .npy files",
                             .reads_source = true,
                             .uses_groups = true,
                             .resumable = true,
                             .options = {{"--model", "MODEL", "A model from 'hfm train'", true},
                                         {"--output", "DIR", "The folder to write", true},
                                         {"--layer", "N", "The layer to write; 0 is the pixels (the last)"}},
                             .run = run_extract});

}  // namespace
}  // namespace hfm::cli

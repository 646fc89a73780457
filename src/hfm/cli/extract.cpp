#include "hfm/tasks/extract.h"

#include "hfm/base/text.h"
#include "hfm/cli/command.h"
#include "hfm/outputs/model_file.h"
#include "hfm/train/train_pretrained.h"

namespace hfm::cli {
namespace {

std::pair<Model, SharedSource> extraction_inputs(const Invocation& invocation) {
  const Context& context = invocation.context();
  if (uses_network(invocation)) {
    const ChosenNetwork chosen(invocation);
    const SharedSource source = open_source(context, invocation.source_options());
    return {model_around(chosen.extractor_for(context, *source)), source};
  }
  if (!invocation.has("--model")) refuse("extract needs --model or --network");
  const Model model = read_model_without_head(context, invocation.text("--model"));
  return {model, open_source(context, invocation.source_options(model))};
}

Reply run_extract(const Invocation& invocation) {
  const auto [model, source] = extraction_inputs(invocation);
  ExtractOptions options{.output = invocation.destination()};
  if (const auto layer = invocation.whole("--layer", 0, model.extractor->depth())) options.layer = int(*layer);
  const ExtractResult result = extract(invocation.context(), *source, model, options);
  const Shape shape = result.folder.shape;
  const std::string each =
      model.extractor->network() == nullptr
          ? counted(shape.cells(), "feature")
          : fmt::format("{} of {}×{}", counted(size_t(shape.planes), "plane"), shape.width, shape.height);
  return {fmt::format("{}, each {}, written to {}", counted(result.count.images, "image"), each,
                      options.output.path.string()),
          result.measures()};
}

const Registration kExtract({.name = "extract",
                             .summary = "Write a layer's activities for every image, as .npy files",
                             .reads_source = true,
                             .uses_groups = true,
                             .resumable = true,
                             .options = with_network_options({{"--model", "MODEL", "A model from 'hfm train'"},
                                                              {"--output", "DIR", "The folder to write", true},
                                                              {"--layer", "N",
                                                               "The layer to write; 0 is the pixels (the last)"}}),
                             .run = run_extract});

}  // namespace
}  // namespace hfm::cli

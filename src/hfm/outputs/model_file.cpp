#include "hfm/outputs/model_file.h"

#include "hfm/data/survey.h"
#include "hfm/extractors/pretrained_extractor.h"
#include "hfm/runtime/openvino.h"

namespace hfm {
namespace {

Model read_on_every_rank(const Context& context, const Path& path, bool with_head) {
  const SharedRuntime runtime = openvino_runtime(context);
  Model model;
  context.group.together([&] { model = load_model(InputFile(path).bytes(), path.string(), with_head, runtime); });
  if (const InputSettings* input = model.extractor->image_input()) describe_mapping(context, *input);
  if (const PretrainedNetwork* network = pretrained_in(*model.extractor)) {
    context.describe_input("network", "network: " + network->description());
  }
  return model;
}

}  // namespace

void write_model(const Path& path, const Model& model) {
  AtomicFile file(path);
  save_model(file.sink(), model);
  file.commit();
}

Model read_model(const Context& context, const Path& path) { return read_on_every_rank(context, path, true); }

Model read_model_without_head(const Context& context, const Path& path) {
  return read_on_every_rank(context, path, false);
}

}  // namespace hfm

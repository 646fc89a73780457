#include "hfm/cli/comparing.h"

#include "hfm/outputs/model_file.h"
#include "hfm/train/train_pretrained.h"

namespace hfm::cli {

FeatureChoice chosen_features(const Invocation& invocation, const Source& source) {
  if (uses_network(invocation)) {
    const Model model = model_around(ChosenNetwork(invocation).extractor_for(invocation.context(), source));
    return {model.extractor, 0, invocation.text("--network"), model.fingerprint() + " 0"};
  }
  if (!invocation.has("--model")) {
    if (invocation.has("--layer")) refuse("--layer needs --model");
    return {};
  }
  const Model model = read_model(invocation.context(), invocation.text("--model"));
  const auto layer = int(invocation.whole("--layer", 0, model.extractor->depth()).value_or(model.head_layer()));
  return {model.extractor, layer, fmt::format("layer {} of {}", layer, invocation.text("--model")),
          fmt::format("{} {}", model.fingerprint(), layer)};
}

SharedSource open_second_source(const Invocation& invocation, const SourceOptions& like, const std::string& option,
                                const Source& first) {
  SourceOptions options{.paths = invocation.list(option), .max_unreadable = like.max_unreadable};
  options.path_column = like.path_column;
  options.root = like.root;
  options.shares_options = true;
  if (first.vectors() != nullptr && !first.vectors()->columns.empty()) options.expected = *first.vectors();
  return open_source(invocation.context(), options);
}

}  // namespace hfm::cli

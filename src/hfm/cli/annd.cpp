#include "hfm/tasks/annd.h"

#include "hfm/cli/command.h"
#include "hfm/model/model.h"
#include "hfm/outputs/model_file.h"
#include "hfm/report/annd_page.h"
#include "hfm/sources/open_points.h"

namespace hfm::cli {
namespace {

AnndSettings annd_settings(const Invocation& invocation) {
  if (invocation.has("--exact") && (invocation.has("--tolerance") || invocation.has("--sample"))) {
    refuse("--exact goes with neither --tolerance nor --sample");
  }
  AnndSettings settings;
  settings.tolerance =
      invocation.has("--exact") ? 0 : invocation.real("--tolerance", 0, 1).value_or(settings.tolerance);
  settings.sample = int(invocation.whole("--sample", 2, 1'000'000'000).value_or(0));
  settings.standardize = invocation.has("--standardize");
  Settings().section("annd", settings).assign({"annd.metric", invocation.text("--metric", "euclidean"), "--metric"});
  return settings;
}

Points annd_input(const Invocation& invocation) {
  const Context& context = invocation.context();
  if (uses_network(invocation)) {
    const ChosenNetwork chosen(invocation);
    const SharedSource source = open_source(context, invocation.source_options());
    return {source, chosen.extractor_for(context, *source), 0};
  }
  if (!invocation.has("--model")) {
    if (invocation.has("--layer")) refuse("--layer needs --model");
    return open_points(context, invocation.source_options());
  }
  const Model model = read_model_without_head(context, invocation.text("--model"));
  const auto layer = int(invocation.whole("--layer", 0, model.extractor->depth()).value_or(model.head_layer()));
  return {open_source(context, invocation.source_options(model)), model.extractor, layer};
}

Reply run_annd(const Invocation& invocation) {
  const AnndOptions options{.settings = annd_settings(invocation), .seed = invocation.seed()};
  const Destination output = invocation.destination();
  const Points points = annd_input(invocation);
  const std::string features = invocation.has("--model")
                                   ? fmt::format("the features of {} at {}", invocation.text("--model"),
                                                 invocation.has("--layer") ? "layer " + invocation.text("--layer")
                                                                           : "the layer that its head reads")
                               : invocation.has("--network") ? "the embeddings of " + invocation.text("--network")
                               : points.images() != nullptr  ? "the pixels"
                                                             : "the vectors as given";
  const auto page = [&](const AnndResult& result) { return annd_page(points, result, options.settings, features); };
  const AnndResult result = annd_to_folder(invocation.context(), points, options, output, page);
  std::string text = fmt::format("ANND {:.6f} ({})\n{} points of {} dimensions in {} classes\n", result.annd.value,
                                 result.statement(), result.points, result.dimensions, result.labels.size());
  if (output) text += fmt::format("report: {}\n", (output.path / "report.html").string());
  return {text, result.measures()};
}

const Registration kAnnd({.name = "annd",
                          .summary = "Measure how hard images, a table, an array or extracted features are to classify",
                          .reads_source = true,
                          .uses_groups = true,
                          .resumable = true,
                          .options = with_network_options(
                              {{"--model", "MODEL", "Measure this model's features of the images, not their pixels"},
                               {"--layer", "N", "The model's layer; 0 is its input (the one that its head reads)"},
                               {"--exact", "", "Rank every neighbour, at any size"},
                               {"--tolerance", "T", "The most by which the answer may be off (0.001)"},
                               {"--sample", "N", "Estimate from N query points, with a 95% interval"},
                               {"--standardize", "", "Give every feature mean 0 and variance 1 first"},
                               {"--metric", "euclidean|cosine", "The distance between points (euclidean)"},
                               {"--output", "DIR",
                                "Write the curve, each point's hardness, the confusion and a report page"}}),
                          .run = run_annd});

}  // namespace
}  // namespace hfm::cli

#include "hfm/cli/comparing.h"
#include "hfm/tasks/audit.h"

namespace hfm::cli {
namespace {

Reply run_similar(const Invocation& invocation) {
  constexpr size_t kQueriesPrinted = 20;
  const Context& context = invocation.context();
  const Destination file = invocation.destination();
  SimilarOptions options{.skip_self = invocation.has("--skip-self"), .seed = invocation.seed()};
  options.top = size_t(invocation.whole("--top", 1, SimilarOptions::kMostNeighbours).value_or(options.top));
  AnndSettings distance;
  Settings().section("annd", distance).assign({"annd.metric", invocation.text("--metric", "euclidean"), "--metric"});
  options.metric = distance.metric;

  // Only the collection's labels are shown, so the options for labels are its own.
  SourceOptions named = invocation.source_options();
  named.paths = invocation.list("--in");
  const SharedSource collection = open_source(context, named);
  const SharedSource queries = open_second_source(invocation, named, "SOURCE", *collection);
  options.features = chosen_features(invocation, collection->vectors() == nullptr ? *collection : *queries);

  Reply reply;
  nlohmann::ordered_json rows = nlohmann::ordered_json::array();
  size_t seen = 0;
  const auto show = [&](size_t query, std::span<const Neighbour> nearest) {
    if (file) return;
    const bool printed = ++seen <= kQueriesPrinted;
    if (printed) reply.text += printable(queries->id(query)) + "\n";
    for (size_t rank = 0; rank < nearest.size() && (printed || invocation.has("--json")); ++rank) {
      const std::string id = collection->id(nearest[rank].item), label = collection->label(nearest[rank].item);
      if (printed)
        reply.text += fmt::format("  {:<9.4g} {}  {}\n", nearest[rank].distance, printable(id), printable(label));
      rows.push_back({{"id", queries->id(query)},
                      {"rank", rank + 1},
                      {"other_id", id},
                      {"other_label", label},
                      {"distance", nearest[rank].distance}});
    }
  };
  const SimilarResult result = similar_to_file(context, queries, collection, options, file, show);
  if (seen > kQueriesPrinted) reply.text += "... (-o FILE writes them all)\n";
  reply.text +=
      fmt::format("Compared {} with {}, by {}{}\n", counted(result.queries.images, "item"), result.collection.images,
                  printable(result.measured_with), file ? ", and wrote " + printable(file.path.string()) : "");
  reply.json = result.queries.measures();
  reply.json.update({{"searched", result.collection.images},
                     {"searched_unreadable", result.collection.unreadable},
                     {"measured_with", result.measured_with}});
  if (!file) reply.json["neighbours"] = std::move(rows);
  return reply;
}

const Registration kSimilar(
    {.name = "similar",
     .summary = "Find the exact nearest neighbours of images or vectors in a collection",
     .reads_source = true,
     .resumable = true,
     .options = with_network_options(
         {{"--in", "SOURCE", "The collection to search; the options for labels apply to it", true, true},
          {"--model", "MODEL", "Compare images by this model's features (those of an HFM learned on the spot)"},
          {"--layer", "N", "The model's layer; 0 is its input (the one that its head reads)"},
          {"--top", "K", "Neighbours for each query (5)"},
          {"--metric", "euclidean|cosine", "The distance between features (euclidean)"},
          {"--skip-self", "", "Leave out a neighbour that has the query's id"},
          {"--output", "FILE", "Write the neighbours, as CSV"}}),
     .run = run_similar});

}  // namespace
}  // namespace hfm::cli

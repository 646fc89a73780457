#include <nlohmann/json.hpp>

#include "hfm/audit/audit.h"
#include "hfm/audit/similar.h"
#include "hfm/model/model.h"
#include "hfm/python/binding.h"
#include "hfm/report/audit_page.h"

namespace hfm::python {
namespace {

FeatureChoice features_of(const Model* model, std::optional<int> layer) {
  if (model == nullptr) return {};
  const int chosen = layer.value_or(model->head_layer());
  return {model->extractor, chosen, fmt::format("layer {} of the model", chosen)};
}

nb::dict copy_table(const std::vector<Copy>& copies) {
  nb::dict table;
  table["item"] = column(copies, &Copy::item);
  table["other"] = column(copies, &Copy::other);
  table["distance"] = column(copies, &Copy::distance);
  table["group"] = column(copies, &Copy::group);
  return table;
}

nb::dict audit_items(const SourceHandle& source, const SourceHandle* against, const Model* model,
                     std::optional<int> layer, uint64_t seed, int threads) {
  const AuditOptions options{
      .features = features_of(model, layer), .against = against != nullptr ? against->source : nullptr, .seed = seed};
  std::string page;
  const AuditResult result = call(threads, [&](const Context& context) {
    AuditResult found = audit(context, source.source, options);
    page = audit_page(found, with_own_pictures(source.source, found.input),
                      with_own_pictures(options.against, found.input));
    return found;
  });
  nb::dict tables;
  tables["measures"] = python_json(result.measures());
  tables["page"] = python_text(page);
  tables["classes"] = python_texts(result.classes);
  tables["item"] = column(result.labels, &LabelVerdict::item);
  tables["suggested"] = column(result.labels, &LabelVerdict::suggested);
  tables["suspicion"] = column(result.labels, [](const LabelVerdict& each) { return std::max(each.suspicion, 0.F); });
  tables["flagged"] = column(result.labels, [](const LabelVerdict& each) { return uint8_t(each.flagged()); });
  tables["duplicates"] = copy_table(result.duplicates);
  tables["leaks"] = copy_table(result.leaks);
  nb::list outliers;
  for (const Outlier& each : result.outliers) {
    outliers.append(nb::make_tuple(each.item, each.score, each.flagged(), each.kind_name(), python_text(each.reason)));
  }
  tables["outliers"] = outliers;
  return tables;
}

nb::dict similar_items(const SourceHandle& queries, const SourceHandle& collection, const Model* model,
                       std::optional<int> layer, size_t top, const std::string& metric, bool skip_self, uint64_t seed,
                       int threads) {
  struct Row {
    size_t query, rank;
    Neighbour neighbour;
  };
  AnndSettings distance;
  Settings().section("annd", distance).assign({"annd.metric", metric});
  const SimilarOptions options{.features = features_of(model, layer),
                               .top = top,
                               .metric = distance.metric,
                               .skip_self = skip_self,
                               .seed = seed};
  std::vector<Row> rows;
  call(threads, [&](const Context& context) {
    return similar(context, queries.source, collection.source, options,
                   [&](size_t query, std::span<const Neighbour> nearest) {
                     for (size_t rank = 0; rank < nearest.size(); ++rank)
                       rows.push_back({query, rank + 1, nearest[rank]});
                   });
  });
  nb::dict table;
  table["query"] = column(rows, &Row::query);
  table["rank"] = column(rows, &Row::rank);
  table["item"] = column(rows, [](const Row& row) { return row.neighbour.item; });
  table["distance"] = column(rows, [](const Row& row) { return row.neighbour.distance; });
  return table;
}

}  // namespace

void bind_audit(nb::module_& module) {
  using namespace nb::literals;
  module.def("audit", audit_items, "source"_a, "against"_a.none(), "model"_a.none(), "layer"_a.none(), "seed"_a,
             "threads"_a);
  module.def("similar", similar_items, "queries"_a, "collection"_a, "model"_a.none(), "layer"_a.none(), "top"_a,
             "metric"_a, "skip_self"_a, "seed"_a, "threads"_a);
}

}  // namespace hfm::python

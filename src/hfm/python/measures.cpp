#include <nlohmann/json.hpp>

#include "hfm/annd/annd.h"
#include "hfm/model/model.h"
#include "hfm/python/binding.h"
#include "hfm/report/annd_page.h"

namespace hfm::python {
namespace {

/// A model's features, or without one the vectors or pixels as they are.
Points points_of(const Context& context, const SharedSource& source, const Model* model, std::optional<int> layer) {
  if (model != nullptr) return {source, model->extractor, layer.value_or(model->head_layer())};
  return points_as_stored(context, source);
}

nb::dict measure_points(const SourceHandle& source, const Model* model, std::optional<int> layer,
                        const TextPairs& settings, uint64_t seed, int threads) {
  AnndOptions options{.seed = seed, .details = true};
  for (const auto& [key, value] : settings) Settings().section("annd", options.settings).assign({"annd." + key, value});
  std::string page;
  const AnndResult result = call(threads, [&](const Context& context) {
    const Points points = points_of(context, source.source, model, layer);
    AnndResult measured = annd(context, points, options);
    page = annd_page(points, measured, options.settings,
                     model != nullptr             ? "the model's features"
                     : points.images() != nullptr ? "the pixels"
                                                  : "the vectors as given");
    return measured;
  });
  nb::dict tables;
  tables["measures"] = python_json(result.measures());
  tables["page"] = python_text(page);
  tables["statement"] = result.statement();
  tables["labels"] = python_texts(result.labels);
  tables["confusion"] = numpy_array(result.confusion);
  tables["point"] = column(result.hardness, &Hardness::point);
  tables["hardness"] = column(result.hardness, &Hardness::value);
  tables["nearest_other"] = column(result.hardness, &Hardness::nearest_other);
  tables["distance"] = column(result.hardness, &Hardness::distance);
  tables["size"] = column(result.cag, &CagPoint::size);
  tables["accuracy"] = column(result.cag, [](const CagPoint& point) { return point.accuracy.value; });
  tables["low"] = column(result.cag, [](const CagPoint& point) { return point.accuracy.low; });
  tables["high"] = column(result.cag, [](const CagPoint& point) { return point.accuracy.high; });
  return tables;
}

}  // namespace

void bind_measures(nb::module_& module) {
  using namespace nb::literals;
  module.def("annd", measure_points, "source"_a, "model"_a.none(), "layer"_a.none(), "settings"_a, "seed"_a,
             "threads"_a);
}

}  // namespace hfm::python

#include <nlohmann/json.hpp>

#include "hfm/extractors/extract.h"
#include "hfm/extractors/pretrained_extractor.h"
#include "hfm/files/files.h"
#include "hfm/python/binding.h"
#include "hfm/runtime/network_file.h"
#include "hfm/runtime/openvino.h"
#include "hfm/train/train.h"
#include "hfm/train/train_pretrained.h"

namespace hfm::python {
namespace {

std::vector<Assignment> assignments_of(const TextPairs& settings) {
  std::vector<Assignment> changes;
  for (const auto& [key, value] : settings) changes.push_back({key, value});
  return changes;
}

void make_python_recipe(Recipe* recipe, const std::string& preset, const TextPairs& settings, bool detector) {
  new (recipe) Recipe(make_recipe(preset, assignments_of(settings), detector));
}

void load_python_model(Model* model, const nb::bytes& data, nb::handle name) {
  const ByteRange bytes = ByteRange::of({data.c_str(), data.size()});
  const std::string shown = native_text(name);
  new (model)
      Model(call(1, [&](const Context& context) { return load_model(bytes, shown, true, openvino_runtime(context)); }));
}

nb::bytes python_model_bytes(const Model& model) {
  return python_bytes(call(1, [&](const Context&) { return model_bytes(model); }));
}

/// `network` is the path of an ONNX file, or empty.
nb::tuple train_model(const SourceHandle& source, const std::string& preset, const TextPairs& settings,
                      nb::handle network, const SourceHandle* clutter, uint64_t seed, int threads) {
  const std::string path = native_text(network);
  std::vector<Assignment> changes = assignments_of(settings), network_changes;
  if (!path.empty()) network_changes = take_pretrained_settings(changes);
  const Recipe recipe = make_recipe(preset, changes);
  TrainOptions options{.recipe = recipe, .seed = seed, .clutter = clutter != nullptr ? clutter->source : nullptr};
  TrainResult result = call(threads, [&](const Context& context) {
    if (recipe.head.kind != HeadKind::none) refuse_parts_as_classes(*source.source);
    if (!path.empty()) {
      options.extractor =
          pretrained_extractor(context, read_network(context, path, network_changes), *source.source, recipe.input);
    }
    return train(context, source.source, options);
  });
  const nb::object measures = python_json(result.measures());
  return nb::make_tuple(std::move(result.model), measures);
}

nb::object extract(const Model& model, const SourceHandle& source, std::optional<int> layer, int threads) {
  const Extractor& extractor = *model.extractor;
  const int chosen = layer.value_or(extractor.depth());
  const size_t length = extractor.shape(chosen).cells();
  Buffer<float> values = call(threads, [&](const Context& context) {
    const Features features = extract_features(context, *source.source, extractor, chosen).features;
    Buffer<float> all(features.rows * length);
    parallel_for(features.rows, [&](size_t row) { features.values(row, &all[row * length]); });
    return all;
  });
  return numpy_array(std::move(values), {source.source->size(), length});
}

}  // namespace

void bind_models(nb::module_& module) {
  using namespace nb::literals;
  nb::class_<Recipe>(module, "Recipe").def("__init__", make_python_recipe);
  nb::class_<Model>(module, "Model")
      .def("__init__", load_python_model)
      .def("to_bytes", python_model_bytes)
      .def("__getstate__", python_model_bytes)
      .def("__setstate__",
           [](Model* model, const nb::bytes& data) { load_python_model(model, data, nb::str("the pickle")); })
      .def("seed", [](const Model& model) { return model.seed; })
      .def("labels", [](const Model& model) { return python_texts(model.labels); })
      .def("settings",
           [](const Model& model) { return python_json(nlohmann::ordered_json::parse(model.recipe.json())); })
      .def("network_name",
           [](const Model& model) {
             const PretrainedNetwork* network = pretrained_in(*model.extractor);
             return python_text(network != nullptr ? network->name() : "");
           })
      .def("is_detector", &Model::is_detector)
      .def("has_head", [](const Model& model) { return model.head != nullptr; })
      .def(
          "shape",
          [](const Model& model, std::optional<int> layer) {
            const Shape shape = model.extractor->shape(layer.value_or(model.extractor->depth()));
            return std::vector{shape.planes, shape.height, shape.width};
          },
          "layer"_a.none())
      .def("vector_length",
           [](const Model& model) {
             const VectorFormat* format = model.extractor->vector_input();
             return format != nullptr ? std::optional(format->shape.cells()) : std::nullopt;
           })
      .def("vector_columns", [](const Model& model) {
        const VectorFormat* format = model.extractor->vector_input();
        return format != nullptr ? python_texts(format->columns) : nb::list();
      });
  module.def("write_file", [](nb::handle path, const nb::bytes& data) {
    write_file(native_text(path), {data.c_str(), data.size()});
  });
  module.def("train", train_model, "source"_a, "preset"_a, "settings"_a, "network"_a, "clutter"_a.none(), "seed"_a,
             "threads"_a);
  module.def("vector_model", [](const SourceHandle& source, uint64_t seed) {
    return Model{
        .recipe = {.head = {.kind = HeadKind::none}}, .seed = seed, .extractor = vector_extractor(*source.source)};
  });
  module.def("extract", extract, "model"_a, "source"_a, "layer"_a.none(), "threads"_a);
}

}  // namespace hfm::python

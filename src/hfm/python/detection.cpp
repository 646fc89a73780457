#include <nlohmann/json.hpp>

#include "hfm/annotations/box_files.h"
#include "hfm/codecs/codecs.h"
#include "hfm/model/detection.h"
#include "hfm/outputs/drawing.h"
#include "hfm/python/binding.h"
#include "hfm/train/train_detector.h"

namespace hfm::python {
namespace {

/// For each box: the image, its corners, the number of its label, and whether it is a crowd or difficult.
using BoxTable = nb::ndarray<const double, nb::shape<-1, 8>, nb::c_contig>;

struct TruthHandle {
  std::shared_ptr<const Truth> truth;
};

TruthHandle truth_of(const SourceHandle& source, const BoxTable& table, nb::handle labels, int threads) {
  const std::vector<std::string> names = native_texts(labels);
  std::vector<std::vector<NamedBox>> of_image(source.source->size());
  for (size_t row = 0; row < table.shape(0); ++row) {
    const double* cell = &table(row, 0);
    const Box box{cell[1], cell[2], cell[3] - cell[1], cell[4] - cell[2]};
    of_image.at(size_t(cell[0])).push_back({box, names.at(size_t(cell[5])), cell[6] != 0, cell[7] != 0});
  }
  return {call(threads,
               [&](const Context& context) { return truth_from_boxes(context, *source.source, of_image, "targets"); })};
}

TruthHandle truth_in_file(const SourceHandle& source, nb::handle path, bool for_training, int threads) {
  const Path file = native_text(path);
  return {call(threads, [&](const Context& context) {
    return read_boxes(context, file, *source.source, {.use = for_training ? SceneUse::training : SceneUse::scoring});
  })};
}

nb::tuple train_detector_model(const SourceHandle& source, const Recipe& recipe, const TruthHandle* boxes,
                               const SourceHandle* clutter, uint64_t seed, int threads) {
  const TrainOptions options{.recipe = recipe, .seed = seed, .clutter = clutter != nullptr ? clutter->source : nullptr};
  TrainDetectorResult result = call(threads, [&](const Context& context) {
    return train_detector(context, source.source, options, boxes != nullptr ? boxes->truth : nullptr);
  });
  const nb::object measures = python_json(result.measures());
  return nb::make_tuple(std::move(result.model), measures);
}

DetectOptions search_options(std::optional<double> threshold, const std::string& scales) {
  return {.threshold = threshold, .scales = scales.empty() ? std::nullopt : std::optional(Scales::parse(scales))};
}

nb::dict search_images(const Model& model, const SourceHandle& source, std::optional<double> threshold,
                       const std::string& scales, const TruthHandle* truth, int threads) {
  DetectOptions options = search_options(threshold, scales);
  if (truth != nullptr) options.truth = truth->truth;
  std::vector<Detection> all;
  std::vector<size_t> ends;
  const auto take = [&](size_t /*image*/, Shape /*shape*/, std::span<const Detection> found) {
    all.insert(all.end(), found.begin(), found.end());
    ends.push_back(all.size());
  };
  const DetectResult result =
      call(threads, [&](const Context& context) { return detect(context, *source.source, model, options, {take}); });
  std::vector<float> corners;
  for (const auto& [box, label, score] : all) {
    corners.insert(corners.end(), {float(box.x), float(box.y), float(box.x + box.width), float(box.y + box.height)});
  }
  nb::dict found;
  found["boxes"] = numpy_array(std::move(corners), {all.size(), 4});
  found["labels"] = column(all, &Detection::label);
  found["scores"] = column(all, &Detection::score);
  found["ends"] = numpy_array(std::move(ends));
  found["measures"] = python_json(result.measures());
  return found;
}

/// The source's first image with its detections, as PNG.
nb::bytes draw(const Model& model, const SourceHandle& source, std::optional<double> threshold,
               const std::string& scales, int threads) {
  return python_bytes(call(threads, [&](const Context& context) {
    std::string png;
    const auto take = [&](size_t image, Shape /*shape*/, std::span<const Detection> found) {
      source.source->read({&image, 1}, model.recipe.input.at_own_size(Color::rgb),
                          [&](size_t /*place*/, const Image& scene) {
                            png = encode_png(drawn_detections(scene, found, model.labels));
                          });
    };
    detect(context, *subset_source(source.source, {0}), model, search_options(threshold, scales), {take});
    return png;
  }));
}

}  // namespace

void bind_detection(nb::module_& module) {
  using namespace nb::literals;
  nb::class_<TruthHandle>(module, "Truth").def_static("from_table", truth_of).def_static("from_file", truth_in_file);
  module.def("train_detector", train_detector_model, "source"_a, "recipe"_a, "boxes"_a.none(), "clutter"_a.none(),
             "seed"_a, "threads"_a);
  module.def("detect", search_images, "model"_a, "source"_a, "threshold"_a.none(), "scales"_a, "truth"_a.none(),
             "threads"_a);
  module.def("draw", draw, "model"_a, "source"_a, "threshold"_a.none(), "scales"_a, "threads"_a);
}

}  // namespace hfm::python
